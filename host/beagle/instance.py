"""One BEAGLE instance, whose buffers are the slots of an engine."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from phylocore.errors import InputError
from phylocore.host.beagle.eigensystem import IDENTITY, Eigensystem
from phylocore.host.beagle.forest import split_into_trees
from phylocore.host.engine import (
    ANY_BASE,
    MOST_CATEGORIES,
    ROOT,
    Engine,
    Evaluation,
    Job,
    Matrices,
    Mixture,
)
from phylocore.host.transition import Floats

_GAP = 0
"""The slot of an extra tip of gaps, which changes no likelihood. A buffer's slot is its number plus 1."""

_NO_BRANCH = -1
"""The spare last matrix, which is the identity."""

_KINDS_OF_DATA = {
    2: "restriction or binary data",
    8: "the covarion model",
    16: "the doublet model",
    20: "protein data",
    40: "the protein covarion model",
    **dict.fromkeys(range(60, 65), "a codon model"),
}


class Instance:
    """The methods are BEAGLE's calls, each with its integers and then its array.

    Operations wait until a likelihood is asked for, since each call to an engine ends in a root.
    """

    def __init__(
        self,
        open_engine: Callable[[], Engine],
        tips: int,
        buffers: int,
        states: int,
        patterns: int,
        matrices: int,
        categories: int,
    ) -> None:
        if states != 4:
            kind = _KINDS_OF_DATA.get(states, "this model")
            raise InputError(f"{kind} has {states} states, and the accelerator computes only the 4 of DNA")
        if categories > MOST_CATEGORIES:
            raise InputError(f"{categories} rate categories are too many: the most is {MOST_CATEGORIES}")
        self._open_engine = open_engine
        self._engine: Engine | None = None
        tip_states = np.full((1 + tips, patterns), ANY_BASE, np.uint8)
        self._job = Job(tip_states, np.ones(patterns, np.int64), buffers - tips, categories)
        self._matrices = np.zeros((matrices + 1, categories, 4, 4))
        self._matrices[_NO_BRANCH] = IDENTITY
        self._category_rates = np.ones(categories)
        self._eigensystems: dict[int, Eigensystem] = {}
        self._frequencies: dict[int, Floats] = {}
        self._category_weights: dict[int, tuple[Floats, float]] = {}
        self._waiting: list[tuple[int, int, int]] = []
        self._waiting_matrices: list[Matrices] = []
        self._last_root: tuple[int, ...] = ()
        self._site_logs: Floats | None = None
        self._wants_sites = False

    def set_tip(self, tip: int, partials: Floats) -> None:
        if not np.isin(partials, (0, 1)).all():
            raise InputError("the accelerator stores a tip as sets of bases, so its partials must be 0 or 1")
        self._set_data(self._job.tips[1 + tip], partials.reshape(-1, 4) @ (1, 2, 4, 8))

    def set_pattern_weights(self, weights: Floats) -> None:
        if not np.array_equal(weights, abs(weights).round()):
            raise InputError("the accelerator needs pattern weights that are whole numbers")
        self._set_data(self._job.weights, weights)

    def set_frequencies(self, index: int, frequencies: Floats) -> None:
        self._frequencies[index] = frequencies.copy()

    def set_category_weights(self, index: int, weights: Floats) -> None:
        # With invariant sites, which the client mixes in itself, these sum to less than an engine's 1.
        total = float(weights.sum())
        if not total > 0:
            raise InputError("no site can vary: the rate categories have no weight")
        self._category_weights[index] = weights / total, math.log(total)

    def set_category_rates(self, rates: Floats) -> None:
        self._category_rates[:] = rates

    def set_eigensystem(self, index: int, numbers: Floats) -> None:
        rows = numbers.reshape(9, 4)
        self._eigensystems[index] = Eigensystem(rows[:4], rows[4:8], rows[8])

    def update_matrices(self, eigensystem: int, indices: Sequence[int], lengths: Floats) -> None:
        distances = lengths[:, None] * self._category_rates
        self._matrices[list(indices)] = self._eigensystems[eigensystem].matrices(distances)

    def update_partials(self, words: Sequence[int]) -> None:
        """Seven words an operation: destination, two scalers, left and its matrix, right and its matrix."""
        buffers = zip(words[::7], words[3::7], words[5::7], strict=True)
        self._waiting += [(destination + 1, left + 1, right + 1) for destination, left, right in buffers]
        pairs = np.array((words[4::7], words[6::7]), np.intp).T
        self._waiting_matrices.append(self._matrices.take(pairs, axis=0))

    def root_log_likelihood(self, buffer: int, weights: int, frequencies: int) -> float:
        return self._log_likelihood(buffer + 1, _GAP, _NO_BRANCH, weights, frequencies)

    def edge_log_likelihood(
        self, parent: int, child: int, matrix: int, weights: int, frequencies: int
    ) -> float:
        return self._log_likelihood(parent + 1, child + 1, matrix, weights, frequencies)

    def site_log_likelihoods(self) -> Floats:
        """Those of the last likelihood. Reading them costs cycles, so it starts only at the first request."""
        if not self._wants_sites:
            self._wants_sites = True
            self._log_likelihood(*self._last_root)
        assert self._site_logs is not None
        return self._site_logs

    def _set_data(self, target: np.ndarray, values: Floats) -> None:
        if self._engine is not None and not np.array_equal(target, values):
            raise InputError("tips and pattern weights cannot change once they are on the accelerator")
        target[:] = values

    def _log_likelihood(self, parent: int, child: int, matrix: int, weights: int, frequencies: int) -> float:
        self._last_root = parent, child, matrix, weights, frequencies
        shares, log_total = self._category_weights[weights]
        self._waiting.append((ROOT, parent, child))
        self._waiting_matrices.append(self._matrices.take([(_NO_BRANCH, matrix)], axis=0))
        evaluation = self._run_waiting(Mixture(self._frequencies[frequencies], shares))
        if evaluation.by_pattern is not None:
            self._site_logs = evaluation.by_pattern + log_total
        return evaluation.log_likelihood + (log_total and log_total * float(self._job.weights.sum()))

    def _run_waiting(self, mixture: Mixture) -> Evaluation:
        if self._engine is None:
            self._engine = self._open_engine()
            self._engine.load(self._job)
        *others, last = split_into_trees(self._waiting)
        operations, matrices = np.array(self._waiting, np.int32), np.concatenate(self._waiting_matrices)
        self._waiting, self._waiting_matrices = [], []
        for rows in others:  # these run for the slots that they store, under a root that nobody reads
            root = np.array([(ROOT, operations[rows[-1], 0], _GAP)], np.int32)
            no_branches = self._matrices.take([(_NO_BRANCH, _NO_BRANCH)], axis=0)
            tree = np.concatenate((operations[rows], root)), np.concatenate((matrices[rows], no_branches))
            self._engine.evaluate(*tree, mixture)
        if others:
            operations, matrices = operations[last], matrices[last]
        return self._engine.evaluate(operations, matrices, mixture, self._wants_sites)
