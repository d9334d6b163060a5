"""Raw memory for compiled code: what Numba has no words for. Addresses are plain integers."""

from typing import Any

import numba
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

CACHE_LINE = 64
_I8, _I32, _I64 = map(ir.IntType, (8, 32, 64))

intrinsic: Any = extending.intrinsic  # Numba supplies the first argument, which its annotations do not say
view: Any = numba.carray
"""`view(pointer(address), shape, dtype)` is an array that owns nothing."""
copy: Any = types.ExternalFunction("memcpy", types.intp(types.intp, types.intp, types.intp))


@intrinsic
def pointer(_typing: Any, _address: Any) -> tuple:
    def emit(_context: Any, builder: Any, _signature: Any, values: list) -> Any:
        return builder.inttoptr(values[0], _I8.as_pointer())

    return types.voidptr(types.intp), emit


@intrinsic(prefer_literal=True)
def on_stack(_typing: Any, size: Any) -> tuple:
    """The address of a constant number of bytes, which last until the caller returns."""

    def emit(_context: Any, builder: Any, _signature: Any, _values: list) -> Any:
        room = cgutils.alloca_once(builder, _I8, size=size.literal_value)
        room.align = CACHE_LINE
        return builder.ptrtoint(room, _I64)

    return types.intp(size), emit


@intrinsic
def fetch_and_add(_typing: Any, _address: Any, _amount: Any) -> tuple:
    """Atomic, on 64 bits. Whoever sees its effect sees all that its thread wrote before."""

    def emit(_context: Any, builder: Any, _signature: Any, values: list) -> Any:
        return builder.atomic_rmw("add", builder.inttoptr(values[0], _I64.as_pointer()), values[1], "seq_cst")

    return types.int64(types.intp, types.int64), emit


@intrinsic
def prefetch(_typing: Any, _address: Any) -> tuple:
    """Into the second-level cache. Any address is safe."""

    def emit(_context: Any, builder: Any, _signature: Any, values: list) -> None:
        signature = ir.FunctionType(ir.VoidType(), [_I8.as_pointer(), _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(values[0], _I8.as_pointer()), _I32(0), _I32(2), _I32(1)])

    return types.void(types.intp), emit
