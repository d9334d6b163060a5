"""The paper's first table and its error figure: the log's segments and their error."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from matplotlib.figure import Figure

from phylocore.reports.de_soras import de_soras_log
from phylocore.reports.page.content import Column, Plot, Row, Section, Table
from phylocore.reports.page.drawing import panels
from phylocore.rtl.arithmetic.chebyshev import DOUBLE_FIT, PAPER_BOUNDS, SINGLE_FIT
from phylocore.sim.golden.logs import accurate_log, paper_log

SEGMENT_POINTS = 4000
PLOTTED_EVERY = 40
PAPER_FIGURE_END = 1e-24

_ERRORS = [
    Column("paper", "Paper's log", "simulated", ".3f"),
    Column("single", "Default log, binary32", "simulated", ".1e"),
    Column("double", "Default log, binary64", "simulated", ".1e"),
    Column("de_soras", "de Soras log, software", "measured", ".3g"),
]


def section() -> Section:
    segments, curve = [], []
    for number, (low, high) in enumerate(pairwise(PAPER_BOUNDS), start=1):
        # Each point is a binary32 value inside the segment, so that every log gets the same input.
        x = np.geomspace(low * (1 + 1e-6), high * (1 - 1e-6), SEGMENT_POINTS).astype(np.float32).astype(float)
        errors = log_errors(x)
        largest = {name: float(np.abs(error).max()) for name, error in errors.items()}
        segments.append({"segment": number, "low": low, "high": high, **largest})
        curve += [
            {"x": float(x[at])} | {name: float(error[at]) for name, error in errors.items()}
            for at in range(0, SEGMENT_POINTS, PLOTTED_EVERY)
        ]
    bounds = [
        Column("segment", "Segment"),
        Column("low", "From", style=".0e"),
        Column("high", "To", style=".0e"),
    ]
    worst = max(row["paper"] for row in segments)
    return Section(
        "logarithm",
        "The logarithm (the paper's Table 1 and Figure 1)",
        [
            f"The paper fits one polynomial of five coefficients to each of {len(segments)} segments. Our "
            "copy lacks its table, so two decades a segment is an inference from its text. Built that way, "
            f"the log errs by up to {worst:.2f}, and it runs only when asked for. The default log takes the "
            "exponent off first and fits the significand. The errors are those of the units' bit-exact "
            f"models, against NumPy's float64 log, at {SEGMENT_POINTS:,} points a segment.",
            Plot(
                "log_error", "The error of each log.", _draw(curve), ["simulated", "measured"], ["log_error"]
            ),
            Table(
                "log_segments", "The largest absolute error in each segment", [*bounds, *_ERRORS], segments
            ),
            Table(
                "log_error", "The error at each point", [Column("x", "x"), *_ERRORS], curve, display="file"
            ),
        ],
    )


def log_errors(x: np.ndarray) -> dict[str, np.ndarray]:
    logs = {
        "paper": paper_log(x),
        "single": accurate_log(x.astype(np.float32), SINGLE_FIT),
        "double": accurate_log(x, DOUBLE_FIT),
        "de_soras": np.array([de_soras_log(value) for value in x]),
    }
    return {name: values - np.log(x) for name, values in logs.items()}


def _draw(curve: Sequence[Row]) -> Figure:
    figure, (near, whole) = panels("The error of each log (simulated; de Soras measured in software)", 2, 4.4)
    x = np.array([row["x"] for row in curve])
    errors = {column.key: np.array([row[column.key] for row in curve]) for column in _ERRORS}
    is_near = x < PAPER_FIGURE_END
    near.semilogx(x[is_near], errors["paper"][is_near], color="#d55e00")
    near.axhline(0, color="grey", linewidth=0.5)
    near.set(xlabel="x", ylabel="result \N{MINUS SIGN} ln x", xticks=PAPER_BOUNDS[:5])
    near.set_title("The paper's log, over the range of its figure", fontsize="medium")
    for column, colour in zip(_ERRORS, ("#d55e00", "#4a9ad0", "#0a2f5c", "#009e73"), strict=True):
        largest = np.abs(errors[column.key]).reshape(-1, 10).max(axis=1)
        whole.loglog(x[::10], np.where(largest, largest, np.nan), color=colour, label=column.label)
    whole.set(xlabel="x", ylabel="largest absolute error nearby", xticks=PAPER_BOUNDS[::4])
    whole.set_title("All four, over the whole range", fontsize="medium")
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure
