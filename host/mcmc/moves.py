"""Which moves an analysis makes, how often, and with what first step.

Topology, branches and the whole tree get about the shares that MrBayes gives them, so that a generation
here is about as much work as one there. The rare moves start with long steps, to leave the start quickly.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from phylocore.host.alignment import Patterns
from phylocore.host.mcmc import clock_moves, parameter_moves, unrooted_moves
from phylocore.host.mcmc.parameters import FREQUENCY_NAMES, PAIRS, RATE_NAMES, Parameters
from phylocore.host.mcmc.parsimony import make_guide


class Move(NamedTuple):
    name: str
    change: Callable[..., float]
    weight: float
    step: float
    is_tuned: bool = True
    is_of_model: bool = False


def choose_moves(patterns: Patterns, parameters: Parameters, clock: bool) -> list[Move]:
    """A checkpoint holds a step for each name, so renaming a move changes the checkpoint's format."""
    precision = 1 / math.sqrt(patterns.weights.sum())
    tree_moves = _clock_moves if clock else _unrooted_moves
    return tree_moves(patterns, precision) + _model_moves(parameters)


def _unrooted_moves(patterns: Patterns, precision: float) -> list[Move]:
    moves = [
        Move("branch slide", unrooted_moves.slide_branch, 28, 1.5 * precision),
        Move("branch scale", unrooted_moves.scale_branch, 10, 1.0),
        Move("node slide", unrooted_moves.slide_node, 12, 1.0),
        Move("tree scale", unrooted_moves.scale_tree, 4, 0.1),
    ]
    if len(patterns.tips) == 3:
        return moves
    guided = partial(unrooted_moves.parsimony_spr, make_guide(patterns))
    return [
        *moves,
        Move("NNI", unrooted_moves.nni, 10, 0.5, is_tuned=False),
        Move("extending SPR", unrooted_moves.extending_spr, 9, 0.5, is_tuned=False),
        Move("extending TBR", unrooted_moves.extending_tbr, 6, 0.1, is_tuned=False),
        Move("parsimony SPR", guided, 13, 0.5, is_tuned=False),
    ]


def _clock_moves(patterns: Patterns, precision: float) -> list[Move]:
    guided = partial(clock_moves.parsimony_spr, make_guide(patterns))
    return [
        Move("age slide", clock_moves.slide_age, 22, precision),
        Move("node slide", clock_moves.slide_node, 18, 1.0),
        Move("tree scale", clock_moves.scale_tree, 4, 0.1),
        Move("NNI", partial(clock_moves.nni, False), 16, 0.0, is_tuned=False),
        Move("NNI at one age", partial(clock_moves.nni, True), 12, 0.0, is_tuned=False),
        Move("parsimony SPR", partial(guided, False), 12, 0.0, is_tuned=False),
        Move("parsimony SPR at one age", partial(guided, True), 8, 0.0, is_tuned=False),
    ]


def _model_moves(parameters: Parameters) -> list[Move]:
    moves = []

    def add(name: str, change: Callable[..., float], weight: float) -> None:
        moves.append(Move(name, change, weight, 0.6, is_of_model=True))

    def rates_of(*pairs: str) -> int:
        return sum(1 << PAIRS.index(pair) for pair in pairs)

    if parameters.has_rates:
        for name, pair in zip(RATE_NAMES, PAIRS, strict=True):
            add(name, partial(parameter_moves.scale_rates, rates_of(pair)), 0.5)
        add("transitions", partial(parameter_moves.scale_rates, rates_of("AG", "CT")), 0.5)
    if parameters.has_kappa:
        add("kappa", parameter_moves.scale_kappa, 2)
    if parameters.has_frequencies:
        add("frequencies", parameter_moves.scale_any_frequency, 0.6 if parameters.has_rates else 2.4)
    if parameters.has_frequencies and parameters.has_rates:
        for base, name in enumerate(FREQUENCY_NAMES):
            its_rates = rates_of(*(pair for pair in PAIRS if "ACGT"[base] in pair))
            add(f"{name} and its rates", partial(parameter_moves.trade_frequency, base, its_rates), 0.45)
    if parameters.has_shape:
        add("alpha", parameter_moves.scale_shape, 1.6)
    if parameters.has_invariant:
        add("pinvar", parameter_moves.scale_invariant, 1.6)
    return moves
