"""Scoring schemes, and the shifted form of them that every kernel works in."""

import re
from dataclasses import dataclass
from functools import cached_property
from io import StringIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
from Bio.Align import substitution_matrices

from phylocore.errors import InputError

LARGEST_SETTING = 10_000
LARGEST_SHIFTED_SCORE = 2**31 - 2**20
NARROW_RANGE = 64_000  # of 16 bits; the rest is room for a few openings and gains on either side
LARGEST_NARROW_GAIN = 63  # the GPU keeps twice a gain in a byte


@dataclass(frozen=True)
class Scoring:
    """Letters score `match` (1) or `mismatch` (-1), or by `matrix`, a name such as BLOSUM62 or an NCBI file.

    A gap of length k costs `gap_open + (k - 1) * gap_extend`, at the ends too.
    """

    match: int | None = None
    mismatch: int | None = None
    gap_open: int = 1
    gap_extend: int = 1
    matrix: str | None = None

    def __post_init__(self) -> None:
        if self.matrix is None:
            object.__setattr__(self, "match", 1 if self.match is None else self.match)
            object.__setattr__(self, "mismatch", -1 if self.mismatch is None else self.mismatch)
        elif self.match is not None or self.mismatch is not None:
            raise InputError("match and mismatch scores do not apply with a matrix")
        for name in ("match", "mismatch", "gap_open", "gap_extend"):
            value = getattr(self, name)
            if value is not None and not (
                isinstance(value, int | np.integer) and abs(int(value)) <= LARGEST_SETTING
            ):
                raise InputError(f"{name} must be a whole number within ±{LARGEST_SETTING:,}, not {value}")
        if min(self.gap_open, self.gap_extend) < 0:
            raise InputError("gap costs are subtracted from the score, so they cannot be negative")
        if self.gap_open < self.gap_extend:
            raise InputError(
                f"the cost of opening a gap ({self.gap_open}) includes its first position, "
                f"so it cannot be less than the cost of extending it ({self.gap_extend})"
            )
        if self.match is not None and self.mismatch is not None and self.mismatch > self.match:
            raise InputError(f"a mismatch ({self.mismatch}) cannot score more than a match ({self.match})")
        self._substitutions  # noqa: B018  (a bad matrix is refused here, before any work)

    @cached_property
    def _substitutions(self) -> substitution_matrices.Array | None:
        return None if self.matrix is None else _load_matrix(self.matrix)

    def table(self, alphabet: str) -> np.ndarray:
        """The score of each letter of `alphabet` in the first sequence against each in the second."""
        matrix = self._substitutions
        if matrix is None:
            same = np.eye(len(alphabet), dtype=np.int32)
            return np.choose(same, np.array([self.mismatch, self.match], np.int32))
        if missing := [letter for letter in alphabet if letter not in matrix.alphabet]:
            raise InputError(f"the matrix {self.matrix} has no scores for {', '.join(missing)}")
        places = [matrix.alphabet.index(letter) for letter in alphabet]
        return np.asarray(matrix, np.int32)[np.ix_(places, places)]


class Gains(NamedTuple):
    """A scheme with `extend * (i + j)` added to the score of cell (i, j).

    Extending a gap is then free, opening one costs `opening`, and a pair of letters gains what `table` says.
    No score falls below two openings or rises above the largest gain times the shorter length, so the
    width that a pair needs is known before it is aligned.
    """

    slot_of: np.ndarray  # each ASCII letter's row and column in the table
    table: np.ndarray  # its last slot is a padding letter, whose rows and columns repeat the border
    opening: int
    extend: int

    @classmethod
    def of(cls, scoring: Scoring, alphabet: str) -> "Gains":
        opening = int(scoring.gap_open - scoring.gap_extend)
        table = np.full((len(alphabet) + 1,) * 2, -opening, np.int32)
        table[:-1, :-1] = scoring.table(alphabet) + 2 * scoring.gap_extend
        table[-1, -1] = 0
        slot_of = np.zeros(128, np.uint8)
        for slot, letter in enumerate(alphabet):
            slot_of[[ord(letter), ord(letter.lower())]] = slot
        return cls(slot_of, table, opening, int(scoring.gap_extend))

    @property
    def narrow_length(self) -> int:
        """A pair fits 16 bits if its shorter sequence is no longer than this."""
        return self._length_within(NARROW_RANGE) if abs(self.table).max() <= LARGEST_NARROW_GAIN else -1

    @property
    def wide_length(self) -> int:
        """The same for 32 bits."""
        return self._length_within(LARGEST_SHIFTED_SCORE)

    def _length_within(self, score: int) -> int:
        return score // max(1, int(self.table.max()))


def _load_matrix(name: str) -> substitution_matrices.Array:
    known = substitution_matrices.load()
    if name.upper() in known:
        matrix = substitution_matrices.load(name.upper())
    elif Path(name).is_file():
        try:
            text = Path(name).read_text(encoding="utf-8-sig").upper()
            matrix = substitution_matrices.read(StringIO(re.sub(r"(?m)^\s*\n", "", text)))
        except (ValueError, AssertionError, LookupError, NameError) as error:
            raise InputError(f"{name}: not a substitution matrix in NCBI's format") from error
    else:
        raise InputError(f"the matrix {name!r} is not a file, nor one of {', '.join(known)}")
    scores = np.asarray(matrix)
    if scores.ndim != 2 or any(len(letter) != 1 for letter in matrix.alphabet):
        raise InputError(f"the matrix {name} does not score pairs of single letters")
    if (scores != scores.round()).any() or abs(scores).max() > LARGEST_SETTING:
        raise InputError(f"the matrix {name} must hold whole numbers within ±{LARGEST_SETTING:,}")
    return matrix
