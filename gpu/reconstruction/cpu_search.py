"""Batched pattern search on the CPU: the twin of search.cu."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from phylocore.compiled import leaf, njit

PATTERNS_PER_TASK = 4096


@leaf
def _bound(text: np.ndarray, suffixes: np.ndarray, pattern: np.ndarray, past_matches: bool) -> int:
    low, high = 0, len(suffixes)
    shared_low = shared_high = 0
    while low < high:
        middle = (low + high) // 2
        suffix = text[suffixes[middle] :]
        shared = min(shared_low, shared_high)
        while shared < min(len(pattern), len(suffix)) and suffix[shared] == pattern[shared]:
            shared += 1
        if shared == len(pattern):
            before = past_matches
        else:
            before = shared == len(suffix) or suffix[shared] < pattern[shared]
        if before:
            low, shared_low = middle + 1, shared
        else:
            high, shared_high = middle, shared
    return low


@njit(cache=True, _nrt=False, nogil=True)
def _fill(
    text: np.ndarray,
    suffixes: np.ndarray,
    letters: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    ranges: np.ndarray,
) -> None:
    for row in range(len(ranges)):
        pattern = letters[starts[row] : starts[row] + lengths[row]]
        for column in range(2):
            ranges[row, column] = _bound(text, suffixes, pattern, column == 1)


def find_ranges(
    text: np.ndarray, suffixes: np.ndarray, letters: np.ndarray, starts: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    ranges = np.empty((len(starts), 2), np.int32)

    def fill_from(row: int) -> None:
        _fill(text, suffixes, letters, starts[row:], lengths[row:], ranges[row : row + PATTERNS_PER_TASK])

    if len(ranges) <= PATTERNS_PER_TASK:
        fill_from(0)
        return ranges
    # Numba's own threads would spin against those of libdivsufsort, which brings a second OpenMP.
    with ThreadPoolExecutor() as pool:
        list(pool.map(fill_from, range(0, len(ranges), PATTERNS_PER_TASK)))
    return ranges


@njit(cache=True, _nrt=False)
def invert(suffixes: np.ndarray, ranks: np.ndarray) -> None:
    for rank in range(len(suffixes)):
        ranks[suffixes[rank]] = rank
