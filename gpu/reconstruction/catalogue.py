"""The paper's look-up, answered from the suffix array: which fragments can continue an overhang?

The suffixes that start with a fragment are one range of the suffix array, and these ranges nest. So an
overhang's rank lies in the ranges of its prefixes, and just before those of the fragments that it begins.
"""

from typing import NamedTuple

import numpy as np

from phylocore.compiled import leaf, njit
from phylocore.gpu.device import Device
from phylocore.gpu.reconstruction.fragments import Fragments
from phylocore.gpu.reconstruction.index import index_on

NONE = -1
COMPARED_AT_ONCE = 128

ENTRY = np.dtype([(field, np.int64) for field in ("start", "length", "first", "stop", "longest_prefix")])
"""A fragment's place in the text, its range of the suffix array, and the longest other that begins it."""


class Catalogue(NamedTuple):
    text: np.ndarray
    ranks: np.ndarray  # of the suffix at each position of the text
    entries: np.ndarray


def catalogue_of(fragments: Fragments, device: Device) -> Catalogue:
    entries = np.empty(len(fragments.starts), ENTRY)
    entries["start"], entries["length"] = fragments.starts, fragments.lengths
    with index_on(device, fragments.text) as index:
        entries["first"], entries["stop"] = index.ranges(fragments.starts, fragments.lengths).T
        ranks = index.ranks()
    _link_prefixes(entries)
    return Catalogue(fragments.text, ranks, entries)


@leaf
def following(entries: np.ndarray, rank: int) -> int:
    """The first fragment whose range lies after `rank`. Those that the overhang begins run on from it."""
    low, high = 0, len(entries)
    while low < high:
        middle = (low + high) // 2
        if entries[middle].first <= rank:
            low = middle + 1
        else:
            high = middle
    return low


@leaf
def enclosing(entries: np.ndarray, fragment: int, rank: int) -> int:
    """The fragment or its longest prefix whose range reaches past `rank`, or NONE."""
    while fragment != NONE and entries[fragment].stop <= rank:
        fragment = entries[fragment].longest_prefix
    return fragment


@leaf
def extends(catalogue: Catalogue, fragment: int, start: int, length: int) -> bool:
    """Whether there is such a fragment, longer than the overhang at `start` and beginning with it."""
    if fragment == len(catalogue.entries) or catalogue.entries[fragment].length <= length:
        return False
    text, other = catalogue.text, catalogue.entries[fragment].start
    for first in range(0, length, COMPARED_AT_ONCE):
        differences = np.uint8(0)
        for at in range(first, min(first + COMPARED_AT_ONCE, length)):  # vectorised, with unsigned indices
            differences |= text[np.uint64(start + at)] ^ text[np.uint64(other + at)]
        if differences:
            return False
    return True


@njit(cache=True, _nrt=False)
def _link_prefixes(entries: np.ndarray) -> None:
    for fragment in range(len(entries)):
        entries[fragment].longest_prefix = enclosing(entries, fragment - 1, entries[fragment].first)
