"""Counting through a tile: by the lanes' rows, and by the memory's lines."""

from phylocore.rtl.cores import StreamCore
from phylocore.rtl.kit.circuit import Circuit, module
from phylocore.rtl.kit.signals import index_width
from phylocore.rtl.stream.ports import line_bits, row_ports


@module
def rows(c: Circuit, core: StreamCore) -> None:
    """From the cycle after `advance`, one row a cycle. The last cell of `last_line` is the `last_row`."""
    io = c.declare({"advance": 1, "last_line": line_bits(core)}, {"valid": 1} | row_ports(core))
    last_column = core.memory.line_cells - 1

    @c.comb
    def find_end() -> None:
        io.last_row.next = io.valid and io.column == last_column and io.line == io.last_line

    @c.seq
    def run() -> None:
        io.valid.next = io.advance or (io.valid and not io.last_row)

    @c.seq_no_reset
    def count() -> None:
        io.first.next = io.advance
        if io.advance:
            io.row.next = 0
            io.line.next = 0
            io.column.next = 0
        elif io.valid:
            io.row.next = io.row + 1
            io.column.next = 0 if io.column == last_column else io.column + 1
            if io.column == last_column:
                io.line.next = io.line + 1


@module
def cursor(c: Circuit, core: StreamCore) -> None:
    """The `lane` and `line` that the memory moves next: each lane's lines in turn, until it `ends`."""
    io = c.declare(
        {"moves": 1, "last_line": line_bits(core)},
        {"ends": 1, "lane": index_width(core.slice_lanes), "line": line_bits(core)},
    )
    lane_ends, last_lane = c.wire(), core.slice_lanes - 1

    @c.comb
    def find_end() -> None:
        lane_ends.next = io.line == io.last_line
        io.ends.next = io.moves and lane_ends and io.lane == last_lane

    @c.seq
    def count() -> None:
        if io.moves:
            io.line.next = 0 if lane_ends else io.line + 1
            if lane_ends:
                io.lane.next = 0 if io.ends else io.lane + 1
