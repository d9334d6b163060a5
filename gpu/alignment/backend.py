"""What the aligner asks of a device."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import NamedTuple, Protocol

import numpy as np

from phylocore.gpu.alignment.batch import Pairs
from phylocore.gpu.alignment.scoring import Gains
from phylocore.gpu.alignment.striped import border

Advance = Callable[[float], object]
"""Told how many more cells are done."""


def unwatched(_cells: float) -> None:
    """The `Advance` of work that shows no progress."""


class Block(NamedTuple):
    """A rectangle of a matrix, with the 32-bit scores just outside it: a corner and two edges."""

    a: np.ndarray
    b: np.ndarray
    corner: int
    top: np.ndarray
    left: np.ndarray

    @classmethod
    def whole(cls, a: np.ndarray, b: np.ndarray, gains: Gains) -> "Block":
        top, left = (border(side.size, 0, gains.opening, gains.table) for side in (b, a))
        return cls(a, b, 0, top, left)


class Grid(NamedTuple):
    """A block's edges every `spacing` cells, from its top left; `columns` ends with its right edge."""

    rows: np.ndarray
    columns: np.ndarray
    spacing: int

    @classmethod
    def blank(cls, block: Block, spacing: int) -> "Grid":
        """Only the top and the left are filled."""
        m, n = block.a.size, block.b.size
        rows = np.empty((-(-m // spacing), n, 2), np.int32)
        columns = np.empty((-(-n // spacing) + 1, m, 2), np.int32)
        rows[0], columns[0] = block.top, block.left
        return cls(rows, columns, spacing)

    @property
    def score(self) -> int:
        return int(self.columns[-1, -1, 0])


class Backend(Protocol):
    """All scores are shifted."""

    @property
    def pool(self) -> Executor:
        """The threads that may call `align`."""

    def too_long(self, cells: np.ndarray, trace: bool) -> np.ndarray:
        """Which pairs of a batch are better swept one at a time by the whole device."""

    def chunk_shares(self, cells: np.ndarray, trace: bool) -> np.ndarray:
        """How much of one call of `align` each pair fills."""

    def align(self, pairs: Pairs, gains: Gains, narrow: bool, trace: bool) -> tuple[np.ndarray, list[str]]:
        """Each pair's score, and with `trace` its CIGAR."""

    def sweep(self, block: Block, gains: Gains, spacing: int, advance: Advance) -> Grid:
        """Compute a block, keeping only a grid. The spacing is a power of two, at least 256."""
