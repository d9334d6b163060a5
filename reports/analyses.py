"""Whole analyses on a card, on a GPU and on many cores, all with one host.

Measure on a machine with a GPU and MrBayes by: python -m phylocore.reports.analyses
"""

import math
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import typer
from numpy.typing import NDArray

from phylocore.backends import Backend
from phylocore.gpu.device import gpu_name
from phylocore.gpu.energy import joules_drawn
from phylocore.host.alignment import Alignment
from phylocore.host.beagle import run_mrbayes
from phylocore.host.card.settings import NAMED_CARDS
from phylocore.host.engine import Answers, Wrapper
from phylocore.host.likelihood.batch import Batch
from phylocore.host.tree import Tree
from phylocore.progress import console
from phylocore.reports.inference import CARD, Case, as_nexus, mrbayes_commands, processor_name
from phylocore.reports.pace import Analysis, Pace, rehearsed
from phylocore.reports.studies import ANALYSES
from phylocore.reports.study_data import study_case

Row = dict[str, Any]


class Data(NamedTuple):
    name: str
    generations: int
    seqtype: str = "DNA"

    def read(self) -> tuple[Alignment, Tree]:
        return study_case(self.name, self.seqtype)


SIDE_BY_SIDE = (
    Data("primates", 8000),
    Data("carnivores", 1000),
    Data("ex125", 300),
    Data("protein140", 250, "AA"),
    Data("mhc", 150, "CODON"),
)
GPU_ALONE = (
    Data("DS1", 2000),
    Data("zilla500", 500),
    Data("ovomucoids", 500, "AA"),
    Data("replicase", 300, "CODON"),
    Data("carnivores_codons", 150, "CODON2"),
)
"""More sizes, from which a report projects the time of a case that was not run."""
MRBAYES_GENERATIONS = {"primates": 6000, "carnivores": 1000, "ex125": 300}
THREADS, THREADED = (1, 8), Data("carnivores", 400)
_ENERGY_SECONDS = 1.5


def measure() -> dict[str, Any]:
    """Each is of 2 runs of 4 chains under the default model, from the alignment's own tree."""
    cases, mrbayes, threads = [], [], []
    for data in *SIDE_BY_SIDE, *GPU_ALONE:
        cases.append(_case(data))
        console.print(cases[-1])
    for name, generations in MRBAYES_GENERATIONS.items():
        mrbayes.append({"case": name, **_mrbayes(*study_case(name), generations)})
        console.print(mrbayes[-1])
    for count in THREADS:
        with rehearsed(*THREADED.read(), None, Backend(threads=count), THREADED.generations) as (_, pace):
            threads.append({"case": THREADED.name, "threads": count, "microseconds": 1e6 * pace.seconds})
        console.print(threads[-1])
    machine = {
        "gpu": gpu_name(),
        "processor": processor_name(),
        "threads": Backend().thread_count,
        "card": CARD,
    }
    return {"machine": machine, "cases": cases, "mrbayes": mrbayes, "threads": threads}


def _case(data: Data) -> Row:
    """Times are for each generation. All back ends run the same generations."""
    run = partial(rehearsed, *data.read(), None, generations=data.generations)
    with run(Backend("cuda")) as (analysis, pace):
        row = {"case": data.name, **sizes(analysis, pace), "gpu": on_gpu(analysis, pace)}
    if data in SIDE_BY_SIDE:
        with run(Backend()) as (_, pace):
            row["cpu"] = {"microseconds": 1e6 * pace.seconds}
        with run(Backend(card_file=NAMED_CARDS[CARD]), as_card=True) as (_, pace):
            row["card"] = times(pace) | {"cycles": (pace.work.cycles or 0) / pace.generations}
    return row


def sizes(analysis: Analysis, pace: Pace) -> Row:
    problem = analysis.problem
    alignment = problem.partitions[0].alignment
    return {
        "model": problem.models[0],
        "taxa": alignment.taxa,
        "patterns": len(problem.patterns[0].weights),
        "states": alignment.alphabet.codes.shape[1],
        "generations": pace.generations,
        "site_updates": pace.work.site_updates / pace.generations,
    }


def times(pace: Pace) -> Row:
    return {"microseconds": 1e6 * pace.seconds, "host_microseconds": 1e6 * pace.host_seconds}


def on_gpu(analysis: Analysis, pace: Pace) -> Row:
    """The power is the board's mean as the analysis goes on, for long enough that its counter can tell."""
    before, began = joules_drawn(), perf_counter()
    if before is None:
        return times(pace) | {"watts": None}
    analysis.time(math.ceil(_ENERGY_SECONDS / pace.seconds))
    after = joules_drawn()
    return times(pace) | {"watts": after and (after - before) / (perf_counter() - began)}


class _Stopwatch(Wrapper):
    """Adds up the time from each compiling of a batch until its answers."""

    seconds = 0.0

    def compile_all(self, *arguments: Any) -> Batch:
        self._began = perf_counter()
        return super().compile_all(*arguments)

    def collect(self) -> Answers:
        answers = super().collect()
        self.seconds += perf_counter() - self._began
        return answers


def _mrbayes(alignment: Alignment, tree: Tree, generations: int) -> dict[str, float]:
    """From the difference between a short run and a long one."""
    seconds, short = {}, generations // 10
    with TemporaryDirectory() as scratch, chdir(scratch):
        Path("data.nex").write_text(as_nexus(alignment, tree))
        for count in short, short, generations:
            Path("commands.nex").write_text(mrbayes_commands(Case("", count, 500), "beaglescaling=dynamic"))
            seconds[count] = _time_mrbayes()
    whole, ours = seconds[generations] - seconds[short]
    return {"microseconds": 1e6 * whole / (generations - short), "engine_share": ours / whole}


def _time_mrbayes() -> NDArray[np.float64]:
    """The whole run's seconds, and the engines'."""
    engines: list[_Stopwatch] = []

    def open_engine() -> _Stopwatch:
        engines.append(_Stopwatch(Backend("cuda").open()))
        return engines[-1]

    began = perf_counter()
    run_mrbayes(Path("commands.nex"), open_engine, lambda line: None)
    return np.array([perf_counter() - began, sum(engine.seconds for engine in engines)])


def main(out: Path = ANALYSES.file) -> None:
    """Measure on this machine, with the alignments under $PHYLOCORE_DATA."""
    ANALYSES.record(measure, out)


if __name__ == "__main__":
    typer.run(main)
