"""One Markov chain."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phylocore.errors import InputError
from phylocore.host.buffers import Buffers
from phylocore.host.mcmc.links import Links
from phylocore.host.mcmc.problem import Problem
from phylocore.host.mcmc.randomness import stream_at, uniform
from phylocore.host.substitution import Model
from phylocore.host.transition import Floats
from phylocore.host.tree import Tree, random_children

_TARGET_ACCEPTANCE = 0.3
_SMALLEST_STEP, _LARGEST_STEP = 1e-7, 5.0
STARTING_BRANCH = 0.02


@dataclass
class SavedChain:
    """All that decides a chain's future, as plain numbers."""

    links: list
    measures: list
    values: list[float]
    stream: int
    steps: dict[str, float]
    accepted: dict[str, int]


class Sample(NamedTuple):
    links: Links
    measures: Floats
    values: Floats
    log_likelihood: float
    log_prior: float


def start_chain(problem: Problem, rng: np.random.Generator, tree: Tree | None) -> SavedChain:
    links, measures = problem.from_tree(tree or _random_tree(problem.names, rng))
    return SavedChain(
        links.tolist(),
        measures.tolist(),
        problem.parameters.start.tolist(),
        int(rng.integers(2**63)),
        {move.name: move.step for move in problem.moves},
        {move.name: 0 for move in problem.moves},
    )


def _random_tree(names: tuple[str, ...], rng: np.random.Generator) -> Tree:
    return Tree(names, random_children(len(names), rng), np.full(2 * len(names) - 1, STARTING_BRANCH))


class Chain:
    """Its likelihoods come from place `seat` of `buffers`. With no buffers it samples the prior."""

    def __init__(self, problem: Problem, saved: SavedChain, buffers: Buffers | None, seat: int) -> None:
        self._problem, self._buffers, self._seat = problem, buffers, seat
        self._links, self._measures = np.array(saved.links, np.int64), np.array(saved.measures, np.float64)
        self._values = np.array(saved.values, np.float64)
        self._stream = stream_at(saved.stream)
        self._steps, self._accepted = dict(saved.steps), dict(saved.accepted)
        self._model = problem.parameters.model(self._values)
        self._tree_prior = problem.tree_prior(self._links, self._measures)
        self._model_prior = problem.parameters.log_prior(self._values)
        self.log_likelihood = self._evaluate(self._links, self._measures, self._model)
        if self.log_likelihood == -math.inf:
            raise InputError(f"the alignment is impossible under the model {problem.settings.model}")
        self._settle(is_accepted=True)

    def step(self, move_number: int, heat: float, tuning_gain: float) -> None:
        """One Metropolis-Hastings step towards the prior times the likelihood to the power `heat`."""
        name, change, _, _, is_tuned, is_of_model = self._problem.moves[move_number]
        step = self._steps[name]
        is_accepted = (self._try_model if is_of_model else self._try_tree)(change, step, heat)
        if is_accepted:
            self._accepted[name] += 1
        self._settle(is_accepted)
        if tuning_gain and is_tuned:
            step *= math.exp(tuning_gain * (is_accepted - _TARGET_ACCEPTANCE))
            self._steps[name] = min(max(step, _SMALLEST_STEP), _LARGEST_STEP)

    def sample(self) -> Sample:
        log_prior = self._tree_prior + self._model_prior
        return Sample(self._links, self._measures, self._values, self.log_likelihood, log_prior)

    def saved(self) -> SavedChain:
        state = self._links.tolist(), self._measures.tolist(), self._values.tolist()
        return SavedChain(*state, int(self._stream[0]), dict(self._steps), dict(self._accepted))

    def _try_tree(self, change: Callable[..., float], step: float, heat: float) -> bool:
        links, measures = self._links.copy(), self._measures.copy()
        log_hastings = change(links, measures, step, self._stream)
        log_prior = self._problem.tree_prior(links, measures)
        if not self._accepts(links, measures, self._model, log_hastings + log_prior - self._tree_prior, heat):
            return False
        self._links, self._measures, self._tree_prior = links, measures, log_prior
        return True

    def _try_model(self, change: Callable[..., float], step: float, heat: float) -> bool:
        values, parameters = self._values.copy(), self._problem.parameters
        log_hastings = change(values, step, self._stream)
        if log_hastings == -math.inf:
            return False
        model, log_prior = parameters.model(values), parameters.log_prior(values)
        log_ratio = log_hastings + log_prior - self._model_prior
        if not self._accepts(self._links, self._measures, model, log_ratio, heat):
            return False
        self._values, self._model, self._model_prior = values, model, log_prior
        return True

    def _accepts(self, links: Links, measures: Floats, model: Model, log_ratio: float, heat: float) -> bool:
        """`log_ratio` holds all of the acceptance ratio but the likelihood, which is kept on acceptance."""
        if log_ratio == -math.inf:
            return False
        log_likelihood = self._evaluate(links, measures, model)
        if math.log(uniform(self._stream)) < log_ratio + heat * (log_likelihood - self.log_likelihood):
            self.log_likelihood = log_likelihood
            return True
        return False

    def _evaluate(self, links: Links, measures: Floats, model: Model) -> float:
        if self._buffers is None:
            return 0.0
        return self._buffers.propose(self._seat, *self._problem.rooted(links, measures), model)

    def _settle(self, is_accepted: bool) -> None:
        if self._buffers is not None:
            (self._buffers.commit if is_accepted else self._buffers.reject)(self._seat)
