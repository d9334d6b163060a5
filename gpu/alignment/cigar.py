"""Alignments as moves, as CIGAR text and as gapped rows. The first sequence, a, is the reference."""

import re

import numpy as np
from numba import njit

# One bit each, in order of preference. A deletion is a letter of a against a gap, an insertion one of b.
PAIR, DELETION, INSERTION = 1, 2, 4
OPERATIONS = np.frombuffer(b" MD I", np.uint8)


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
