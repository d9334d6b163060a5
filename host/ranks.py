"""The processes of an MPI job. Outside one there is a single rank, and mpi4py is not needed."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from phylocore.errors import InputError, MissingToolError, PhylocoreError
from phylocore.interruption import is_interrupted

Item = TypeVar("Item")

# Set by Open MPI's launcher, by MPICH's and Intel's, and by PMIx under Slurm.
SIZE_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE")
RANK_VARIABLE = "PMIX_RANK"


class Ranks:
    """An mpi4py communicator or, with none, this process alone."""

    def __init__(self, communicator: Any = None) -> None:
        self.communicator = communicator
        self.rank: int = communicator.rank if communicator else 0
        self.size: int = communicator.size if communicator else 1

    def from_all(self, item: Item) -> list[Item]:
        return self.communicator.allgather(item) if self.communicator else [item]

    def from_first(self, item: Item) -> Item:
        return self.communicator.bcast(item) if self.communicator else item

    def add_up(self, numbers: np.ndarray) -> np.ndarray:
        if not self.communicator:
            return numbers
        totals = np.empty_like(numbers)
        self.communicator.Allreduce(numbers, totals)
        return totals

    def share(self, costs: np.ndarray) -> slice:
        """This rank's run of the jobs: no rank's exceeds the mean by more than the costliest job."""
        midpoints = np.cumsum(costs, dtype=float) - costs / 2
        cuts = np.searchsorted(midpoints, costs.sum(dtype=float) * np.arange(1, self.size) / self.size)
        bounds = [0, *cuts.tolist(), len(costs)]
        return slice(bounds[self.rank], bounds[self.rank + 1])


@contextmanager
def launched_ranks() -> Iterator[Ranks]:
    """The ranks that this process was launched among. A failure ends all, or they would wait for it."""
    sizes = [int(os.environ[name]) for name in SIZE_VARIABLES if name in os.environ]
    if sizes == [1] or not (sizes or RANK_VARIABLE in os.environ):
        yield Ranks()
        return
    try:
        from mpi4py.MPI import COMM_WORLD
    except (ImportError, RuntimeError) as error:
        raise MissingToolError(
            f"running under MPI needs mpi4py: pip install 'phylocore[mpi]' ({error})"
        ) from error
    if sizes and COMM_WORLD.size not in sizes:
        raise MissingToolError(
            "mpi4py uses another MPI library than the launcher does, so the ranks cannot meet"
        )
    try:
        yield Ranks(COMM_WORLD)
    except BaseException as error:
        if not (isinstance(error, PhylocoreError | OSError) or is_interrupted()):
            traceback.print_exc()
        print(
            f"Error: rank {COMM_WORLD.rank}: {str(error) or type(error).__name__}",
            file=sys.stderr,
            flush=True,
        )
        COMM_WORLD.Abort(
            InputError.exit_status if isinstance(error, OSError) else getattr(error, "exit_status", 1)
        )
