"""Alignments as moves, as CIGAR text and as gapped rows. The first sequence, a, is the reference."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np

from phylocore.compiled import njit
from phylocore.gpu.strings import strings_at

# One bit each, in order of preference. A deletion is a letter of a against a gap, an insertion one of b.
PAIR, DELETION, INSERTION = 1, 2, 4
OPERATIONS = np.frombuffer(b" MD I", np.uint8)
STRINGS_AT_ONCE = 2**12  # so that they are still in the cache when they are used


@njit(nogil=True, cache=True)
def cigar_room(m: int, n: int) -> int:
    """At most two bytes a move, and ten a run, of which at least every other takes from each sequence."""
    return min(2 * (m + n), 10 * (2 * min(m, n) + 1))


@njit(nogil=True, cache=True)
def write_cigar(path: np.ndarray, text: np.ndarray) -> int:
    """Write the CIGAR of moves listed last first, and return its length: at most two bytes a move."""
    size = run = 0
    for place in range(path.size - 1, -1, -1):
        run += 1
        if place == 0 or path[place - 1] != path[place]:
            power = 1
            while 10 * power <= run:
                power *= 10
            while power:
                text[size] = 48 + run // power % 10
                size, power = size + 1, power // 10
            text[size] = OPERATIONS[path[place]]
            size, run = size + 1, 0
    return size


def cigar_of(path: np.ndarray) -> str:
    text = np.empty(2 * path.size, np.uint8)
    return text[: write_cigar(path, text)].tobytes().decode()


class Cigars(Sequence[str]):
    """A batch's CIGARs as packed text. Making a string of each takes longer than a GPU takes to find it."""

    def __init__(self, texts: Mapping[int, np.ndarray], places: np.ndarray) -> None:
        """Each row of `places` says which text, and where in it."""
        self._texts, self._places = texts, places

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: Any) -> Any:
        places = self._places[index].tolist()
        return (
            [self._string(*place) for place in places] if isinstance(index, slice) else self._string(*places)
        )

    def __iter__(self) -> Iterator[str]:
        changes = np.flatnonzero(np.diff(self._places[:, 0], prepend=-1, append=-1)).tolist()
        bounds = sorted({*changes, *range(0, len(self), STRINGS_AT_ONCE)})
        return chain.from_iterable(self._of_one_text(self._places[i:j]) for i, j in pairwise(bounds))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Cigars | list) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))

    def _of_one_text(self, places: np.ndarray) -> list[str]:
        numbers, starts, ends = places.T
        return strings_at(self._texts[numbers[0]].ctypes.data + starts.astype(np.int64), ends - starts)

    def _string(self, text: int, start: int, end: int) -> str:
        return str(self._texts[text].data[start:end], "ascii")


def runs(cigar: str) -> list[tuple[int, str]]:
    return [(int(count), operation) for count, operation in re.findall(r"(\d+)([MDI])", cigar)]


def gapped_rows(a: str, b: str, cigar: str) -> tuple[str, str]:
    """Both sequences with `-` for their gaps."""
    return _gapped(a, cigar, "I"), _gapped(b, cigar, "D")


def _gapped(sequence: str, cigar: str, gap: str) -> str:
    pieces, used = [], 0
    for count, operation in runs(cigar):
        if operation == gap:
            pieces.append("-" * count)
        else:
            pieces.append(sequence[used : used + count])
            used += count
    return "".join(pieces)
