"""A whole analysis of the case on its card: the time that it takes, and what binds it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from phylocore.backends import Backend
from phylocore.host.card.device import Device, Words
from phylocore.host.engine import Program
from phylocore.host.timeline import Timeline
from phylocore.reports.limits import Metered, Traffic
from phylocore.reports.pace import Pace, started
from phylocore.reports.page.case import Case
from phylocore.rtl.cores import Core

FEWEST_GENERATIONS, MOST_GENERATIONS = 30, 2000
_LANE_CYCLES = 1e9
"""The work to time: a few seconds of the fast model."""


class CardRun(NamedTuple):
    pace: Pace
    hertz: float
    peak: float
    """The lanes' site updates a cycle, as `memory_limit` is the memory's."""
    memory_limit: float
    bytes_per_update: float
    sending: float
    """The cycles of a generation in which the link carries programs, whatever the core does meanwhile."""

    @property
    def site_updates(self) -> float:
        """For each generation, as `cycles` is."""
        return self.pace.work.site_updates / self.pace.generations

    @property
    def cycles(self) -> float:
        return (self.pace.work.cycles or 0) / self.pace.generations

    @property
    def demands(self) -> dict[str, float]:
        """The seconds of a generation for which each part is needed. They overlap, and the largest binds."""
        spent = {
            phase: count / self.pace.generations for phase, count in self.pace.work.cycles_by_phase.items()
        }
        # The core counts a wait for a program that is still on its way as a wait to load.
        stalled = spent["load"] + spent["write_back"] - max(0, self.sending - spent["dma"])
        cycles = {
            "lanes": spent["compute"] + spent["drain"],
            "memory": max(self.site_updates / self.memory_limit, stalled),
            "link": max(self.sending, spent["dma"]) + spent["host"],
        }
        return {part: count / self.hertz for part, count in cycles.items()} | {"host": self.pace.host_seconds}

    @property
    def bound_by(self) -> str:
        return max(self.demands.items(), key=lambda item: item[1])[0]


def generations_to_time(case: Case) -> int:
    """From the case's size alone, so that the card's cycles are the same in every run."""
    workload = case.workload
    steps = 8 * (10 + workload.tree.taxa / 5)  # roughly: each chain redoes a path, and at times its tree
    work = steps * workload.patterns * case.sampled_categories * workload.entries
    return max(FEWEST_GENERATIONS, min(MOST_GENERATIONS, round(_LANE_CYCLES / work)))


def run_on_card(case: Case, generations: int) -> CardRun:
    """Raises InputError if the sampler or the card cannot take the case."""
    plain = case.backend(case.own_core)
    backend = _MeteredBackend(**{each.name: getattr(plain, each.name) for each in fields(plain)})
    with started(case.alignment, case.workload.tree, case.sampled_model, backend, as_card=True) as analysis:
        backend.meter.restart()
        pace = analysis.time(generations)
    traffic = backend.meter.traffic
    core = backend.core_for(case.workload.states)
    cells = traffic.cells_read + traffic.cells_written + traffic.tips / core.geometry.tips_per_cell
    assert backend.clock_mhz
    return CardRun(
        pace._replace(host_seconds=min(pace.host_seconds, pace.seconds)),
        hertz=1e6 * backend.clock_mhz,
        peak=core.lanes / case.workload.entries,
        memory_limit=traffic.limit(backend),
        bytes_per_update=cells * core.memory.slot_bits / 8 / traffic.updates,
        sending=backend.meter.sending / generations,
    )


class _Meter:
    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self.traffic, self.sending = Traffic(), 0


@dataclass(frozen=True)
class _MeteredBackend(Backend):
    """Its counting is no part of an analysis, so the host's clock stands still meanwhile."""

    meter: _Meter = field(default_factory=_Meter)

    def open(self, timeline: Timeline | None = None, followed: Any = None, spot_checks: bool = False) -> Any:
        assert timeline

        def count(programs: Sequence[Program]) -> None:
            timeline.pause()
            self.meter.traffic.add(programs)
            timeline.resume()

        return Metered(super().open(timeline, followed, spot_checks), count)

    def device(self, core: Core, followed: Any = None) -> Device:
        device: Any = super().device(core, followed)
        send = device.dma_in

        def dma_in(words: Words) -> None:
            self.meter.sending += self.card.link_cycles(len(words))
            send(words)

        device.dma_in = dma_in
        return device
