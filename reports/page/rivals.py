"""The same analysis without the card: on the fastest CPU code, and on a GPU."""

from collections.abc import Sequence
from time import thread_time
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from phylocore.backends import Backend
from phylocore.gpu.device import choose_device, gpu_name
from phylocore.host.card.settings import NAMED_CARDS
from phylocore.host.threads import available_threads
from phylocore.reports import analyses
from phylocore.reports.pace import Pace, rehearsed, started
from phylocore.reports.page.case import Case, read_case
from phylocore.reports.page.content import Row, Source
from phylocore.reports.page.wording import count_of
from phylocore.reports.studies import ANALYSES, INFERENCE

_PROBE_GENERATIONS = 2000
_IDLE_SHARE = 0.75
"""One thread gets more than this share of a core on an idle machine."""


class Rival(NamedTuple):
    name: str
    source: Source
    seconds: float
    """For each generation, as `host_seconds` is."""
    host_seconds: float | None = None
    watts: float | None = None
    method: str = ""
    was_busy: bool = False
    """Whether other programs took much of this machine while it was timed."""


def on_cpu(case: Case, generations: int) -> tuple[Rival, Row]:
    """With the sizes of the work, as a recorded case has them."""
    paces: dict[int, Pace] = {}
    for threads in sorted({1, available_threads()}, reverse=True):
        with started(case.alignment, case.workload.tree, case.sampled_model, Backend(threads=threads)) as run:
            began = thread_time()
            paces[threads] = run.time(generations)
            was_busy = thread_time() - began < _IDLE_SHARE * generations * paces[threads].seconds
            sizes = analyses.sizes(run, paces[threads])
    rivals = [Rival(f"phylocore, {count_of(n, 'thread')}", "measured", p.seconds) for n, p in paces.items()]
    method = "The CPU ran phylocore's fast model here, on one thread and on all, and the faster counts."
    if sizes["states"] == 4:
        recorded = INFERENCE.results()["cases"]
        name = min(recorded, key=lambda name: _distance(sizes, recorded[name], ("taxa", "patterns")))
        theirs, ours = (recorded[name][each]["generations_per_second"] for each in ("MrBayes", "phylocore"))
        rivals.append(Rival("MrBayes, 1 thread", "projected", paces[1].seconds * ours / theirs))
        method += (
            f" MrBayes on its fastest kernels counts too, at {theirs / ours:.2f} times the speed of that one "
            f"thread, as recorded on {name}."
        )
    return min(rivals, key=lambda rival: rival.seconds)._replace(method=method, was_busy=was_busy), sizes


def on_gpu(case: Case, generations: int, sizes: Row) -> Rival:
    if choose_device() == "cpu":
        return _projected(sizes)
    problem = case.alignment, case.workload.tree, case.sampled_model
    with rehearsed(*problem, Backend("cuda"), generations) as (run, pace):
        watts = analyses.on_gpu(run, pace)["watts"]
    method = "The GPU ran here, and its energy is from the board's own counter."
    return Rival(gpu_name(), "measured", pace.seconds, pace.host_seconds, watts, method)


def _projected(sizes: Row) -> Rival:
    record = ANALYSES.results()
    cases, gpu = record["cases"], record["machine"]["gpu"]
    microseconds, nearest = project(sizes, cases)
    errors = [
        abs(project(row, [other for other in cases if other is not row])[0] / row["gpu"]["microseconds"] - 1)
        for row in cases
    ]
    host = microseconds * nearest["gpu"]["host_microseconds"] / nearest["gpu"]["microseconds"]
    slowness = _host_slowness(record)
    method = (
        f"There is no GPU here, so its time is scaled from {nearest['case']}, the nearest of {len(cases)} "
        f"cases that were measured on an {gpu}, by a fit to them all. With each case left out in turn, that "
        f"errs by {np.median(errors):.0%} at the median and {max(errors):.0%} at most. The host's part is "
        f"then multiplied by {slowness:.2f}, which is this machine's host time on the bundled example over "
        "that machine's. The power is that measured on the nearest case."
    )
    seconds = (microseconds + (slowness - 1) * host) / 1e6
    return Rival(gpu, "projected", seconds, slowness * host / 1e6, nearest["gpu"]["watts"], method)


def project(sizes: Row, cases: Sequence[Row]) -> tuple[float, Row]:
    """A generation's microseconds on the recorded GPU, and the recorded case that they are scaled from."""
    relative = np.array([_costs(row) / row["gpu"]["microseconds"] for row in cases])
    scales = relative.max(axis=0)
    prices = nnls(relative / scales, np.ones(len(cases)))[0] / scales
    nearest = min(cases, key=lambda row: _distance(sizes, row, ("states", "states", "taxa", "site_updates")))
    scaled = nearest["gpu"]["microseconds"] * (prices @ _costs(sizes)) / (prices @ _costs(nearest))
    # The quickest case is nearly all fixed costs, which the fit cannot tell from those of a few matrices.
    return max(scaled, min(row["gpu"]["microseconds"] for row in cases)), nearest


def _costs(sizes: Row) -> np.ndarray:
    """A fixed cost, the matrices and their entries, a new model, the traffic and the arithmetic."""
    states, updates = sizes["states"], sizes["site_updates"]
    matrices = updates / sizes["patterns"]
    return np.array([1, matrices, matrices * states**2, states**3, updates * states, updates * states**2])


def _distance(one: Row, other: Row, keys: Sequence[str]) -> float:
    return sum(abs(np.log(one[key] / other[key])) for key in keys)


def _host_slowness(record: Row) -> float:
    """So that the GPU has the same host as the card and the CPU."""
    example, card = read_case(), NAMED_CARDS[record["machine"]["card"]]
    (recorded,) = (row for row in record["cases"] if row["case"] == "primates")
    backend = Backend(card_file=card)
    with started(example.alignment, example.workload.tree, recorded["model"], backend, as_card=True) as run:
        return 1e6 * run.time(_PROBE_GENERATIONS).host_seconds / recorded["card"]["host_microseconds"]
