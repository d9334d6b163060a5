"""The processes of an MPI job. Outside one there is a single rank, and mpi4py is not needed."""

import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from phylocore.errors import InputError, MissingToolError, PhylocoreError, how_to_install
from phylocore.interruption import is_interrupted
from phylocore.progress import console

Item = TypeVar("Item")

_SIZES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE")
"""Set by Open MPI's launcher, and by MPICH's and Intel's."""

_SLURM_SIZES = ("SLURM_STEP_NUM_TASKS", "SLURM_NTASKS")
"""These count ranks only under PMIx, which gives no size itself. A batch script has them too."""

_CHOSEN_BINDING = re.compile(
    r"OMPI_MCA_(hwloc_base_(binding_policy|cpu_)|rmaps_base_(cpus_per|mapping_policy=.*pe=)|.*rank_?file)",
    re.IGNORECASE,
)
"""How Open MPI 4 passes on --bind-to, --cpu-set, --map-by with PE, and --rankfile."""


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
    """The ranks that this process was launched among. A failure ends all, or they would wait for it.

    Only the first prints notes, since all do the same work and would say the same.
    """
    _undo_default_binding()
    world = _world()
    if world is None:
        yield Ranks()
        return
    console.quiet = world.rank > 0
    try:
        yield Ranks(world)
    except BaseException as error:
        if not (isinstance(error, PhylocoreError | OSError) or is_interrupted()):
            traceback.print_exc()
        print(
            f"Error: rank {world.rank}: {str(error) or type(error).__name__}",
            file=sys.stderr,
            flush=True,
        )
        world.Abort(
            InputError.exit_status if isinstance(error, OSError) else getattr(error, "exit_status", 1)
        )


def _world() -> Any:
    """The communicator of all ranks, or None for a process that is alone."""
    pmix_rank = os.environ.get("PMIX_RANK")
    names = _SIZES if pmix_rank is None else _SIZES + _SLURM_SIZES
    size = next((int(os.environ[name]) for name in names if name in os.environ), None)
    if size == 1 or (size is None and pmix_rank is None):
        return None
    try:
        from mpi4py.MPI import COMM_WORLD
    except (ImportError, RuntimeError) as error:
        if size is None and pmix_rank == "0":  # if there are other ranks, they fail and end the job
            return None
        raise MissingToolError(
            f"running under MPI needs mpi4py: {how_to_install('mpi')} ({error})"
        ) from error
    if size not in (None, COMM_WORLD.size):
        raise MissingToolError(
            "mpi4py uses another MPI library than the launcher does, so the ranks cannot meet"
        )
    return COMM_WORLD


def _undo_default_binding() -> None:
    """Unasked, Open MPI binds a rank to one core or socket. Take back the cores that its launcher has."""
    if sys.platform != "linux" or "OMPI_COMM_WORLD_SIZE" not in os.environ:
        return
    if any(_CHOSEN_BINDING.match(f"{name}={value}") for name, value in os.environ.items()):
        return
    with suppress(OSError):  # a container may hide the launcher
        # What it started leads our process group, and may be a script around us.
        status = Path(f"/proc/{os.getpgrp()}/stat").read_bytes()
        launcher = int(status.rpartition(b")")[2].split()[1])
        os.sched_setaffinity(0, os.sched_getaffinity(launcher))
