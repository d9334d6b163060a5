"""The cycles of a slice, as its sequencer, loader and storer spend them.

Each function does all that is known of its part, and says whether it did anything. What waits for the
memory is done by `serve_read` and `serve_write`, which must be called in order of time.
"""

import numpy as np

from phylocore.compiled import inlined, leaf
from phylocore.rtl.stream.ports import LOAD_TARGETS, PARTS
from phylocore.sim.model.port_cycles import (
    NEVER,
    Integers,
    Record,
    ask_read,
    ask_write,
    integers,
    read_burst,
    read_due,
    settled,
    write_burst,
    write_due,
)

LOADS = 1 << (PARTS * len(LOAD_TARGETS)).bit_length()
LOAD_ORDER = np.dtype(integers("time", "address", "lines"))
STEP_ORDER = np.dtype(
    integers("time", "address", "lines", "loads", "rows", "least", "drain", "store", "ends")
)
"""`loads` counts all up to its own, and `drain` is from a row to its being stored."""
_DUTY = np.dtype(integers("given", "stored", "address", "lines", "store", "ends"))

SLICE = np.dtype(
    [
        ("duties", _DUTY, PARTS),
        *integers("steps", "began", "may_begin", retired=PARTS),
        *integers("loads", "is_reading", "read_due", "banks_free", arrived=LOADS),
        *integers("duties_given", "duties_done", "is_writing", "write_due", done=PARTS),
        *integers("summed", "window"),
    ]
)
"""Counts and times. Those in an array are of the last few steps, loads or duties."""
OUTCOME = np.dtype(integers("valid", "taken", "a", "b"))
"""Of a slice, or of the adder that joins `a` and `b`. A time that is not yet known is NEVER."""

LOAD, COMPUTE, DRAIN, WRITE_BACK = range(4)


@inlined
def note(engine: Record, spans: Integers, phase: int, start: int, end: int) -> None:
    if engine.spans < len(spans):
        spans[engine.spans, 0], spans[engine.spans, 1], spans[engine.spans, 2] = phase, start, end
        engine.spans += 1


@inlined
def begin_step(engine: Record, own: Record, spans: Integers) -> bool:
    step = engine.step_orders[own.steps % PARTS]
    if own.steps == engine.steps or own.loads < step.loads or own.duties_given - own.duties_done == PARTS:
        return False
    outcome = engine.outcomes[own.window]
    if step.ends and outcome.taken == NEVER:
        return False
    has_room = own.done[own.duties_given % PARTS]
    now = max(
        max(step.time, own.began) + 2 + engine.staging,
        own.arrived[(step.loads - 1) % LOADS] + 3,
        has_room + 2,
        own.may_begin,
        outcome.taken + 2 if step.ends else 0,
    )
    last_row = now + step.rows
    own.began, own.may_begin = now, now + step.least
    own.retired[own.steps % PARTS] = last_row
    own.steps += 1
    if step.store or step.ends:
        duty = own.duties[own.duties_given % PARTS]
        duty.given = now
        duty.stored = last_row + step.drain
        duty.address = step.address
        duty.lines = step.lines
        duty.store, duty.ends = step.store, step.ends
        own.duties_given += 1
    if step.ends:
        outcome.taken = NEVER
        own.summed = last_row + engine.total_drain + 2
    if own.window == 0:
        _count_gap(engine, now, has_room)
        engine.drained = max(last_row, own.may_begin - 2, own.summed - 1 if step.ends else 0)
        engine.compute += step.rows
        engine.drain += engine.drained - last_row
        if step.ends:
            engine.in_tail, engine.tail_from, engine.tail_until = True, engine.drained, NEVER
        note(engine, spans, COMPUTE, now + 1, last_row + 1)
        if engine.drained > last_row:
            note(engine, spans, DRAIN, last_row + 1, engine.drained + 1)
    return True


@inlined
def _count_gap(engine: Record, until: int, has_room: int) -> None:
    """A step begins. A drain and a program's tail were counted whole, so take back what it cuts off."""
    engine.drain -= max(0, engine.drained - until)
    if not engine.in_tail:
        engine.write_back += max(0, has_room - engine.drained)
    elif engine.taken > engine.tail_from:
        engine.write_back -= max(0, engine.taken - max(until, engine.tail_from))
    else:
        engine.tail_until = until
    engine.in_tail = False


@inlined
def take_duty(engine: Record, own: Record, port: Record, spans: Integers) -> bool:
    if own.is_writing or own.duties_done == own.duties_given or port.is_held:
        return False
    duty, idle = own.duties[own.duties_done % PARTS], own.done[(own.duties_done - 1) % PARTS]
    if not duty.store:
        if own.write_due != NEVER:
            return False
        _finish_duty(engine, own, port, max(duty.given, idle) + 1)
        return True
    own.is_writing, asked = True, max(duty.stored, idle) + 2
    if engine.bus.burst:
        ask_write(engine.bus, port, asked, duty.address, duty.lines)
        own.write_due = write_due(port)
        _finish_write(engine, own, port, spans)
    else:
        own.write_due = max(asked, own.banks_free)
    return True


@inlined
def _finish_write(engine: Record, own: Record, port: Record, spans: Integers) -> None:
    """A duty is done with its last pull, but one that ends a program also waits for every response."""
    duty = own.duties[own.duties_done % PARTS]
    if not own.is_writing or port.pulled == NEVER or (duty.ends and own.write_due != NEVER):
        return
    if own.window == 0:
        note(engine, spans, WRITE_BACK, port.pulled + 1 - duty.lines, port.pulled + 1)
    own.is_writing = False
    _finish_duty(engine, own, port, port.pulled)


@inlined
def _finish_duty(engine: Record, own: Record, port: Record, now: int) -> None:
    if own.duties[own.duties_done % PARTS].ends:
        now = max(now + 1, settled(engine.bus, port))
        engine.outcomes[own.window].valid, engine.may_add = max(own.summed, now + 1), True
    own.done[own.duties_done % PARTS] = now
    own.duties_done += 1


@inlined
def take_load(engine: Record, own: Record, port: Record) -> None:
    if own.is_reading or own.loads == engine.loads:
        return
    load, own.is_reading = engine.load_orders[own.loads % LOADS], True
    if engine.bus.burst:
        ask_read(engine.bus, port, load.time + 1, load.address, load.lines)
        own.read_due = read_due(engine.bus, port)
    else:
        own.read_due = max(load.time + 1, own.banks_free)


@leaf
def serve_read(
    engine: Record, own: Record, port: Record, timing: Integers, controllers: Integers, spans: Integers
) -> bool:
    """Returns whether the load has arrived."""
    load = engine.load_orders[own.loads % LOADS]
    if engine.bus.burst:
        arrived = read_burst(engine.bus, port, timing, controllers, own.window)
        if arrived == NEVER:
            own.read_due = read_due(engine.bus, port)
            return False
    else:
        arrived = _use_banks(own, own.read_due, load.lines) + engine.read_latency
    if own.window == 0:
        asked = arrived + 1 - engine.read_latency
        note(engine, spans, LOAD, asked - load.lines, asked)
    own.arrived[own.loads % LOADS] = arrived
    own.loads += 1
    own.is_reading, own.read_due = False, NEVER
    return True


@leaf
def serve_write(
    engine: Record, own: Record, port: Record, timing: Integers, controllers: Integers, spans: Integers
) -> bool:
    """Returns whether the storer is done with a duty, or has one to take."""
    done = own.duties_done
    if engine.bus.burst:
        write_burst(engine.bus, port, timing, controllers, own.window)
        own.write_due = write_due(port)
    else:
        port.pulled = _use_banks(own, own.write_due, own.duties[own.duties_done % PARTS].lines)
        own.write_due = NEVER
    _finish_write(engine, own, port, spans)
    return not own.is_writing and done != own.duties_given


@inlined
def _use_banks(own: Record, accepted: int, lines: int) -> int:
    """Returns the turn of the request's last line."""
    own.banks_free = accepted + lines + 1
    own.read_due, own.write_due = max(own.read_due, own.banks_free), max(own.write_due, own.banks_free)
    return accepted + lines
