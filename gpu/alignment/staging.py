"""The host's work on a chunk before and after the GPU's, as jobs that a crew's threads share."""

import os
from functools import cache

import numpy as np

from phylocore.compiled import njit
from phylocore.gpu.alignment.crew import CREW_WORDS, Crew, finish, take
from phylocore.gpu.alignment.launches import KINDS, LAUNCH_WORDS, PAIR_WORDS, arrange
from phylocore.gpu.alignment.letters import PIECE, Side, gather
from phylocore.gpu.alignment.results import TRACED_WORDS, keep_records
from phylocore.gpu.machine import copy, pointer, view

MOST_PARTS = 16
BYTES_WORTH_A_PART = 2**19

_SIDE = [
    (name, np.int64) for name in ("size", "address", "width", "addresses", "lengths", "letters", "start")
]
_STAGING = ("halvings", "pairs", "letters", "mode", "narrow_length")
_KEEPING = (
    "first",
    "records",
    "record_words",
    "shift",
    "all_scores",
    "all_records",
    "text",
    "size",
    "target",
)
JOB = np.dtype(
    [
        ("crew", np.int64, CREW_WORDS),
        ("parts", np.int64),
        ("a", _SIDE),  # a Side, and how many letters it gathers to and where they start
        ("b", _SIDE),
        ("staging", [(name, np.int64) for name in _STAGING]),
        ("present", np.int64, MOST_PARTS),  # staging leaves these two
        ("launches", np.int64, (KINDS, LAUNCH_WORDS)),
        ("keeping", [(name, np.int64) for name in _KEEPING]),  # done in place of staging, once it is set
    ]
)


@cache
def crew_of(threads: int) -> Crew:
    return Crew(_serve, threads)


os.register_at_fork(after_in_child=crew_of.cache_clear)


def parts_for(size: int) -> int:
    """The first part sees to the pairs, and the others share so many bytes of letters or text."""
    return min(MOST_PARTS, 2 + size // BYTES_WORTH_A_PART)


def side_words(side: Side) -> tuple[int, ...]:
    scattered = (side.addresses.ctypes.data, side.lengths.ctypes.data) if side.lengths.size else (0, 0)
    return side.size, side.address, side.width, *scattered


@njit(nogil=True, cache=True)
def _serve(queue: np.ndarray, given: int, count: int) -> None:
    for part in range(count):
        address, part = (given, part) if given else take(queue)
        job = view(pointer(address), 1, JOB)[0]
        a, b, staging, keeping = _side(job.a), _side(job.b), job.staging, job.keeping
        if keeping.records and part:
            first, end = _share(keeping.size, part, job.parts)
            copy(keeping.target + first, keeping.text + first, end - first)
        elif keeping.records:
            end, trace = keeping.first + a.size, keeping.record_words > 1
            records = view(pointer(keeping.records), (a.size, keeping.record_words), np.int32)
            scores = view(pointer(keeping.all_scores), end, np.int64)
            kept = view(pointer(keeping.all_records), (end * trace, TRACED_WORDS), np.int32)
            keep_records(keeping.first, a, b, keeping.shift, records, scores, kept)
        elif part:
            job.present[part] = 0
            for side, words in ((a, job.a), (b, job.b)):
                first, end = _share(words.letters, part, job.parts)
                target = staging.letters + (words.start + first >> staging.halvings)
                job.present[part] |= gather(side, first, end, target, staging.halvings)
        else:
            words_of_pairs = view(pointer(staging.pairs), (a.size, PAIR_WORDS), np.int32)
            arrange(a, b, job.b.start, staging.mode, staging.narrow_length, words_of_pairs, job.launches)
        if not given:
            finish(address)


@njit(nogil=True, cache=True)
def _share(size: int, part: int, parts: int) -> tuple[int, int]:
    each = -(-size // (PIECE * (parts - 1))) * PIECE
    return min(size, (part - 1) * each), min(size, part * each)


@njit(nogil=True, cache=True)
def _side(words: np.recarray) -> Side:
    places = words.size if words.addresses else 0
    addresses = view(pointer(words.addresses), places, np.int64)
    return Side(
        words.size, words.address, words.width, addresses, view(pointer(words.lengths), places, np.int64)
    )
