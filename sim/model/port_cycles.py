"""The cycles of a memory port, as rtl/memory/ spends them: request by request on SRAM, and by bursts on AXI.

A time is the cycle in which something shows. A small number in a sum counts the registers on the way.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from phylocore.compiled import leaf, njit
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
    integers(
        "grain", "line_words", "beat_bytes", "burst", "in_flight", "window_bytes", "sharers", "pulled_beats"
    )
    + integers("grain_beats", "pace", "send_latency", "send_depth")
)
"""What is the same for all ports. SRAM has no `burst`."""
_CHANNEL = np.dtype(
    integers("first", "end", "ready", "bursts", "issued", "answered", answers=MOST_IN_FLIGHT),
)
"""The beats of a request that are not yet issued, when the first of them could be, and the bursts so far."""
PORT = np.dtype(
    [("reads", _CHANNEL), ("writes", _CHANNEL), *integers("accepted", "lines", "pulled", sent=BURSTS_AHEAD)]
)
"""Of the last write: when it was accepted, its lines and its last pull. Then the last bursts' last beats."""


def describe_bus(core: StreamCore, card: Card) -> tuple[int, ...]:
    memory = core.memory
    link = card.link_pace, send_latency(memory.take_latency), send_depth(memory.take_latency)
    if not card.dram:
        return memory.grain, memory.line_words, 0, 0, 0, 0, 1, 0, 0, *link
    assert isinstance(memory, Axi)
    ahead = -(-(PULLED_LINES + 1) * memory.bus_line_bits // memory.width) - 1
    bursts = memory.beat_bytes, memory.burst, memory.in_flight, memory.window_bytes
    sharers = card.dram.ports_per_controller
    return memory.grain, memory.line_words, *bursts, sharers, ahead, memory.grain_beats, *link


@leaf
def _burst_beats(bus: Record, channel: Record) -> int:
    return min(channel.end, (channel.first | bus.burst - 1) + 1) - channel.first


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
def _served(
    bus: Record,
    channel: Record,
    timing: Integers,
    controller: Integers,
    window: int,
    now: int,
    is_write: bool,
) -> int:
    """Hand the channel's next burst to the controller. Returns the cycle of its last beat or its response."""
    beats = _burst_beats(bus, channel)
    offset = window % bus.sharers * bus.window_bytes + channel.first * bus.beat_bytes
    ready = serve(timing, controller, now, offset, beats * bus.beat_bytes, is_write)
    channel.answered = max(ready, channel.answered + (1 if is_write else beats))
    channel.answers[channel.bursts % MOST_IN_FLIGHT] = channel.answered
    channel.bursts += 1
    channel.first += beats
    return channel.answered


@leaf
def ask_read(bus: Record, port: Record, asked: int, address: int, lines: int) -> None:
    _ask(bus, port.reads, asked, address, lines)


@leaf
def read_due(bus: Record, port: Record) -> int:
    """When the next burst's address is on the bus."""
    return _issue_time(bus, port.reads) + 1


@leaf
def read_burst(bus: Record, port: Record, timing: Integers, controller: Integers, window: int) -> int:
    """Returns when the request's last line arrives, or NEVER if it has more bursts."""
    reads, now = port.reads, read_due(bus, port)
    reads.issued = now - 1
    last_beat = _served(bus, reads, timing, controller, window, now, False)
    return last_beat + 1 if reads.first == reads.end else NEVER


@leaf
def ask_write(bus: Record, port: Record, asked: int, address: int, lines: int) -> None:
    port.accepted, port.lines = max(asked, port.pulled + 1), lines
    _ask(bus, port.writes, port.accepted, address, lines)


@leaf
def _write_issue_time(bus: Record, port: Record) -> int:
    return max(_issue_time(bus, port.writes), port.sent[port.writes.bursts % BURSTS_AHEAD])


@leaf
def write_due(bus: Record, port: Record) -> int:
    """When the next burst's last beat is on the bus."""
    last_sent = port.sent[(port.writes.bursts - 1) % BURSTS_AHEAD]
    first = max(_write_issue_time(bus, port) + 2, last_sent + 1, port.accepted + PULL_LATENCY + 3)
    return first + _burst_beats(bus, port.writes) - 1


@leaf
def write_burst(bus: Record, port: Record, timing: Integers, controller: Integers, window: int) -> int:
    """Returns when the request's last line is pulled, or NEVER if it has more bursts."""
    writes, now = port.writes, write_due(bus, port)
    writes.issued = _write_issue_time(bus, port)
    port.sent[writes.bursts % BURSTS_AHEAD] = now
    _served(bus, writes, timing, controller, window, now, True)
    if writes.first != writes.end:
        return NEVER
    port.pulled = max(port.accepted + port.lines, now - bus.pulled_beats)
    return port.pulled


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
    stripe, pulls = bus.grain * bus.line_words, np.zeros(BUFFERED_LINES // bus.grain, np.int64)
    last_word = start  # as it leaves the queue of arrivals
    for number in range(words // stripe):
        by_link = start + ((number + 1) * stripe - 1) * bus.pace // 256
        last_word = max(last_word + stripe, by_link + 1, pulls[number % len(pulls)] + 1)
        window, pulled = first_window + number % windows, NEVER
        ask_write(bus, port, last_word + 3, address + number // windows * bus.grain, bus.grain)
        while pulled == NEVER:
            pulled = write_burst(bus, port, timing, controllers[window // bus.sharers], window)
        pulls[number % len(pulls)] = pulled
    return last_word, settled(bus, port) + 1


@njit(cache=True)
def download(
    buses: Records, ports: Records, timing: Integers, controllers: Integers, transfer: tuple[int, ...]
) -> int:
    """A packet out of AXI memory. Returns the cycle after its last word."""
    opened, address, words, first_window, windows = transfer
    bus, port = buses[0], ports[0]
    stripe, emptied = bus.grain * bus.line_words, np.zeros(BUFFERED_LINES // bus.grain, np.int64)
    gives = np.zeros(bus.send_depth, np.int64)
    queued = taken_before = taken = given = start = word = 0
    for number in range(words // stripe):
        window, arrived = first_window + number % windows, NEVER
        asked = max(opened, emptied[number % len(emptied)] + 1) + 2
        ask_read(bus, port, asked, address + number // windows * bus.grain, bus.grain)
        while arrived == NEVER:
            arrived = read_burst(bus, port, timing, controllers[window // bus.sharers], window)
        for line in range(bus.grain):
            later_beats = (bus.grain - 1 - line) * bus.grain_beats // bus.grain
            for place in range(bus.line_words):
                queued = max(queued, arrived - later_beats, taken_before) + 1
                taken_before, taken = taken, max(taken, queued, gives[word % len(gives)]) + 1
                if place == 0:
                    emptied[number % len(emptied)] = queued
                if word == 0:
                    start = taken + bus.send_latency
                given = max(given + 1, taken + bus.send_latency, start + word * bus.pace // 256)
                gives[word % len(gives)] = given
                word += 1
    return given + 1
