"""Following a program from entry to entry: its tiles, its stack and its mixture."""

from myhdl import concat

from phylocore.rtl.arithmetic.integer import times
from phylocore.rtl.cores import StreamCore
from phylocore.rtl.kit.circuit import Circuit, module
from phylocore.rtl.kit.signals import index_width
from phylocore.rtl.kit.wiring import fields, part, resize
from phylocore.rtl.spec.instructions import (
    PROGRAM_HEADER_FIELDS,
    STACK_LEVELS,
    STEP_HEADER_FIELDS,
    STEP_OPTION_FIELDS,
    Opcode,
    Source,
)
from phylocore.rtl.stream.ports import LEVEL_BITS, WAIT_BITS, line_bits, step_ports, tip_bits
from phylocore.rtl.stream.timing import timing


@module
def walker(c: Circuit, core: StreamCore) -> None:
    """Says where the tile lies and how large it is, from a few cycles after a program `opens`.

    `bad` says that `header` could not open a program. A program is `running` until its last tile is done.
    """
    sizes = {"offset": 32, "lines": core.count_bits, "last_line": line_bits(core)}
    io = c.declare(
        {"header": PROGRAM_HEADER_FIELDS.width, "opens": 1, "tile_done": 1},
        {"bad": 1, "running": 1, "last_tile": 1, "keeps": 1, "weights": 32, "tag": 16}
        | {f"{kind}_{name}": width for kind in ("vector", "tip") for name, width in sizes.items()}
        | {"plain_wait": WAIT_BITS, "site_wait": WAIT_BITS},
    )
    with c.scope("header"):
        header = fields(c, io.header, PROGRAM_HEADER_FIELDS)
    c.assign(io.tag, header.tag)
    width = line_bits(core) + 1
    lines = c.wire(width, "lane_lines")
    tip_lines = c.wire(width, "lane_tip_lines")
    last_line = c.wire(width, "last_line")
    tiles_left, resent, rows = c.wires(32, 1, WAIT_BITS)
    asked_lines, most_lines = part(c, header.tile_lines, 0, width), core.tile_lines
    odd_lines, tip_places = c.constant(core.run_grain - 1, len(header.tile_lines)), tip_bits(core)
    PROGRAM = c.constant(Opcode.PROGRAM, len(header.opcode))

    @c.comb
    def check() -> None:
        io.bad.next = (
            header.opcode != PROGRAM
            or header.reserved != 0
            or header.tiles == 0
            or header.tile_lines == 0
            or header.tile_lines > most_lines
            or (header.tile_lines & odd_lines) != 0
        )

    vector_stride, tip_stride = resize(c, io.vector_lines, 32), resize(c, io.tip_lines, 32)

    @c.seq_no_reset
    def walk() -> None:
        """The steps are kept in the queue while there are more tiles to run them on."""
        io.last_tile.next = tiles_left == 1
        io.keeps.next = not (io.last_tile or resent)
        if io.opens:
            lines.next = asked_lines
            resent.next = header.resent
            io.weights.next = header.weights
            tiles_left.next = header.tiles
            io.vector_offset.next = 0
            io.tip_offset.next = 0
        elif io.tile_done:
            tiles_left.next = tiles_left - 1
            io.vector_offset.next = io.vector_offset + vector_stride
            io.tip_offset.next = io.tip_offset + tip_stride

    @c.seq
    def run() -> None:
        io.running.next = io.opens or (io.running and not (io.tile_done and io.last_tile))

    c.comment("The sizes that follow from a lane's lines. A tip's are rounded up to whole grains too.")
    all_lines, all_tip_lines = (
        times(c, name, each, core.slice_lanes, core.count_bits)
        for name, each in {"all_lines": lines, "all_tip_lines": tip_lines}.items()
    )
    cells = times(c, "cells", lines, core.memory.line_cells, WAIT_BITS)
    tip_last_line, whole_grain = c.wire(width, "last_tip_line"), c.constant(core.run_grain - 1, width)
    turnaround, site_drain = timing(core).turnaround, timing(core).site_drain - 2
    least_wait = turnaround - 2

    @c.seq_no_reset
    def measure() -> None:
        """A step may read the one before it, and a site's log must have left the result buffer's port."""
        last_line.next = lines - 1
        tip_last_line.next = (last_line >> tip_places) | whole_grain
        tip_lines.next = tip_last_line + 1
        io.vector_lines.next = all_lines
        io.tip_lines.next = all_tip_lines
        rows.next = cells
        io.site_wait.next = rows + site_drain
        if rows > turnaround:
            io.plain_wait.next = rows - 2
        else:
            io.plain_wait.next = least_wait

    c.drive(
        io,
        vector_last_line=resize(c, last_line, width - 1),
        tip_last_line=resize(c, tip_last_line, width - 1),
    )


@module
def decoder(c: Circuit, queue_entries: int) -> None:
    """Describes the step in `header`, and follows the stack and the mixture as each is `done`.

    `bad` says that the step could not be run, or that it `keeps` more steps than the queue holds.
    """
    io = c.declare(
        {"header": STEP_HEADER_FIELDS.width, "keeps": 1, "done": 1},
        step_ports() | {"bad": 1, "left": 32, "right": 32, "destination": 32},
    )
    c.comment("The header's fields.")
    with c.scope("header"):
        header = fields(c, io.header, STEP_HEADER_FIELDS)
        options = fields(c, header.options, STEP_OPTION_FIELDS)
    c.drive(io, **{name: value for name, value in (vars(header) | vars(options)).items() if name in vars(io)})
    height, popped, steps_done = c.wires(LEVEL_BITS + 1, LEVEL_BITS + 1, index_width(queue_entries))
    has_previous, pops, unknown, misplaced = c.wires(1, 1, 1, 1)
    CHIP, STEP = c.constant(Source.CHIP, 2), c.constant(Opcode.STEP, len(options.opcode))
    padding, last_entry = c.constant(0, LEVEL_BITS), queue_entries - 1

    @c.seq
    def follow() -> None:
        """Each tile starts afresh."""
        if io.done:
            height.next = popped + 1 if io.push else popped
            steps_done.next = steps_done + 1
            has_previous.next = not io.last
            if io.root:
                io.mix.next = not io.last
            if io.last:
                height.next = 0
                steps_done.next = 0

    @c.comb
    def check() -> None:
        """Find the step's stack level, and whether it can be run."""
        pops.next = io.left_source == CHIP
        popped.next = height - concat(padding, pops)
        io.level.next = popped[LEVEL_BITS:0]
        unknown.next = (
            options.opcode != STEP or options.reserved != 0 or io.left_source > CHIP or io.right_source > CHIP
        )
        misplaced.next = io.push or (io.store and not io.last) if io.root else io.last
        io.bad.next = (
            unknown
            or misplaced
            or (pops and height == 0)
            or (io.push and not pops and height == STACK_LEVELS)
            or (io.right_source == CHIP and not has_previous)
            or (io.keeps and steps_done == last_entry and not io.last)
        )
