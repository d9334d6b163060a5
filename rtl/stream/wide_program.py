"""Following a program on a wide core, where a step has an entry for each block of its matrices."""

from phylocore.rtl.arithmetic.integer import times
from phylocore.rtl.cores import StreamCore
from phylocore.rtl.kit.circuit import Circuit, Module, module
from phylocore.rtl.kit.signals import Ports, index_width
from phylocore.rtl.kit.wiring import all_of, fields, packed, resize
from phylocore.rtl.spec.instructions import (
    BLOCK_BITS,
    PROGRAM_HEADER_FIELDS,
    WIDE_PROGRAM_HEADER_FIELDS,
    Source,
)
from phylocore.rtl.stream.ports import WAIT_BITS, line_bits, wide_fields
from phylocore.rtl.stream.program import decoder, walker
from phylocore.rtl.stream.timing import timing


def _wrap(c: Circuit, name: str, inner: Module, *own: str) -> tuple[Ports, Ports]:
    """Take on all ports of a module and place it. Those that are named are left for the caller to join."""
    widths: dict[str, dict[str, int]] = {"input": {}, "output": {}}
    for port, (direction, width, _) in inner.ports.items():
        if port not in ("clk", "rst"):
            widths[direction][port] = width
    io = c.declare(widths["input"], widths["output"])
    return io, c.instance(name, inner, **{port: s for port, s in vars(io).items() if port not in own})


@module
def wide_walker(c: Circuit, core: StreamCore) -> None:
    """As `walker`, and says where an entry lies in its step, which it may be the one that `finishes`.

    It moves on to the next as each is `done`, in the order of `block_order`.
    """
    io, plain = _wrap(c, "tiles", walker(core), "header", "bad", "plain_wait", "site_wait")
    at = c.declare({"done": 1}, wide_fields(core) | {"finishes": 1})
    with c.scope("header"):
        header = fields(c, io.header, WIDE_PROGRAM_HEADER_FIELDS)
    common = header.only(*PROGRAM_HEADER_FIELDS.names)
    common["reserved"] = resize(c, header.reserved, PROGRAM_HEADER_FIELDS.mask("reserved").bit_count())
    c.assign(plain.header, packed(c, "plain_header", PROGRAM_HEADER_FIELDS, **common))
    c.discard(plain.plain_wait, plain.site_wait)
    asked_block, blocks = resize(c, header.last_block, BLOCK_BITS + 1), core.blocks
    asked_spare = resize(c, header.spare_lines, len(header.tile_lines))

    @c.comb
    def check() -> None:
        io.bad.next = plain.bad or asked_block >= blocks or asked_spare >= header.tile_lines

    c.comment("The blocks.")
    last_block = c.wire(BLOCK_BITS, "last_block")

    @c.comb
    def locate() -> None:
        at.is_wide.next = last_block != 0
        at.fetches.next = at.result_block == last_block
        at.completes.next = at.child_block == at.result_block
        at.finishes.next = at.child_block == 0 and at.result_block == 0

    @c.seq_no_reset
    def walk() -> None:
        """The child's block that completes one block of the result starts the next."""
        if io.opens:
            last_block.next = header.last_block
            at.result_block.next = header.last_block
            at.child_block.next = 0
            at.starts.next = True
        elif at.done:
            at.starts.next = at.completes
            if at.finishes:
                at.result_block.next = last_block
            elif at.completes:
                at.result_block.next = at.result_block - 1
            else:
                at.child_block.next = 0 if at.child_block == last_block else at.child_block + 1

    c.comment("The rows that are computed, and the waits that follow from them.")
    width, waits = line_bits(core) + 1, timing(core)
    asked_lines, spare = resize(c, header.tile_lines, width), resize(c, header.spare_lines, width)
    used_lines, last_used, rows, least = c.wires(width, width, WAIT_BITS, WAIT_BITS)
    cells = times(c, "cells", c.named("used_lines", used_lines), core.memory.line_cells, WAIT_BITS)
    turnaround, block_turnaround, site_drain = waits.turnaround, waits.block_turnaround, waits.site_drain - 2

    @c.seq_no_reset
    def measure() -> None:
        """Only the entry that finishes a step need wait for its result."""
        if io.opens:
            used_lines.next = asked_lines - spare
        last_used.next = used_lines - 1
        rows.next = cells
        least.next = turnaround if at.finishes else block_turnaround
        io.site_wait.next = rows + site_drain
        if rows > least:
            io.plain_wait.next = rows - 2
        else:
            io.plain_wait.next = least - 2

    c.assign(at.last_used_line, resize(c, last_used, width - 1))


@module
def wide_decoder(c: Circuit, queue_entries: int) -> None:
    """As `decoder`, for one entry of a step: each thing that the step does is left to the entry it falls to.

    The entry is `bad` too if it stores a block that it never `completes`, or is `last` before it `finishes`.
    """
    own = "keeps", "done", "bad", "left_source", "right_source", "push", "root", "mix"
    io, step = _wrap(c, "steps", decoder(queue_entries), *own)
    at = c.declare(dict.fromkeys(["fetches", "completes", "finishes"], 1), {})
    c.drive(step, keeps=c.constant(0, 1), done=all_of(c, "step_done", io.done, at.finishes))
    entries_done, last_entry = c.wire(index_width(queue_entries), "entries_done"), queue_entries - 1
    CHIP = c.constant(Source.CHIP, 2)

    @c.seq
    def count() -> None:
        if io.done:
            entries_done.next = 0 if io.last else entries_done + 1

    @c.comb
    def share_out() -> None:
        """Each block of a root joins the mixture as a category would."""
        io.left_source.next = step.left_source if at.fetches else CHIP
        io.right_source.next = step.right_source if at.fetches else CHIP
        io.push.next = step.push and at.completes
        io.root.next = step.root and at.completes
        io.mix.next = step.mix or not at.fetches
        io.bad.next = (
            step.bad
            or (io.store and not at.completes)
            or (io.last and not at.finishes)
            or (io.keeps and entries_done == last_entry and not io.last)
        )
