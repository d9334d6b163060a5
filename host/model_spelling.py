"""Models as IQ-TREE spells them: terms joined by +, each with its values in braces or with none."""

import re
from typing import NamedTuple

from phylocore.errors import InputError
from phylocore.host.engine import MOST_CATEGORIES

_TERM = re.compile(r"([A-Z]+)(\d{0,4})(?:\{([^{}]*)\})?")
_PLUS_OUTSIDE_BRACES = re.compile(r"\+(?![^{]*\})")
_FAMILIES = {"JC": "JC", "JC69": "JC", "HKY": "HKY", "HKY85": "HKY", "GTR": "GTR"}


class _Rule(NamedTuple):
    counts: tuple[int, ...]
    what: str = "no values"
    least: float = 0.0
    most: float = 0.0


_RULES = {
    "JC": _Rule(()),
    "HKY": _Rule((1,), "one transition/transversion rate ratio", 0, 1e30),
    "GTR": _Rule((5, 6), "five or six rates (AC, AG, AT, CG, CT, GT)", 0, 1e30),
    "F": _Rule((4,), "four frequencies (A, C, G, T)", 1e-100, 1),
    "FO": _Rule(()),
    "FQ": _Rule(()),
    "I": _Rule((1,), "one share of invariant sites", 0, 0.999999),
    "G": _Rule((1,), "one gamma shape", 1e-6, 1e6),
}


class Term(NamedTuple):
    name: str
    values: tuple[float, ...] = ()
    categories: int | None = None
    """The number after G."""

    def __str__(self) -> str:
        values = ",".join(repr(float(value)) for value in self.values)
        return f"{self.name}{self.categories or ''}" + (f"{{{values}}}" if values else "")


def parse_terms(text: str) -> list[Term]:
    """The family of rates, and then each option at most once, with all values in range."""
    family, *options = _PLUS_OUTSIDE_BRACES.split("".join(text.upper().split()))
    terms = [_family(family), *map(_option, options)]
    kinds = [term.name[0] for term in terms[1:]]
    for kind in kinds:
        if kinds.count(kind) > 1:
            raise InputError(f"+{kind} is given twice")
    return terms


def _family(text: str) -> Term:
    match = _TERM.fullmatch(text)
    if not match or match[1] + match[2] not in _FAMILIES:
        raise InputError("it must start with JC, HKY or GTR, with any values in braces, as in HKY{2.0}")
    name = _FAMILIES[match[1] + match[2]]
    return Term(name, _values(name, match[3]))


def _option(text: str) -> Term:
    match = _TERM.fullmatch(text)
    if not match or match[1] in _FAMILIES or match[1] not in _RULES or (match[2] and match[1] != "G"):
        raise InputError(f"+{text} is not one of +F, +FO, +FQ, +I and +G, with any values in braces")
    categories = int(match[2] or 4) if match[1] == "G" else None
    if categories is not None and not 1 <= categories <= MOST_CATEGORIES:
        raise InputError(f"+G takes 1 to {MOST_CATEGORIES} categories, not {categories}")
    return Term(match[1], _values(match[1], match[3]), categories)


def _values(name: str, text: str | None) -> tuple[float, ...]:
    if text is None:
        return ()
    rule = _RULES[name]
    try:
        values = tuple(map(float, re.split("[,/]", text)))
    except ValueError:
        values = ()
    if len(values) not in rule.counts:
        raise InputError(f"{name} takes {rule.what}, not {{{text}}}")
    if not all(rule.least <= value <= rule.most for value in values):
        raise InputError(f"{name} takes {rule.what} from {rule.least:g} to {rule.most:g}, not {{{text}}}")
    return values
