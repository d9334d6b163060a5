"""How long a generation of `phylocore mcmc` takes, on any back end, with no start-up and no summary."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from phylocore.backends import Backend
from phylocore.host.alignment import Alignment
from phylocore.host.engine import Usage
from phylocore.host.mcmc import Settings
from phylocore.host.mcmc.cards import Cards
from phylocore.host.mcmc.output import Output
from phylocore.host.mcmc.problem import Problem, with_default_model
from phylocore.host.mcmc.recorder import Recorder
from phylocore.host.mcmc.sampler import Sampler, start_sampler
from phylocore.host.partitions import as_partitions
from phylocore.host.ranks import Ranks
from phylocore.host.timeline import Timeline
from phylocore.host.tree import Tree

WARM_UP = 10
"""Generations that, with one sample, load the compiled code."""


class Pace(NamedTuple):
    generations: int
    seconds: float
    """For each generation, as `host_seconds` is."""
    host_seconds: float
    work: Usage
    """Of them all."""


class Analysis(NamedTuple):
    """One with the default settings and a fixed seed, so that every back end makes the same moves."""

    problem: Problem
    sampler: Sampler
    recorder: Recorder
    cards: Cards
    timeline: Timeline

    def time(self, generations: int) -> Pace:
        """Go on for so many, and write their samples."""
        sampler, timeline, before = self.sampler, self.timeline, self.cards.first_card()
        timeline.restart()
        for _ in range(generations):
            sampler.advance()
            if sampler.generation % self.problem.settings.sample_every == 0:
                self.recorder.add_samples(sampler.generation, sampler.cold_samples())
        timeline.pause()
        seconds = timeline.seconds / generations, timeline.host_seconds / generations
        return Pace(generations, *seconds, self.cards.first_card() - before)


@contextmanager
def started(
    alignment: Alignment, tree: Tree, model: str | None, backend: Backend, as_card: bool = False
) -> Iterator[Analysis]:
    """`as_card` puts a simulated card's cycles in the place of the time that simulating them takes."""
    partitions, timeline = as_partitions(alignment), Timeline()
    problem = Problem(partitions, with_default_model(Settings(model, seed=1).resolved(), partitions))
    open_engine = partial(backend.open, timeline if as_card or backend.core is None else None)
    with TemporaryDirectory() as scratch, closing(Cards()) as cards:
        sampler = Sampler(problem, start_sampler(problem, tree), open_engine, cards, Ranks(None), timeline)
        analysis = Analysis(
            problem, sampler, Recorder(Output(Path(scratch, "run")), problem, {}), cards, timeline
        )
        analysis.time(WARM_UP)
        analysis.recorder.add_samples(sampler.generation, sampler.cold_samples())
        yield analysis


@contextmanager
def rehearsed(
    alignment: Alignment,
    tree: Tree,
    model: str | None,
    backend: Backend,
    generations: int,
    as_card: bool = False,
) -> Iterator[tuple[Analysis, Pace]]:
    """The second of two equal runs. The first compiles what only a rare move needs, as on a GPU."""
    with started(alignment, tree, model, backend, as_card) as analysis:
        analysis.time(generations)
    with started(alignment, tree, model, backend, as_card) as analysis:
        yield analysis, analysis.time(generations)
