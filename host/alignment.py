"""Aligned DNA as sets of states, and its distinct columns."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylocore.host.engine import ANY_BASE

RAREST_FREQUENCY = 1e-4
"""What an absent base is counted as, so that a model of such data still has a rate to normalise."""


class Patterns(NamedTuple):
    """The distinct columns of an alignment, in the order in which they first appear."""

    tips: NDArray[np.uint8]
    """State sets, indexed [taxon, pattern]."""
    weights: NDArray[np.int64]
    """How many sites show each pattern."""
    pattern_of_site: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Alignment:
    names: tuple[str, ...]
    states: NDArray[np.uint8]
    """State sets, indexed [taxon, site]."""

    @property
    def taxa(self) -> int:
        return self.states.shape[0]

    @property
    def sites(self) -> int:
        return self.states.shape[1]

    def compress(self) -> Patterns:
        # Hashing each column once is far quicker than the sort in np.unique.
        numbers: dict[bytes, int] = {}
        pattern_of_site = np.fromiter(
            (numbers.setdefault(column.tobytes(), len(numbers)) for column in self.states.T),
            np.int64,
            self.sites,
        )
        _, first_sites, weights = np.unique(pattern_of_site, return_index=True, return_counts=True)
        return Patterns(self.states.take(first_sites, axis=1), weights, pattern_of_site)

    def base_frequencies(self) -> NDArray[np.float64]:
        """The shares of A, C, G and T. Gaps do not count, and an ambiguity is split in those same shares."""
        counts = np.sum([np.bincount(row, minlength=ANY_BASE + 1) for row in self.states], axis=0)
        seen = np.flatnonzero(counts[:ANY_BASE])
        members = seen[:, None] >> np.arange(4) & 1
        frequencies = np.full(4, 0.25)
        for _ in range(100 if seen.size else 0):  # each round cuts the error by the share that is ambiguous
            shares = frequencies * (counts[seen] / (members @ frequencies) @ members)
            frequencies = np.maximum(shares / shares.sum(), RAREST_FREQUENCY)
        return frequencies / frequencies.sum()
