"""Turns a list of operations into the steps that prune.cu walks.

The steps are a post-order, so a node's last child is still in registers. Of two subtrees, the one that
holds more results at once goes first, and a job that stores nothing needs only log2(taxa) slots.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from phylocore.host.engine import ROOT, Matrices, Operations
from phylocore.host.rounding import SAFE_ENTRY, SMALLEST_NORMAL, balance_row

IN_REGISTERS = -1
"""As a child, the result of the step before. As a destination, a result that only the next step needs."""

HEAD_WORDS = 4
"""A step opens with its destination, its two children, and a bit for each category that can underflow."""

_EARLIER = -1

_Rows = NDArray[np.int64]


def step_words(categories: int) -> int:
    """After the head come binary32 matrices, indexed [category, child, parent base, child base]."""
    return HEAD_WORDS + 32 * categories


def stack_slots(rows: int) -> int:
    """The most results that wait at once in a tree of that many operations."""
    return rows.bit_length()


@njit(cache=True)
def plan(
    operations: Operations,
    matrices: Matrices,
    taxa: int,
    store: bool,
    stamps: _Rows,
    first_stamp: int,
    steps: NDArray[np.int32],
) -> None:
    """Fill the first rows of `steps`.

    `stamps` numbers the operation that last wrote each slot, or is 0. This call's start at `first_stamp`.
    """
    sources = _sources(operations, taxa, store, stamps, first_stamp)
    last_sides, sizes = _order_children(sources)
    count = len(operations)
    places, depths = np.full(count, count - 1), np.zeros(count, np.int64)
    waits = np.zeros(count, np.bool_)
    entries = steps.view(np.float32)
    for row in range(count - 1, -1, -1):
        place, side = places[row], last_sides[row]
        last, first = sources[row, side], sources[row, 1 - side]
        steps[place, 0] = operations[row, 0] if store else taxa + depths[row] if waits[row] else IN_REGISTERS
        steps[place, 1], steps[place, 2] = operations[row, 1 + side], operations[row, 2 - side]
        steps[place, 3] = _round_matrices(matrices, row, side, entries, place)
        if last != _EARLIER:
            steps[place, 1] = IN_REGISTERS
            places[last], depths[last] = place - 1, depths[row] + (first != _EARLIER)
        if first != _EARLIER:
            places[first], depths[first], waits[first] = place - 1 - sizes[last], depths[row], True
            if not store:
                steps[place, 2] = taxa + depths[row]


@njit(cache=True)
def _sources(operations: Operations, taxa: int, store: bool, stamps: _Rows, first_stamp: int) -> _Rows:
    """The row that computes each child. The kernel checks no address, so every slot is checked here."""
    count = len(operations)
    if count == 0 or operations[-1, 0] != ROOT:
        raise ValueError("the last operation must be the root")
    for row in range(count - 1):
        slot = operations[row, 0]
        if not taxa <= slot < len(stamps):
            raise ValueError("an operation names a slot that the job does not have")
        stamps[slot] = first_stamp + row
    sources = np.full((count, 2), _EARLIER)
    readers = np.zeros(count, np.int64)
    for row in range(count):
        for side in range(2):
            slot = operations[row, 1 + side]
            if not 0 <= slot < len(stamps):
                raise ValueError("an operation names a slot that the job does not have")
            source = stamps[slot] - first_stamp
            if source >= row:
                raise ValueError("the operations do not form one tree")
            if source >= 0:
                sources[row, side] = source
                readers[source] += 1
            elif slot >= taxa and not (store and stamps[slot]):
                raise ValueError("an operation reads a slot that holds nothing")
    if (readers[:-1] != 1).any():
        raise ValueError("the operations do not form one tree")
    return sources


@njit(cache=True)
def _order_children(sources: _Rows) -> tuple[_Rows, _Rows]:
    """For each row, the side to compute last, and the number of rows in its subtree."""
    count = len(sources)
    last_sides = np.empty(count, np.int64)
    # The spare last entries are what _EARLIER indexes.
    sizes, needs = np.zeros(count + 1, np.int64), np.zeros(count + 1, np.int64)
    for row in range(count):
        left, right = sources[row, 0], sources[row, 1]
        last_sides[row] = left == _EARLIER or 0 < needs[right] < needs[left]
        sizes[row] = 1 + sizes[left] + sizes[right]
        needs[row] = max(needs[left], needs[right]) + (needs[left] == needs[right])
    return last_sides, sizes


@njit(inline="always")
def _round_matrices(matrices: Matrices, row: int, side: int, entries: NDArray[np.float32], place: int) -> int:
    """Write a row's matrices, `side` first, and return the categories that have an unsafe entry."""
    unsafe, flat = 0, entries.reshape(-1)
    for category in range(matrices.shape[2]):
        for child in range(2):
            start = HEAD_WORDS + 32 * category + 16 * child
            for i in range(4):
                for j in range(4):
                    entry = matrices[row, child ^ side, category, i, j]
                    if entry < SAFE_ENTRY:
                        unsafe |= 1 << category
                        # The kernel must still be able to tell an unlikely change from an impossible one.
                        entry = max(entry, SMALLEST_NORMAL) if entry > 0.0 else 0.0
                    entries[place, start + 4 * i + j] = entry
                stay = matrices[row, child ^ side, category, i, i]
                balance_row(flat, place * entries.shape[1] + start + 4 * i, i, stay)
    return unsafe
