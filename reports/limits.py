"""The most site updates a cycle that a card's memory allows, from the cells that the work must move."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from phylocore.backends import Backend
from phylocore.host.engine import Engine, Program, Wrapper
from phylocore.host.likelihood.program import NOWHERE, STORED, TIP
from phylocore.rtl.spec.geometry import blocks_of


@dataclass
class Traffic:
    """For one pattern. Padding, the gaps between requests and a DRAM's turnarounds are left out."""

    updates: int = 0
    tips: int = 0
    cells_read: int = 0
    cells_written: int = 0

    def add(self, programs: Sequence[Program]) -> None:
        for program in programs:
            steps, categories = program.steps, len(program.mixture.category_weights)
            weights, cells = 1, categories * blocks_of(len(program.mixture.frequencies))
            self.updates += categories * len(steps)
            self.tips += cells * int(np.count_nonzero(steps["sources"] == TIP))
            self.cells_read += cells * int(np.count_nonzero(steps["sources"] == STORED)) + weights
            self.cells_written += cells * int(np.count_nonzero(steps["slot"] != NOWHERE))

    def limit(self, backend: Backend) -> float:
        core, dram = backend.core, backend.card.dram
        assert core
        if core.always_stores:
            return 1 / 2  # a line is read, and a line is written or, at the root, holds the weights
        geometry, ports = core.geometry, core.memory.ports
        read, written = self.cells_read + self.tips / geometry.tips_per_cell, self.cells_written
        if dram is None:
            return core.memory.line_cells * self.updates / (read + written)
        by_controllers = dram.controllers(ports) * dram.bytes_per_cycle * 8 / (read + written)
        by_ports = ports * dram.width / max(read, written)
        return self.updates * min(by_controllers, by_ports) / core.memory.slot_bits


class Metered(Wrapper):
    """Shows each submission to `count`, such as a Traffic's `add`."""

    def __init__(self, engine: Engine, count: Callable[[Sequence[Program]], None]) -> None:
        super().__init__(engine)
        self._count = count

    def submit(self, programs: Sequence[Program]) -> None:
        self._count(programs)
        super().submit(programs)
