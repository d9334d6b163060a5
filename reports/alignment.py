"""The alignment benchmark and scaling studies, and their figures.

`python -m phylocore.reports.alignment FOLDER` measures on a GPU, given the folder of reference sequences.
"""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import typer
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from phylocore.reports.records import measure_parts
from phylocore.reports.studies import ALIGNMENT

# Measured apart from this report: GASAL2 on an NVIDIA H200 from pinned memory, and MAFFT on pkinase_38.
GASAL2_GCUPS = {
    "affine scores, 200,000 x 1000 bp": 1857,
    "affine traceback, 20,000 x 1000 bp": 423,
    "affine scores, 1,000,000 x 150 bp": 1367,
    "affine traceback, 500,000 x 150 bp": 697,
}
MAFFT_RECOVERED = {"MAFFT": 0.82, "MAFFT L-INS-i": 0.88}


def measure(folder: Path, only: list[str] | None = None) -> dict[str, Any]:
    # Four figures are all that a time can be trusted to.
    text = json.dumps(measure_parts(_parts(folder), only))
    return json.loads(text, parse_float=lambda number: float(f"{float(number):.4g}"))


def _parts(folder: Path) -> dict[str, Callable[[], Any]]:
    from phylocore.gpu.device import gpu_name
    from phylocore.reports import alignment_studies as studies

    batches = [
        (count, length, trace)
        for count, length in ((3000, 150), (150, 1000), (20, 2800))
        for trace in (False, True)
    ]
    return {
        "card": gpu_name,
        "processor": studies.processor,
        "gpu": lambda: {name: studies.gpu_speed(*case) for name, case in studies.GPU_CASES.items()},
        "baseline_gcups": studies.baseline_speed,
        "threads": lambda: {
            gene: studies.thread_scaling(*pair) for gene, pair in studies.gene_pairs(folder).items()
        },
        "pkinase_38": lambda: studies.msa_accuracy(folder, "cuda"),
        "cpu": lambda: [studies.cpu_against_parasail(*batch) for batch in batches],
        "cpu_ranks": lambda: studies.rank_scaling(folder, "cpu"),
        "cuda_ranks": lambda: studies.rank_scaling(folder, "cuda"),
    }


def figures(data: dict[str, Any]) -> dict[str, Figure]:
    return {
        "alignment-speed": _speed(data),
        "alignment-thread-scaling": _thread_scaling(data),
        "alignment-rank-scaling": _rank_scaling(data),
        "alignment-accuracy": _accuracy(data),
    }


def _figure(title: str, columns: int = 1, height: float = 4) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(10, height), layout="constrained")
    figure.suptitle(title)
    return figure, list(figure.subplots(1, columns, squeeze=False)[0])


def _speed(data: dict[str, Any]) -> Figure:
    figure, (axes,) = _figure(f"Alignment on one {data['card']}, transfers included (measured)", height=8)
    places = np.arange(len(data["gpu"]))
    series = {
        "phylocore, from arrays": [case["gcups"] for case in data["gpu"].values()],
        "phylocore, from and to strings": [case["from_strings"] for case in data["gpu"].values()],
        "GASAL2, from pinned memory (measured apart, on an H200)": [
            GASAL2_GCUPS.get(n, 0) for n in data["gpu"]
        ],
    }
    for offset, colour, (label, rates) in zip(
        (-0.28, 0, 0.28), ("C0", "C9", "C7"), series.items(), strict=True
    ):
        bars = axes.barh(places + offset, rates, 0.28, color=colour, label=label)
        axes.bar_label(bars, [f"{rate:,.0f}" if rate else "" for rate in rates], padding=3, fontsize="small")
    baselines = {f"linear score, one pair of {size}": rate for size, rate in data["baseline_gcups"].items()}
    rows = [*data["gpu"], *baselines]
    label = "the paper's thread for each cell"
    bars = axes.barh(range(len(places), len(rows)), list(baselines.values()), 0.28, color="C3", label=label)
    axes.bar_label(bars, fmt="%.1f", padding=3, fontsize="small")
    axes.set_yticks(range(len(rows)), rows)
    axes.set(xlabel="billions of cells a second (GCUPS)")
    axes.margins(x=0.08)
    axes.invert_yaxis()
    axes.legend(loc="lower right")
    return figure


def _line(axes: Axes, points: list[dict], x: str, y: str, style: str, label: str) -> None:
    axes.loglog([point[x] for point in points], [1e3 * point[y] for point in points], style, label=label)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.set(xlabel=x, ylabel="milliseconds")


def _thread_scaling(data: dict[str, Any]) -> Figure:
    figure, (strong, weak) = _figure(f"Human against mouse over GPU threads, {data['card']} (measured)", 2, 5)
    strong.set_title("Strong: the whole gene")
    weak.set_title("Weak: cells in proportion to threads")
    for number, (gene, study) in enumerate(data["threads"].items()):
        points, colour = study["points"], f"C{number}"
        _line(strong, points, "threads", "strong", f"{colour}o-", f"{gene}, a thread for each cell")
        _line(weak, points, "threads", "weak", f"{colour}o-", gene)
        for key, dashes, label in (
            ("weak_cpu", ":", "one CPU thread"),
            ("weak_gpu", "--", "phylocore's GPU path"),
        ):
            strong.axhline(1e3 * points[-1][key], color=colour, linestyle=dashes, label=f"{gene}, {label}")
            _line(weak, points, "threads", key, colour + dashes, label)
    strong.legend(fontsize="small")
    return figure


def _rank_scaling(data: dict[str, Any]) -> Figure:
    figure, panels = _figure("Over MPI ranks on one machine (measured)", 3, 4.5)
    titles = {
        "strong": "Strong: human and mouse pairs",
        "weak": "Weak: pairs in proportion to ranks",
        "msa": "Strong: MSA of 55 BRCA1 genes",
    }
    runs = {"one CPU thread each": data["cpu_ranks"], "sharing one GPU": data["cuda_ranks"]}
    for axes, (study, title) in zip(panels, titles.items(), strict=True):
        for label, run in runs.items():
            pairs, most = run["pairs_per_rank"], run["points"][-1]["ranks"]
            sizes = {"strong": f", {pairs * most:,} pairs", "weak": f", {pairs:,} pairs a rank", "msa": ""}
            _line(axes, run["points"], "ranks", study, "o-", f"{label}{sizes[study]}\n({run['machine']})")
        axes.set_title(title, fontsize="medium")
        axes.legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.15))
    return figure


def _accuracy(data: dict[str, Any]) -> Figure:
    figure, (axes,) = _figure("Multiple alignment of 38 protein kinases (measured)", height=2.2)
    shares = {"phylocore msa": data["pkinase_38"]["recovered"]}
    shares |= {f"{name} (measured apart)": share for name, share in MAFFT_RECOVERED.items()}
    axes.bar_label(
        axes.barh(list(shares), list(shares.values()), color=["C0", "C7", "C7"]), fmt="%.2f", padding=3
    )
    axes.set(xlim=(0, 1), xlabel="share of Pfam's residue pairs recovered")
    axes.invert_yaxis()
    return figure


def main(folder: Path, out: Path = ALIGNMENT.file, only: list[str] | None = None) -> None:
    """Measure all parts, or some, on the sequences in FOLDER. Needs a GPU, mpirun and parasail."""
    for part in only or _parts(folder):  # one at a time, so that a run that is cut short keeps what it has
        ALIGNMENT.record(partial(measure, folder, [part]), out, keep_others=True)


if __name__ == "__main__":
    typer.run(main)
