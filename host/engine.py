"""The `Engine`: what every way of computing a likelihood offers, and the types that it takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from phylocore.host.likelihood.answers import Answers, Evaluation
from phylocore.host.likelihood.batch import Batch, Jobs, Starts, compile_batch
from phylocore.host.likelihood.job import Job
from phylocore.host.likelihood.program import (
    ROOT,
    Matrices,
    Mixture,
    Operations,
    Program,
    Rows,
    compile_steps,
)
from phylocore.host.likelihood.usage import Usage

__all__ = [
    "ROOT",
    "Answers",
    "Engine",
    "Evaluation",
    "Job",
    "Matrices",
    "Mixture",
    "Operations",
    "Program",
    "Usage",
    "Wrapper",
    "numbered",
]


class Engine(ABC):
    """Load a job, `compile` lists of operations on its slots, `submit` the programs, and `collect`.

    The bits of an answer depend on the tree alone, not on how earlier programs built its stored slots.
    """

    errors: Sequence[float] = ()
    """Each log-likelihood that was spot-checked, less its value in float64. Most engines check none."""

    def load(self, *jobs: Job) -> None:
        """Take the tips, forget all slots and zero the usage. Raises InputError if the jobs do not fit.

        Each partition is a job, with slots of its own. They are numbered from 0.
        """
        self.jobs = jobs
        self._stored = np.zeros((len(jobs), max(job.slots for job in jobs)), np.bool_)
        self._sizes = np.array(
            [(job.taxa, job.store * job.slots, job.categories, job.states) for job in jobs]
        )

    @property
    def job(self) -> Job:
        """The first."""
        return self.jobs[0]

    def compile(
        self,
        operations: Operations,
        branches: Rows,
        matrices: Matrices,
        mixture: Mixture,
        by_pattern: bool = False,
        store: bool = True,
        job: int = 0,
    ) -> Program:
        """`branches[operation, child]` picks from `matrices`. Without `store`, no slot changes."""
        job = range(len(self.jobs))[job]
        own = self.jobs[job]
        if matrices.shape[1:] != (own.categories, own.states, own.states):
            raise ValueError(f"matrices of shape {matrices.shape} do not fit the job")
        if (len(mixture.category_weights), len(mixture.frequencies)) != matrices.shape[1:3]:
            raise ValueError("the mixture does not have the job's categories and states")
        stored = self._stored[job, : own.slots]
        steps = compile_steps(operations, branches, len(matrices), own.taxa, stored, store & own.store)
        return Program(steps, matrices, mixture, by_pattern, job)

    def compile_all(
        self,
        operations: Operations,
        branches: Rows,
        starts: Starts,
        matrices: Matrices,
        mixtures: NDArray[np.float64],
        jobs: Jobs | None = None,
    ) -> Batch:
        """`compile` for several lists that lie end to end, on jobs that store. By default, on the first."""
        if jobs is None:
            jobs = np.zeros(len(mixtures), np.int64)
        steps = compile_batch(
            operations, branches, starts, matrices, mixtures, jobs, self._sizes, self._stored
        )
        return Batch(steps, starts, matrices, mixtures, [False] * len(jobs), jobs)

    @abstractmethod
    def submit(self, programs: Sequence[Program]) -> None:
        """Set to work, and return. Until they are collected, none may write a slot that another uses."""

    @abstractmethod
    def collect(self) -> Answers:
        """Wait for all that was submitted, and return the answers in order."""

    def run(self, program: Program) -> Evaluation:
        self.submit([program])
        (evaluation,) = self.collect()
        return evaluation

    def evaluate(
        self, operations: Operations, matrices: Matrices, mixture: Mixture, by_pattern: bool = False
    ) -> Evaluation:
        """Compile and run. These `matrices` are indexed [operation, child] first."""
        return self.run(self.compile(operations, *numbered(matrices), mixture, by_pattern))

    @abstractmethod
    def usage(self) -> Usage:
        """The work collected since the jobs were loaded."""

    @abstractmethod
    def close(self) -> None: ...


class Wrapper(Engine):
    """Stands in front of another engine, and passes on whatever it does not override."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def load(self, *jobs: Job) -> None:
        self.engine.load(*jobs)
        self.jobs, self._stored, self._sizes = jobs, self.engine._stored, self.engine._sizes

    def submit(self, programs: Sequence[Program]) -> None:
        self.engine.submit(programs)

    def collect(self) -> Answers:
        return self.engine.collect()

    def usage(self) -> Usage:
        return self.engine.usage()

    def close(self) -> None:
        self.engine.close()


def numbered(matrices: Matrices) -> tuple[Rows, Matrices]:
    """Matrices that are indexed [operation, child] first, as `branches` and a table."""
    shape = matrices.shape
    return _in_order(shape[0], shape[1]), matrices.reshape((shape[0] * shape[1], *shape[2:]))


@lru_cache(maxsize=64)
def _in_order(operations: int, children: int) -> Rows:
    return np.arange(operations * children, dtype=np.int32).reshape(operations, children)
