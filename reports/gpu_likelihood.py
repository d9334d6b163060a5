"""The CUDA engine's time for a whole tree with every node stored, and for one changed branch.

Measure on a GPU with: python -m phylocore.reports.gpu_likelihood
"""

from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np
import typer
from matplotlib.figure import Figure

from phylocore.backends import Backend
from phylocore.errors import PhylocoreError
from phylocore.gpu.device import gpu_name
from phylocore.host.engine import Engine, Job, Operations
from phylocore.host.substitution import Model
from phylocore.host.tree import Tree
from phylocore.progress import progress_bars
from phylocore.reports.records import record, recorded_file

MEASURED = recorded_file("gpu_likelihood")

TAXA = 64
MODEL = Model((1.3, 4.1, 0.7, 0.9, 5.6, 1.0), (0.31, 0.22, 0.19, 0.28), categories=4, shape=0.55)
BEAGLE_ON_H200_MS = {1_000: 0.50, 10_000: 0.56, 100_000: 1.58, 1_000_000: 14.4}
"""BEAGLE 4.0.1 with CUDA, single precision, scaled at each node, by patterns. Measured in another run."""

_WARM_UP, _TIMED = 20, 200


def measure() -> dict[str, Any]:
    card = gpu_name()
    with progress_bars() as bars:
        rows = [measure_size(patterns) for patterns in bars.track(BEAGLE_ON_H200_MS, description="Timing")]
    return {"card": card, "taxa": TAXA, "model": str(MODEL), "calls": _TIMED, "sizes": rows}


def measure_size(patterns: int) -> dict[str, Any]:
    """Median wall times of `evaluate` on the guarded engine, each call on a fresh random tree."""
    rng = np.random.default_rng(patterns)
    tips = (1 << rng.integers(4, size=(TAXA, patterns), dtype=np.uint8)).astype(np.uint8)
    weights = np.ones(patterns, np.int64)
    engine, reference = Backend("cuda").open(), Backend("reference").open()
    engine.load(Job(tips, weights, TAXA - 2, MODEL.categories))
    reference.load(Job(tips, weights, TAXA - 2, MODEL.categories, store=False))

    tree_ms, path_ms = [], []
    for _ in range(_WARM_UP + _TIMED):
        tree = _random_tree(rng)
        found, ms = _timed(engine, tree, tree.operations())
        tree_ms.append(ms)
        path_ms.append(_timed(engine, tree, _path_above(tree, int(rng.integers(TAXA))))[1])
    error = abs(found / _timed(reference, tree, tree.operations())[0] - 1)
    if engine.recomputations or not error <= 2e-6:
        raise PhylocoreError(f"the GPU's answer at {patterns} patterns is off by {error:.1e}, or not its own")
    engine.close()
    ms = median(tree_ms[_WARM_UP:])
    return {
        "patterns": patterns,
        "tree_ms": ms,
        "path_ms": median(path_ms[_WARM_UP:]),
        "site_updates_per_second": (TAXA - 1) * patterns * MODEL.categories / ms * 1e3,
        "relative_error": error,
    }


def _random_tree(rng: np.random.Generator) -> Tree:
    free, children = list(range(TAXA)), []
    for node in range(TAXA, 2 * TAXA - 1):
        children.append([free.pop(rng.integers(len(free))) for _ in range(2)])
        free.append(node)
    return Tree(tuple(map(str, range(TAXA))), np.array(children), rng.exponential(0.1, 2 * TAXA - 1))


def _path_above(tree: Tree, node: int) -> Operations:
    path = []
    for operation in tree.operations():
        if node in operation[1:]:
            path.append(operation)
            node = operation[0]
    return np.array(path)


def _timed(engine: Engine, tree: Tree, operations: Operations) -> tuple[float, float]:
    matrices = MODEL.matrices(tree.lengths[operations[:, 1:]])
    start = perf_counter()
    log_likelihood = engine.evaluate(operations, matrices, MODEL.mixture).log_likelihood
    return log_likelihood, (perf_counter() - start) * 1e3


def figures(data: dict[str, Any]) -> dict[str, Figure]:
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    patterns = [row["patterns"] for row in data["sizes"]]
    for key, label in ("tree_ms", "whole tree"), ("path_ms", "one changed tip branch"):
        axes.plot(patterns, [row[key] for row in data["sizes"]], "o-", label=f"phylocore, {label}")
    peer = "BEAGLE 4.0.1, whole tree (another run, on an H200)"
    axes.plot(list(BEAGLE_ON_H200_MS), list(BEAGLE_ON_H200_MS.values()), "s--", color="grey", label=peer)
    axes.set(xscale="log", yscale="log", xlabel="patterns", ylabel="ms a call")
    axes.set_title(f"{data['taxa']} taxa, {MODEL.categories} categories, measured on {data['card']}")
    axes.legend()
    return {"gpu_likelihood": figure}


def main(out: Path = MEASURED) -> None:
    """Measure on this machine's GPU."""
    record(measure(), out)


if __name__ == "__main__":
    typer.run(main)
