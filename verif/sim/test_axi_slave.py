"""Both simulated DRAMs under a master that is scripted here, held to the rules in sim/axi_slave.py."""

import ctypes
import random
from dataclasses import replace
from types import SimpleNamespace

import pytest

from phylocore.host.card.settings import read_card
from phylocore.rtl.kit.circuit import module
from phylocore.sim import dram
from phylocore.sim.axi_slave import AxiSlave
from phylocore.sim.build import verilated_library
from phylocore.sim.link import Faults
from phylocore.sim.verilated import DramSettings, memory_harness

KV260 = read_card("kv260")
CARD = replace(KV260, dram=replace(KV260.dram, ports_per_controller=2, burst=16))
AXI = CARD.memory(3)
BEAT, END = AXI.beat_bytes, AXI.base + 3 * AXI.window_bytes
JUNK = int.from_bytes(b"\xdb" * BEAT)
OKAY, SLVERR, DECERR = 0, 2, 3
ADDRESS = {"valid": 1, "ready": 1, "addr": AXI.bus_address_bits, "len": 8, "size": 3, "burst": 2, "id": 1}
WIDTHS = {
    **{channel + name: width for channel in ("ar", "aw") for name, width in ADDRESS.items()},
    **dict.fromkeys(("wvalid", "wready", "wlast", "bvalid", "bready", "bid"), 1),
    **dict.fromkeys(("rvalid", "rready", "rlast", "rid"), 1),
    **{"wdata": AXI.width, "wstrb": BEAT, "rdata": AXI.width, "bresp": 2, "rresp": 2},
}
PINS = [f"m{port}_axi_{name}" for port in range(AXI.ports) for name in WIDTHS]
PUPPETEER = f"""
static Vcore core;
static Memory* memory;
extern "C" {{
void start(const Memory::Settings* settings) {{ delete memory; memory = new Memory(core, *settings); }}
void sample(uint64_t cycle) {{ memory->sample(cycle); }}
void drive(uint64_t cycle) {{ memory->drive(cycle); }}
const char* broken_rule() {{ return memory->broken_rule(); }}
void* pin(int index) {{ return std::vector<void*>{{{", ".join(f"&core.{pin}" for pin in PINS)}}}[index]; }}
}}
"""


@module
def puppet(c):
    """Only pins."""
    c.declare({pin: WIDTHS[pin.rpartition("_")[2]] for pin in PINS}, {})
    c.expose("unused", c.delayed(c.input("nothing"), 1))


class Pin:
    def __init__(self, width, address=None):
        kind = ctypes.c_char * -(-width // 8)
        self.bytes = kind.from_address(address) if address else kind()

    def __int__(self):
        return int.from_bytes(self.bytes.raw, "little")

    def __bool__(self):
        return int(self) != 0

    def set(self, value):
        self.bytes.raw = int(value).to_bytes(len(self.bytes), "little")

    next = property(fset=set)


class Compiled:
    def __init__(self, faults):
        self.library = library = verilated_library(puppet(), memory_harness(AXI) + PUPPETEER)
        library.pin.restype, library.broken_rule.restype = ctypes.c_void_p, ctypes.c_char_p
        self.sample, self.drive = library.sample, library.drive
        self.sample.argtypes = self.drive.argtypes = [ctypes.c_uint64]
        self.settings = DramSettings(AXI, CARD, faults)
        library.start((ctypes.c_uint64 * len(self.settings.fields))(*self.settings.fields))

    @property
    def broken_rule(self):
        return (self.library.broken_rule() or b"").decode() or None


class Master:
    def __init__(self, kind):
        self.faults, self.cycle = Faults(), 1
        compiled = Compiled(self.faults) if kind == "compiled" else None
        addresses = (compiled and compiled.library.pin(index) for index in range(len(PINS)))
        self.ports = [
            SimpleNamespace(**{name: Pin(width, next(addresses)) for name, width in WIDTHS.items()})
            for _ in range(AXI.ports)
        ]
        self.slave = compiled or AxiSlave(self.ports, AXI, CARD, self.faults)
        self.beats, self.responses = [[] for _ in self.ports], [[] for _ in self.ports]
        self.slave.drive(self.cycle)  # as a card does in its cycle of reset

    def tick(self, *drives):
        """Each port's pins for one cycle."""
        for index, pins in enumerate(self.ports):
            assert pins.arready and pins.awready and pins.wready
            idle = {"arvalid": 0, "awvalid": 0, "wvalid": 0, "rready": 1, "bready": 1}
            for name, value in (idle | (drives[index] if index < len(drives) else {})).items():
                getattr(pins, name).set(value)
            if pins.rvalid:
                self.beats[index].append((self.cycle, int(pins.rdata), int(pins.rresp), bool(pins.rlast)))
            if pins.bvalid:
                self.responses[index].append((self.cycle, int(pins.bresp)))
        self.slave.sample(self.cycle)
        self.cycle += 1
        self.slave.drive(self.cycle)

    def idle(self, cycles=200):
        for _ in range(cycles):
            self.tick()

    def read(self, at):
        self.tick(address("ar", at))
        self.idle()
        return self.beats[0].pop()[1:3]


def address(channel, at, beats=1, **changes):
    fields = {"valid": 1, "addr": at, "len": beats - 1, "size": BEAT.bit_length() - 1, "burst": 1, "id": 0}
    return {channel + name: value for name, value in (fields | changes).items()}


def beat(data, last=True, strobes=(1 << BEAT) - 1):
    return {"wvalid": 1, "wdata": data, "wlast": last, "wstrb": strobes}


@pytest.fixture(params=["python", "compiled"])
def master(request):
    return Master(request.param)


def test_answers_come_when_the_timing_model_says(master):
    rng, timing, controllers = random.Random(1), dram.timing(CARD), dram.new_controllers(CARD, 2)
    beats, responses, writing = [[0], [0], [0]], [[0], [0], [0]], [[], [], []]

    def burst():
        return rng.randrange(3), rng.randrange(4096) * 256, rng.randint(1, 16)

    def serve(window, offset, length, is_write):
        offset += window % 2 * AXI.window_bytes
        return dram.serve(timing, controllers[window // 2], master.cycle, offset, length * BEAT, is_write)

    def at(window, offset, length):
        return AXI.base + window * AXI.window_bytes + offset, length

    for _ in range(1500):
        drives = [{}, {}, {}]
        for port, drive in enumerate(drives):
            if rng.random() < 0.02:
                read = burst()
                drive |= address("ar", *at(*read))
                end = max(serve(*read, False), beats[port][-1] + read[2])
                beats[port] += range(end - read[2] + 1, end + 1)
            if not writing[port] and rng.random() < 0.02:
                write = burst()
                steps = [beat(0, index + 1 == write[2]) for index in range(write[2])] + [{}] * 3
                when = rng.randrange(len(steps))
                steps[when] = steps[when] | address("aw", *at(*write))
                writing[port] = [(step, write) for step in steps[: max(when + 1, write[2])]]
            if writing[port]:
                step, write = writing[port].pop(0)
                drive |= step
                if not writing[port]:
                    responses[port].append(max(serve(*write, True), responses[port][-1] + 1))
        master.tick(*drives)
    master.idle(500)
    assert master.slave.broken_rule is None and min(map(len, responses)) > 10
    assert [[0, *(each[0] for each in port)] for port in master.beats] == beats
    assert [[0, *(each[0] for each in port)] for port in master.responses] == responses


def test_a_write_obeys_its_strobes_and_is_seen_once_it_is_answered(master):
    at = END - 2 * BEAT
    master.tick({}, beat(0x1122, last=False, strobes=0b10))
    master.tick({}, beat(7))
    master.tick({}, address("aw", at, 2))
    assert master.read(at) == (JUNK, OKAY)
    master.tick(address("ar", at, 2))
    master.idle()
    assert [each[1:] for each in master.beats[0]] == [(JUNK & ~0xFF00 | 0x1100, OKAY, False), (7, OKAY, True)]
    assert int(master.ports[0].rdata) == JUNK


@pytest.mark.parametrize("at", [AXI.base - BEAT, END])
def test_an_address_outside_every_window_gets_a_decode_error(master, at):
    master.tick(address("aw", at) | beat(1))
    assert master.read(at) == (JUNK, DECERR) and master.responses[0] == [(2, DECERR)]


@pytest.mark.parametrize(
    ("drive", "rule"),
    [
        (address("ar", AXI.base + 4096 - BEAT, 2), "4 KiB"),
        (address("aw", AXI.base + 4096 - BEAT, 2), "4 KiB"),
        (address("ar", AXI.base, 17), "longer"),
        (address("ar", AXI.base + 1), "aligned"),
        (address("ar", AXI.base, size=2), "whole"),
        (address("aw", AXI.base, burst=2), "INCR"),
        (address("aw", AXI.base, 2) | beat(0), "wlast"),
        (address("aw", AXI.base) | beat(0, last=False), "wlast"),
    ],
)
def test_a_broken_rule_is_named(master, drive, rule):
    master.tick(drive)
    assert rule in master.slave.broken_rule


def test_one_chosen_burst_fails(master):
    master.faults.fail(after=1)
    for value in (1, 2):
        master.tick(address("aw", AXI.base) | beat(value))
    master.idle()
    assert [response for _, response in master.responses[0]] == [OKAY, SLVERR]
    assert master.read(AXI.base) == (1, OKAY)
    master.faults.fail()
    assert master.read(AXI.base) == (JUNK, SLVERR)


def test_a_silent_memory_answers_once_it_is_mended(master):
    master.faults.fall_silent(after=1)
    master.tick(address("ar", AXI.base), address("ar", AXI.base), address("aw", AXI.base) | beat(1))
    master.idle()
    assert [len(answers) for answers in (*master.beats, master.responses[2])] == [1, 0, 0, 0]
    master.faults.mend()
    master.idle(2)
    assert [len(answers) for answers in (*master.beats, master.responses[2])] == [1, 1, 0, 1]
