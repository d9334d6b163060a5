"""The CPU backend: a thread for each chunk of a batch, and a wavefront of tiles for one long pair."""

from itertools import pairwise

import numpy as np
from numba import njit

from phylocore.gpu.alignment.backend import Advance, Block, Grid
from phylocore.gpu.alignment.batch import Pairs
from phylocore.gpu.alignment.cigar import write_cigar
from phylocore.gpu.alignment.scoring import NARROW_RANGE, Gains
from phylocore.gpu.alignment.striped import NO_FLAGS, border, fill, finish, flags_size, walk
from phylocore.gpu.alignment.threads import thread_pool

TILE = 2048  # a row of it stays in the first-level cache
FLAG_BYTES = 2**29  # over all threads
CHUNK_CELLS = 2**29
LONGEST_CALL_CELLS = 2**32  # Ctrl-C waits for the calls under way


class CpuBackend:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.pool = thread_pool(threads)

    def too_long(self, cells: np.ndarray, trace: bool) -> np.ndarray:
        limit = FLAG_BYTES / self.threads if trace else LONGEST_CALL_CELLS
        holds_up_the_rest = max((8 * TILE) ** 2, 4 * cells.sum() / self.threads)
        return cells > min(limit, holds_up_the_rest)

    def chunk_shares(self, cells: np.ndarray, trace: bool) -> np.ndarray:
        return cells / np.clip(cells.sum() / (4 * self.threads), TILE**2, CHUNK_CELLS)

    def align(self, pairs: Pairs, gains: Gains, narrow: bool, trace: bool) -> tuple[np.ndarray, list[str]]:
        table, zero = (gains.table.astype(np.int16), -NARROW_RANGE // 2) if narrow else (gains.table, 0)
        scores = np.empty(len(pairs.a_lengths), np.int64)
        ends = np.zeros(len(scores) + 1, np.int64)
        text = np.empty(2 * (pairs.a_lengths + pairs.b_lengths).sum() if trace else 0, np.uint8)
        _align_pairs(*pairs, gains.slot_of, table, gains.opening, zero, trace, scores, text, ends)
        cigars = text[: ends[-1]].tobytes().decode()
        return scores, [cigars[start:end] for start, end in pairwise(ends.tolist())] if trace else []

    def sweep(self, block: Block, gains: Gains, spacing: int, advance: Advance) -> Grid:
        grid = Grid.blank(block, spacing)
        tile = min(TILE, spacing)
        m, n = block.a.size, block.b.size
        top, left = block.top.copy(), block.left.copy()
        corners = [block.corner, *left[tile - 1 :: tile, 0].tolist()]  # of the next tile in each row of tiles

        def fill_tile(i: int, j: int) -> int:
            down, across = slice(i, i + tile), slice(j, j + tile)
            a, b = block.a[down], block.b[across]
            if i % spacing == 0:
                grid.rows[i // spacing, across] = top[across]
            if j % spacing == 0:
                grid.columns[j // spacing, down] = left[down]
            corner, corners[i // tile] = corners[i // tile], int(top[across][-1, 0])
            fill(a, b, gains.slot_of, gains.table, gains.opening, corner, top[across], left[down], NO_FLAGS)
            return a.size * b.size

        for diagonal in range(0, m + n, tile):
            starts = [i for i in range(0, min(m, diagonal + 1), tile) if diagonal - i < n]
            advance(sum(self.pool.map(fill_tile, starts, [diagonal - i for i in starts])))
        grid.columns[-1] = left
        return grid


@njit(nogil=True, cache=True)
def _align_pairs(
    a_letters: np.ndarray,
    b_letters: np.ndarray,
    spans: np.ndarray,
    slot_of: np.ndarray,
    table: np.ndarray,
    opening: int,
    zero: int,
    trace: bool,
    scores: np.ndarray,
    text: np.ndarray,
    ends: np.ndarray,
) -> None:
    flags_room = path_room = 0
    for index in range(scores.size if trace else 0):
        flags_room = max(flags_room, flags_size(spans[1, index], spans[3, index]))
        path_room = max(path_room, spans[1, index] + spans[3, index])
    flags, path, untried = (
        np.empty(flags_room, np.uint8),
        np.empty(path_room, np.uint8),
        np.empty(path_room, np.uint8),
    )

    for index in range(scores.size):
        a_start, m, b_start, n = spans[0, index], spans[1, index], spans[2, index], spans[3, index]
        scores[index] = -opening if m or n else 0
        if m and n:
            a, b = a_letters[a_start : a_start + m], b_letters[b_start : b_start + n]
            top, left = border(n, zero, opening, table), border(m, zero, opening, table)
            fill(a, b, slot_of, table, opening, zero, top, left, flags)
            scores[index] = left[-1, 0] - zero
        if trace:
            i, j, depth = walk(flags, n, table.itemsize, m, n, path, untried, 0)
            length = finish(i, j, path, untried, depth)
            ends[index + 1] = ends[index] + write_cigar(path[:length], text[ends[index] :])
