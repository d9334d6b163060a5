"""Checking a list of operations, and rounding its matrices, for either driver."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from phylocore.host.engine import Matrices, Operations

SMALLEST_NORMAL = 2.0**-126

SAFE_ENTRY = 2.0**-55
"""An operation whose matrix entries are all this large cannot lose anything to underflow.

Each of its sums then holds a term of at least 2^-55, beside which an underflowed one is under half a unit in
the last place, and each product of two sums is normal. Other operations are marked `watch`.
"""


@njit(cache=True)
def round_matrices(matrices: Matrices) -> tuple[NDArray[np.float32], bool]:
    """The matrices in binary32, and whether an entry was too small for it.

    A row that the hardware sums to 1 - 2^-24 loses that much at every branch above a gap, always the same
    way. The diagonal takes up the difference, unless that costs a constant site more than it saves a gap.
    """
    exact = matrices.reshape(-1, 4)
    rounded = exact.astype(np.float32)
    rounded_away = False
    for row in range(len(exact)):
        for base in range(4):
            if not 0 <= exact[row, base] < 1.5:
                raise ValueError("a matrix entry is not a probability")
            rounded_away |= 0 < exact[row, base] < SMALLEST_NORMAL
        total = (rounded[row, 0] + rounded[row, 1]) + (rounded[row, 2] + rounded[row, 3])
        stay, adjusted = exact[row, row % 4], rounded[row, row % 4] + (np.float32(1) - total)
        if abs(adjusted - stay) < min(4.8e-8 + 2e-6 * (1 - stay), 1e-6 * stay):
            rounded[row, row % 4] = adjusted
    return rounded.reshape(matrices.shape), rounded_away


@njit(cache=True)
def producers(operations: Operations, taxa: int, stored: NDArray[np.bool_]) -> NDArray[np.int32]:
    """For each child of each operation, the row that computes it, or -1 for a tip or a `stored` slot."""
    count, slots = len(operations), len(stored)
    row_of = np.full(slots, -1, np.int32)
    for row in range(count - 1):
        slot = operations[row, 0]
        if not taxa <= slot < slots or row_of[slot] >= 0:
            raise ValueError("a destination is not an inner slot, or is written twice")
        row_of[slot] = row
    links = np.empty((count, 2), np.int32)
    readers = np.zeros(count, np.int32)
    for row in range(count):
        for side in range(2):
            slot = operations[row, 1 + side]
            if not 0 <= slot < slots:
                raise ValueError("a child names a slot that the job does not have")
            link = links[row, side] = row_of[slot]
            if link >= row or (link < 0 and slot >= taxa and not stored[slot]):
                raise ValueError("a slot is read before it is written")
            if link >= 0:
                readers[link] += 1
    if count == 0 or np.any(readers[:-1] != 1):
        raise ValueError("the operations do not form one tree")
    return links
