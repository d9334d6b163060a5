"""A binary heap in the first `size` places of an array, which outlasts a call to compiled code."""

import numpy as np

from phylocore.compiled import leaf


@leaf
def push(heap: np.ndarray, size: int, item: int) -> None:
    place = size
    while place and heap[(place - 1) // 2] > item:
        parent = (place - 1) // 2
        heap[place] = heap[parent]
        place = parent
    heap[place] = item


@leaf
def pop(heap: np.ndarray, size: int) -> int:
    least, last, place = heap[0], heap[size - 1], 0
    while 2 * place + 2 < size:
        child = 2 * place + 1
        child += heap[child + 1] < heap[child]
        if last <= heap[child]:
            break
        heap[place] = heap[child]
        place = child
    heap[place] = last
    return least
