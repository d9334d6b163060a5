"""The paper's look-up, answered from the suffix array: which fragments can continue an overhang?"""

from bisect import bisect_right
from collections.abc import Iterable

from phylocore.gpu.reconstruction.index import SuffixIndex


class Catalogue:
    """The distinct fragments, numbered in sorted order. An overhang is a fragment from some offset on.

    The suffixes that start with a fragment are one range of the suffix array, and these ranges nest. So an
    overhang's rank lies in the ranges of its prefixes, and just before those of the fragments it begins.
    """

    def __init__(self, fragments: Iterable[str], device: str) -> None:
        unsorted = [fragment.encode() for fragment in dict.fromkeys(fragments)]
        index = SuffixIndex(unsorted, device)
        ranges = index.ranges(unsorted)
        order = ranges[:, 0].argsort()
        self.fragments: list[bytes] = [unsorted[number] for number in order]
        self._starts = index.starts[order].tolist()
        self._ranks = index.ranks.data
        self._firsts, self._stops = ranges[order].T.tolist()
        self._longest_prefixes: list[int] = []
        for fragment, first in enumerate(self._firsts):
            self._longest_prefixes.append(self._enclosing(fragment - 1, first))

    def occurrences(self, fragment: int) -> int:
        """How often it occurs in all the fragments, itself included."""
        return self._stops[fragment] - self._firsts[fragment]

    def prefixes(self, fragment: int, offset: int) -> list[int]:
        """The fragments that the overhang starts with or equals, longest first."""
        rank = self._ranks[self._starts[fragment] + offset]
        found = []
        prefix = self._enclosing(bisect_right(self._firsts, rank) - 1, rank)
        while prefix >= 0:
            found.append(prefix)
            prefix = self._longest_prefixes[prefix]
        return found

    def first_extension(self, fragment: int, offset: int) -> int | None:
        """The first of the longer fragments that start with the overhang."""
        following = bisect_right(self._firsts, self._ranks[self._starts[fragment] + offset])
        return following if self._extends(following, fragment, offset) else None

    def extensions(self, fragment: int, offset: int) -> range:
        """All the longer fragments that start with the overhang."""
        first = stop = bisect_right(self._firsts, self._ranks[self._starts[fragment] + offset])
        while self._extends(stop, fragment, offset):
            stop += 1
        return range(first, stop)

    def _extends(self, other: int, fragment: int, offset: int) -> bool:
        overhang = memoryview(self.fragments[fragment])[offset:]
        return other < len(self.fragments) and self.fragments[other].startswith(overhang)

    def _enclosing(self, fragment: int, rank: int) -> int:
        """The fragment or its longest prefix whose range reaches past `rank`, or -1."""
        while fragment >= 0 and self._stops[fragment] <= rank:
            fragment = self._longest_prefixes[fragment]
        return fragment
