"""How often each run has sampled each split since the burn-in."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from phylocore.host.mcmc.tree_files import SampledTree, read_samples

_RAREST_COMPARED = 0.1


class SplitCounts:
    """The burn-in grows with the run, so trees leave the count too. They are read again from their file for
    that, and none is kept in memory."""

    def __init__(self, tree_files: Sequence[Path], taxa: int) -> None:
        self._runs = [_Window(path) for path in tree_files]
        self._taxa = taxa

    @property
    def samples(self) -> int:
        """Of each run."""
        return self._runs[0].counts[(1 << self._taxa) - 1]

    def update(self, first_kept: int) -> None:
        for run in self._runs:
            run.update(first_kept)

    def kept_trees(self) -> Iterator[SampledTree]:
        for run in self._runs:
            yield from read_samples(run.path, run.start)

    def frequencies(self, least: float) -> dict[int, list[float]]:
        """Each run's frequency of the inner splits that reach `least` in some run."""
        samples = self.samples
        common = {
            taxa for run in self._runs for taxa, count in run.counts.items() if count / samples >= least
        }
        return {
            taxa: [run.counts[taxa] / samples for run in self._runs]
            for taxa in sorted(common)
            if 1 < taxa.bit_count() < self._taxa
        }

    def asdsf(self) -> float | None:
        """The average standard deviation of split frequencies, as MrBayes defines it."""
        frequencies = list(self.frequencies(_RAREST_COMPARED).values())
        if len(self._runs) < 2 or not frequencies:
            return None
        return float(np.std(frequencies, axis=1, ddof=1).mean())


class _Window:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.counts: Counter[int] = Counter()
        self.start = self._end = 0

    def update(self, first_kept: int) -> None:
        for tree in read_samples(self.path, self._end):
            self.counts.update(tree.clades.keys())
            self._end = tree.next_offset
        for tree in read_samples(self.path, self.start):
            if tree.generation >= first_kept:
                break
            for taxa in tree.clades:
                self.counts[taxa] -= 1
                if not self.counts[taxa]:
                    del self.counts[taxa]
            self.start = tree.next_offset
