"""DRAM behind AXI ports, for `--backend myhdl`. sim/axi_slave.h is its twin, and the fast model copies both.

It is always ready for addresses and data. In each cycle it looks at the ports in order, and on each at the
read before the write. A read's beats come in consecutive cycles, which end when `serve` says or, if later,
straight after the port's read before it. A write is served once its address and all its data have come.
Answers keep their order on a port. A read gives what had been written and answered when its address came.
"""

from collections import deque
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, NamedTuple

from phylocore.host.card.settings import Card
from phylocore.rtl.spec.memory import PAGE_BYTES, Axi
from phylocore.sim import dram
from phylocore.sim.link import Faults

_OKAY, _SLVERR, _DECERR = 0, 2, 3
_INCR = 1
_JUNK = b"\xdb"


class _Burst(NamedTuple):
    number: int
    offset: int
    beats: int
    response: int


class _ReadBeat(NamedTuple):
    due: int
    burst: _Burst
    last: bool
    data: int


class _WriteBeat(NamedTuple):
    last: bool
    data: int
    strobes: int


class _Write(NamedTuple):
    due: int
    burst: _Burst
    beats: list[_WriteBeat]


@dataclass
class _Port:
    pins: Any
    reads: deque[_ReadBeat] = field(default_factory=deque)
    read_end: int = 0
    addresses: deque[_Burst] = field(default_factory=deque)
    beats: deque[_WriteBeat] = field(default_factory=deque)
    writes: deque[_Write] = field(default_factory=deque)


class AxiSlave:
    def __init__(self, pins: list[SimpleNamespace], axi: Axi, card: Card, faults: Faults) -> None:
        assert card.dram
        self.broken_rule: str | None = None
        self._axi, self._faults = axi, faults
        self._ports = [_Port(each) for each in pins]
        self._share = axi.window_bytes * card.dram.ports_per_controller
        self._timing = dram.timing(card)
        self._controllers = dram.new_controllers(card, card.dram.controllers(axi.ports))
        self._junk = int.from_bytes(_JUNK * axi.beat_bytes)
        self._stored: dict[int, int] = {}

    def sample(self, cycle: int) -> None:
        for port in self._ports:
            pins = port.pins
            if pins.rvalid and pins.rready:
                port.reads.popleft()
            if pins.arvalid:
                self._read(port, self._accept(pins, "ar"), cycle)
            if pins.bvalid and pins.bready:
                self._commit(port.writes.popleft())
            if pins.awvalid:
                port.addresses.append(self._accept(pins, "aw"))
            if pins.wvalid:
                port.beats.append(_WriteBeat(bool(pins.wlast), int(pins.wdata), int(pins.wstrb)))
            if port.addresses:
                self._write(port, cycle)

    def drive(self, cycle: int) -> None:
        def ready(answers: deque[Any]) -> Any:
            is_ready = (
                answers and answers[0].due <= cycle and answers[0].burst.number < self._faults.silent_from
            )
            return answers[0] if is_ready else None

        for port in self._ports:
            pins, beat, write = port.pins, ready(port.reads), ready(port.writes)
            pins.arready.next = pins.awready.next = pins.wready.next = True
            pins.rvalid.next, pins.bvalid.next = bool(beat), bool(write)
            pins.rresp.next = beat.burst.response if beat else _DECERR
            pins.rlast.next = beat.last if beat else True
            pins.rdata.next = beat.data if beat else self._junk
            pins.bresp.next = write.burst.response if write else _DECERR

    def _require(self, kept: bool, rule: str) -> bool:
        if not kept:
            self.broken_rule = self.broken_rule or rule
        return kept

    def _accept(self, pins: Any, channel: str) -> _Burst:
        axi, faults = self._axi, self._faults
        address, length, size, kind, identity = (
            int(getattr(pins, channel + name)) for name in ("addr", "len", "size", "burst", "id")
        )
        number, offset, beats = faults.bursts, address - axi.base, length + 1
        faults.bursts += 1
        is_plain = (kind, 1 << size, address % axi.beat_bytes, identity) == (_INCR, axi.beat_bytes, 0, 0)
        is_in_page = address % PAGE_BYTES + beats * axi.beat_bytes <= PAGE_BYTES
        is_legal = (
            self._require(is_plain, "a burst must be INCR, of whole aligned beats, with ID 0")
            and self._require(beats <= axi.burst, "a burst must not be longer than the card allows")
            and self._require(is_in_page, "a burst must not cross 4 KiB")
        )
        if not (is_legal and 0 <= offset < axi.ports * axi.window_bytes):
            return _Burst(number, offset, beats, _DECERR)
        return _Burst(number, offset, beats, _SLVERR if number == faults.failing else _OKAY)

    def _serve(self, burst: _Burst, cycle: int, is_write: bool) -> int:
        if burst.response == _DECERR:
            return cycle + (1 if is_write else burst.beats)
        controller, offset = divmod(burst.offset, self._share)
        size = burst.beats * self._axi.beat_bytes
        return dram.serve(self._timing, self._controllers[controller], cycle, offset, size, is_write)

    def _read(self, port: _Port, burst: _Burst, cycle: int) -> None:
        port.read_end = max(self._serve(burst, cycle, False), port.read_end + burst.beats)
        for index in range(burst.beats):
            later, offset = burst.beats - 1 - index, burst.offset + index * self._axi.beat_bytes
            data = self._stored.get(offset, self._junk) if burst.response == _OKAY else self._junk
            port.reads.append(_ReadBeat(port.read_end - later, burst, later == 0, data))

    def _write(self, port: _Port, cycle: int) -> None:
        burst = port.addresses[0]
        for later, beat in zip(reversed(range(burst.beats)), port.beats, strict=False):
            self._require(beat.last == (later == 0), "wlast must mark the last beat of a burst, and no other")
        if len(port.beats) >= burst.beats:
            beats = [port.beats.popleft() for _ in range(burst.beats)]
            port.writes.append(_Write(self._serve(burst, cycle, True), port.addresses.popleft(), beats))

    def _commit(self, write: _Write) -> None:
        if write.burst.response != _OKAY:
            return
        beat_bytes = self._axi.beat_bytes
        for index, beat in enumerate(write.beats):
            offset = write.burst.offset + index * beat_bytes
            mask = sum(0xFF << 8 * byte for byte in range(beat_bytes) if beat.strobes >> byte & 1)
            self._stored[offset] = self._stored.get(offset, self._junk) & ~mask | beat.data & mask
