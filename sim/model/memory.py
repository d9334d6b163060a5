"""Large arrays that stand for a card's banks."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from phylocore.errors import InputError

CACHE_LINE = 64


def lazy_zeros(count: int, kind: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, and whose pages are only mapped once they are used."""
    size = count * np.dtype(kind).itemsize
    try:
        raw = np.zeros(size + CACHE_LINE, np.uint8)
    except MemoryError:
        raise InputError(f"this machine cannot set aside the {size:,} bytes that the model needs") from None
    return raw[-raw.ctypes.data % CACHE_LINE :][:size].view(kind)
