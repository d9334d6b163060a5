"""From the roots of a block of patterns to the sum of their logs, for any number of states.

A mixture is two rows of BLOCK words: significands in [1, 2), and wide exponents.
"""

import numpy as np
from numpy import float32, int32, uint64
from numpy.typing import NDArray

from phylocore.compiled import inlined, leaf
from phylocore.rtl.arithmetic.chebyshev import SITE_FIT
from phylocore.rtl.spec.geometry import SITE_PLACES
from phylocore.sim.model.lines import BIAS, BLOCK, FRACTION
from phylocore.sim.model.units import Fraction, bits_of, number_of, sum_in_pairs

Memory = NDArray[np.int32]
Totals = tuple[int, int, bool]
"""The weighted sums of the sites' exponents and fractions, and whether a site is impossible."""

MIXTURE_WORDS = 2 * BLOCK
_FRACTION_MASK = (1 << FRACTION) - 1
_OFFSET_BITS = FRACTION - SITE_FIT.segment_bits


@inlined
def add_term(
    memory: Memory, mixture: int, pattern: int, term: float32, scale: int, fraction: Fraction
) -> None:
    """A scale of 0 marks a term of zero."""
    significand = uint64(mixture) + uint64(pattern)
    exponent, bits = significand + uint64(BLOCK), bits_of(term)
    new, old = int32(scale + (bits >> FRACTION) - BIAS) if scale else int32(0), memory[exponent]
    top = max(new, old)
    terms = _aligned(bits, new, top), _aligned(memory[significand], old, top)
    memory[significand] = total = bits_of(sum_in_pairs(terms, fraction))
    memory[exponent] = int32(top + (total >> FRACTION) - BIAS) if top else int32(0)


@inlined
def _aligned(bits: int, exponent: int, top: int) -> float32:
    """A significand on the scale of exponent `top`. Past 64 places, all that matters is that it is small."""
    lowered = int32(bits & _FRACTION_MASK | BIAS - min(int32(top - exponent), int32(64)) << FRACTION)
    return number_of(lowered if exponent else int32(0))


@leaf
def add_logs(
    totals: Totals,
    memory: Memory,
    mixture: int,
    block: int,
    weights: NDArray[np.int64],
    log_table: NDArray[np.int64],
    sites: NDArray[np.int64],
    stores_sites: bool,
) -> Totals:
    whole, fraction, impossible = totals
    for pattern in range(uint64(BLOCK)):
        place, cell = uint64(mixture) + pattern, uint64(block * BLOCK) + pattern
        bits, exponent = memory[place] & _FRACTION_MASK, memory[place + uint64(BLOCK)]
        segment, offset = uint64(bits >> _OFFSET_BITS), bits & (1 << _OFFSET_BITS) - 1
        slope = log_table[segment, 1] - (log_table[segment, 2] * offset >> _OFFSET_BITS)
        log2 = log_table[segment, 0] + (slope * offset >> _OFFSET_BITS)
        if stores_sites:
            sites[cell] = (exponent << SITE_PLACES) + log2
        whole += weights[cell] * exponent
        fraction += weights[cell] * log2
        impossible |= (exponent == 0) & (weights[cell] != 0)
    return whole, fraction, impossible
