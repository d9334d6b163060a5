"""The paper's third table: time for each node, and the gain over a CPU."""

import json
from collections.abc import Sequence

import numpy as np
from llvmlite.binding import get_host_cpu_name
from matplotlib.figure import Figure

from phylocore.reports import node_timing
from phylocore.reports.page.case import Case
from phylocore.reports.page.content import NOTE, Block, Column, Command, Plot, Row, Section, Table
from phylocore.reports.page.drawing import CORE_COLOURS, legend_below, panels

PAPER_SPEEDUP = 10
"""For the Virtex-6, over MrBayes on a Xeon 5500."""

_TARGETS = [
    Column("target", "Runs on"),
    Column("method", "By"),
    Column("source", "Source"),
]
_TIMES = [
    Column("inner", "Non-root, \N{MICRO SIGN}s", style=",.2f"),
    Column("root", "Root, \N{MICRO SIGN}s", style=",.2f"),
    Column("average", "Weighted, \N{MICRO SIGN}s", style=",.2f"),
    Column("speedup", "Times the CPU", style=".2f"),
    NOTE,
]
_CASE = [Column("taxa", "Taxa"), Column("patterns", "Patterns"), Column("root_share", "r", "measured", ".3f")]
_SOURCES = {"formula": "projected", "simulation": "simulated cycles, projected time"}


def section(case: Case, rerun: bool) -> Section:
    nominal_share = 1 / (case.workload.tree.taxa - 1)
    own = node_timing.time_nodes(case.name, case.workload.with_categories(1), nominal_share, case.card_file)
    study = node_timing.measure() if rerun else json.loads(node_timing.MEASURED.read_text())
    own, rows = (
        [row | {"source": _SOURCES.get(row.get("method", ""), "measured")} for row in part]
        for part in (own, study["rows"])
    )
    by_study = [Column("alignment", "Alignment"), *_TARGETS, *_CASE, *_TIMES]
    blocks: list[Block] = [
        "The paper weights a node's time as (1 - r) non-root + r root, where r is the share of roots among "
        "the nodes evaluated. Its formula for each is the pipeline's latency plus the patterns. Simulation "
        "adds what that leaves out: commands, matrices, weights, writing back and the accumulator's "
        "reduction. There, and on the CPU, a root is a call that computes only the root, and a non-root node "
        "is an equal share of the rest of a whole stored tree. The CPU uses one thread and one rate "
        "category, and its root includes the cost of calling it from Python. CPU times move with the "
        "machine's other load.",
        Table(
            "node_times",
            f"{case.name}, on this CPU ({get_host_cpu_name()}), with r = {nominal_share:.3g} as in a whole "
            "tree",
            [*_TARGETS, *_TIMES],
            own,
            keys=2,
        ),
        "Five alignments from the studies that the paper used were "
        f"{'timed' if rerun else 'recorded earlier'} on the default card and a {study['processor']} CPU. "
        f"Their r is counted over {node_timing.SAMPLING.generations:,} generations under GTR with a clock. "
        f"{_verdict(rows)}",
        Plot(
            "node_speedup",
            "The gain over one CPU thread.",
            _draw(rows),
            ["projected", "simulated", "measured", "published"],
            ["paper_node_times"],
        ),
        Table(
            "paper_node_times", "Time for each node on the paper's alignments", by_study, rows, 3, "folded"
        ),
        Command("python -m phylocore.reports.node_timing"),
    ]
    return Section("node_times", "Time for each node (the paper's Table 3)", blocks)


def _speedups(rows: Sequence[Row], target: str, method: str) -> list[float]:
    return [row["speedup"] for row in rows if (row["target"], row["method"]) == (target, method)]


def _verdict(rows: Sequence[Row]) -> str:
    def span(method: str) -> str:
        speedups = _speedups(rows, "paper-v6", method)
        return f"{min(speedups):.1f} to {max(speedups):.1f}"

    return (
        f"The paper claims about {PAPER_SPEEDUP} times for the Virtex-6, over MrBayes on a CPU of 2010. Over "
        f"{rows[0]['method']} on this newer one, its formula gives {span('formula')} times, and simulation "
        f"gives {span('simulation')}."
    )


def _draw(rows: Sequence[Row]) -> Figure:
    figure, (axes,) = panels(f"Projected gain over one thread of {rows[0]['method']}", height=4.6)
    names = list(dict.fromkeys(row["alignment"] for row in rows))
    kinds = list(dict.fromkeys((row["target"], row["method"]) for row in rows if row["method"] in _SOURCES))
    width = 0.86 / len(kinds)
    for index, (target, method) in enumerate(kinds):
        colour = CORE_COLOURS[target]
        look: Row = {"facecolor": "white", "hatch": "////"} if method == "formula" else {"facecolor": colour}
        places = np.arange(len(names)) + (index - (len(kinds) - 1) / 2) * width
        bars = axes.bar(
            places,
            _speedups(rows, target, method),
            0.9 * width,
            edgecolor=colour,
            label=f"{target}, {method}",
            **look,
        )
        axes.bar_label(bars, fmt="%.1f", fontsize="x-small", padding=1)
    axes.axhline(1, color="grey", linewidth=0.8, label="the CPU (measured)", zorder=0)
    axes.axhline(
        PAPER_SPEEDUP, color="black", linestyle=":", label="the claim, in 2010 (published)", zorder=0
    )
    axes.set_xticks(range(len(names)), names)
    axes.set_ylabel("CPU time / core time")
    legend_below(figure, columns=4)
    return figure
