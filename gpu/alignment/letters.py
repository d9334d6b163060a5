"""The host's one pass over the letters: it gathers, checks and packs them while they are in the cache."""

from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np
from numba import uint8, uint32

from phylocore.compiled import njit
from phylocore.gpu.alignment.simd import pack_line
from phylocore.gpu.machine import CACHE_LINE, copy, on_stack, pointer, prefetch, view

LETTERS = ascii_uppercase + "*"
"""A set of letters has a bit for each of these, and the next bit for any other character."""
STRAY = 1 << len(LETTERS)
BASES, N, NIBBLE_LETTERS = (
    sum(1 << LETTERS.index(letter) for letter in some) for some in ("ACGT", "N", "ACGTUN")
)
PACKABLE = (~0, NIBBLE_LETTERS, BASES)
"""The letters that stay distinct, in either case, when their 8 bits are halved so many times. One halving
keeps the low four bits of ASCII, and two keep bits 1 and 2."""
X_BIT = LETTERS.index("X")

PIECE = 2**12  # bytes, and how far ahead they are fetched
SEQUENCES_AHEAD = 16  # the same for those that are scattered
NO_PLACES = np.empty(0, np.int64)
NOWHERE = 0


def alphabet_of(present: int) -> str:
    return "".join(letter for bit, letter in enumerate(LETTERS) if present >> bit & 1)


def spellings(letter: str) -> list[int]:
    """The codes that stand for a letter once it is gathered. The GPU adds 16 to those of two bits."""
    code, halvings = ord(letter), halvings_for(1 << LETTERS.index(letter))
    packed = [code & 15, 16 + (code >> 1 & 3)][:halvings]
    return [code, ord(letter.lower()), *packed, *(b"?!" if letter == "X" else b"")]


def halvings_for(present: int) -> int:
    return sum(not present & ~letters for letters in PACKABLE) - 1


class Side(NamedTuple):
    """Where some sequences lie in memory, which someone else must keep alive.

    Rows of one `width` from `address` on have no `addresses` and `lengths`, so a million cost no more to
    describe than one.
    """

    size: int
    address: int
    width: int
    addresses: np.ndarray = NO_PLACES
    lengths: np.ndarray = NO_PLACES

    @classmethod
    def scattered(cls, addresses: np.ndarray, lengths: np.ndarray) -> "Side":
        return cls(addresses.size, 0, 0, addresses, lengths)

    def take(self, chosen: np.ndarray | slice) -> "Side":
        if self.lengths.size:
            return Side.scattered(self.addresses[chosen], self.lengths[chosen])
        if isinstance(chosen, slice):
            rows = range(self.size)[chosen]
            return Side(len(rows), self.address + rows.start * self.width, self.width)
        return Side.scattered(self.address + chosen * self.width, np.full(chosen.size, self.width))

    def all_lengths(self) -> np.ndarray:
        return self.lengths if self.lengths.size else np.broadcast_to(self.width, self.size)

    def total(self) -> int:
        return int(self.lengths.sum()) + self.size * self.width


@njit(nogil=True, cache=True)
def length_of(width: int, lengths: np.ndarray, index: int) -> int:
    return lengths[index] if lengths.size else width


@njit(nogil=True, cache=True)
def repeats(addresses: np.ndarray, lengths: np.ndarray, index: int) -> bool:
    """Whether it is the sequence before it again, as a reference is, and so shares that one's letters."""
    if not 0 < index < addresses.size:
        return False
    return bool((addresses[index] == addresses[index - 1]) & (lengths[index] == lengths[index - 1]))


@njit(nogil=True, cache=True)
def gather(side: Side, first: int, end: int, target: int, halvings: int) -> int:
    """Write a stretch of the sequences' letters, end to end, at an address or NOWHERE, and return their set.

    With `halvings` it packs them into whole cache lines, and gives up soon after one that is not PACKABLE.
    """
    size, address, _, addresses, lengths = side
    index, used = 0, first
    while index < lengths.size:
        own = 0 if repeats(addresses, lengths, index) else lengths[index]
        if used < own:
            break
        index, used = index + 1, used - own
    scratch = on_stack(PIECE)
    present: Any = np.int64(0)  # Numba would compile the callee again for a literal
    for start in range(first, end, PIECE):
        source, count = address + start, min(PIECE, end - start)
        if lengths.size:
            source, room, count = scratch, count, 0
            while index < size and count < room:
                left = 0 if repeats(addresses, lengths, index) else lengths[index] - used
                part = min(left, room - count)
                later = addresses[min(index + SEQUENCES_AHEAD, size - 1)]
                for line in range(3):
                    prefetch(later + line * CACHE_LINE)
                copy(source + count, addresses[index] + used, part)
                count += part
                index, used = (index + 1, 0) if part == left else (index, used + part)
        if halvings:
            _pack(target + (start - first >> halvings), source, count, halvings)
        elif target:
            copy(target + start - first, source, count)
        present = _with_letters_in(view(pointer(source), count, np.uint8), present)
        if present & ~PACKABLE[halvings]:
            break
    return present


def gather_all(side: Side, target: int = NOWHERE) -> int:
    return gather(side, 0, side.total(), target, 0)


@njit(nogil=True, cache=True)
def _with_letters_in(letters: np.ndarray, known: int) -> int:
    if known & BASES == BASES:  # then look for anything else, which is several times faster
        others = uint8(0)  # stays in bytes, so that it is done a vector at a time
        fifth = uint8(ord("n") if known & N else ord("t"))
        for index in range(letters.size):
            letter = uint8(letters[index] | 32)
            a_or_c = uint8(uint8(letter | 2) ^ ord("c"))
            g_or_t = min(uint8(letter ^ ord("g")), uint8(letter ^ ord("t")))
            others = max(others, min(a_or_c, g_or_t, uint8(letter ^ fifth)))
        if others == 0:
            return known
    present = uint32(known)
    for index in range(letters.size):
        letter = letters[index]
        place = uint8(uint8(letter | 32) - ord("a"))
        mark = uint8(26) if letter == ord("*") else uint8(27)
        mark = uint8(X_BIT) if (letter == ord("?")) | (letter == ord("!")) else mark
        present = uint32(present | uint32(uint32(1) << (place if place < 26 else mark)))
    return int(np.int64(present))


@njit(nogil=True, cache=True)
def _pack(target: int, source: int, count: int, halvings: int) -> None:
    step, padded = CACHE_LINE << halvings, on_stack(PIECE)
    for place in range(0, count, step):
        letters = source + place
        for line in range(0, step, CACHE_LINE):
            prefetch(letters + line + PIECE)
        if place + step > count:  # what follows them may not be ours to read
            letters = copy(padded, letters, count - place)
        if halvings == 1:
            pack_line(target + (place >> 1), letters, 1)
        else:
            pack_line(target + (place >> 2), letters, 2)
