"""The guard's work on one job: proving an answer right, or mending it with as little float64 as it can."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from phylocore.host.engine import Engine, Evaluation, Job, numbered
from phylocore.host.likelihood import audit, underflow
from phylocore.host.likelihood.history import History, Outlook, WholeTree
from phylocore.host.likelihood.program import Mixture, Program
from phylocore.host.likelihood.reference import ReferenceEngine

_NEGLIGIBLE = 2.0**-30
"""Under the last bit of a site's log."""
_TOLERANCE_PER_TAXON = 1e-8
"""A tenth of what the accuracy bound allows a site."""


class Judge:
    def __init__(self, engine: Engine, number: int, history: History, audits: bool, all_sites: int) -> None:
        job = self._job = engine.jobs[number]
        self._engine, self._number, self._history, self._audits = engine, number, history, audits
        self.recomputations = self.host_site_updates = 0
        self._tolerance = _TOLERANCE_PER_TAXON * job.taxa
        self._sites = max(1, int(job.weights.sum()))
        self._share = self._sites / max(self._sites, all_sites)
        self._is_blank = cache(lambda slot: slot < job.taxa and bool(job.codes[job.tips[slot]].all()))
        self._genome = audit.genome_sample(job, self._share) if audits else None
        if self._genome:
            self._auditor = ReferenceEngine()
            self._auditor.load(audit.part_of(job, self._genome.patterns))

        self.harmless_repeats = audit.harmless_repeats(job, 0.0)
        """With no more than these, any answer may stand."""
        at_best = audit.harmless_repeats(job, audit.best_log_likelihood(job) / self._sites)
        self.repeats_without_sites = -1.0 if self._genome else at_best if audits else math.inf
        """With more, the audit will probably want each pattern's value."""

    def _is_even(self, repeats: float, log_likelihood_of_site: float) -> bool:
        return self._audits and repeats > audit.harmless_repeats(self._job, log_likelihood_of_site)

    def settled(self, program: Program, found: Evaluation, outlook: Outlook) -> Evaluation:
        found = self._checked(program, found, outlook)
        if found.by_pattern is None and self._is_even(outlook.repeats, found.log_likelihood / self._sites):
            found = self._checked(program, self._engine.run(program._replace(by_pattern=True)), outlook)
        if found.by_pattern is None:
            return found
        found = self._audited(program, found, outlook)
        return found if program.by_pattern else Evaluation(found.log_likelihood)

    def true_value(self, program: Program) -> float:
        """The log-likelihood of its whole tree, in float64."""
        return _in_float64(self._job, self._history.whole_tree(program), program.mixture).log_likelihood

    def _checked(self, program: Program, found: Evaluation, outlook: Outlook) -> Evaluation:
        if not (found.underflowed or outlook.is_tainted):
            return found
        self._history.taint(program)
        return self._proven(program, found)

    def _proven(self, program: Program, found: Evaluation) -> Evaluation:
        """`found` if no underflow can have changed it. The cheapest proof is tried first."""
        job, mixture, tree = self._job, program.mixture, self._history.whole_tree(program)
        unchanged = found._replace(underflowed=False)
        is_bounded = underflow.is_bounded(tree, mixture) and not math.isnan(found.log_likelihood)
        if is_bounded:
            blanks = tuple(map(self._is_blank, tree.operations[-1, 1:].tolist()))
            if underflow.most_lost(tree.matrices, *mixture[:2], blanks) <= _NEGLIGIBLE:
                return unchanged
            upper = self._on_engine(underflow.raised(tree, mixture, job.taxa), mixture, by_pattern=False)
            if math.isclose(upper.log_likelihood, found.log_likelihood, rel_tol=0, abs_tol=self._tolerance):
                return unchanged
        # A taint only says that a slot may be wrong, so the tree itself must raise the flag.
        if not (found.underflowed or self._on_engine(tree, mixture, by_pattern=False).underflowed):
            return unchanged

        sites = self._agreed_sites(tree, mixture) if is_bounded else np.full(job.patterns, math.nan)
        if len(doubtful := np.flatnonzero(np.isnan(sites))):
            self.recomputations += 1
            sites[doubtful] = self._on_host(tree, mixture, doubtful)
        counted = job.weights > 0
        total = math.fsum(sites[counted] * job.weights[counted])
        return Evaluation(total, None if found.by_pattern is None else sites)

    def _agreed_sites(self, tree: WholeTree, mixture: Mixture) -> NDArray[np.float64]:
        """The engine's value for each pattern on which its lower and upper bounds meet, and NaN elsewhere."""
        ladder = underflow.laddered(tree, self._job.taxa)
        lower, upper = (
            np.asarray(self._on_engine(form, mixture, by_pattern=True).by_pattern)
            for form in (ladder, underflow.raised(ladder, mixture, self._job.taxa))
        )
        shares = self._tolerance / np.maximum(self._job.weights, 1)
        return np.where(np.isclose(upper, lower, rtol=0, atol=shares), lower, math.nan)

    def _audited(self, program: Program, found: Evaluation, outlook: Outlook) -> Evaluation:
        job, sample, exact = self._job, self._genome, None
        if sample:  # its slots must follow every program
            exact = self._auditor.run(program._replace(by_pattern=True, job=0)).by_pattern
            self.host_site_updates += len(program.steps) * job.categories * self._auditor.job.patterns
        if not self._audits or found.log_likelihood == -math.inf:
            return found
        if self._is_even(outlook.repeats, found.log_likelihood / self._sites):
            sample = audit.spread_sample(job, self._share)
            exact = self._on_host(self._history.whole_tree(program), program.mixture, sample.patterns)
        return found if sample is None or exact is None else sample.corrected(found, exact, job.weights)

    def _on_engine(self, tree: WholeTree, mixture: Mixture, by_pattern: bool) -> Evaluation:
        branches, table = numbered(tree.matrices)
        return self._engine.run(
            self._engine.compile(tree.operations, branches, table, mixture, by_pattern, False, self._number)
        )

    def _on_host(self, tree: WholeTree, mixture: Mixture, patterns: NDArray[np.intp]) -> NDArray[np.float64]:
        self.host_site_updates += len(tree.operations) * self._job.categories * len(patterns)
        return np.asarray(_in_float64(audit.part_of(self._job, patterns), tree, mixture).by_pattern)


def _in_float64(job: Job, tree: WholeTree, mixture: Mixture) -> Evaluation:
    reference = ReferenceEngine()
    reference.load(replace(job, store=False))
    return reference.evaluate(*tree, mixture, by_pattern=True)
