"""Cancelling the rounding that many sites share, by working a sample of their patterns in float64.

Sites that look alike round alike, so their errors add up. Each sampled pattern stands for some sites, and
the total is corrected by that many times its error. A heavy pattern stands for itself.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylocore.compiled import njit
from phylocore.host.engine import Evaluation, Job

_Indices = NDArray[np.intp]

# Both are measured, for one site and as multiples of the root of the taxa.
_SHARED_NOISE = 1.2e-8
"""The error that like sites have in common."""
_OWN_NOISE = 4.5e-8
"""A pattern's distance from that."""
_TOLERATED_NOISE = 0.004
"""In a whole log-likelihood. It moves an acceptance probability by as much."""
_WORST_PER_BRANCH = 1.25e-7
"""What equal branches were found to round by, each, in a scan of lengths, models and columns."""
_WORST_PER_STATE = 2.1e-9
"""What each state past four adds to that, where all rates are equal and so all rows round alike."""
_LEAST_SAMPLE = 32


class Sample(NamedTuple):
    heavy: _Indices
    """Patterns that stand for themselves."""
    picked: _Indices
    """Patterns at even steps through the sites of the `light` ones."""
    light: _Indices

    @property
    def patterns(self) -> _Indices:
        return np.concatenate((self.heavy, self.picked))

    def corrected(
        self, found: Evaluation, exact: NDArray[np.float64], weights: NDArray[np.int64]
    ) -> Evaluation:
        """`exact` has the log-likelihood of each of `patterns`."""
        assert found.by_pattern is not None
        sites = found.by_pattern.copy()
        errors = exact - sites[self.patterns]
        own = errors[: len(self.heavy)]
        shared = errors[len(self.heavy) :].mean() if len(self.picked) else 0.0
        sites[self.heavy] += own
        sites[self.light] += shared
        change = (own * weights[self.heavy]).sum() + shared * weights[self.light].sum()
        return Evaluation(found.log_likelihood + float(change), sites)


def part_of(job: Job, patterns: _Indices) -> Job:
    return replace(job, tips=job.tips.take(patterns, axis=1), weights=job.weights[patterns])


def genome_sample(job: Job, share: float = 1.0) -> Sample | None:
    """What every tree needs worked in float64, where nearly constant sites are many.

    A partition with that `share` of the sites may take that share of the noise.
    """
    harmless = share * _TOLERATED_NOISE / (_SHARED_NOISE * job.taxa**0.5)
    if job.weights.sum() <= harmless:
        return None
    dissent = _dissent(np.ascontiguousarray(job.tips), job.codes)
    if job.weights[dissent <= max(1, job.taxa // 10)].sum() <= harmless:
        return None
    heaviest = np.argsort(-job.weights, kind="stable")
    left = job.weights.sum() - np.cumsum(job.weights[heaviest])
    enough = heaviest[: 1 + np.count_nonzero(left > harmless / 2)]
    spread = spread_sample(job, share)
    return Sample(enough, enough[:0], enough[:0]) if len(enough) < len(spread.patterns) else spread


@njit(cache=True)
def _dissent(tips: NDArray[np.uint8], codes: NDArray[np.bool_]) -> NDArray[np.int32]:
    """For each pattern, the fewest taxa that rule a state out."""
    fewest, against = np.empty(tips.shape[1], np.int32), np.empty(codes.shape[1], np.int32)
    for pattern in range(len(fewest)):
        against[:] = 0
        for code in tips[:, pattern]:
            for state in range(len(against)):
                against[state] += not codes[code, state]
        fewest[pattern] = against.min()
    return fewest


def best_log_likelihood(job: Job) -> float:
    """Each pattern at its own frequency: what no tree can beat, or a guess if data are missing."""
    weights = job.weights[job.weights > 0]
    return float(weights @ np.log(weights / max(1, weights.sum())))


def harmless_repeats(job: Job, log_likelihood_of_site: float) -> float:
    """So many equal branches cannot take a site past the accuracy bound. See `Outlook.repeats`."""
    worst = _WORST_PER_BRANCH + _WORST_PER_STATE * max(0, job.states - 4)
    return (1e-7 * job.taxa + 2e-6 * abs(log_likelihood_of_site)) / worst


def spread_sample(job: Job, share: float = 1.0) -> Sample:
    """One that stands for all sites: about the fewest patterns whose own errors are tolerated."""
    among = np.flatnonzero(job.weights)
    weights = job.weights[among]
    stride = weights.sum() / _LEAST_SAMPLE
    while _OWN_NOISE**2 * job.taxa * stride * weights[weights < stride].sum() > share * _TOLERATED_NOISE**2:
        stride *= 0.8
    is_heavy = (weights >= stride) | (len(among) <= _LEAST_SAMPLE)
    light, ends = among[~is_heavy], np.cumsum(weights[~is_heavy])
    sites = int(weights[~is_heavy].sum())
    count = int(np.ceil(sites / stride)) if sites else 0
    picked = light[np.searchsorted(ends, (np.arange(count) + 0.5) * sites / max(count, 1))]
    return Sample(among[is_heavy], picked, light)
