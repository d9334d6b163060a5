"""A lane's children: tips and stored vectors from memory, and results that stayed on chip."""

from phylocore.rtl.arithmetic import integer
from phylocore.rtl.cores import StreamCore
from phylocore.rtl.kit.memory import READ_LATENCY, Memory
from phylocore.rtl.kit.pipeline import Pipeline, pipelined
from phylocore.rtl.kit.signals import Signal, index_width
from phylocore.rtl.kit.wiring import (
    bits,
    choose,
    elements,
    equals,
    join,
    part,
    resize,
    select,
    split,
    vector,
    zeros,
)
from phylocore.rtl.spec.geometry import SCALE_BIAS, SCALE_BITS, WEIGHT_BITS, Geometry
from phylocore.rtl.spec.instructions import BLOCK_BITS, Source
from phylocore.rtl.spec.memory import DMA_BITS, WORD_BITS
from phylocore.rtl.stream.ports import (
    LEVEL_BITS,
    PART_BITS,
    column_bits,
    line_bits,
    place_bits,
    row_bits,
    tip_bits,
)

_MEMBER_BITS = 2
"""The low bits of a tip's place in its cell, which get a cycle of their own."""


@pipelined
def line_buffer(pipe: Pipeline, address_bits: int, cell_bits: int, columns: int) -> None:
    """Takes lines from memory, and gives one cell of one of them in every cycle.

    As a module it keeps its own copy of `column`: one for all the buffers would span the chip.
    """
    pipe.comment("Write one line and read another.")
    lines = Memory(pipe, "lines", columns * cell_bits, address_bits)
    lines.write(
        pipe.untimed_input("load"),
        pipe.untimed_input("load_address", address_bits),
        pipe.untimed_input("load_data", columns * cell_bits),
    )
    cells = elements(pipe, lines.read(pipe.input("address", address_bits)), columns)
    pipe.comment("Pick the cell.")
    column = pipe.keep_copies(pipe.input("column", index_width(columns)))
    pipe.finish(chosen=select(pipe, "picked", column, cells))


@pipelined
def operands(pipe: Pipeline, core: StreamCore) -> None:
    """Gives both children and the weight of one pattern in every cycle.

    The `load_` ports fill one part of the line buffers while another is read. The `keep_` ports
    take results back: each is the next step's to use, and some go on the stack too.
    """
    geometry, tip_places = core.geometry, tip_bits(core)
    cell_bits, columns = geometry.cell_bits, core.memory.line_cells
    load_address = pipe.untimed_input("load_address", PART_BITS + line_bits(core))
    load_data = pipe.untimed_input("load_data", core.memory.line_bits)
    keep_row = pipe.untimed_input("keep_row", place_bits(core))
    kept = pipe.untimed_input("keep_data", cell_bits)
    load_part = pipe.input("load_part", PART_BITS)
    line = pipe.input("line", line_bits(core))
    column = pipe.input("column", column_bits(core))
    row = pipe.input("row", row_bits(core))
    if core.is_wide:
        row = place_of(pipe, core, "child_place", row, pipe.input("child_block", BLOCK_BITS))

    def from_memory(name: str, data: Signal, line: Signal) -> Signal:
        return pipe.call(
            f"{name}_buffer",
            line_buffer(len(load_address), len(data) // columns, columns),
            load=pipe.untimed_input(f"load_{name}"),
            load_address=load_address,
            load_data=data,
            address=join(pipe, f"{name}_address", load_part, line),
            column=column,
        ).chosen

    def child(side: str, on_chip: Memory, address: Signal) -> Signal:
        pipe.comment(f"The {side} child: a tip or a stored vector from the line buffer, or a result on chip.")
        source = pipe.input(f"{side}_source", 2)
        is_tip = equals(pipe, f"{side}_is_tip", source, Source.TIP)
        cell = from_memory(side, load_data, choose(pipe, f"{side}_line", is_tip, tip_line, line))
        with pipe.scope(side):
            is_on_chip = equals(pipe, "is_on_chip", source, Source.CHIP)
            earlier = on_chip.read(pipe.at(pipe.ready(cell) - READ_LATENCY, address))
            stored = choose(pipe, "stored", is_on_chip, earlier, cell)
            tip_cell = _tip_cell(pipe, geometry, cell, bits(pipe, "tip", line, 0, tip_places))
            return choose(pipe, "child", is_tip, tip_cell, stored)

    pipe.comment("Results stay on chip: the last step's, and those on the stack.")
    stack = Memory(pipe, "stack", cell_bits, LEVEL_BITS + len(row))
    pushed_to = join(pipe, "pushed_to", pipe.untimed_input("keep_level", LEVEL_BITS), keep_row)
    stack.write(pipe.untimed_input("keep_push"), pushed_to, kept)
    previous = Memory(pipe, "previous", cell_bits, len(row))
    previous.write(pipe.untimed_input("keep"), keep_row, kept)
    popped_from = join(pipe, "popped_from", pipe.input("level", LEVEL_BITS), row)

    tip_line = resize(pipe, part(pipe, line, tip_places, len(line) - tip_places), len(line))
    left, right = child("left", stack, popped_from), child("right", previous, row)
    pipe.comment("The pattern's weight.")
    weights = [part(pipe, load_data, low, WEIGHT_BITS) for low in range(0, core.memory.line_bits, cell_bits)]
    pipe.finish(
        left=left, right=right, weight=from_memory("weights", vector(pipe, "weights_in", weights), line)
    )


def place_of(pipe: Pipeline, core: StreamCore, name: str, row: Signal, block: Signal) -> Signal:
    """Where a block of a row's vector lies on chip."""
    first = integer.times(pipe, f"{name}_of_row", row, core.blocks, place_bits(core))
    return integer.add(pipe, name, first, block, place_bits(core))


def _tip_cell(pipe: Pipeline, geometry: Geometry, cell: Signal, index: Signal) -> Signal:
    """One of a cell's state sets, as a cell of ones and zeros."""
    words = [part(pipe, cell, word * WORD_BITS, DMA_BITS) for word in range(geometry.cell_words)]
    group, member = split(pipe, index, group=len(index) - _MEMBER_BITS, member=_MEMBER_BITS)
    groups = elements(pipe, vector(pipe, "state_sets", words), 1 << len(group))
    sets = select(pipe, "group_sets", group, groups)
    # Each choice reaches across the whole cell, so the two get a cycle each.
    states = select(pipe, "states", member, elements(pipe, pipe.at(pipe.ready(sets), sets), 1 << len(member)))
    one = pipe.constant(geometry.format.one, geometry.value_bits)
    zero = zeros(pipe, geometry.value_bits)
    values = [
        choose(pipe, f"tip_value{state}", possible, one, zero)
        for state, possible in enumerate(elements(pipe, states, len(states)))
    ]
    return join(pipe, "tip_cell", pipe.constant(SCALE_BIAS, SCALE_BITS), vector(pipe, "tip_values", values))
