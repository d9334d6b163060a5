"""The fragments of a job, as arrays."""

from collections.abc import Iterable
from itertools import chain, compress
from operator import ne

import numpy as np

from phylocore.compiled import inlined, leaf, njit
from phylocore.errors import InputError
from phylocore.gpu.device import Device
from phylocore.gpu.machine import copy
from phylocore.gpu.reconstruction.text import LOWEST_LETTER, RESERVED, tag_length, tagged_length, write_tags
from phylocore.gpu.strings import locate

COUNTED_AT_ONCE = 128  # a count then fits a byte, and a vector holds the most


class Fragments:
    """The `pools` are two cuttings, or one list that holds both.

    Distinct fragments are numbered in sorted order, and lie in `text` from `starts` for `lengths`. A token
    is a distinct fragment in one pool: an index into `copies[pool, fragment]`, flattened.
    """

    def __init__(self, pools: list[list[str]], device: Device) -> None:
        self.pools = pools
        given = list(chain(*pools))
        order = sorted(range(len(given)), key=given.__getitem__)
        in_order = [given[number] for number in order]
        is_first = [True, *map(ne, in_order, in_order[1:])]
        distinct, addresses, self.lengths = locate(compress(in_order, is_first))
        strides = self.lengths + tag_length(len(distinct))
        self.starts = strides.cumsum() - strides

        self.tokens = np.empty(len(given), np.int64)  # of each fragment given, pool after pool
        self.tokens[order] = np.cumsum(is_first) - 1
        self.tokens[len(pools[0]) :] += len(distinct)
        copies = np.bincount(self.tokens, minlength=len(pools) * len(distinct))
        self.copies = copies.astype(np.int32).reshape(len(pools), -1)

        self.text = _room_for(tagged_length(self.lengths), device)
        write_tags(self.text, self.lengths)
        self.letter_counts = np.zeros((len(pools), 128), np.int64)  # by pool and ASCII code
        layout, alphabet = (self.text, self.starts, self.lengths), np.empty(128, np.uint8)
        _copy_and_count(addresses, *layout, self.copies, self.letter_counts, alphabet)
        if self.letter_counts[:, :LOWEST_LETTER].any():
            raise InputError(RESERVED)

    def imbalance(self) -> str | None:
        """The plainest cause of there being no answer: the cuttings do not hold the same letters."""
        if len(self.pools) == 1:
            for letter in np.flatnonzero(self.letter_counts % 2):
                return f"two copies of one sequence cannot hold an odd number of {chr(letter)}"
            return None
        a, b = self.letter_counts
        if a.sum() != b.sum():
            return f"the first cutting has {a.sum():,} letters and the second has {b.sum():,}"
        for letter in np.flatnonzero(a != b):
            return f"the first cutting has {a[letter]:,} of {chr(letter)} and the second has {b[letter]:,}"
        return None


def upper_cased(cuttings: Iterable[Iterable[str]], device: Device) -> Fragments:
    fragments = Fragments([_checked(cutting) for cutting in cuttings], device)
    if fragments.letter_counts[:, ord("a") : ord("z") + 1].any():
        return Fragments([list(map(str.upper, pool)) for pool in fragments.pools], device)
    return fragments


def _checked(cutting: Iterable[str]) -> list[str]:
    if isinstance(cutting, str):
        raise InputError("a cutting is a list of fragments, not one string")
    pool = list(cutting)
    if not pool:
        raise InputError("a cutting has no fragments")
    for number, fragment in enumerate(pool):
        if not (isinstance(fragment, str) and fragment and fragment.isascii()):
            raise InputError(f"fragment {number} must be a non-empty str of ASCII, not {fragment!r:.40}")
    return pool


def _room_for(length: int, device: Device) -> np.ndarray:
    if device == "cpu":
        return np.empty(length, np.uint8)
    from cupyx import empty_pinned

    return empty_pinned(length, np.uint8)


@njit(cache=True, _nrt=False)
def _copy_and_count(
    addresses: np.ndarray,
    text: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    copies: np.ndarray,
    counts: np.ndarray,
    alphabet: np.ndarray,
) -> None:
    """While a fragment is in the cache, a vectorised pass for each letter met so far beats a histogram."""
    known = 0
    for fragment in range(len(starts)):
        letters = text[starts[fragment] : starts[fragment] + lengths[fragment]]
        copy(text.ctypes.data + starts[fragment], addresses[fragment], len(letters))
        counted = turn = 0
        while counted < len(letters):
            if turn == known:
                alphabet[turn] = _first_not_in(alphabet[:known], letters)
                known += 1
            count = _count(alphabet[turn], letters)
            for pool in range(len(copies)):
                counts[pool, alphabet[turn]] += count * copies[pool, fragment]
            counted, turn = counted + count, turn + 1


@leaf
def _count(letter: int, letters: np.ndarray) -> int:
    odd = len(letters) % COUNTED_AT_ONCE
    count = _count_in_first(odd, letter, letters)
    for start in range(odd, len(letters), COUNTED_AT_ONCE):
        count += _count_in_first(COUNTED_AT_ONCE, letter, letters[start:])
    return int(count)


@inlined
def _count_in_first(length: int, letter: int, letters: np.ndarray) -> np.int64:
    count = np.uint8(0)
    for at in range(length):
        count = np.uint8(count + (letters[at] == letter))
    return np.int64(count)


@leaf
def _first_not_in(alphabet: np.ndarray, letters: np.ndarray) -> int:
    at = 0
    while _count(letters[at], alphabet):
        at += 1
    return letters[at]
