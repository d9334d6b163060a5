"""The core's multipliers and adders, on the CPU's binary32 numbers."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy import float32, float64, int32

from phylocore.compiled import inlined
from phylocore.host.likelihood.rounding import SMALLEST_NORMAL
from phylocore.rtl.kit.wiring import reduce_in_pairs
from phylocore.rtl.spec.formats import BINARY64

Fraction = int | None
"""The bits that results keep. None stands for the CPU's own 23, and compiles to its plain instructions."""


@inlined
def number_of(bits: int) -> float32:
    return int32(bits).view(float32)


@inlined
def bits_of(number: float32) -> int32:
    return float32(number).view(int32)


@inlined
def flushed_product(a: float32, b: float32, fraction: Fraction) -> tuple[float32, Any]:
    """The product, and whether it was flushed."""
    exact = float64(a) * float64(b)
    is_tiny = exact < SMALLEST_NORMAL
    return nearest(0.0 if is_tiny else exact, fraction), is_tiny & (exact > 0)


class Units:
    """Writes multipliers and adders on binary32 numbers, or on vectors of them, that keep `fraction` bits.

    A narrow result is found in binary64 first. That has over twice its bits, so two roundings act as one.
    """

    def __init__(self, builder: Any, fraction: Any) -> None:
        """`fraction` is compiled code's value for a `Fraction`."""
        self._b, self._fraction = builder, fraction if isinstance(fraction.type, ir.IntType) else None

    def multiply(self, x: Any, y: Any) -> Any:
        return self._rounded(self._b.fmul, x, y)

    def add(self, x: Any, y: Any) -> Any:
        return self._rounded(self._b.fadd, x, y)

    def sum(self, terms: Sequence[Any]) -> Any:
        """In the order of the hardware's tree of adders."""
        return reduce_in_pairs(self.add, terms)

    def nearest(self, exact: Any) -> Any:
        """From binary64, with ties to even."""
        b = self._b
        if self._fraction is not None:
            word, bits = ir.IntType(64), b.bitcast(exact, _like(exact, ir.IntType(64)))
            dropped = b.sub(word(BINARY64.fraction), self._fraction)
            unit = b.shl(word(1), dropped)
            dropped, one, under_half, kept = (
                spread(b, number, bits.type)
                for number in (dropped, word(1), b.sub(b.lshr(unit, word(1)), word(1)), b.neg(unit))
            )
            raised = b.add(b.add(bits, under_half), b.and_(b.lshr(bits, dropped), one))
            exact = b.bitcast(b.and_(raised, kept), exact.type)
        return b.fptrunc(exact, _like(exact, ir.FloatType()))

    def _rounded(self, operation: Callable[[Any, Any], Any], *operands: Any) -> Any:
        if self._fraction is None:
            return operation(*operands)
        return self.nearest(operation(*(self._b.fpext(x, _like(x, ir.DoubleType())) for x in operands)))


def _like(value: Any, element: Any) -> Any:
    return ir.VectorType(element, value.type.count) if isinstance(value.type, ir.VectorType) else element


def spread(builder: Any, number: Any, kind: Any) -> Any:
    """The number in each place of a vector of that kind, or alone if that is no vector."""
    if not isinstance(kind, ir.VectorType):
        return number
    first = builder.insert_element(ir.Constant(kind, ir.Undefined), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(cgutils.int32_t, kind.count), None))


def _nearest(_: Any, exact: Any, fraction: Any) -> tuple[Any, Any]:
    """From compiled code, `Units.nearest`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return Units(builder, arguments[1]).nearest(arguments[0])

    return types.float32(types.float64, fraction), generate


def _sum_in_pairs(_: Any, numbers: Any, fraction: Any) -> tuple[Any, Any]:
    """From compiled code, `Units.sum` of a tuple."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return Units(builder, arguments[1]).sum(cgutils.unpack_tuple(builder, arguments[0]))

    return numbers.dtype(numbers, fraction), generate


nearest: Any = intrinsic(_nearest)
sum_in_pairs: Any = intrinsic(_sum_in_pairs)
