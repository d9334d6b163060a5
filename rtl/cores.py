"""The cores. Each describes itself here, for the hardware, the drivers and the fast model alike."""

import hashlib
import json
import math
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, ClassVar, Literal

from phylocore.rtl import registers
from phylocore.rtl.registers import Register
from phylocore.rtl.spec.formats import BINARY32, XILINX_DSP, Dsp, Format, unsigned
from phylocore.rtl.spec.geometry import (
    BLOCK_STATES,
    LEAST_FRACTION_BITS,
    MOST_LANES,
    MOST_STATES,
    Geometry,
    blocks_of,
)
from phylocore.rtl.spec.memory import BANK_COUNT, Axi, Banks
from phylocore.rtl.spec.ranges import check_power_of_two, check_range

MOST_SLICE_LANES = 8
LEAST_MULTIPLIER_LATENCY = 4
"""A hard multiplier with its registers, and the logic round it."""
MOST_LATENCY = 64
VALUE_BITS = Geometry().value_bits
"""Of a value in the cells of the default core."""


@dataclass(frozen=True)
class Arithmetic:
    """What a likelihood pipeline is built from: its geometry, and its multipliers and adders."""

    geometry: Geometry = field(default_factory=Geometry)
    multiplier_latency: int = 7
    adder_latency: int = 5
    dsp: Dsp = XILINX_DSP

    def __post_init__(self) -> None:
        check_range("multiplier_latency", self.multiplier_latency, LEAST_MULTIPLIER_LATENCY, MOST_LATENCY)
        check_range("adder_latency", self.adder_latency, 1, MOST_LATENCY)


@dataclass(frozen=True, kw_only=True)
class Core(ABC):
    """An engine inside the shell. Nothing here needs MyHDL until `engine` or `units` is called."""

    name: str
    multiplier_latency: int
    adder_latency: int
    fraction_bits: int = BINARY32.fraction
    states: int = BLOCK_STATES
    """The most that a job may have."""
    lanes: int = 1
    log: Literal["accurate", "paper"] = "accurate"
    dsp: Dsp = XILINX_DSP
    memory: Banks | Axi = field(default_factory=Banks)
    clock_mhz: float

    kind: ClassVar[str]
    """The engine's package under rtl/, and the key to its golden model."""
    clock_source: ClassVar[str]
    arguments: ClassVar[tuple[Register, ...]] = ()
    """The registers that the engine reads, each of which is one of its ports."""
    results: ClassVar[tuple[Register, ...]] = ()
    """Those that it writes."""
    has_queue: ClassVar[bool]
    """Whether its commands and answers go through DMA, and not through registers."""
    phases: ClassVar[tuple[str, ...]]
    """The counters that share out the engine's cycles."""
    mixes: ClassVar[bool]
    """Whether it adds up rate categories and invariant sites."""
    widens: ClassVar[bool]
    """Whether it can be built for other than four states, and runs jobs of fewer than it was built for."""
    always_stores: ClassVar[bool]
    """Whether every inner node goes through the banks."""
    driver: ClassVar[str]
    model: ClassVar[str]
    """The classes of its driver and its fast model, by name, since they import this module."""

    def __post_init__(self) -> None:
        _ = self.arithmetic

    @property
    @abstractmethod
    def format(self) -> Format:
        """Of its probabilities."""

    @property
    def is_narrow(self) -> bool:
        """Whether it has too few fraction bits to keep the accuracy bound."""
        return self.fraction_bits < BINARY32.fraction

    @cached_property
    def geometry(self) -> Geometry:
        return Geometry(BLOCK_STATES, self.format, self.lanes, self.memory.line_words)

    @property
    def arithmetic(self) -> Arithmetic:
        return Arithmetic(self.geometry, self.multiplier_latency, self.adder_latency, self.dsp)

    @property
    def tag(self) -> str:
        return self.name.replace("-", "_")

    @abstractmethod
    def with_states(self, states: int, tile_cells: int) -> "Core":
        """The same core for up to that many, in whose lanes a vector takes at most `tile_cells`."""

    @property
    @abstractmethod
    def capacity(self) -> int:
        """What CAPACITY reads as."""

    @property
    @abstractmethod
    def options(self) -> dict[str, int | str]:
        """The settings that users choose for this kind of core alone."""

    @property
    def formula_latencies(self) -> tuple[int, int] | None:
        """Of a non-root node and a root, if a paper gives a node's cycles as latency plus patterns."""
        return None

    @property
    def constants(self) -> dict[Register, int]:
        """What the fixed registers read as, by which a driver knows its card."""
        settings = asdict(self)
        del settings["clock_mhz"]
        products = _hash(settings.pop("dsp"), "products")
        return {
            registers.IDENTITY: registers.IDENTITY_FIELDS.pack(
                products=products, version=registers.VERSION, configuration=_hash(settings, "configuration")
            ),
            registers.BANK_DEPTH: self.memory.lines,
            registers.CAPACITY: self.capacity,
            registers.GEOMETRY: registers.GEOMETRY_FIELDS.pack(
                lanes=self.lanes,
                states=self.states,
                fraction=self.fraction_bits,
                stream=self.kind == "stream",
            ),
        }

    def recognises(self, register: Register, found: int) -> bool:
        """Whether a card's fixed register suits this core's driver, to which all families are alike."""
        ignored = registers.IDENTITY_FIELDS.mask("products") if register is registers.IDENTITY else 0
        word = int(found) % (1 << 32)  # a Device that reads signed words is not the wrong card
        return word | ignored == self.constants[register] | ignored

    @property
    def register_map(self) -> tuple[Register, ...]:
        own = *registers.OF_MEMORY[self.memory.kind], *self.arguments, *self.results
        return tuple(sorted((*self.constants, *registers.SHELL, *own), key=lambda each: each.address))

    def formula_cycles(self, nodes: int, patterns: int) -> int | None:
        """A whole tree's time by the formula of a paper, if there is one."""
        return None

    def engine(self) -> Any:
        """The engine's `Module`."""
        return resolve_name(f"phylocore.rtl.{self.kind}.engine:{self.kind}_engine")(self)

    def lane(self) -> Any:
        """The `Module` that the engine repeats for each lane, if it has one."""
        return None

    def units(self) -> dict[str, Any]:
        """The `Module` of each unit and pipeline by its short name, for export, synthesis and benches."""
        return resolve_name(f"phylocore.rtl.{self.kind}.catalogue:units")(self)


@dataclass(frozen=True, kw_only=True)
class PaperCore(Core):
    """The 2010 design. Its latencies came from a vendor's cores; ours are built or padded to match."""

    scaler_latency: int
    root_latency: int
    single_log_latency: int
    double_log_latency: int
    normalise_latency: int = 32
    buffer_patterns: int = 8192
    memory: Banks = field(default_factory=Banks)

    kind = "paper"
    clock_source = "published"
    arguments, results, has_queue = registers.PAPER_ARGUMENTS, (registers.RESULT,), False
    phases = ("load", "compute", "drain", "write_back", "reduce")
    mixes, widens, always_stores = False, False, True
    driver = "phylocore.host.card.paper:PaperDriver"
    model = "phylocore.sim.model.paper:PaperModel"

    def __post_init__(self) -> None:
        if self.lanes != 1:
            raise ValueError(f"lanes must be 1 on {self.name}, not {self.lanes}: more need --core stream")
        if self.states != BLOCK_STATES:
            raise ValueError(
                f"states must be {BLOCK_STATES} on {self.name}, not {self.states}: others need --core stream"
            )
        if self.fraction_bits != BINARY32.fraction:
            raise ValueError(
                f"fraction_bits must be {BINARY32.fraction} on {self.name}, not {self.fraction_bits}: "
                "fewer need --core stream"
            )
        if self.memory.kind != Banks.kind:
            raise ValueError(
                f"core {self.name} needs {BANK_COUNT} SRAM banks: use --card sram or --core stream"
            )
        if self.log not in ("accurate", "paper"):
            raise ValueError(f"log must be accurate or paper, not {self.log!r}")
        super().__post_init__()
        check_range("buffer_patterns", self.buffer_patterns, 32, 1 << 20)

    @property
    def format(self) -> Format:
        return BINARY32

    def with_states(self, states: int, tile_cells: int) -> "PaperCore":
        return replace(self, states=states)

    @property
    def capacity(self) -> int:
        return self.buffer_patterns

    @property
    def options(self) -> dict[str, int | str]:
        return {"log": self.log}

    @property
    def conditional_latency(self) -> int:
        return 2 * self.multiplier_latency + (self.states - 1).bit_length() * self.adder_latency

    @property
    def node_latency(self) -> int:
        return self.conditional_latency + self.normalise_latency + self.scaler_latency

    @property
    def formula_latencies(self) -> tuple[int, int]:
        return self.node_latency, self.root_latency

    def formula_cycles(self, nodes: int, patterns: int) -> int:
        """The paper's own time for a whole tree: latency plus patterns at each node."""
        return (nodes - 1) * self.node_latency + self.root_latency + nodes * patterns


@dataclass(frozen=True, kw_only=True)
class StreamCore(Core):
    """Our design, which walks a whole tree on one tile of patterns at a time."""

    name: str = "stream"
    tile: int = 256
    """The most patterns that a lane takes through the tree at a time."""
    queue_words: int = 8192
    """The size of the command queue."""
    multiplier_latency: int = Arithmetic.multiplier_latency
    adder_latency: int = Arithmetic.adder_latency
    clock_mhz: float = 250.0

    kind = "stream"
    clock_source = "assumed"
    arguments, has_queue = (registers.LINE_LIMIT,), True
    phases = ("load", "compute", "drain", "write_back")
    mixes, widens, always_stores = True, True, False
    driver = "phylocore.host.card.stream:StreamDriver"
    model = "phylocore.sim.model.stream:StreamModel"

    def __post_init__(self) -> None:
        check_range("fraction_bits", self.fraction_bits, LEAST_FRACTION_BITS, BINARY32.fraction)
        cell_bits = Geometry(format=self.format).cell_bits
        object.__setattr__(self, "memory", replace(self.memory, cell_bits=cell_bits))
        check_range("states", self.states, 2, MOST_STATES)
        check_range("lanes", self.lanes, 1, min(MOST_LANES, MOST_SLICE_LANES * self.slices))
        if self.lanes % self.slices:
            raise ValueError(f"lanes must be a multiple of the {self.slices} ports, not {self.lanes}")
        if self.log != "accurate":
            raise ValueError(
                f"log must be accurate on {self.name}: {self.log} needs --core paper-v6 or paper-v2p"
            )
        super().__post_init__()
        check_range("tile", self.tile, self.least_tile, 4096)
        check_power_of_two("queue_words", self.queue_words, 128, 1 << 20)

    @property
    def format(self) -> Format:
        return unsigned(BINARY32.exponent, self.fraction_bits)

    def with_states(self, states: int, tile_cells: int) -> "StreamCore":
        core = replace(self, states=states)
        if not core.is_wide:
            return core
        return replace(core, tile=min(self.tile, max(tile_cells // core.blocks, self.least_tile)))

    @property
    def blocks(self) -> int:
        return blocks_of(self.states)

    @property
    def is_wide(self) -> bool:
        """Whether it has the stages that take a step block by block."""
        return self.blocks > 1

    @property
    def capacity(self) -> int:
        return self.tile_lines

    @property
    def options(self) -> dict[str, int | str]:
        return {"tile": self.tile, "queue_words": self.queue_words}

    @property
    def constants(self) -> dict[Register, int]:
        return super().constants | {registers.QUEUE_ENTRIES: self.queue_entries}

    @property
    def slices(self) -> int:
        """Each has a memory port, and its share of the lanes and of the patterns."""
        return self.memory.ports

    @property
    def slice_lanes(self) -> int:
        return self.lanes // self.slices

    @property
    def slice_geometry(self) -> Geometry:
        return replace(self.geometry, lanes=self.slice_lanes)

    @property
    def run_grain(self) -> int:
        """A lane's lines come in multiples of this, so that a slice's fill whole grains of the memory."""
        return self.memory.grain // math.gcd(self.memory.grain, self.slice_lanes)

    @property
    def least_tile(self) -> int:
        return max(2, self.run_grain) * self.memory.line_cells

    @property
    def tile_lines(self) -> int:
        return self.tile // (self.memory.line_cells * self.run_grain) * self.run_grain

    @property
    def count_bits(self) -> int:
        """Room for the count of a slice's lines in a tile."""
        return (self.slice_lanes * self.tile_lines).bit_length()

    @property
    def queue_entries(self) -> int:
        return self.queue_words // self.geometry.entry_words

    def lane(self) -> Any:
        return resolve_name("phylocore.rtl.stream.lane:lane")(self)


def _hash(settings: dict[str, Any], into: str) -> int:
    """Cut to the width of a field of IDENTITY."""
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True, default=int).encode()).digest()
    return registers.IDENTITY_FIELDS.unpack(int.from_bytes(digest))[into]


PAPER_V2P = PaperCore(
    name="paper-v2p",
    clock_mhz=165.0,
    multiplier_latency=8,
    adder_latency=11,
    scaler_latency=49,
    root_latency=251,
    single_log_latency=45,
    double_log_latency=50,
)
PAPER_V6 = PaperCore(
    name="paper-v6",
    clock_mhz=310.0,
    multiplier_latency=8,
    adder_latency=9,
    scaler_latency=43,
    root_latency=261,
    single_log_latency=39,
    double_log_latency=48,
)
CORES: dict[str, Core] = {core.name: core for core in (StreamCore(), PAPER_V2P, PAPER_V6)}
