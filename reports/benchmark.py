"""`make benchmark`: site updates a cycle on the Verilog, and the speed of the back ends.

Cycles are simulated under Verilator. Speeds are in CPU time, each beside its peer in the same run.
"""

import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from time import process_time
from typing import Annotated, Any

import numpy as np
import typer

from phylocore.api import Backend, Buffers, Model, Tree, parse_model, read_alignment, read_tree
from phylocore.host.alignment import Alignment, Patterns
from phylocore.host.card import driver_for
from phylocore.host.card.settings import Card
from phylocore.host.engine import Engine, Job
from phylocore.progress import console
from phylocore.reports.beagle_peer import time_beagle
from phylocore.reports.records import record, recorded_file
from phylocore.reports.workloads import random_tree
from phylocore.rtl.cores import BANK_COUNT, CORES, LANE_COUNTS
from phylocore.sim.myhdl_card import MyHdlCard
from phylocore.sim.verilated import VerilatedCard

MEASURED = recorded_file("benchmark")
GTR = "GTR{1.3,4.1,0.7,0.9,5.6}+F{0.31,0.22,0.19,0.28}"
WORKLOADS = {
    "GTR": (GTR, "whole tree", 0),
    "GTR, stored": (GTR, "stored", 2),
    "GTR+G4": (GTR + "+G4{0.55}", "whole tree", 0),
    "GTR+G4, stored": (GTR + "+G4{0.55}", "stored", 2),
    "GTR, changed path": (GTR, "changed path", 4),
}
"""A model, a way to run it, and the bank words that one site update must then move."""


def _traverse(
    engine: Engine, patterns: Patterns, tree: Tree, model: Model, store: bool
) -> Callable[[], float]:
    engine.load(Job(patterns.tips, patterns.weights, tree.taxa - 2, model.categories, store))
    call = tree.operations(), model.matrices(tree.lengths[tree.children]), model.mixture
    return lambda: engine.evaluate(*call).log_likelihood


def updates_a_cycle(backend: Backend, patterns: Patterns, tree: Tree, model: Model, way: str) -> float:
    """A changed path is the mean over proposals that each change one of eight tips' branches."""
    with closing(backend.open()) as engine:
        updates = cycles = 0
        if way == "changed path":
            buffers = Buffers(engine, patterns, 1, model.categories)
            buffers.propose(0, tree.children, tree.lengths, model)
            buffers.commit(0)
            updates, cycles = engine.usage().site_updates, engine.usage().cycles or 0
            for tip in np.linspace(0, tree.taxa - 1, 8, dtype=int):
                buffers.propose(
                    0,
                    tree.children,
                    tree.lengths * np.where(np.arange(len(tree.lengths)) == tip, 2, 1),
                    model,
                )
        else:
            _traverse(engine, patterns, tree, model, store=way == "stored")()
        return round((engine.usage().site_updates - updates) / ((engine.usage().cycles or 0) - cycles), 3)


def throughput(alignment: Alignment, tree: Tree) -> dict[str, dict[str, float | None]]:
    patterns, table = alignment.compress(), {}
    for name, (spelling, way, words) in WORKLOADS.items():
        model = parse_model(spelling).fixed(alignment)
        backends = {f"stream x{lanes}": Backend("rtl", lanes=lanes) for lanes in LANE_COUNTS}
        row: dict[str, float | None] = {"paper-v6": None}
        if model.categories == 1:
            backends["paper-v6"] = Backend("rtl", "paper-v6")
        row |= {
            label: updates_a_cycle(backend, patterns, tree, model, way) for label, backend in backends.items()
        }
        table[name] = row | {"bank limit": BANK_COUNT / words if words else None}
        console.print(f"{name}: {table[name]}")
    return table


def _random_job(taxa: int, count: int) -> tuple[Patterns, Tree]:
    rng = np.random.default_rng(1)
    tips = (1 << rng.integers(4, size=(taxa, count))).astype(np.uint8)
    return Patterns(tips, np.ones(count, np.int64), np.arange(count)), random_tree(taxa, rng)


def simulator_speeds(core_name: str) -> dict[str, float]:
    """Cycles a CPU second on one job that keeps the pipelines full. Verilator repeats it to be measurable."""
    core, card, speeds = CORES[core_name], Card(link_latency=0), {}
    for name, kind, repeats in ("myhdl", MyHdlCard, 1), ("rtl", VerilatedCard, 300):
        device = kind(core, card)
        with closing(driver_for(core, device)) as engine:
            run = _traverse(engine, *_random_job(4, 90), Model((1,) * 6, (0.25,) * 4), store=True)
            cycle, started = device.cycle, process_time()
            for _ in range(repeats):
                run()
            speeds[name] = round((device.cycle - cycle) / (process_time() - started), 1)
    return speeds | {"ratio": round(speeds["rtl"] / speeds["myhdl"])}


def model_against_beagle(rounds: int = 5) -> dict[str, Any]:
    """64 taxa, 8192 patterns and 4 categories, results stored. The two take turns, and medians are kept."""
    patterns, tree = _random_job(64, 8192)
    model = Model((1.3, 4.1, 0.7, 0.9, 5.6, 1), (0.31, 0.22, 0.19, 0.28), categories=4, shape=0.55)
    job, engine = Job(patterns.tips, patterns.weights, 62, 4), Backend().open()
    run = _traverse(engine, patterns, tree, model, store=True)
    answer, rates = run(), []
    for _ in range(rounds):
        started = process_time()
        for _ in range(50):
            run()
        ours = 50 * 63 * 8192 * 4 / (process_time() - started)
        peer = time_beagle(job, tree.operations(), model.matrices(tree.lengths[tree.children]), model.mixture)
        rates.append((ours, peer.site_updates_per_second))
    ours, theirs = np.median(rates, axis=0)
    return {
        "model_updates_per_second": round(ours),
        "beagle_updates_per_second": round(theirs),
        "ratio": round(ours / theirs, 2),
        "beagle": f"{peer.version} {peer.implementation}",
        "relative_distance": abs(answer / peer.log_likelihood - 1),
    }


def main(
    alignment: Annotated[
        Path | None, typer.Argument(help="carnivores from PHYLOCORE_DATA by default.")
    ] = None,
    tree: Annotated[Path | None, typer.Argument()] = None,
    out: Path = MEASURED,
) -> None:
    carnivores = Path(os.environ.get("PHYLOCORE_DATA", "../shared/data")) / "phylo" / "carnivores"
    alignment = alignment or carnivores.with_suffix(".fasta")
    data = read_alignment(alignment)
    results = {
        "model_against_beagle": model_against_beagle(),
        "simulator_cycles_per_second": {name: simulator_speeds(name) for name in ("paper-v6", "stream")},
        "alignment": alignment.name,
        "site_updates_a_cycle": throughput(
            data, read_tree(tree or alignment.with_suffix(".nwk"), data.names)
        ),
    }
    record(results, out)
    print(out.read_text())


if __name__ == "__main__":
    typer.run(main)
