"""One lane: a site update a cycle, with its own buffers and its own root."""

from phylocore.rtl.cores import StreamCore
from phylocore.rtl.kit.memory import READ_LATENCY, Memory, ram
from phylocore.rtl.kit.pipeline import Pipeline, pipelined
from phylocore.rtl.kit.signals import Ports, Signal
from phylocore.rtl.kit.wiring import (
    all_of,
    any_of,
    choose,
    equals,
    invert,
    join,
    resize,
    split,
    vector,
    zeros,
)
from phylocore.rtl.pipelines.site_root import cell_sum, mixture_adder, site_log
from phylocore.rtl.pipelines.site_update import site_update
from phylocore.rtl.spec.geometry import Geometry
from phylocore.rtl.stream.matrices import SWAP_CYCLES, matrix_store
from phylocore.rtl.stream.operands import operands, place_of
from phylocore.rtl.stream.ports import (
    LOAD_TARGETS,
    PART_BITS,
    PART_PORTS,
    block_ports,
    line_bits,
    row_ports,
    step_ports,
)
from phylocore.rtl.stream.wide_update import block_update, held_children


@pipelined
def lane(pipe: Pipeline, core: StreamCore) -> None:
    """Takes the pattern that the row and step ports describe in each cycle with `valid` set.

    The `load_` ports fill the buffers for later steps, and `result_line` follows `result_address` by two
    cycles. `vector_stored` and `sites_stored` pulse as a step's last cell enters the result buffer.
    """
    geometry, valid = core.geometry, pipe.valid_input("valid")
    now = pipe.declare(row_ports(core) | step_ports() | block_ports(core) | PART_PORTS, {})
    loads = {f"load_{target}": 1 for target in LOAD_TARGETS}
    loads |= {"load_address": PART_BITS + line_bits(core), "load_data": core.memory.line_bits}
    loading = {name: pipe.untimed_input(name, width) for name, width in loads.items()}
    entries = pipe.untimed_input("entries", geometry.entry_pair_bits)
    arrives = pipe.untimed_input("load_entries")

    def when(name: str, *conditions: Signal) -> Signal:
        return pipe.with_reset(all_of(pipe, name, valid, *conditions))

    pipe.comment("Fetch both children and the weight.")
    children = pipe.call(
        "operands",
        operands(core),
        **now.only("row", "line", "column", "left_source", "right_source", "level", "load_part"),
        **(now.only("child_block") if core.is_wide else {}),
        **loading,
    )
    factors = children
    if core.is_wide:
        pipe.comment("Bring each block of a child to its vector's scale, and hold it for later entries.")
        position = now.only("row", "child_block", "is_wide", "fetches", "starts")
        cells = {"left_cell": children.left, "right_cell": children.right}
        factors = pipe.call("held", held_children(core), valid=valid, **cells, **position)
    pipe.comment("Swap in the step's matrices as its first pattern reaches the multipliers.")
    swap = pipe.at(pipe.ready(factors.left) - SWAP_CYCLES, now.first)
    held = pipe.instance("matrices", matrix_store(geometry), entries=entries, arrives=arrives, swap=swap)
    matrices = {"left_matrix": held.left, "right_matrix": held.right}
    pipe.comment("Compute the parent.")
    if core.is_wide:
        inputs = factors.only("left", "right", "scales", "lossy")
        inputs |= now.only("row", "result_block", "is_wide", "fetches", "starts", "completes", "root")
        parent = pipe.call("update", block_update(core), valid=valid, **inputs, **matrices)
        keep, place = when("keeps", now.completes), place_of(pipe, core, "kept_at", now.row, now.result_block)
    else:
        inputs = children.only("left", "right")
        parent = pipe.call("update", site_update(core.arithmetic), **inputs, **matrices)
        keep, place = valid, now.row
    pipe.comment("Keep it on chip for later steps, and raise its flags.")
    kept = {
        "keep": keep,
        "keep_push": when("pushes", now.push),
        "keep_level": now.level,
        "keep_row": place,
    }
    pipe.drive(children, keep_data=parent.result)
    pipe.drive(
        children, **{port: pipe.at(pipe.ready(parent.result), signal) for port, signal in kept.items()}
    )
    pipe.finish(
        underflow=pipe.with_reset(all_of(pipe, "watched_loss", when("watched", now.watch), parent.underflow)),
        saturated=when("clamped", parent.saturated),
    )

    pipe.comment("At a root, add the category's likelihood to those before it.")
    category = pipe.call("sum", cell_sum(core.arithmetic), source=parent.result).result
    likelihood = _mix(pipe, geometry, now, when("at_root", now.root), category)
    pipe.comment("After the last category, take the site's log and weight it.")
    logs = pipe.call("log", site_log(geometry, core.dsp), likelihood=likelihood, weight=children.weight)
    counted = when("counted", now.last)
    pipe.finish(term_valid=counted, term=logs.term, term_impossible=logs.impossible)

    pipe.comment("Decide what is stored.")
    stores_vector = when("stores_vector", now.store, invert(pipe, "inner", now.root))
    stores_site = when("stores_site", now.store, now.last)
    pipe.finish(pipe.ready(parent.result), vector_stored=when("ends_vector", now.last_row, stores_vector))
    pipe.finish(pipe.ready(logs.site), sites_stored=when("ends_sites", now.last_row, stores_site))
    _result_buffer(
        pipe,
        core,
        now,
        vector=(stores_vector, parent.result),
        site=(stores_site, resize(pipe, logs.site, geometry.cell_bits)),
    )


def _mix(pipe: Pipeline, geometry: Geometry, now: Ports, at_root: Signal, category: Signal) -> Signal:
    """Add a category's likelihood to those before it."""
    sums = Memory(pipe, "mixture", len(category), len(now.row))
    earlier = sums.read(pipe.at(pipe.ready(category) - READ_LATENCY - 1, now.row))
    so_far = choose(pipe, "so_far", now.mix, earlier, zeros(pipe, len(earlier)))
    total = pipe.call("mixed", mixture_adder(geometry), a=so_far, b=category).result
    sums.write(at_root, now.row, total)
    return total


def _result_buffer(pipe: Pipeline, core: StreamCore, now: Ports, **writers: tuple[Signal, Signal]) -> None:
    """Gather cells into lines. The two writers lie at different depths; the sequencer keeps them apart."""
    pipe.comment("Gather the stored cells into lines, in one RAM for each column.")
    read_address = pipe.untimed_input("result_address", PART_BITS + len(now.line))
    place = join(pipe, "place", now.column, now.result_part, now.line)
    (early, early_write), (late, late_write) = (
        [
            pipe.untimed(pipe.at(pipe.ready(data), signal))
            for signal in (enable, join(pipe, f"{name}_write", place, data))
        ]
        for name, (enable, data) in writers.items()
    )
    enable = pipe.delayed(any_of(pipe, "storing", early, late), 1, reset=True)
    write = pipe.delayed(choose(pipe, "chosen", late, late_write, early_write), 1)
    column, address, data = split(
        pipe, write, to_column=len(now.column), to_address=len(read_address), to_store=core.geometry.cell_bits
    )
    columns = [
        pipe.instance(
            f"results{index}",
            ram(core.geometry.cell_bits, len(address)),
            write=all_of(
                pipe, f"column{index}_written", enable, equals(pipe, f"for_column{index}", column, index)
            ),
            write_address=address,
            write_data=data,
            read_address=read_address,
        ).read_data
        for index in range(core.memory.line_cells)
    ]
    pipe.expose("result_line", vector(pipe, "gathered", columns))
