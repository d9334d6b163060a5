"""The bits of one node on the paper's cores. The CPU's own IEEE arithmetic stands for the units."""

import math

import numpy as np
from numpy import float32, float64
from numpy.typing import NDArray

from phylocore.compiled import inlined, leaf, njit
from phylocore.host.likelihood.rounding import SMALLEST_NORMAL
from phylocore.rtl.arithmetic import chebyshev
from phylocore.rtl.arithmetic.chebyshev import DOUBLE_FIT, PAPER_BOUNDS, SINGLE_FIT
from phylocore.rtl.pipelines.accumulator import DEPTH
from phylocore.rtl.spec.formats import BINARY32, BINARY64

Tables = tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]
Pairs = NDArray[np.float32]
"""Three banks' words as pairs of binary32, indexed [bank, pattern, half]."""

_SINGLE, _DOUBLE = (
    (fmt.fraction, fmt.fraction - fit.segment_bits, fit.places, chebyshev.fixed_ln2(fit.places))
    for fmt, fit in ((BINARY32, SINGLE_FIT), (BINARY64, DOUBLE_FIT))
)
_INNER_BOUNDS = np.array(PAPER_BOUNDS[1:-1])


def log_tables() -> Tables:
    single, double = (np.array(chebyshev.significand_coefficients(fit)) for fit in (SINGLE_FIT, DOUBLE_FIT))
    return single, double, np.array(chebyshev.paper_coefficients())


@inlined
def _times_offset(value: int, offset: int, bits: int) -> int:
    """value * offset >> bits, from halves, since the whole product passes 64 bits."""
    low, high = bits // 2, bits - bits // 2
    value_high, value_low = value >> high, value & (1 << high) - 1
    offset_high, offset_low = offset >> low, offset & (1 << low) - 1
    middle = (
        (value_high * offset_low << high - low) + value_low * offset_high + (value_low * offset_low >> low)
    )
    return value_high * offset_high + (middle >> high)


@leaf
def _accurate_log(x: float, table: NDArray[np.int64], shape: tuple[int, ...]) -> float:
    if x == 0:
        return -math.inf
    fraction_bits, offset_bits, places, ln2 = shape
    half, exponent = math.frexp(x)
    fraction = int(half * (2 << fraction_bits)) - (1 << fraction_bits)
    segment, offset = fraction >> offset_bits, fraction & (1 << offset_bits) - 1
    value = table[-1, segment]
    for power in range(len(table) - 2, 0, -1):
        value = table[power, segment] - _times_offset(value, offset, offset_bits)
    value = table[0, segment] + _times_offset(value, offset, offset_bits)
    return ((exponent - 1) * ln2 + value) / (1 << places)


@leaf
def _paper_log(x: float, c: NDArray[np.float64]) -> float:
    at = 0
    for bound in _INNER_BOUNDS:
        at += x >= bound
    x2 = x * x
    return ((c[1, at] * x + c[2, at] * x2) + (c[3, at] * (x2 * x) + c[4, at] * (x2 * x2))) + c[0, at]


@inlined
def _is_lost(a: float32, b: float32) -> bool:
    return bool(0 < float64(a) * float64(b) < SMALLEST_NORMAL)


@njit(cache=True, error_model="numpy")
def compute_node(
    matrices: NDArray[np.float32],
    left: Pairs,
    right: Pairs,
    scaled: tuple[bool, bool],
    watch: bool,
    tables: Tables,
    paper_log: bool,
) -> tuple[Pairs, bool]:
    """The node's words, and whether a watched product underflowed."""
    count = left.shape[1]
    children = np.empty((2, 4, count), float32)
    for side, child in enumerate((left, right)):
        for pattern in range(count):
            for base in range(4):
                children[side, base, pattern] = child[base // 2, pattern, base % 2]

    sums, lost = np.empty((2, 4, count), float32), False
    for side in range(2):
        a, c, g, t = children[side]
        for base in range(4):
            to_a, to_c, to_g, to_t = matrices[side, base]
            for i in range(count):
                sums[side, base, i] = (to_a * a[i] + to_c * c[i]) + (to_g * g[i] + to_t * t[i])
            for i in range(count * watch):
                lost |= (
                    _is_lost(to_a, a[i]) | _is_lost(to_c, c[i]) | _is_lost(to_g, g[i]) | _is_lost(to_t, t[i])
                )
    values = sums[0] * sums[1]

    node = np.empty((3, count, 2), float32)
    for i in range(count):
        largest = max(max(values[0, i], values[1, i]), max(values[2, i], values[3, i]))
        for base in range(4):
            lost |= watch and _is_lost(sums[0, base, i], sums[1, base, i])
            node[base // 2, i, base % 2] = values[base, i] / (largest if largest else float32(1))
        x = float64(largest)
        log_scale = float32(_paper_log(x, tables[2]) if paper_log else _accurate_log(x, tables[0], _SINGLE))
        inherited = (left[2, i, 0] if scaled[0] else float32(0)) + (
            right[2, i, 0] if scaled[1] else float32(0)
        )
        node[2, i, 0], node[2, i, 1] = inherited + log_scale, log_scale
    return node, lost


@njit(cache=True)
def sum_root(
    node: Pairs,
    frequencies: NDArray[np.float64],
    weights: NDArray[np.float32],
    tables: Tables,
    paper_log: bool,
) -> float:
    """The log-likelihood, summed in the accumulator's order."""
    count = node.shape[1]
    queue = np.zeros(2 * DEPTH - 1)
    for i in range(count):
        a, c, g, t = node[0, i, 0], node[0, i, 1], node[1, i, 0], node[1, i, 1]
        x = (frequencies[0] * a + frequencies[1] * c) + (frequencies[2] * g + frequencies[3] * t)
        log_sum = _paper_log(x, tables[2]) if paper_log else _accurate_log(x, tables[1], _DOUBLE)
        queue[(i - count) % DEPTH] += float64(weights[i]) * (float64(node[2, i, 0]) + log_sum)
    for pair in range(DEPTH - 1):
        queue[DEPTH + pair] = queue[2 * pair] + queue[2 * pair + 1]
    return queue[-1]
