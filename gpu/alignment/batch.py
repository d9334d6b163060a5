"""Many sequences in one array, and pairs of them."""

from collections.abc import Iterable
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np
from numba import njit, uint8, uint32

from phylocore.errors import InputError
from phylocore.gpu.alignment.threads import available_threads, thread_pool

LETTERS = ascii_uppercase + "*"
SCAN_BYTES = 2**23


class Sequences:
    """Sequences packed end to end, in either case. Pack once to align them more than once.

    Takes strings, or a 2-D uint8 array of ASCII with one sequence a row, which is used without a copy.
    """

    def __init__(self, sequences: Iterable[str] | np.ndarray) -> None:
        if isinstance(sequences, str | bytes):
            raise InputError("expected a list of sequences, not one string")
        if isinstance(sequences, np.ndarray) and sequences.dtype == np.uint8 and sequences.ndim == 2:
            self.letters = np.ascontiguousarray(sequences).reshape(-1)
            self.letters.flags.writeable = False
            self.lengths = np.full(len(sequences), sequences.shape[1], np.int64)
        else:
            texts = list(map(str, sequences))
            self.letters = np.frombuffer("".join(texts).encode("ascii", "replace"), np.uint8)
            self.lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.alphabet = self._find_alphabet()

    def __len__(self) -> int:
        return len(self.lengths)

    def _find_alphabet(self) -> set[str]:
        pieces = [
            self.letters[start : start + SCAN_BYTES] for start in range(0, self.letters.size, SCAN_BYTES)
        ]
        present = 0
        for found in (thread_pool(available_threads()).map if len(pieces) > 1 else map)(_letters_in, pieces):
            present |= found
        if present >> len(LETTERS):
            allowed = np.isin(np.arange(256), list((LETTERS + LETTERS.lower()).encode()))
            place = np.argmin(allowed[self.letters])
            index = np.searchsorted(self.starts, place, "right") - 1
            raise InputError(
                f"sequence {index} has a character that is not a letter at {place - self.starts[index]}"
            )
        return {letter for bit, letter in enumerate(LETTERS) if present >> bit & 1}


@njit(nogil=True, cache=True)
def _letters_in(letters: np.ndarray) -> int:
    """One bit for each of LETTERS, and the next one for anything else."""
    present = uint32(0)
    for index in range(letters.size):
        place = uint8(uint8(letters[index] | 32) - 97)
        bit = place if place < 26 else uint8(26) if letters[index] == 42 else uint8(27)
        present = uint32(present | uint32(uint32(1) << bit))
    return int(present)


class Pairs(NamedTuple):
    a_letters: np.ndarray
    b_letters: np.ndarray
    spans: np.ndarray  # four rows: the start and the length of each pair's a, then of its b

    @property
    def a_lengths(self) -> np.ndarray:
        return self.spans[1]

    @property
    def b_lengths(self) -> np.ndarray:
        return self.spans[3]

    def take(self, chosen: np.ndarray) -> "Pairs":
        return self._replace(spans=self.spans.take(chosen, axis=1))

    def letters(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        a_start, a_length, b_start, b_length = self.spans[:, index]
        return self.a_letters[a_start : a_start + a_length], self.b_letters[b_start : b_start + b_length]
