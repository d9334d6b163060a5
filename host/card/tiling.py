"""How a job lies in the stream core's memory."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from phylocore.host.card.device import Words
from phylocore.host.engine import Job
from phylocore.rtl.cores import StreamCore
from phylocore.rtl.spec.geometry import BLOCK_STATES, blocks_of, divide_up
from phylocore.rtl.spec.memory import DMA_BITS


def _round_up(count: int, size: int) -> int:
    return divide_up(count, size) * size


class Runs:
    """How the patterns are cut: by slice, then by tile, then into a run of `lines` for each lane.

    Strides count the lines of one slice, and the same address in every slice holds its part of a vector.
    """

    def __init__(self, core: StreamCore, tiles: int, lines: int) -> None:
        self.geometry, self.tiles, self.lines = core.geometry, tiles, lines
        self._across = core.memory.line_cells
        self._slices, self._grain_words = core.slices, core.memory.grain * core.memory.line_words
        self.tip_lines = _round_up(divide_up(lines, self.geometry.tips_per_cell), core.run_grain)
        self.vector_stride = tiles * core.slice_lanes * lines
        self.tip_stride = tiles * core.slice_lanes * self.tip_lines
        self.cells = core.slices * self.vector_stride * self._across

    def dealt(self, words: Words, count: int = 1) -> Words:
        """`count` vectors or tips in DMA's order, which is a grain of each slice in turn."""
        return words.reshape(count, self._slices, -1, self._grain_words).swapaxes(1, 2).reshape(-1)

    def gathered(self, words: Words, count: int = 1) -> Words:
        """The inverse of `dealt`."""
        return words.reshape(count, -1, self._slices, self._grain_words).swapaxes(1, 2).reshape(-1)

    def pack_tips(self, sets: NDArray[np.unsignedinteger]) -> Words:
        """From [tip, cell]. A cell holds the state sets of one column for many lines, the first lowest."""
        geometry, across = self.geometry, self._across
        runs = sets.reshape(-1, self.lines, across)
        runs = np.pad(runs, ((0, 0), (0, self.tip_lines * geometry.tips_per_cell - self.lines), (0, 0)))
        cells = runs.reshape(-1, geometry.tips_per_cell, across).swapaxes(1, 2).reshape(-1, len(self._shifts))
        words = np.zeros(len(cells), np.uint64)
        for place, shift in enumerate(self._shifts):
            words |= cells[:, place].astype(np.uint64) << shift
        return words

    def unpack_tips(self, words: Words) -> NDArray[np.unsignedinteger]:
        geometry, across = self.geometry, self._across
        every_state = (1 << geometry.states) - 1
        cells = np.empty((len(words), len(self._shifts)), np.min_scalar_type(every_state))
        for place, shift in enumerate(self._shifts):
            cells[:, place] = words >> shift & np.uint64(every_state)
        runs = cells.reshape(-1, across, geometry.tips_per_cell).swapaxes(1, 2)
        runs = runs.reshape(-1, self.tip_lines * geometry.tips_per_cell, across)
        return runs[:, : self.lines].reshape(-1, self.cells)

    @property
    def _shifts(self) -> Words:
        return np.arange(0, DMA_BITS, self.geometry.states, dtype=np.uint64)


class Tiling(Runs):
    """Patterns are shared evenly among tiles and lanes, and padded with empty ones of weight zero.

    From line `start` the memory holds, in order: the weights, the tips, the tip of shared states, the
    sites' logs, and each stored slot's categories. A tip or vector of several blocks lies as so many of
    four states, one after another.
    """

    def __init__(self, core: StreamCore, job: Job, start: int = 0) -> None:
        lane_lines = divide_up(job.patterns, core.memory.line_cells * core.lanes)
        tiles = divide_up(lane_lines, core.tile_lines)
        used_lines = divide_up(lane_lines, tiles)
        super().__init__(core, tiles, _round_up(used_lines, core.run_grain))
        self._job, self.blocks = job, blocks_of(job.states)
        self.spare_lines = self.lines - used_lines if self.blocks > 1 else 0
        """At the end of each run. They cost memory but no arithmetic, which is what a wide step waits for."""
        self.weights_at = start
        self.tips_at = start + self.vector_stride
        self.sites_at = self.tips_at + (job.taxa + 1) * self.blocks * self.tip_stride
        self.vectors_at = self.sites_at + self.vector_stride
        self.vectors = job.store * job.inner_slots * job.categories
        self.end = self.vectors_at + self.vectors * self.blocks * self.vector_stride

    @cached_property
    def places(self) -> NDArray[np.intp]:
        """The cell of each pattern."""
        across = self._across
        runs, rows = np.divmod(np.arange(self._job.patterns), (self.lines - self.spare_lines) * across)
        return runs * self.lines * across + rows

    def addresses(self) -> NDArray[np.int64]:
        """Indexed [slot, category], with two more rows: the tip of shared states, and the sites' logs."""
        job = self._job
        addresses = np.zeros((job.slots + 2, job.categories), np.int64)
        tips = self.tips_at + self.blocks * self.tip_stride * np.arange(job.taxa + 1)
        addresses[: job.taxa], addresses[-2], addresses[-1] = tips[:-1, None], tips[-1], self.sites_at
        if job.store:
            vectors = self.vectors_at + self.blocks * self.vector_stride * np.arange(self.vectors)
            addresses[job.taxa : -2] = vectors.reshape(-1, job.categories)
        return addresses

    def alignment_words(self) -> Words:
        """All that lies before the sites' logs."""
        job = self._job
        weights = np.zeros((self.cells, self.geometry.cell_words), np.uint64)
        weights[self.places, 0] = job.weights
        sets, tips = job.state_sets(), np.zeros(((job.taxa + 1) * self.blocks, self.cells), np.uint8)
        places = self.places if self.spare_lines else slice(job.patterns)
        for block in range(self.blocks):
            tips[block :: self.blocks, places] = sets >> BLOCK_STATES * block & (1 << BLOCK_STATES) - 1
        return np.append(self.dealt(weights), self.dealt(self.pack_tips(tips), len(tips)))


def lay_out(core: StreamCore, jobs: Sequence[Job]) -> list[Tiling]:
    """One after another."""
    tilings: list[Tiling] = []
    for job in jobs:
        tilings.append(Tiling(core, job, tilings[-1].end if tilings else 0))
    return tilings


def address_table(tilings: Sequence[Tiling]) -> NDArray[np.int64]:
    """Each job's `addresses`, padded to one shape between its slots and its last two rows."""
    tables = [tiling.addresses() for tiling in tilings]
    table = np.zeros((len(tables), *np.max([own.shape for own in tables], axis=0)), np.int64)
    for padded, own in zip(table, tables, strict=True):
        padded[: len(own) - 2, : own.shape[1]], padded[-2:, 0] = own[:-2], own[-2:, 0]
    return table
