"""The engines that one process drives, and the count of their work."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from phylocore.host.buffers import Buffers
from phylocore.host.engine import Engine
from phylocore.host.guard import Guard
from phylocore.host.mcmc.problem import Problem


@dataclass(frozen=True)
class Work:
    site_updates: int = 0
    recomputations: int = 0
    """Likelihoods that underflow sent to the float64 reference."""
    cycles_by_phase: dict[str, int] = field(default_factory=dict)

    @property
    def cycles(self) -> int | None:
        return sum(self.cycles_by_phase.values()) if self.cycles_by_phase else None

    def plus(self, other: "Work", times: int = 1) -> "Work":
        cycles = Counter(self.cycles_by_phase)
        cycles.update({phase: times * count for phase, count in other.cycles_by_phase.items()})
        site_updates = self.site_updates + times * other.site_updates
        return Work(site_updates, self.recomputations + times * other.recomputations, dict(cycles))


def total_work(parts: Iterable[Work]) -> Work:
    total = Work()
    for part in parts:
        total = total.plus(part)
    return total


class Cards:
    """Chain i sits on card i mod cards. Ranks that share a card each open an engine for their part of it."""

    def __init__(self) -> None:
        self._engines: dict[int, Engine] = {}
        self._cycles_seen: Counter[int] = Counter()

    def seat(
        self, chains: Sequence[int], problem: Problem, open_engine: Callable[[], Engine]
    ) -> dict[int, tuple[Buffers, int]]:
        """Open the engines, and return each chain's buffers and its place in them."""
        cards = problem.settings.cards
        seats: dict[int, tuple[Buffers, int]] = {}
        for card in sorted({chain % cards for chain in chains}):
            seated = [chain for chain in chains if chain % cards == card]
            engine = self._engines[card] = open_engine()
            buffers = Buffers(engine, problem.patterns, len(seated), problem.parameters.categories)
            seats |= {chain: (buffers, place) for place, chain in enumerate(seated)}
        return seats

    def work(self) -> Work:
        return total_work(map(_work_of, self._engines.values()))

    def upload_cycles(self) -> int | None:
        """What one card took to receive the alignment."""
        return next((engine.usage().upload_cycles for engine in self._engines.values()), None)

    def new_cycles(self) -> dict[int, int]:
        """Each card's cycles since the last call."""
        totals = {card: engine.usage().cycles or 0 for card, engine in self._engines.items()}
        new = {card: cycles - self._cycles_seen[card] for card, cycles in totals.items()}
        self._cycles_seen.update(new)
        return new

    def close(self) -> None:
        for engine in self._engines.values():
            engine.close()


def _work_of(engine: Engine) -> Work:
    usage = engine.usage()
    recomputations = engine.recomputations if isinstance(engine, Guard) else 0
    cycles_by_phase = {phase: int(cycles) for phase, cycles in usage.cycles_by_phase.items()}
    return Work(int(usage.site_updates), recomputations, cycles_by_phase)
