"""An engine that holds another's answers to the accuracy bound."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phylocore.host.engine import Answers, Engine, Evaluation, Job, Usage, Wrapper
from phylocore.host.likelihood.batch import Batch
from phylocore.host.likelihood.history import History, Outlook, Outlooks
from phylocore.host.likelihood.judge import Judge
from phylocore.host.likelihood.program import Program


class Guard(Wrapper):
    """Wraps `engine`. Without `audits` it looks after underflow only, and leaves the rounding as it is.

    Each decision rests on the tree alone, so an answer's bits do not depend on the programs before it.
    """

    def __init__(self, engine: Engine, audits: bool = True) -> None:
        super().__init__(engine)
        self._audits = audits
        self._judges: list[Judge] = []

    @property
    def recomputations(self) -> int:
        """Likelihoods in which underflow sent some patterns to the host, since the jobs were loaded."""
        return sum(judge.recomputations for judge in self._judges)

    def load(self, *jobs: Job) -> None:
        super().load(*jobs)
        self._likelihoods, self._history = 0, History(jobs)
        self._submitted: list[tuple[Batch, Outlooks]] = []
        self._is_calm = True
        sites = sum(int(job.weights.sum()) for job in jobs)
        self._judges = [Judge(self.engine, n, self._history, self._audits, sites) for n in range(len(jobs))]
        limits = np.array([(judge.harmless_repeats, judge.repeats_without_sites) for judge in self._judges])
        self._calm_repeats, self._repeats_without_sites = limits.min(axis=1), limits[:, 1]
        self._may_need_sites = any(
            2 * job.taxa > limit for job, limit in zip(jobs, limits[:, 1], strict=True)
        )

    def submit(self, programs: Sequence[Program]) -> None:
        """As much as can wait is done while the engine works."""
        for batch in Batch.of(programs):
            if not self._may_need_sites:
                self.engine.submit(batch)
            outlooks, is_calm = self._history.look_ahead(batch, self._calm_repeats)
            if self._may_need_sites:
                self.engine.submit(batch if is_calm else self._with_sites(batch, outlooks))
            self._history.remember(batch)
            self._submitted.append((batch, outlooks))
            self._is_calm &= is_calm

    def collect(self) -> Answers:
        known, is_calm, self._submitted, self._is_calm = self._submitted, self._is_calm, [], True
        answers = self.engine.collect()
        self._likelihoods += len(answers.log_likelihoods)
        if is_calm and not answers.underflowed and not answers.sites:
            return answers
        found = iter(answers)
        return Answers.of(
            self._settled(batch, number, next(found), Outlook(*outlook))
            for batch, outlooks in known
            for number, outlook in enumerate(outlooks.tolist())
        )

    def usage(self) -> Usage:
        """The engine's work, second passes included, and the host's."""
        return replace(
            self.engine.usage(),
            likelihoods=self._likelihoods,
            recomputations=self.recomputations,
            host_site_updates=sum(judge.host_site_updates for judge in self._judges),
        )

    def _with_sites(self, batch: Batch, outlooks: Outlooks) -> Batch:
        wanted = (outlooks[:, 1] > self._repeats_without_sites[batch.jobs]) | batch.by_pattern
        return replace(batch, by_pattern=wanted.tolist())

    def _settled(self, batch: Batch, number: int, found: Evaluation, outlook: Outlook) -> Evaluation:
        judge = self._judges[batch.jobs[number]]
        is_plain = not (found.underflowed or outlook.is_tainted or outlook.repeats > judge.harmless_repeats)
        if is_plain and found.by_pattern is None:
            return found
        return judge.settled(batch[number], found, outlook)


class SpotCheck(Guard):
    """For an engine outside the bound. It finds the errors of answers 1, 2, 4, 8 and so on."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine, audits=False)
        self.errors: list[float] = []

    def collect(self) -> Answers:
        submitted, before = self._submitted, self._likelihoods
        answers = super().collect()
        if self._likelihoods.bit_length() > before.bit_length():
            batch = submitted[-1][0]
            program, found = batch[len(batch) - 1], float(answers.log_likelihoods[-1])
            truth = self._judges[program.job].true_value(program)
            self.errors.append(0.0 if found == truth else found - truth)
        return answers
