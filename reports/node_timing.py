"""The time of a root and of a non-root node on each core and on this CPU: the paper's third table, redone.

Record for the paper's alignments with: python -m phylocore.reports.node_timing
"""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import numpy as np
import typer
from llvmlite.binding import get_host_cpu_name

from phylocore.backends import Backend
from phylocore.errors import PhylocoreError
from phylocore.host.alignment import Alignment
from phylocore.host.engine import Evaluation, Operations
from phylocore.host.formats import read_alignment, read_tree
from phylocore.host.guard import Guard
from phylocore.host.mcmc import Settings, analyse
from phylocore.host.substitution import parse_model
from phylocore.host.tree import Tree
from phylocore.progress import progress_bars
from phylocore.reports.beagle_peer import time_beagle
from phylocore.reports.records import record, recorded_file
from phylocore.reports.study_data import study_file
from phylocore.reports.workloads import (
    PAPER_CORES,
    Configuration,
    Workload,
    figures_or_note,
    microseconds,
    run,
)
from phylocore.rtl.cores import PaperCore
from phylocore.sim.reference import ReferenceEngine

MEASURED = recorded_file("node_timing")

ALIGNMENTS = ("binder_M840", "bauer_M451", "barns_M2032", "berbee_M214", "anderson_M585")
MODEL = "GTR{1.3,4.1,0.7,0.9,5.6}"
SAMPLING = Settings("GTR", generations=2000, runs=1, chains=1, seed=1, clock=True, sample_every=100)
TIMED_CORES = [*PAPER_CORES, Configuration("stream", 1)]
"""More lanes would be flattered: they are quicker on a whole tree than on a changed path."""
CPU = "CPU"

_CPU_SECONDS = 0.2
_A_OR_G = 0b0101

Row = dict[str, Any]


def find_files() -> dict[str, tuple[Path, Path]]:
    return {name: (study_file(f"{name}.fasta"), study_file(f"{name}.nwk")) for name in ALIGNMENTS}


def measure() -> dict[str, Any]:
    rows = []
    with progress_bars() as bars:
        for name, (alignment_file, tree_file) in bars.track(find_files().items(), description="Timing nodes"):
            alignment = read_alignment(alignment_file)
            tree = read_tree(tree_file, alignment.names)
            workload = Workload.of(alignment, tree, parse_model(MODEL).fixed(alignment))
            rows += time_nodes(name, workload, sampled_root_share(alignment, tree), card_file=None)
    return {"processor": get_host_cpu_name(), "rows": rows}


def time_nodes(name: str, workload: Workload, root_share: float, card_file: Path | None) -> list[Row]:
    """A row for the CPU and for each core by simulation, and one for each paper core by its formula."""
    timed = [{"target": CPU, **figures_or_note(_on_cpu, workload)}]
    for configuration in TIMED_CORES:
        backend = configuration.backend(card_file)
        if isinstance(core := backend.core, PaperCore):
            inner, root = (
                microseconds(backend, latency + workload.patterns)
                for latency in (core.node_latency, core.root_latency)
            )
            timed.append({"target": str(configuration), "method": "formula", "inner": inner, "root": root})
        simulated = figures_or_note(_on_core, workload, backend)
        timed.append({"target": str(configuration), "method": "simulation", **simulated})
    for row in timed:
        if "root" in row:
            row["average"] = (1 - root_share) * (row["inner"] or 0) + root_share * row["root"]
            row["speedup"] = timed[0]["average"] / row["average"] if "average" in timed[0] else None
    case = {
        "alignment": name,
        "taxa": workload.tree.taxa,
        "patterns": workload.patterns,
        "root_share": root_share,
    }
    return [case | row for row in timed]


def sampled_root_share(alignment: Alignment, tree: Tree) -> float:
    """The share of roots among the nodes that a sampler evaluates."""
    engine = _CountingEngine(Backend().open().engine, ReferenceEngine)
    with TemporaryDirectory() as scratch:
        analyse(alignment, Path(scratch) / "analysis", SAMPLING, lambda: engine, start_tree=tree)
    return engine.roots / engine.nodes


class _CountingEngine(Guard):
    roots = nodes = 0

    def evaluate(self, operations: Operations, *arguments: Any, **options: Any) -> Evaluation:
        self.roots += 1
        self.nodes += len(operations)
        return super().evaluate(operations, *arguments, **options)


def _split(workload: Workload, whole: float, root: float) -> Row:
    """A non-root node's time is its share of what the whole tree takes beyond a root alone."""
    others = workload.tree.taxa - 2
    return {"inner": max(0, whole - root) / others if others else None, "root": root}


def _on_core(workload: Workload, backend: Backend) -> Row:
    times = []
    for again in [], [workload.tree.operations()[-1:]]:
        with closing(backend.open()) as engine:
            times.append(microseconds(backend, run(engine, workload, again=again)[1].cycles or 0))
    return _split(workload, *times)


def _on_cpu(workload: Workload) -> Row:
    """The root alone joins two tips. Each gets an ambiguous base, so that BEAGLE takes them as vectors."""
    tips = workload.tips[:2].copy()
    tips[:, 0] = _A_OR_G
    pair = replace(workload, tips=tips, tree=Tree(("a", "b"), np.array([[0, 1]]), np.full(3, 0.1)))
    try:
        (program, whole), (_, root) = _time_beagle(workload), _time_beagle(pair)
    except PhylocoreError as error:
        times = _split(workload, _time_reference(workload), _time_reference(pair))
        return {"method": "phylocore's float64 reference", "note": str(error), **times}
    return {"method": program, **_split(workload, whole, root)}


def _time_beagle(workload: Workload) -> tuple[str, float]:
    """Its name, and the microseconds of CPU time for the whole tree."""
    beagle = time_beagle(workload.job(), *workload.call(), seconds=_CPU_SECONDS)
    updates = (workload.tree.taxa - 1) * workload.patterns
    return f"BEAGLE {beagle.version}, {beagle.implementation}", 1e6 * updates / beagle.site_updates_per_second


def _time_reference(workload: Workload) -> float:
    engine, call = ReferenceEngine(), workload.call()
    run(engine, workload, store=False)
    start, calls = process_time(), 0
    while not calls or process_time() - start < _CPU_SECONDS:
        engine.evaluate(*call)
        calls += 1
    return 1e6 * (process_time() - start) / calls


def main(out: Path = MEASURED) -> None:
    """Measure with the alignments under $PHYLOCORE_DATA."""
    record(measure(), out)


if __name__ == "__main__":
    typer.run(main)
