"""The Python API: the jobs of the command line, as functions. See docs/api.md."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylocore.backends import Backend
from phylocore.errors import InputError
from phylocore.host.alignment import Alignment, Partition, Patterns
from phylocore.host.buffers import Buffers
from phylocore.host.engine import Evaluation, Job, Usage
from phylocore.host.formats import read_alignment, read_partitions, read_tree, read_trees
from phylocore.host.partitions import Data, as_partitions, fixed_models
from phylocore.host.substitution import Model, parse_model
from phylocore.host.traversal import evaluate_partitions
from phylocore.host.tree import Tree

if TYPE_CHECKING:
    from phylocore.sim.waves.follower import Followed

__all__ = [
    "Alignment",
    "Backend",
    "Buffers",
    "Likelihood",
    "Model",
    "Partition",
    "Tree",
    "likelihood",
    "likelihoods",
    "parse_model",
    "read_alignment",
    "read_partitions",
    "read_tree",
    "read_trees",
]


class PartitionLikelihood(NamedTuple):
    name: str
    seqtype: str
    model: Model
    sites: int
    patterns: int
    log_likelihood: float


@dataclass(frozen=True)
class Likelihood:
    log_likelihood: float
    """Minus infinity for an impossible tree."""
    by_site: NDArray[np.float64] | None
    site_numbers: NDArray[np.intp]
    """Where each of `by_site` is in the file, from 1 and rising."""
    partitions: tuple[PartitionLikelihood, ...]
    model: Model
    """The first partition's."""
    taxa: int
    sites: int
    patterns: int
    usage: Usage
    """Site updates and simulated cycles."""
    seconds: float | None
    """Those cycles at the card's clock."""
    wall_seconds: float
    """What the upload and the evaluation took on this machine."""
    recomputed: bool
    """Underflow may have changed some patterns on the back end, so those are from float64."""
    truth: "Likelihood | None" = None
    """The same in float64, if the back end does not keep the accuracy bound, unless it was declined."""

    def relative_error(self, truth: "Likelihood") -> float:
        if self.log_likelihood == truth.log_likelihood:
            return 0.0
        distance = abs(self.log_likelihood - truth.log_likelihood)
        return distance / max(abs(truth.log_likelihood), 1.0) if math.isfinite(distance) else math.inf


def finite(value: float) -> float | None:
    """As strict JSON can hold it, with null for an infinity."""
    return value if math.isfinite(value) else None


def likelihood(
    alignment: Data,
    tree: Tree | Path | str,
    model: Model | str | None = None,
    backend: Backend | None = None,
    *,
    store: bool = False,
    by_site: bool = False,
    truth: bool = True,
    trace: Path | str | None = None,
    trace_site: int | None = None,
) -> Likelihood:
    """The log-likelihood of a tree. Files are read, and a model's text is spelled as in IQ-TREE.

    `store` writes every inner node to the banks, as inference needs. Without `truth`, the result has none,
    which saves the float64 work. The file `trace` follows one site, by default the first, through a simulated
    core. Bad input raises InputError.
    """
    partitions = as_partitions(alignment)
    if not isinstance(tree, Tree):
        tree = read_tree(Path(tree), partitions[0].alignment.names)
    (found,) = likelihoods(
        partitions,
        [tree],
        model,
        backend,
        store=store,
        by_site=by_site,
        truth=truth,
        trace=trace,
        trace_site=trace_site,
    )
    return found


def likelihoods(
    alignment: Data,
    trees: Sequence[Tree] | Path | str,
    model: Model | str | None = None,
    backend: Backend | None = None,
    *,
    store: bool = False,
    by_site: bool = False,
    truth: bool = True,
    trace: Path | str | None = None,
    trace_site: int | None = None,
) -> Iterator[Likelihood]:
    """The same for each of several trees, after one upload, which the first one's usage and time include."""
    backend, partitions = backend or Backend(), as_partitions(alignment)
    alignments = [partition.alignment for partition in partitions]
    names = alignments[0].names
    if isinstance(trees, Path | str):
        trees = read_trees(trees, names)
    if any(tree.names != tuple(names) for tree in trees):
        raise InputError("the tree's tips are not the alignment's taxa in order: use read_tree(path, names)")
    models = fixed_models(partitions, model)
    for each in models:
        backend.check_model(each.categories, each.invariant > 0)

    compressed = [each.compress() for each in alignments]
    jobs = [
        patterns.job(len(names) - 2, each.categories, store)
        for patterns, each in zip(compressed, models, strict=True)
    ]
    site_numbers = np.concatenate([each.site_numbers for each in alignments])
    order = np.argsort(site_numbers, kind="stable")
    site_numbers = site_numbers[order]
    if trace is None and trace_site is not None:
        raise InputError("--trace-site needs --trace")
    site = int(site_numbers[0]) if trace_site is None else trace_site
    followed = _followed(Path(trace), site, alignments, compressed, jobs) if trace else None
    has_truth = truth and not backend.keeps_bound
    truths = likelihoods(partitions, trees, model, Backend("reference")) if has_truth else iter(())
    before = Usage()
    with closing(backend.open(followed=followed)) as engine:
        for number, tree in enumerate(trees):
            tables = [each.matrices(tree.lengths[tree.children]) for each in models]
            started = time.perf_counter()
            if number == 0:
                engine.load(*jobs)
            evaluations = evaluate_partitions(engine, tree, models, tables, by_site)
            wall_seconds, total = time.perf_counter() - started, engine.usage()
            usage, before = total - before, total
            sites = [
                found.by_pattern[patterns.pattern_of_site]
                for found, patterns in zip(evaluations, compressed, strict=True)
                if found.by_pattern is not None
            ]
            yield Likelihood(
                log_likelihood=math.fsum(found.log_likelihood for found in evaluations),
                by_site=np.concatenate(sites)[order] if by_site else None,
                site_numbers=site_numbers,
                partitions=tuple(map(_described, partitions, models, jobs, evaluations)),
                model=models[0],
                taxa=len(names),
                sites=len(site_numbers),
                patterns=sum(job.patterns for job in jobs),
                usage=usage,
                seconds=backend.projected_seconds(usage.cycles),
                wall_seconds=wall_seconds,
                recomputed=usage.recomputations > 0,
                truth=next(truths, None),
            )


def _followed(
    file: Path,
    site: int,
    alignments: Sequence[Alignment],
    compressed: Sequence[Patterns],
    jobs: Sequence[Job],
) -> "Followed":
    from phylocore.sim.waves.follower import Followed

    for job, (alignment, patterns) in enumerate(zip(alignments, compressed, strict=True)):
        for pattern in patterns.pattern_of_site[alignment.site_numbers == site].tolist():
            return Followed(file, site, jobs, job, pattern, alignment.names)
    last = max(int(alignment.site_numbers.max()) for alignment in alignments)
    raise InputError(f"--trace-site {site} is none of the sites that --site-lnl lists, which end at {last}")


def _described(partition: Partition, model: Model, job: Job, found: Evaluation) -> PartitionLikelihood:
    alignment = partition.alignment
    return PartitionLikelihood(
        partition.name, alignment.alphabet.name, model, alignment.sites, job.patterns, found.log_likelihood
    )
