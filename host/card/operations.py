"""Checking a list of operations for either driver."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from phylocore.host.engine import Operations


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
