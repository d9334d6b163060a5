"""The cycles of the stream engine: its queue, its dispatcher and its answers, around its slices.

Slices that each have a controller to themselves keep in step, but for the rows that a transfer left open, so
only the first is run. Those that share one drift apart, and all are run.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from phylocore.compiled import inlined, leaf, njit, remembered
from phylocore.host.card.program import (
    CHIP,
    DESTINATION,
    ENTRIES,
    LAST,
    LEFT,
    OPTIONS,
    STORE,
    TIP,
    Code,
    read_opening,
    read_wide_opening,
    source_of,
)
from phylocore.host.card.settings import Card
from phylocore.rtl.cores import StreamCore
from phylocore.rtl.kit.trees import tree_depth
from phylocore.rtl.kit.wiring import tree
from phylocore.rtl.memory.bank_adapter import read_latency
from phylocore.rtl.spec.instructions import ANSWERS
from phylocore.rtl.spec.memory import MOST_PORTS
from phylocore.rtl.stream.dispatcher import schedule
from phylocore.rtl.stream.ports import LOAD_TARGETS, PARTS
from phylocore.rtl.stream.timing import Timing, timing
from phylocore.sim import dram
from phylocore.sim.model.port_cycles import (
    BUS,
    NEVER,
    PORT,
    Integers,
    Record,
    Records,
    describe_bus,
    integers,
)
from phylocore.sim.model.slice_cycles import (
    LOAD_ORDER,
    LOADS,
    OUTCOME,
    SLICE,
    STEP_ORDER,
    begin_step,
    serve_read,
    serve_write,
    take_duty,
    take_load,
)

_WEIGHTS_TURN, _STEP_TURN = len(LOAD_TARGETS) - 1, len(LOAD_TARGETS)
_SIZES = "capacity", "entry_words", "lanes", "columns", "tips_per_cell", "run_grain", "read_latency"
_WAITS = "fan_out", "unrun_adders", "freeing", "period"
ENGINE = np.dtype(
    [
        ("bus", BUS),
        ("load_orders", LOAD_ORDER, LOADS),
        ("step_orders", STEP_ORDER, PARTS),
        ("outcomes", OUTCOME, 2 * MOST_PORTS - 1),
        *integers(*_SIZES, *_WAITS, *Timing._fields),
        *integers("place", "claimed", "written", "head", "freed", "marked", "may_dispatch", "loads", "steps"),
        *integers("tiles", "tile", "lines", "tip_lines", "weights", "resent", "rows", "blocks", "entry"),
        *integers("programs", "may_add", "answers", "taken", "idle_from", "counted_until", answered=ANSWERS),
        *integers(
            "busy", "dma", "compute", "drain", "write_back", "drained", "in_tail", "tail_from", "tail_until"
        ),
        *integers("spans"),
    ]
)
"""In turn: orders and constants, the queue's counts, the running program, the answers, and the counters."""

_COMPLETE, _FREED = ENTRIES, ENTRIES + 1
"""An entry's row has its header's halves, and then these times."""
State = tuple[Records, Records, Records, Integers, Integers, Integers, Integers]
"""The engine, its slices, their ports, its entries, the DRAM's timing and controllers, and room for spans."""


def new_state(core: StreamCore, card: Card) -> State:
    geometry, when, engine = core.geometry, schedule(core.geometry), np.zeros(1, ENGINE)
    banks_latency = read_latency(core.memory) if core.memory.kind == "banks" else 0
    sizes = [core.queue_entries, geometry.entry_words, core.slice_lanes, core.memory.line_cells]
    sizes += geometry.tips_per_cell, core.run_grain, banks_latency
    count = core.slices if card.dram and card.dram.ports_per_controller > 1 else 1
    waits = tree_depth(core.slices), (core.slices - count).bit_length(), when.read, when.first_load
    for name, value in zip(
        (*_SIZES, *_WAITS, *Timing._fields), (*sizes, *waits, *remembered(timing, core)), strict=True
    ):
        engine[name] = value
    engine["bus"] = describe_bus(core, card)
    _join_outcomes(engine["outcomes"][0], count)
    slices, entries = np.zeros(count, SLICE), np.zeros((core.queue_entries, _FREED + 1), np.int64)
    slices["window"] = range(count)
    slices["read_due"] = slices["write_due"] = NEVER
    times, controllers = np.zeros(0, np.int64), np.zeros((1, 0), np.int64)
    if card.dram:
        times, controllers = dram.timing(card), dram.new_controllers(card, card.dram.controllers(core.slices))
    return engine, slices, np.zeros(count, PORT), entries, times, controllers, np.zeros((0, 3), np.int64)


def _join_outcomes(outcomes: Records, slices: int) -> None:
    """The adders follow the slices, each after the two that it joins."""
    places = iter(range(slices, len(outcomes)))

    def add(_: str, a: int, b: int) -> int:
        place = next(places)
        outcomes["a"][place], outcomes["b"][place] = a, b
        return place

    tree("adder", add, list(range(slices)))
    outcomes["valid"] = NEVER


@inlined
def _order_load(engine: Record, time: int, address: int, lines: int) -> None:
    load = engine.load_orders[engine.loads % LOADS]
    load.time, load.address, load.lines = time, address + engine.tile * lines, lines
    engine.loads += 1


@inlined
def _order_step(engine: Record, entry: NDArray[np.int64], first_load: int) -> None:
    options, lines, rows = entry[OPTIONS], engine.lanes * engine.lines, engine.rows
    fetches, finishes = engine.entry < engine.blocks, engine.entry + 1 == engine.blocks * engine.blocks
    engine.entry = 0 if finishes else engine.entry + 1
    for side in range(2):
        source = source_of(options, side)
        if fetches and source != CHIP:
            count = engine.lanes * engine.tip_lines if source == TIP else lines
            _order_load(engine, first_load + side, entry[LEFT + side], count)
    is_last, stores = options & LAST != 0, options & STORE != 0
    if is_last:
        _order_load(engine, first_load + _WEIGHTS_TURN, engine.weights, lines)
    step = engine.step_orders[engine.steps % PARTS]
    step.time = first_load + _STEP_TURN
    step.address = entry[DESTINATION] + engine.tile * lines
    step.lines = lines
    step.loads, step.rows, step.store = engine.loads, rows, stores
    turnaround = engine.turnaround if finishes else engine.block_turnaround
    step.least = rows + engine.site_drain if is_last and stores else max(rows, turnaround)
    step.drain = engine.site_drain if is_last else engine.vector_drain
    step.ends = is_last and engine.tile + 1 == engine.tiles
    engine.steps += 1


@inlined
def _dispatch(engine: Record, slices: Records, entries: Integers) -> bool:
    if engine.head == engine.written:
        return False
    entry = entries[engine.head % engine.capacity]
    now = max(entry[_COMPLETE] + 3, engine.may_dispatch)
    for index in range(len(slices)):
        if slices[index].steps + PARTS <= engine.steps:
            return False
        now = max(now, slices[index].retired[engine.steps % PARTS] + 2 + engine.fan_out)
    engine.may_dispatch = now + engine.period
    engine.head += 1
    keeps = False
    if engine.tile == engine.tiles:
        engine.weights, engine.tiles, engine.lines, _, engine.resent = read_opening(entry)
        engine.tip_lines = ((engine.lines - 1) // engine.tips_per_cell | engine.run_grain - 1) + 1
        engine.blocks, spare_lines = read_wide_opening(entry)
        engine.rows = engine.columns * (engine.lines - spare_lines)
        engine.tile, engine.marked = 0, engine.head
        engine.programs += 1
    else:
        keeps = engine.tile + 1 < engine.tiles and not engine.resent
        _order_step(engine, entry, now + engine.period + 1 + engine.fan_out)
        if entry[OPTIONS] & LAST:
            engine.tile += 1
            engine.head = engine.marked if keeps else engine.head
    if not keeps:
        entry[_FREED] = now + engine.freeing
        engine.freed += 1
    return True


@inlined
def _take_outcome(engine: Record, place: int, now: int) -> None:
    engine.outcomes[place].valid, engine.outcomes[place].taken, engine.may_add = NEVER, now, True
    if place == 0:
        engine.taken = now
        engine.write_back += max(0, min(now, engine.tail_until) - engine.tail_from)


@inlined
def _add_up(engine: Record, slices: int) -> bool:
    """Pass outcomes up the tree of adders, which frees a pair of slices without waiting for the rest."""
    if not engine.may_add:
        return False
    engine.may_add, outcomes, root = False, engine.outcomes, 2 * slices - 2
    for place in range(slices, root + 1):
        adder = outcomes[place]
        now = max(outcomes[adder.a].valid, outcomes[adder.b].valid, adder.taken + 1)
        if now < NEVER and adder.valid == NEVER:
            adder.valid = now + 1
            _take_outcome(engine, adder.a, now)
            _take_outcome(engine, adder.b, now)
    if outcomes[root].valid != NEVER:
        _answer(engine, root, outcomes[root].valid)
    return bool(engine.may_add)


@inlined
def _answer(engine: Record, root: int, summed: int) -> None:
    _take_outcome(engine, root, summed + (engine.unrun_adders == 0))
    engine.idle_from = engine.answered[engine.answers % ANSWERS] = summed + engine.unrun_adders + 2
    engine.answers += 1
    engine.busy += engine.idle_from - engine.counted_until
    engine.counted_until = engine.idle_from


@inlined
def _serve(state: State, until: int) -> bool:
    """Use memory in order of time, until a slice may go on. Returns whether one may before `until`."""
    engines, slices, ports, _, times, controllers, spans = state
    engine = engines[0]
    for each in range(len(slices)):
        take_load(engine, slices[each], ports[each])
    while True:
        soonest, index, writes = until, -1, False
        for each in range(len(slices)):
            if slices[each].read_due < soonest:
                soonest, index, writes = slices[each].read_due, each, False
            if slices[each].write_due < soonest:
                soonest, index, writes = slices[each].write_due, each, True
        if index < 0:
            return False
        own, port = slices[index], ports[index]
        if writes:
            if serve_write(engine, own, port, times, controllers, spans):
                return True
        elif serve_read(engine, own, port, times, controllers, spans):
            return True


@leaf
def _run(state: State, until: int, answers: int, freed: int) -> None:
    """Until the next use of memory is no sooner than `until`, or either count is reached."""
    engines, slices, ports, entries, _, _, spans = state
    engine = engines[0]
    while True:
        moved = _dispatch(engine, slices, entries)
        for index in range(len(slices)):
            moved |= begin_step(engine, slices[index], spans)
            moved |= take_duty(engine, slices[index], ports[index], spans)
        if moved | _add_up(engine, len(slices)):
            continue
        if engine.answers >= answers or engine.freed >= freed:
            return
        if not _serve(state, until):
            return


@inlined
def _count_dma(engine: Record, opened: int, until: int) -> bool:
    """A transfer's cycles count as such only while the engine rests. Returns whether it does at the end."""
    rests = engine.answers == engine.programs and engine.freed == engine.claimed and engine.idle_from < until
    if rests:
        engine.dma += until - max(engine.idle_from, opened)
    return rests


@njit(cache=True, _nrt=False, nogil=True)
def enqueue(state: State, code: Code, words: int, opened: int, start: int) -> int:
    """A packet that completes the entries of `code`, on the link from `start`. Returns the cycle after it."""
    engine, entries = state[0][0], state[3]
    now, sent, row = start, 0, 0
    while sent < words:
        count = min(engine.entry_words - engine.place, words - sent)
        now = max(now, start + sent * engine.bus.pace // 256)
        entry = entries[engine.written % engine.capacity]
        if engine.place == 0:
            if engine.claimed - engine.freed == engine.capacity:
                _run(state, NEVER, NEVER, engine.freed + 1)
            if engine.claimed >= engine.capacity and now < entry[_FREED] + 2:
                now = entry[_FREED] + 2  # the queue was full, so the engine is not at rest
            else:
                _run(state, now, NEVER, NEVER)
                if _count_dma(engine, opened, now + 1):
                    engine.counted_until = now + 1
            engine.claimed += 1
        sent += count
        now = max(now + count, start + (sent - 1) * engine.bus.pace // 256 + 1)
        engine.place = (engine.place + count) % engine.entry_words
        if engine.place == 0:
            for half in range(ENTRIES):
                entry[half] = code[row, half]
            entry[_COMPLETE], row = now - 1, row + 1
            engine.written += 1
    return now


@njit(cache=True)
def dequeue(state: State, answers: int, opened: int, latency: int, link_cycles: int) -> tuple[int, int]:
    """Take the answers up to that count. Returns the cycle of the interrupt, and that after the packet."""
    engine = state[0][0]
    _run(state, NEVER, answers, NEVER)
    offered = max(engine.answered[(answers - 1) % ANSWERS] + 1, opened) + 1
    end = max(offered + 1 + latency, offered + engine.bus.send_latency) + link_cycles
    _run(state, end, NEVER, NEVER)
    _count_dma(engine, opened, end)
    return offered + 1, end


def engine_cycles(state: State) -> dict[str, Any]:
    """By phase, with those of the queue's transfers."""
    spent = {phase: int(state[0][phase][0]) for phase in ("compute", "drain", "write_back")}
    return spent | {"load": int(state[0]["busy"][0]) - sum(spent.values()), "dma": int(state[0]["dma"][0])}
