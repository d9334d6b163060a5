"""Times the real BEAGLE library on one CPU thread, in single precision with scaling at each node."""

import ctypes
import ctypes.util
from functools import cache
from time import process_time
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phylocore.errors import MissingToolError, PhylocoreError
from phylocore.host.engine import ANY_BASE, Job, Matrices, Mixture, Operations

_SINGLE, _MANUAL_SCALING, _ONE_THREAD, _CPU = 1 << 0, 1 << 6, 1 << 14, 1 << 15
_VECTOR_UNITS = {"none": 1 << 12, "SSE": 1 << 11, "AVX": 1 << 24}
_NONE = -1
_COMPACT_STATES = {1: 0, 2: 1, 4: 2, 8: 3, ANY_BASE: 4}


class BeagleTiming(NamedTuple):
    log_likelihood: float
    site_updates_per_second: float
    """For each second of this process's CPU time."""
    implementation: str
    version: str


class _Details(ctypes.Structure):
    _fields_ = (
        ("resource", ctypes.c_int),
        ("resource_name", ctypes.c_char_p),
        ("implementation", ctypes.c_char_p),
        ("description", ctypes.c_char_p),
        ("flags", ctypes.c_long),
    )


def time_beagle(
    job: Job, operations: Operations, matrices: Matrices, mixture: Mixture, seconds: float = 0.5
) -> BeagleTiming:
    """The fastest of BEAGLE's implementations, each run for about `seconds` on a whole traversal.

    The time covers the partials and the root. Tips and matrices are set beforehand, and invariant sites
    are mixed in afterwards. Raises MissingToolError where BEAGLE is not installed.
    """
    timings = []
    for vector_unit in _VECTOR_UNITS.values():
        details = _Details()
        instance = _create(job, len(operations), vector_unit, details)
        if instance < 0:  # this build has no single precision on that unit
            continue
        try:
            _load(instance, job, matrices, mixture)
            rate = _traversals_per_second(instance, job, operations, seconds)
            updates = len(operations) * job.patterns * job.categories
            names = details.implementation.decode(), _library().beagleGetVersion().decode()
            timings.append(BeagleTiming(_log_likelihood(instance, job, mixture), rate * updates, *names))
        finally:
            _call("FinalizeInstance", instance)
    if not timings:
        raise MissingToolError("BEAGLE has no single-precision CPU implementation for this job")
    return max(timings, key=lambda timing: timing.site_updates_per_second)


@cache
def _library() -> ctypes.CDLL:
    name = ctypes.util.find_library("hmsbeagle")
    if name is None:
        raise MissingToolError("BEAGLE is not installed: on Debian, apt install libhmsbeagle-dev")
    library = ctypes.CDLL(name)
    library.beagleGetVersion.restype = ctypes.c_char_p
    return library


def _call(name: str, *arguments: Any) -> None:
    status = getattr(_library(), f"beagle{name}")(*arguments)
    if status < 0:
        raise PhylocoreError(f"beagle{name} failed with code {status}")


def _ints(values: ArrayLike) -> Any:
    return np.ascontiguousarray(values, np.intc).ctypes.data_as(ctypes.c_void_p)


def _doubles(values: ArrayLike) -> Any:
    return np.ascontiguousarray(values, np.float64).ctypes.data_as(ctypes.c_void_p)


def _is_compact(job: Job) -> list[bool]:
    """Which tips have only plain bases and gaps, and so can take BEAGLE's quicker path."""
    return [bool(np.isin(tip, list(_COMPACT_STATES)).all()) for tip in job.tips]


def _create(job: Job, rows: int, vector_unit: int, details: _Details) -> int:
    compact = sum(_is_compact(job))
    sizes = job.taxa, job.slots + 1 - compact, compact, 4, job.patterns, 1, 2 * rows, job.categories, rows + 1
    required = ctypes.c_long(_SINGLE | _MANUAL_SCALING | _ONE_THREAD | _CPU | vector_unit)
    return _library().beagleCreateInstance(*sizes, None, 0, required, required, ctypes.byref(details))


def _load(instance: int, job: Job, matrices: Matrices, mixture: Mixture) -> None:
    compact_states = np.array([_COMPACT_STATES.get(states, _NONE) for states in range(ANY_BASE + 1)])
    for tip, is_compact in enumerate(_is_compact(job)):
        if is_compact:
            _call("SetTipStates", instance, tip, _ints(compact_states[job.tips[tip]]))
        else:
            _call("SetTipPartials", instance, tip, _doubles(job.tips[tip, :, None] >> np.arange(4) & 1))
    _call("SetPatternWeights", instance, _doubles(job.weights))
    _call("SetStateFrequencies", instance, 0, _doubles(mixture.frequencies))
    _call("SetCategoryWeights", instance, 0, _doubles(mixture.category_weights))
    for index, matrix in enumerate(matrices.reshape(-1, job.categories, 4, 4)):
        _call("SetTransitionMatrix", instance, index, _doubles(matrix), ctypes.c_double(1.0))


def _traversals_per_second(instance: int, job: Job, operations: Operations, seconds: float) -> float:
    count = cumulative_scaler = len(operations)
    rows = np.arange(count)
    destinations, left, right = np.append(operations[:-1, 0], job.slots), operations[:, 1], operations[:, 2]
    listed = _ints(np.c_[destinations, rows, np.full(count, _NONE), left, 2 * rows, right, 2 * rows + 1])
    root = _ints([job.slots]), _ints([0]), _ints([0]), _ints([cumulative_scaler]), 1, _doubles([0.0])

    def traverse() -> None:
        _call("ResetScaleFactors", instance, cumulative_scaler)
        _call("UpdatePartials", instance, listed, count, cumulative_scaler)
        _call("CalculateRootLogLikelihoods", instance, *root)

    traverse()  # the first one pays for fresh pages
    start, traversals = process_time(), 0
    while not traversals or process_time() - start <= seconds:
        traverse()
        traversals += 1
    return traversals / (process_time() - start)


def _log_likelihood(instance: int, job: Job, mixture: Mixture) -> float:
    logs = np.empty(job.patterns)
    _call("GetSiteLogLikelihoods", instance, _doubles(logs))
    constant = (job.shared_states[:, None] >> np.arange(4) & 1) @ mixture.frequencies
    with np.errstate(divide="ignore"):
        return float(np.logaddexp(logs, np.log(mixture.invariant * constant)) @ job.weights)
