"""The cycles of a memory port, as rtl/memory/ spends them: request by request on SRAM, and by bursts on AXI.

A time is the cycle in which something shows. A small number in a sum counts the registers on the way.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from phylocore.compiled import inlined, leaf, njit
from phylocore.host.card.settings import Card
from phylocore.rtl.cores import StreamCore
from phylocore.rtl.memory.axi_adapter import PULLED_LINES
from phylocore.rtl.memory.axi_master import BURSTS_AHEAD
from phylocore.rtl.memory.line_transfer import BUFFERED_LINES
from phylocore.rtl.memory.port import PULL_LATENCY
from phylocore.rtl.shell.send_queue import send_depth, send_latency
from phylocore.rtl.spec.memory import MOST_IN_FLIGHT, Axi
from phylocore.sim.dram import serve

Record = Any
"""One element of a structured array, which compiled code changes in place."""
Records = NDArray[np.void]
Integers = NDArray[np.int64]
NEVER = 1 << 62


def integers(*names: str, **rings: int) -> list[tuple[Any, ...]]:
    return [(name, np.int64) for name in names] + [(name, np.int64, size) for name, size in rings.items()]


BUS = np.dtype(
    integers("grain", "line_words", "beat_bytes", "burst", "in_flight", "window_bytes", "sharer_bits")
    + integers("pulled_beats", "grain_beats", "pace", "send_latency", "send_depth")
)
"""What is the same for all ports. SRAM has no `burst`."""
_CHANNEL = np.dtype(
    integers("first", "end", "ready", "bursts", "issued", "answered", answers=MOST_IN_FLIGHT),
)
"""The beats of a request that are not yet issued, when the first of them could be, and the bursts so far."""
_BURST = np.dtype(integers("first", "beats", "sent"))
"""Of a write. `sent` is when its last beat is on the bus."""
PORT = np.dtype(
    [
        ("reads", _CHANNEL),
        ("writes", _CHANNEL),
        ("bursts", _BURST, MOST_IN_FLIGHT),
        *integers("served", "may_send", "unissued", "accepted", "address", "lines", "is_held", "pulled"),
    ]
)
"""In turn: the last bursts of writes, how many the controller has had, when the next beat could be on the
bus, and the beats that are in no burst yet. Then the last write, which `is_held` until the one before it is
issued in full, and its last pull, which is NEVER while it hangs on a response.
"""


def describe_bus(core: StreamCore, card: Card) -> tuple[int, ...]:
    memory = core.memory
    link = card.link_pace, send_latency(memory.take_latency), send_depth(memory.take_latency)
    if not card.dram:
        return memory.grain, memory.line_words, 0, 0, 0, 0, 0, 0, 0, *link
    assert isinstance(memory, Axi)
    ahead = -(-(PULLED_LINES + 1) * memory.bus_line_bits // memory.width) - 1
    bursts = memory.beat_bytes, memory.burst, memory.in_flight, memory.window_bytes
    sharer_bits = card.dram.ports_per_controller.bit_length() - 1
    return memory.grain, memory.line_words, *bursts, sharer_bits, ahead, memory.grain_beats, *link


@leaf
def _issue_time(bus: Record, channel: Record) -> int:
    earlier = channel.bursts - bus.in_flight
    return max(
        channel.ready,
        channel.issued + 2,
        channel.answers[earlier % MOST_IN_FLIGHT] + 2 if earlier >= 0 else 0,
    )


@leaf
def _ask(bus: Record, channel: Record, accepted: int, address: int, lines: int) -> None:
    channel.first = address // bus.grain * bus.grain_beats
    channel.end = (address + lines) // bus.grain * bus.grain_beats
    channel.ready = accepted + 2


@leaf
def _issue(bus: Record, channel: Record, now: int) -> tuple[int, int]:
    """Returns the first beat of the channel's next burst, and how many it has."""
    first = channel.first
    channel.first = min(channel.end, (first | bus.burst - 1) + 1)
    channel.issued = now
    channel.bursts += 1
    return first, channel.first - first


@inlined
def _locate(bus: Record, window: int, beat: int) -> tuple[int, int]:
    """Its controller, and its offset there."""
    place = window & (1 << bus.sharer_bits) - 1
    return window >> bus.sharer_bits, place * bus.window_bytes + beat * bus.beat_bytes


@leaf
def ask_read(bus: Record, port: Record, asked: int, address: int, lines: int) -> None:
    _ask(bus, port.reads, asked, address, lines)


@leaf
def read_due(bus: Record, port: Record) -> int:
    """When the next burst's address is on the bus."""
    return _issue_time(bus, port.reads) + 1


@leaf
def read_burst(bus: Record, port: Record, timing: Integers, controllers: Integers, window: int) -> int:
    """Returns when the request's last line arrives, or NEVER if it has more bursts."""
    reads, now = port.reads, read_due(bus, port)
    first, beats = _issue(bus, reads, now - 1)
    controller, offset = _locate(bus, window, first)
    ready = serve(timing, controllers[controller], now, offset, beats * bus.beat_bytes, False)
    reads.answered = max(ready, reads.answered + beats)
    reads.answers[(reads.bursts - 1) % MOST_IN_FLIGHT] = reads.answered
    return reads.answered + 1 if reads.first == reads.end else NEVER


@leaf
def ask_write(bus: Record, port: Record, asked: int, address: int, lines: int) -> None:
    """The port must know the last pull of the write before, and no longer hold it."""
    port.accepted = max(asked, port.pulled + 1, port.writes.ready)
    port.address, port.lines, port.is_held, port.pulled = address, lines, True, NEVER
    port.unissued += lines // bus.grain * bus.grain_beats
    _issue_writes(bus, port)


@leaf
def _issue_writes(bus: Record, port: Record) -> None:
    """Time every burst that hangs on no unknown response, and the last pull as soon as that follows.

    Pulls run ahead of the bus, so the slice may go on, and read, before a write's last bursts are served.
    """
    writes = port.writes
    while port.unissued:
        if writes.first == writes.end:
            _ask(bus, writes, max(port.accepted, writes.issued), port.address, port.lines)
            port.is_held, port.may_send = False, max(port.may_send, port.accepted + PULL_LATENCY + 3)
        if writes.bursts - port.served == bus.in_flight:
            break
        now = max(_issue_time(bus, writes), port.bursts[(writes.bursts - BURSTS_AHEAD) % MOST_IN_FLIGHT].sent)
        burst = port.bursts[writes.bursts % MOST_IN_FLIGHT]
        burst.first, burst.beats = _issue(bus, writes, now)
        port.may_send = max(port.may_send, now + 2) + burst.beats
        burst.sent = port.may_send - 1
        port.unissued -= burst.beats
    if port.pulled == NEVER and port.unissued <= bus.pulled_beats:
        port.pulled = _pull_time(port, 0, bus.pulled_beats - port.unissued)


@leaf
def _pull_time(port: Record, later_lines: int, later_beats: int) -> int:
    """Of a line of the last write. It waits for the beat that makes room, which `later_beats` follow."""
    unhindered = port.accepted + port.lines - later_lines
    for number in range(port.writes.bursts - 1, -1, -1):
        burst = port.bursts[number % MOST_IN_FLIGHT]
        if later_beats < burst.beats:
            return max(unhindered, burst.sent - later_beats)
        later_beats -= burst.beats
    return unhindered


@leaf
def write_due(port: Record) -> int:
    """When the next burst's last beat is on the bus, or NEVER if all are served."""
    return port.bursts[port.served % MOST_IN_FLIGHT].sent if port.served < port.writes.bursts else NEVER


@leaf
def write_burst(bus: Record, port: Record, timing: Integers, controllers: Integers, window: int) -> None:
    writes, burst = port.writes, port.bursts[port.served % MOST_IN_FLIGHT]
    controller, offset = _locate(bus, window, burst.first)
    ready = serve(timing, controllers[controller], burst.sent, offset, burst.beats * bus.beat_bytes, True)
    writes.answered = max(ready, writes.answered + 1)
    writes.answers[port.served % MOST_IN_FLIGHT] = writes.answered
    port.served += 1
    if port.unissued:
        _issue_writes(bus, port)


@leaf
def settled(bus: Record, port: Record) -> int:
    return port.writes.answered + 2 if bus.burst else port.pulled + PULL_LATENCY + 1


@njit(cache=True)
def upload(
    buses: Records, ports: Records, timing: Integers, controllers: Integers, transfer: tuple[int, ...]
) -> tuple[int, int]:
    """A packet into AXI memory. Returns the cycles after its last word and after its last busy one."""
    start, address, words, first_window, windows = transfer
    bus, port = buses[0], ports[0]
    pulls = np.zeros(BUFFERED_LINES, np.int64)
    last_word = start  # as it leaves the queue of arrivals
    for number in range(words // (bus.grain * bus.line_words)):
        window, end = first_window + number % windows, (number + 1) * bus.grain
        for line in range(end - bus.grain, end):
            by_link = start + ((line + 1) * bus.line_words - 1) * bus.pace // 256
            last_word = max(last_word + bus.line_words, by_link + 1, pulls[line % BUFFERED_LINES] + 1)
        ask_write(bus, port, last_word + 3, address + number // windows * bus.grain, bus.grain)
        while write_due(port) != NEVER:
            write_burst(bus, port, timing, controllers, window)
        for line in range(end - bus.grain, end):
            later = end - 1 - line
            later_beats = ((later + PULLED_LINES + 1) * bus.grain_beats - 1) // bus.grain
            pulls[line % BUFFERED_LINES] = _pull_time(port, later, later_beats)
    return last_word, settled(bus, port) + 1


@njit(cache=True)
def download(
    buses: Records, ports: Records, timing: Integers, controllers: Integers, transfer: tuple[int, ...]
) -> int:
    """A packet out of AXI memory. Returns the cycle after its last word."""
    opened, address, words, first_window, windows = transfer
    bus, port = buses[0], ports[0]
    stripe, emptied = bus.grain * bus.line_words, np.zeros(BUFFERED_LINES // bus.grain, np.int64)
    reads, gives = port.reads, np.zeros(bus.send_depth, np.int64)
    queued = taken_before = taken = given = start = word = 0
    for number in range(words // stripe):
        window = first_window + number % windows
        asked = max(opened, emptied[number % len(emptied)] + 1) + 2
        ask_read(bus, port, asked, address + number // windows * bus.grain, bus.grain)
        for line in range(bus.grain):
            last_beat = reads.end - 1 - (bus.grain - 1 - line) * bus.grain_beats // bus.grain
            while reads.first <= last_beat:
                read_burst(bus, port, timing, controllers, window)
            arrived = reads.answered + 1 - (reads.first - 1 - last_beat)
            for place in range(bus.line_words):
                queued = max(queued, arrived, taken_before) + 1
                taken_before, taken = taken, max(taken, queued, gives[word % len(gives)]) + 1
                if place == 0:
                    emptied[number % len(emptied)] = queued
                if word == 0:
                    start = taken + bus.send_latency
                given = max(given + 1, taken + bus.send_latency, start + word * bus.pace // 256)
                gives[word % len(gives)] = given
                word += 1
    return given + 1
