"""Reversible models of DNA substitution, with gamma rates and invariant sites."""

import math
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammainc, gammaincinv

from phylocore.errors import InputError
from phylocore.host.alignment import Alignment
from phylocore.host.engine import Mixture
from phylocore.host.model_spelling import Term, parse_terms
from phylocore.host.transition import Floats, branch_matrices, uniformise

EQUAL_RATES = (1.0,) * 6
EQUAL_FREQUENCIES = (0.25,) * 4


def hky_rates(kappa: float) -> tuple[float, ...]:
    return (1.0, kappa, 1.0, 1.0, kappa, 1.0)


@lru_cache(maxsize=256)
def gamma_rates(shape: float | None, categories: int) -> Floats:
    """The mean rate in each of some equally likely slices of a gamma distribution of mean 1."""
    if categories == 1:
        return np.ones(1)
    if shape is None:
        raise ValueError(f"{categories} rate categories need a gamma shape")
    mass_below = gammainc(shape + 1, gammaincinv(shape, np.arange(categories + 1) / categories))
    return (mass_below[1:] - mass_below[:-1]) * categories


@dataclass(slots=True)
class Model:
    """A model with all its values, scaled to one expected substitution per unit of branch length.

    To change a value, make another with `dataclasses.replace`. A sampler does so at each step, so the
    values are not checked here: `parse_model` checks what users give.
    """

    rates: tuple[float, ...] = EQUAL_RATES
    """Exchange rates, on any scale, in the order AC, AG, AT, CG, CT, GT."""
    frequencies: tuple[float, ...] = EQUAL_FREQUENCIES
    invariant: float = 0.0
    categories: int = 1
    shape: float | None = None
    family: str = "GTR"
    """How the rates are spelled: JC, HKY or GTR."""
    mixture: Mixture = field(init=False, repr=False, compare=False)
    series: Floats = field(init=False, repr=False, compare=False)
    paces: Floats = field(init=False, repr=False, compare=False)
    """With `series`, what compiled code passes to `transition.fill_matrices`."""

    def __post_init__(self) -> None:
        self.rates = tuple(map(float, self.rates))
        self.frequencies = tuple(map(float, self.frequencies))
        varying = 1 - self.invariant
        category_rates = gamma_rates(self.shape, self.categories) / varying
        self.series, self.paces = uniformise(self.rates, self.frequencies, category_rates)
        weights = np.array([varying / self.categories] * self.categories)
        self.mixture = Mixture(np.array(self.frequencies), weights, self.invariant)

    def matrices(self, lengths: ArrayLike) -> Floats:
        """P(t), indexed [*lengths.shape, category, parent base, child base]."""
        lengths = np.asarray(lengths, np.float64)
        matrices = branch_matrices(self.series, self.paces, lengths.flatten())
        return matrices.reshape(*lengths.shape, self.categories, 4, 4)

    def __str__(self) -> str:
        gtr = self.rates[:5] if self.rates[5] == 1 else self.rates
        rates = (self.rates[1] / self.rates[0],) if self.family == "HKY" else gtr
        terms = [Term(self.family, () if self.family == "JC" else rates)]
        if self.family != "JC" or self.frequencies != EQUAL_FREQUENCIES:
            terms.append(Term("F", self.frequencies))
        if self.invariant:
            terms.append(Term("I", (self.invariant,)))
        if self.shape is not None:
            terms.append(Term("G", (self.shape,), self.categories))
        return "+".join(map(str, terms))


@dataclass(frozen=True)
class ModelSpec:
    """A model as it was asked for. None stands for a value that was left out."""

    family: str
    rates: tuple[float, ...] | None
    """All six, as in `Model`."""
    frequencies: tuple[float, ...] | None
    counts_frequencies: bool
    """A bare +F: count the frequencies even where other values are estimated."""
    invariant: float | None
    """Zero without +I."""
    categories: int
    shape: float | None
    """Not needed with one category."""
    estimates_frequencies: bool = False
    """+FO: the frequencies may not be counted."""

    def fixed(self, alignment: Alignment) -> Model:
        """The model for one evaluation, where nothing is estimated. Omitted frequencies are counted."""
        if self.rates is None:
            raise _no_value(self.family, "HKY{2.0}" if self.family == "HKY" else "GTR{1.3,4.1,0.7,0.9,5.6}")
        if self.estimates_frequencies:
            raise _no_value("+FO", "+F{0.31,0.22,0.19,0.28}")
        if self.invariant is None:
            raise _no_value("+I", "+I{0.25}")
        if self.shape is None and self.categories > 1:
            raise _no_value("+G", f"+G{self.categories}{{0.55}}")
        frequencies = self.frequencies or tuple(alignment.base_frequencies())
        return Model(self.rates, frequencies, self.invariant, self.categories, self.shape, self.family)


def parse_model(text: str) -> ModelSpec:
    """Read a model such as `GTR+G4` or `HKY{2.0}+F{0.3,0.2,0.2,0.3}+I{0.25}+G4{0.55}`."""
    try:
        family, *rest = parse_terms(text)
        options = {term.name: term for term in rest}
        invariant = options.get("I", Term("I", (0.0,)))
        gamma = options.get("G", Term("G"))
        return ModelSpec(
            family=family.name,
            rates=_rates(family),
            frequencies=_frequencies(family.name, options),
            counts_frequencies=options.get("F") == Term("F"),
            invariant=invariant.values[0] if invariant.values else None,
            categories=gamma.categories or 1,
            shape=gamma.values[0] if gamma.values else None,
            estimates_frequencies="FO" in options,
        )
    except InputError as error:
        raise InputError(f"model {text!r}: {error}") from None


def _rates(family: Term) -> tuple[float, ...] | None:
    if family.name == "JC":
        return EQUAL_RATES
    if not family.values:
        return None
    rates = hky_rates(*family.values) if family.name == "HKY" else (*family.values, 1.0)[:6]
    if max(rates) < 1e-30:
        raise InputError("its rates are all zero")
    return rates


def _frequencies(family: str, options: dict[str, Term]) -> tuple[float, ...] | None:
    if "F" in options and (values := options["F"].values):
        total = math.fsum(values)
        if abs(total - 1) > 0.021:  # room for four values rounded to two decimals
            raise InputError(f"its frequencies sum to {total:g}, not to 1")
        return values if abs(total - 1) < 1e-15 else tuple(value / total for value in values)
    is_equal = "FQ" in options or (family == "JC" and not options.keys() & {"F", "FO"})
    return EQUAL_FREQUENCIES if is_equal else None


def _no_value(term: str, example: str) -> InputError:
    return InputError(f"the model's {term} has no value, and only mcmc estimates one: write it as {example}")
