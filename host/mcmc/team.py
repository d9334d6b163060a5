"""The processes that share an analysis."""

from typing import Any, TypeVar

import numpy as np

from phylocore.host.transition import Floats

Item = TypeVar("Item")


class Team:
    """The ranks of an mpi4py communicator, or one process. The leader alone reads and writes the output."""

    def __init__(self, communicator: Any = None) -> None:
        self._world = communicator
        self.leads = communicator is None or communicator.rank == 0

    def share(self, count: int) -> range:
        """Which of some numbered things are this process's."""
        return range(count) if self._world is None else range(self._world.rank, count, self._world.size)

    def announce(self, item: Item) -> Item:
        """The leader's item."""
        return item if self._world is None else self._world.bcast(item)

    def collect(self, items: list[Item]) -> list[Item]:
        """Everyone's items."""
        if self._world is None:
            return items
        return [item for part in self._world.allgather(items) for item in part]

    def add_up(self, numbers: Floats) -> Floats:
        if self._world is None:
            return numbers
        totals = np.empty_like(numbers)
        self._world.Allreduce(numbers, totals)
        return totals
