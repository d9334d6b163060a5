"""The golden model on the entries that go into the stream core's queue."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phylocore.host.card.device import Words
from phylocore.host.card.tiling import lay_out
from phylocore.rtl.cores import StreamCore
from phylocore.rtl.spec.geometry import HEADROOM, SCALE_BIAS, SITE_PLACES
from phylocore.rtl.spec.instructions import (
    HEADER_WORDS,
    STEP_HEADER_FIELDS,
    STEP_OPTION_FIELDS,
    WIDE_PROGRAM_HEADER_FIELDS,
    Opcode,
    Source,
    block_order,
)
from phylocore.sim.golden import stream, wide
from phylocore.sim.golden.arithmetic import Bits, Floats, add, product, rounded, sum_in_pairs
from phylocore.sim.golden.stream import Cells
from phylocore.sim.waves.follower import Expected, Followed, Follower, Turn, listed
from phylocore.sim.waves.stages import SIDES, Lane


class _Entry(NamedTuple):
    header: dict[str, int]
    matrices: Floats


class _Vector(NamedTuple):
    name: str
    cells: Cells


class StreamFollower(Follower):
    def __init__(self, core: StreamCore, followed: Followed) -> None:
        super().__init__(followed)
        self._geometry, self._tiling = core.geometry, lay_out(core, followed.jobs)[followed.job]
        tiling = self._tiling
        run, self._row = divmod(int(tiling.places[self._pattern]), tiling.lines * core.memory.line_cells)
        own_slice, self._tile, lane = map(
            int, np.unravel_index(run, (core.slices, tiling.tiles, core.slice_lanes))
        )
        self.lane = Lane(own_slice, lane)
        self.whereabouts = f"in row {self._row} of tile {self._tile}, in lane {lane} of slice {own_slice}"

        tips = zip([*self._taxa, "the shared states"], [*self._tips, self._tips.all(axis=0)], strict=True)
        self._memory = {
            tiling.tips_at + number * tiling.blocks * tiling.tip_stride: _Vector(name, _tip(allowed))
            for number, (name, allowed) in enumerate(tips)
        }
        self._entries: list[_Entry] = []
        self._programs = 0

    def sending(self, words: Words) -> None:
        if not self._command["queue"]:
            return
        for entry in words.reshape(-1, self._geometry.entry_words):
            bits = int.from_bytes(entry[:HEADER_WORDS].tobytes(), "little")
            header = STEP_HEADER_FIELDS.unpack(bits)
            header |= STEP_OPTION_FIELDS.unpack(header["options"])
            if header["opcode"] == Opcode.PROGRAM:
                self._opening, self._next_tile = WIDE_PROGRAM_HEADER_FIELDS.unpack(bits), 0
                self._programs += 1
                continue
            states = self._geometry.states
            matrices = entry[HEADER_WORDS:].view(np.float32).reshape(len(SIDES), states, states)
            self._entries.append(_Entry(header, rounded(self._geometry.format, matrices)))
            if header["last"]:
                self._run_tiles()

    def _run_tiles(self) -> None:
        entries, self._entries, opening = self._entries, [], self._opening
        for tile in [self._next_tile] if opening["resent"] else range(opening["tiles"]):
            is_followed = tile == self._tile and opening["weights"] == self._tiling.weights_at
            self.turns.extend(self._program(entries) if is_followed else [None] * len(entries))
        self._next_tile += 1

    def _program(self, entries: list[_Entry]) -> Iterator[Turn]:
        length, self._mixture = self._tiling.blocks**2, np.zeros(1, np.uint64)
        stack: list[_Vector] = []
        previous: list[_Vector] = []
        for number, start in enumerate(range(0, len(entries), length), 1):
            step = entries[start : start + length]
            first, last = step[0].header, step[-1].header
            left, right = (
                on_chip.pop() if first[f"{side}_source"] == Source.CHIP else self._memory[first[side]]
                for side, on_chip in zip(SIDES, (stack, previous), strict=True)
            )
            name = f"step {self._programs}.{number}"
            heading = f"{name.capitalize()}{', a root' * last['root']}: {left.name} and {right.name}"
            turns, cells = self._step(heading, step, left.cells, right.cells)
            previous = [_Vector(name, cells)]
            stack += previous * last["push"]
            if last["store"] and not last["root"]:
                self._memory[last["destination"]] = previous[0]
            yield from turns

    def _step(self, heading: str, entries: list[_Entry], *children: Cells) -> tuple[list[Turn], Cells]:
        """A step of four states is a wide one of a single block, with no headroom."""
        fmt, blocks, turns = self._geometry.format, self._tiling.blocks, []
        headroom, is_root = HEADROOM * (blocks > 1), bool(entries[-1].header["root"])
        factors = [wide.in_blocks(np.ldexp(child.values, headroom)) for child in children]
        inherited = children[0].scales + children[1].scales
        scales = inherited - 2 * headroom
        done: list[Floats] = []
        for (i, j), (header, matrices) in zip(block_order(blocks), entries, strict=True):
            left, right = (factor[:, j] for factor in factors)
            terms = np.stack(
                [wide.branch(fmt, *pair)[0] for pair in zip((left, right), matrices, strict=True)]
            )
            if j == (i + 1) % blocks:
                sums = np.zeros_like(terms)
            sums = sum_in_pairs(fmt, np.stack([sums, terms], axis=-1))
            expected = listed("operands", left=left[0], right=right[0])
            expected |= listed("matrices", left=matrices[0], right=matrices[1])
            expected |= listed("branches", left=sums[0, 0], right=sums[1, 0])
            if i == j:
                values = product(fmt, sums[0], sums[1])[0]
                earlier = np.array([0 if is_root else np.max(done, initial=0)], values.dtype)
                block = wide.rescale_block(fmt, values, scales, earlier, np.array([i > 0 and not is_root]))[0]
                done.insert(0, values)
                expected |= listed("product", value=values[0], children_power=inherited[0] - 2 * SCALE_BIAS)
                expected |= listed("rescale", value=block.values[0], power=block.scales[0] - SCALE_BIAS)
                expected |= self._root(block, bool(header["last"])) if is_root else {}
            turns.append(Turn(heading + f", block {i} from block {j}" * (blocks > 1), self._row, expected))
        return turns, stream.rescale(fmt, np.hstack(done), scales)[0]

    def _root(self, block: Cells, is_last: bool) -> Expected:
        fmt, category = self._geometry.format, stream.cell_sum(self._geometry.format, block)
        self._mixture = add(self._geometry.mixture_format, self._mixture, category)
        expected = self._wide_number("sum", category) | self._wide_number("mixture", self._mixture)
        if is_last:
            log2 = int(stream.site_log(fmt, self._mixture)[0]) - (SCALE_BIAS << SITE_PLACES)
            unit = 1 << SITE_PLACES
            whole, part = divmod(self._weight * log2, unit)
            expected |= listed("log", log2=log2 / unit) | listed("term", weighted=whole + part / unit)
        return expected

    def _wide_number(self, stage: str, bits: Bits) -> Expected:
        unit = 1 << self._geometry.mixture_format.fraction
        exponent, fraction = divmod(int(bits[0]), unit)
        return listed(stage, value=bool(exponent) + fraction / unit, power=exponent - SCALE_BIAS)


def _tip(allowed: ArrayLike) -> Cells:
    return Cells(*wide.tips(np.atleast_2d(allowed))[:2])
