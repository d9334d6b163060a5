"""Choosing what computes a likelihood: a back end, a core and a card."""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from phylocore.errors import InputError
from phylocore.hardware import configure_core
from phylocore.host.boards import board_class
from phylocore.host.card import Device, driver_for
from phylocore.host.card.driver import check_model
from phylocore.host.card.fitting import FittedCard
from phylocore.host.card.settings import NAMED_CARDS, Card, card_path, read_card
from phylocore.host.engine import Engine
from phylocore.host.likelihood.guard import Guard, SpotCheck
from phylocore.host.likelihood.reference import ReferenceEngine
from phylocore.host.threads import available_threads
from phylocore.host.timeline import TimedDevice, TimedEngine, Timeline
from phylocore.rtl.cores import Core
from phylocore.rtl.spec.geometry import BLOCK_STATES, MOST_STATES

if TYPE_CHECKING:
    from phylocore.sim.waves.follower import Followed
    from phylocore.sim.waves.probes import Probes

WITHOUT_CORE = ("reference", "cuda")
SIMULATORS = ("rtl", "myhdl")
BACKENDS = ("model", *SIMULATORS, *WITHOUT_CORE)
MOST_THREADS = 1024
_FITTED_STATES = BLOCK_STATES, 20, MOST_STATES
"""For DNA, proteins and codons: few, since each is a build of its own."""


@dataclass(frozen=True)
class Backend:
    """The options as the command line has them. One that does not apply raises InputError.

    `name` is one of `BACKENDS`, `board` for the card itself, or `module:Class` for a Device of your own.
    """

    name: str = "model"
    core_name: str | None = None
    lanes: int | None = None
    log: str | None = None
    card_file: Path | None = None
    """A card's name may be given too, as a string, and stands for its file."""
    waves: Path | None = None
    threads: int | None = None
    """Of the stream core's fast model. By default, one for each core of this machine."""
    states: int | None = None
    """The most that the core is built for. By default the card's, or if simulated what the jobs have."""
    waves_scopes: tuple[str, ...] = ()
    timeline_file: Path | None = None
    window: tuple[int, int | None] | None = None
    """The first cycle that the waves and the timeline hold, and the one after their last."""
    fraction_bits: int | None = None
    """Of the stream core's numbers. With fewer than the default 23, the accuracy bound does not hold."""

    def __post_init__(self) -> None:
        if self.name not in (*BACKENDS, "board") and ":" not in self.name:
            raise InputError(
                f"--backend must be {', '.join(BACKENDS)}, board or module:Class, not {self.name!r}"
            )
        self._check_records()
        given = {"--core": self.core_name, "--lanes": self.lanes, "--log": self.log, "--card": self.card_file}
        given |= {"--states": self.states, "--fraction-bits": self.fraction_bits}
        for option, value in given.items():
            if value is not None and self.name in WITHOUT_CORE:
                raise InputError(f"{option} does not apply to --backend {self.name}, which has no core")
        if self.card_file is not None:
            object.__setattr__(self, "card_file", card_path(self.card_file))
        _ = self.core  # which refuses bad options now
        if self.threads is not None and not self.has_threads:
            raise InputError("--threads applies only to --backend model with --core stream")
        if self.threads is not None and not 1 <= self.threads <= MOST_THREADS:
            raise InputError(f"--threads must be from 1 to {MOST_THREADS}, not {self.threads}")

    def _check_records(self) -> None:
        if self.waves and self.name not in SIMULATORS:
            raise InputError(f"--waves needs --backend rtl or myhdl: {self.name} has no signals")
        if self.timeline_file and self.name not in ("model", *SIMULATORS):
            raise InputError(f"--timeline needs --backend model, rtl or myhdl, not {self.name}")
        if self.waves_scopes and not self.waves:
            raise InputError("--waves-scope needs --waves")
        if self.window:
            first, end = self.window
            if not self.records:
                raise InputError("--window needs --waves or --timeline")
            if first < 0 or (end is not None and end <= max(first, 1)):
                raise InputError(
                    f"--window must run upwards from cycle 0 or later, not from {first} to {end}"
                )

    @property
    def records(self) -> list[Path]:
        """The files of waves and timeline that an engine writes."""
        return [Path(file) for file in (self.waves, self.timeline_file) if file]

    @property
    def has_threads(self) -> bool:
        return self.core is not None and self.name == "model" and self.core.has_queue

    @property
    def keeps_bound(self) -> bool:
        """Whether its answers are held to the accuracy bound. The error of any other is left to be seen."""
        return self.core is None or not (self.core.is_narrow or self.core.log == "paper")

    @property
    def deepens(self) -> bool:
        """Whether simulated banks grow to hold the job."""
        return self.card_file in (None, NAMED_CARDS["sram"])

    @property
    def thread_count(self) -> int:
        return self.threads or available_threads()

    @cached_property
    def card(self) -> Card:
        return read_card(self.card_file)

    @cached_property
    def core(self) -> Core | None:
        if self.name in WITHOUT_CORE:
            return None
        return configure_core(
            self.core_name, self.lanes, self.log, self.card, self.states, self.fraction_bits
        )

    def core_for(self, states: int) -> Core:
        """The core on which jobs of up to so many states are run, or refused."""
        core, widths = self.core, [most for most in _FITTED_STATES if most >= states]
        assert core
        is_free = core.widens and self.name in BACKENDS and self.states is None and self.card.states is None
        return core.with_states(widths[0], self.card.tile_cells) if is_free and widths else core

    @property
    def clock_mhz(self) -> float | None:
        return None if self.core is None else self.card.clock_mhz or self.core.clock_mhz

    @property
    def clock_source(self) -> str | None:
        if self.core is None:
            return None
        if self.card.clock_mhz is None:
            return self.core.clock_source
        return "assumed" if self.card_file in NAMED_CARDS.values() else "card file"

    @property
    def cycles_source(self) -> str | None:
        """On banks the fast model gives the Verilog's very cycles. On DRAM it is only held close to them."""
        if self.core is None:
            return None
        if self.name not in BACKENDS:
            return "measured"
        return "modelled" if self.name == "model" and self.card.dram else "simulated"

    def projected_seconds(self, cycles: int | None) -> float | None:
        """What a count of cycles would take at the card's clock."""
        return None if cycles is None or self.clock_mhz is None else cycles / (self.clock_mhz * 1e6)

    def settings(self, bank_depth: int | None = None, core_states: int | None = None) -> dict[str, Any]:
        """The options as resolved, for `--json`. The two sizes are those of the card that a job was given."""
        core, card = self.core, self.card.settings()
        if core and core_states:
            core = core.with_states(core_states, self.card.tile_cells)
        if bank_depth and not self.card.dram:
            card["bank_depth"] = bank_depth
        return {
            "backend": self.name,
            "core": core and core.name,
            "lanes": core and core.lanes,
            "core_states": core and core.states,
            "fraction_bits": core and core.fraction_bits,
            "core_tile": core and core.options.get("tile"),
            "log": core and core.options.get("log"),
            "queue_words": core and core.options.get("queue_words"),
            "card_name": core and self.card.name,
            "card": core and card,
            "ports": core and core.memory.ports,
            "threads": self.thread_count if self.has_threads else None,
            "cycles_source": self.cycles_source,
            "clock_mhz": self.clock_mhz,
            "clock_source": self.clock_source,
        }

    def check_model(self, categories: int, invariant: bool) -> None:
        """Refuse a model that the core cannot do, before a simulator is built for it."""
        if self.core:
            check_model(self.core, categories, invariant)

    def open(
        self, timeline: Timeline | None = None, followed: "Followed | None" = None, spot_checks: bool = False
    ) -> Guard:
        """A new engine, behind the guard against underflow and rounding.

        `spot_checks` are for another program, which cannot be asked for a tree afterwards to find its error.
        """
        if followed and self.name not in SIMULATORS:
            raise InputError(f"--trace needs --backend rtl or myhdl: {self.name} has no signals")
        core = self.core
        engine = self._without_core(timeline) if core is None else self._on_card(core, timeline, followed)
        if spot_checks and not self.keeps_bound:
            return SpotCheck(engine)
        return Guard(engine, audits=self.name != "reference" and self.keeps_bound)

    def _without_core(self, timeline: Timeline | None) -> Engine:
        # Each back end is imported only when chosen: the GPU's must work without the HDL packages.
        engine: Engine
        if self.name == "reference":
            engine = ReferenceEngine()
        else:
            from phylocore.gpu.likelihood import CudaEngine

            engine = CudaEngine()
        return TimedEngine(engine, timeline) if timeline else engine

    def _on_card(self, core: Core, timeline: Timeline | None, followed: "Followed | None") -> Engine:
        def device(core: Core) -> Device:
            if timeline is None:
                return self.device(core, followed)
            timeline.is_projected = self.name in BACKENDS
            hertz = 1e6 * (self.card.clock_mhz or core.clock_mhz)
            return TimedDevice(self.device(core), timeline, hertz, self.card.link_latency, core.has_queue)

        if self.name not in BACKENDS:
            return driver_for(core, device(core))
        return FittedCard(self.core_for, device, deepen=self.deepens)

    def device(self, core: Core, followed: "Followed | None" = None) -> Device:
        """The modelled, simulated or real card itself, with no driver."""
        if not (self.records or followed):
            return self._device(core)
        from phylocore.sim.waves.recorder import Recorder

        waves, timeline = (Path(file) if file else None for file in (self.waves, self.timeline_file))
        recorder = Recorder(core, self.card, waves, self.waves_scopes, timeline, self.window, followed)
        if self.name in SIMULATORS:
            return recorder.simulated(partial(self._device, core))
        return recorder.modelled(self._device(core))

    def _device(self, core: Core, probes: "Probes | None" = None) -> Device:
        if self.name == "model":
            from phylocore.sim.model import card_model

            return card_model(core, self.card, self.thread_count)
        if self.name == "rtl":
            from phylocore.sim.verilated import VerilatedCard

            return VerilatedCard(core, self.card, probes)
        if self.name == "myhdl":
            from phylocore.sim.myhdl_card import MyHdlCard

            return MyHdlCard(core, self.card, probes)
        return board_class(self.name, self.card)(core, self.card)
