"""What the dispatcher tells the slices, and what a slice tells its lanes."""

from enum import IntEnum

from phylocore.rtl.cores import StreamCore
from phylocore.rtl.kit.signals import index_width
from phylocore.rtl.spec.instructions import BLOCK_BITS, STACK_LEVELS, SUM, WARNINGS
from phylocore.rtl.spec.layout import Field, Layout

LEVEL_BITS = index_width(STACK_LEVELS)
PARTS = 4
"""Each buffer has this many, so that loads run ahead of the lanes and stores lag behind them."""
PART_BITS = index_width(PARTS)
WAIT_BITS = 13

LOAD_TARGETS = ("left", "right", "weights")
STEP_FLAGS = ("push", "store", "root", "mix", "last", "watch")
OUTCOME = Layout(SUM, *WARNINGS)
"""What a program comes to, in one slice or in all."""


class Kind(IntEnum):
    """Of the order that all slices get in a cycle. A step's matrices come first, then its loads."""

    NONE = 0
    MATRIX = 1
    LOAD = 2
    STEP = 3


KIND_BITS = index_width(len(Kind))


def tip_bits(core: StreamCore) -> int:
    """The low bits of a line's number, which pick a tip out of a cell."""
    return index_width(core.geometry.tips_per_cell)


def line_bits(core: StreamCore) -> int:
    """Of a line's number in a tile. Some lie above those that pick a tip out of a cell."""
    return max(index_width(core.tile_lines), tip_bits(core) + 1)


def row_bits(core: StreamCore) -> int:
    return index_width(core.tile_lines * core.memory.line_cells)


def place_bits(core: StreamCore) -> int:
    """Of a cell's place in a vector on chip, where each row has a cell for each block."""
    return index_width(core.tile_lines * core.memory.line_cells * core.blocks)


def column_bits(core: StreamCore) -> int:
    return index_width(core.memory.line_cells)


def run_fields(core: StreamCore) -> tuple[Field, ...]:
    """Where a tile of a vector lies in each slice's memory."""
    return (
        Field("address", "Of its first line", core.memory.address_bits),
        Field("lines", "Of all the slice's lanes", core.count_bits),
        Field("last_line", "Of each lane", line_bits(core)),
    )


def load_order(core: StreamCore) -> Layout:
    return Layout(
        *run_fields(core), Field("target", "Its place in LOAD_TARGETS", index_width(len(LOAD_TARGETS)))
    )


def step_order(core: StreamCore) -> Layout:
    return Layout(
        *run_fields(core),
        *(Field(name, "As the lanes take it", width) for name, width in step_ports().items()),
        *(Field(name, "As a wide core takes it", width) for name, width in wide_fields(core).items()),
        Field("loads", "How many went before it", index_width(len(LOAD_TARGETS) + 1)),
        Field("wait", "The least cycles until the next step begins, less two", WAIT_BITS),
        Field("ends", "It is the last of the program's last tile"),
    )


def order_bits(core: StreamCore) -> int:
    return max(core.geometry.entry_pair_bits, step_order(core).width)


def step_ports() -> dict[str, int]:
    """The step being computed. It pops from `level` and pushes to it, and `mix` follows a category."""
    return {"left_source": 2, "right_source": 2, "level": LEVEL_BITS} | dict.fromkeys(STEP_FLAGS, 1)


def block_ports(core: StreamCore) -> dict[str, int]:
    """Where an entry lies in its step, which `is_wide` if it has several. Only a wide core has these.

    The entries of the result's first block each `fetch` a block of the children. An entry `starts` the sums
    of a block of the result, or adds to them, and may be the one that `completes` them.
    """
    flags = dict.fromkeys(["is_wide", "fetches", "starts", "completes"], 1)
    return {"child_block": BLOCK_BITS, "result_block": BLOCK_BITS} | flags if core.is_wide else {}


def wide_fields(core: StreamCore) -> dict[str, int]:
    """What a step's order has on a wide core alone. The lanes stop after the `last_used_line`."""
    return block_ports(core) | {"last_used_line": line_bits(core)} if core.is_wide else {}


PART_PORTS = {"load_part": PART_BITS, "result_part": PART_BITS}
"""The parts of the buffers that the step reads and writes."""


def row_ports(core: StreamCore) -> dict[str, int]:
    """Where in the tile this cycle's pattern lies: `row` counts cells, and `column` those of a `line`."""
    return {
        "first": 1,
        "last_row": 1,
        "row": row_bits(core),
        "line": line_bits(core),
        "column": column_bits(core),
    }
