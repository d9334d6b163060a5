"""Many sequences, and pairs of them. Their letters mostly stay where the caller keeps them."""

import ctypes
import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from phylocore.errors import InputError
from phylocore.gpu.alignment.letters import STRAY, Side, alphabet_of, gather_all
from phylocore.gpu.alignment.reads import copied, width_for
from phylocore.gpu.strings import locate
from phylocore.host.threads import available_threads, thread_pool

PADDING = 64  # added to each length when work is estimated, as even an empty sequence takes some
BYTES_WORTH_A_THREAD = 2**22
GOLDEN_FRACTION = 40503  # of 2**16
NOT_A_LETTER = re.compile(rb"[^A-Za-z*?!]")


class StrayError(InputError):
    """A character that is not a letter, whose place `Batch.check` can name."""


def require_letters(present: int) -> int:
    if present & STRAY:
        raise StrayError("a sequence has a character that is not a letter")
    return present


class Batch:
    """Sequences that nothing has checked yet. The aligner does so on their way to the device."""

    def __init__(self, sequences: Iterable[str] | np.ndarray, threads: int = 1) -> None:
        if isinstance(sequences, str | bytes):
            raise InputError("expected a list of sequences, not one string")
        self._source: tuple | np.ndarray
        if isinstance(sequences, np.ndarray) and sequences.dtype == np.uint8 and sequences.ndim == 2:
            self._source = np.ascontiguousarray(sequences)
            self.side = Side(len(sequences), self._source.ctypes.data, sequences.shape[1])
        elif isinstance(sequences, list) and (width := width_for(sequences, threads)):
            self.side, self._source = copied(sequences, width, threads)
        else:
            self._source, addresses, lengths = locate(sequences)
            self.side = Side.scattered(addresses, lengths)

    def __len__(self) -> int:
        return self.side.size

    @property
    def lengths(self) -> np.ndarray:
        return self.side.all_lengths()

    @property
    def alphabet(self) -> set[str]:
        self.check()
        return set(alphabet_of(self._present))

    def check(self) -> None:
        if self._present & STRAY:
            index = bisect_left(range(len(self)), STRAY, key=lambda last: self._scan(0, last + 1) & STRAY)
            one = self.side.take(np.array([index]))
            stray = NOT_A_LETTER.search(ctypes.string_at(int(one.addresses[0]), int(one.lengths[0])))
            assert stray
            raise InputError(f"sequence {index} has a character that is not a letter at {stray.start()}")

    def sample(self, step: int) -> bytes:
        """About one letter in `step`, evenly spread."""
        if isinstance(self._source, np.ndarray):
            return self._source.reshape(-1)[_spread(self._source.size, step)].tobytes()
        skip = max(1, min(step, len(self) * step // max(1, self.side.total())))  # spares a pass over them all
        some = self.side.take(_spread(len(self), skip))
        ends = np.cumsum(some.lengths)
        places = _spread(some.total(), step // skip)
        owners = np.searchsorted(ends, places, "right")
        addresses = (some.addresses + some.lengths - ends)[owners] + places
        letters = np.zeros(places.size, np.uint8)
        gather_all(Side.scattered(addresses, np.ones_like(places)), letters.ctypes.data)
        return letters.tobytes().rstrip(b"\0")

    @cached_property
    def _present(self) -> int:
        threads = available_threads()
        parts = min(threads, self.side.total() // BYTES_WORTH_A_THREAD)
        if parts < 2:
            return self._scan(0, len(self))
        bounds = [len(self) * part // parts for part in range(parts + 1)]
        return reduce(or_, thread_pool(threads).map(self._scan, bounds, bounds[1:]))

    def _scan(self, first: int, end: int) -> int:
        return gather_all(self.side.take(slice(first, end)))


def _spread(size: int, step: int) -> np.ndarray:
    """A place in each `step`, and not always the same one, which a repeat could keep time with."""
    numbers = np.arange(size // step)
    return numbers * step + numbers * GOLDEN_FRACTION % 2**16 * step // 2**16


class Sequences(Batch):
    """Sequences in either case, checked and made ready once, to be aligned many times.

    Takes strings, or a 2-D uint8 array of ASCII with one sequence a row, which is used without a copy
    and must not change meanwhile. `?` and `!` are unknown residues, and score as X.
    """

    def __init__(self, sequences: Iterable[str] | np.ndarray) -> None:
        super().__init__(sequences)
        self.check()

    def __reduce__(self) -> tuple:
        return type(self), (self._source,)  # a copy has other addresses


class Pairs(NamedTuple):
    a: Side
    b: Side
    owners: tuple[Batch, Batch]  # which keep the letters alive for any thread that still reads them

    @property
    def size(self) -> int:
        return self.a.size

    def take(self, chosen: np.ndarray | slice) -> "Pairs":
        return Pairs(self.a.take(chosen), self.b.take(chosen), self.owners)

    def gather(self, a: np.ndarray, b: np.ndarray) -> int:
        """Both sides' letters into arrays that have room for them; returns the set of them."""
        return require_letters(gather_all(self.a, a.ctypes.data) | gather_all(self.b, b.ctypes.data))

    def letters(self, index: int) -> tuple[np.ndarray, np.ndarray, int]:
        """One pair's letters, and the set of them."""
        pair = self.take(slice(index, index + 1))
        a, b = np.empty(pair.a.total(), np.uint8), np.empty(pair.b.total(), np.uint8)
        return a, b, pair.gather(a, b)
