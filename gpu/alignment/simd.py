"""Explicit 64-byte integer vectors for Numba, whose vectoriser cannot see through the alignment recurrence.

LLVM maps them to whatever the processor has: AVX-512, AVX2, SSE or NEON.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, overload, register_model

from phylocore.gpu.machine import CACHE_LINE, intrinsic

VECTOR_BYTES = 64


class Vector(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        self.llvm = ir.VectorType(ir.IntType(element.bitwidth), 8 * VECTOR_BYTES // element.bitwidth)
        super().__init__(f"Vector({element})")


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _instruction(result: Any, arguments: tuple, emit: Callable) -> tuple:
    """What Numba wants from an intrinsic, given `emit(builder, *values)`."""
    return result(*arguments), lambda _context, builder, _signature, values: emit(builder, *values)


def _shuffle(builder: Any, x: Any, y: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(x, y, ir.Constant(ir.VectorType(ir.IntType(32), len(places)), places))


def _splat(builder: Any, llvm: ir.VectorType, value: Any) -> Any:
    first = builder.insert_element(llvm(None), builder.trunc(value, llvm.element), ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * llvm.count)


def _maximum(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.icmp_signed(">", x, y), x, y)


def _address(context: Any, builder: Any, array: Any, values: list, lanes: int) -> tuple[Any, Any]:
    llvm = ir.VectorType(ir.IntType(array.dtype.bitwidth), lanes)
    data = context.make_array(array)(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), llvm.as_pointer()), llvm


@intrinsic
def load(_typing: Any, array: Any, _index: Any) -> tuple:
    vector = Vector(array.dtype)

    def emit(context: Any, builder: Any, _signature: Any, values: list) -> Any:
        pointer, llvm = _address(context, builder, array, values, vector.llvm.count)
        return builder.load(pointer, align=1, typ=llvm)

    return vector(array, types.intp), emit


@intrinsic
def store(_typing: Any, array: Any, _index: Any, vector: Any) -> tuple:
    """Each lane is cut to the width of the array's elements."""

    def emit(context: Any, builder: Any, _signature: Any, values: list) -> None:
        pointer, llvm = _address(context, builder, array, values, vector.llvm.count)
        builder.store(builder.trunc(values[2], llvm), pointer, align=1)

    return types.void(array, types.intp, vector), emit


@intrinsic
def splat(_typing: Any, like: Any, _value: Any) -> tuple:
    """The value in every lane of a vector of the array's element type."""
    vector = Vector(like.dtype)
    return _instruction(vector, (like, types.intp), lambda builder, _, x: _splat(builder, vector.llvm, x))


@intrinsic
def maximum(_typing: Any, x: Any, y: Any) -> tuple:
    return _instruction(x, (x, y), _maximum)


@intrinsic
def shift_in(_typing: Any, vector: Any, _value: Any) -> tuple:
    """Every lane moves up by one, and the value enters the first."""

    def emit(builder: Any, x: Any, value: Any) -> Any:
        lanes = x.type.count
        return _shuffle(builder, x, _splat(builder, x.type, value), [lanes, *range(lanes - 1)])

    return _instruction(vector, (vector, types.intp), emit)


@intrinsic
def running_maximum(_typing: Any, vector: Any) -> tuple:
    def emit(builder: Any, x: Any) -> Any:
        for power in range(x.type.count.bit_length() - 1):
            earlier = [max(0, lane - 2**power) for lane in range(x.type.count)]
            x = _maximum(builder, x, _shuffle(builder, x, x, earlier))
        return x

    return _instruction(vector, (vector,), emit)


@intrinsic
def flag_at_least(_typing: Any, x: Any, y: Any, _flag: Any) -> tuple:
    """The flag in the lanes where x >= y, and zero in the others."""

    def emit(builder: Any, x: Any, y: Any, flag: Any) -> Any:
        return builder.select(builder.icmp_signed(">=", x, y), _splat(builder, x.type, flag), x.type(None))

    return _instruction(x, (x, y, types.intp), emit)


def _define_operator(symbol: Callable, instruction: Callable) -> None:
    @intrinsic
    def apply(_typing: Any, x: Any, y: Any) -> tuple:
        return _instruction(x, (x, y), instruction)

    @overload(symbol)
    def choose(x, y):  # type: ignore[no-untyped-def]  # Numba wants the same signature as the lambda's
        return (lambda x, y: apply(x, y)) if isinstance(x, Vector) and x == y else None


_define_operator(operator.add, ir.IRBuilder.add)
_define_operator(operator.sub, ir.IRBuilder.sub)
_define_operator(operator.or_, ir.IRBuilder.or_)


@intrinsic(prefer_literal=True)
def pack_line(_typing: Any, _target: Any, _source: Any, halvings: Any) -> tuple:
    """Fill a cache line with letters, packed as letters.py says. `halvings` is a constant."""
    bits, low_bit = 8 >> halvings.literal_value, halvings.literal_value - 1
    element = ir.IntType(8 << halvings.literal_value)
    wide, narrow = ir.VectorType(element, CACHE_LINE), ir.VectorType(ir.IntType(8), CACHE_LINE)
    mask = sum(2**bits - 1 << byte for byte in range(0, element.width, 8))

    def emit(_context: Any, builder: Any, _signature: Any, values: list) -> None:
        def shifted(x: Any, places: int) -> Any:
            return builder.lshr(x, wide([places] * CACHE_LINE))

        x = builder.load(builder.inttoptr(values[1], wide.as_pointer()), align=1, typ=wide)
        x = builder.and_(shifted(x, low_bit), wide([mask] * CACHE_LINE))
        for step in range(halvings.literal_value):
            x = builder.or_(x, shifted(x, 8 - bits << step))
        target = builder.inttoptr(values[0], narrow.as_pointer())
        builder.store(builder.trunc(x, narrow), target, align=1)

    return types.void(types.intp, types.intp, halvings), emit
