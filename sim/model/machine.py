"""What the model needs beyond plain Numba to run at the speed of memory."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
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


def _fence(_: Any) -> tuple[Any, Any]:
    """From compiled code, wait until other threads can see what was written past the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.fence("seq_cst")

    return types.void(), generate


def _with_item(_: Any, items: Any, index: Any, item: Any) -> tuple[Any, Any]:
    """From compiled code, a tuple with one item replaced. Once a loop is unrolled, this costs nothing."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole, chosen, new = arguments
        for place, old in enumerate(cgutils.unpack_tuple(builder, whole)):
            is_chosen = builder.icmp_signed("==", chosen, chosen.type(place))
            whole = builder.insert_value(whole, builder.select(is_chosen, new, old), place)
        return whole

    return items(items, types.intp, items.dtype), generate


def _repeated(_: Any, item: Any, like: Any) -> tuple[Any, Any]:
    """From compiled code, a tuple of `item` that is as long as the tuple `like`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_tuple(builder, signature.return_type, [arguments[0]] * len(like))

    return types.UniTuple(item, len(like))(item, like), generate


repeated: Any = intrinsic(_repeated)
fence: Any = intrinsic(_fence)
with_item: Any = intrinsic(_with_item)
