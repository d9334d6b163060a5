"""Chebyshev fits of the logarithm, computed when the hardware is generated."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import mpmath

from phylocore.rtl.cores import SITE_PLACES

WORKING_BITS = 200


@dataclass(frozen=True)
class SignificandFit:
    """Polynomials for log(f) on equal segments of [1, 2), in fixed point with `places` fraction bits."""

    segment_bits: int
    degree: int
    places: int
    base_two: bool = False


SINGLE_FIT = SignificandFit(segment_bits=4, degree=4, places=36)
DOUBLE_FIT = SignificandFit(segment_bits=8, degree=4, places=52)
SITE_FIT = SignificandFit(segment_bits=8, degree=2, places=SITE_PLACES, base_two=True)

PAPER_BOUNDS = tuple(float(f"1e{power}") for power in range(-32, 1, 2))
"""The paper's 16 segments. Its table is lost from our copy; two decades each is our inference."""


@cache
def significand_coefficients(fit: SignificandFit) -> list[tuple[int, ...]]:
    """Magnitudes [power][segment] for c0 + t (c1 - t (c2 - ...)), with t in [0, 1) across the segment."""
    segments = 1 << fit.segment_bits
    with mpmath.workprec(WORKING_BITS):
        unit = mpmath.ldexp(1, fit.places) / (mpmath.ln2 if fit.base_two else 1)
        polynomials = [
            _fit(lambda t, start=start: mpmath.log1p((start + t) / segments), (0, 1), fit.degree)
            for start in range(segments)
        ]
        return [tuple(int(mpmath.nint(abs(c) * unit)) for c in cs) for cs in zip(*polynomials, strict=True)]


def fixed_ln2(places: int) -> int:
    with mpmath.workprec(WORKING_BITS):
        return int(mpmath.nint(mpmath.ldexp(mpmath.ln2, places)))


@cache
def paper_coefficients() -> list[tuple[float, ...]]:
    """Coefficients [power][segment] of x itself, as the paper expands them."""
    with mpmath.workprec(WORKING_BITS):
        polynomials = [_fit(mpmath.log, segment, 4) for segment in pairwise(PAPER_BOUNDS)]
        return [tuple(map(float, cs)) for cs in zip(*polynomials, strict=True)]


def _fit(function: Callable[..., object], segment: tuple[float, float], degree: int) -> list[mpmath.mpf]:
    return mpmath.chebyfit(function, [mpmath.mpf(end) for end in segment], degree + 1, asc=True)
