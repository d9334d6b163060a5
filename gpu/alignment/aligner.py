"""The batch API: it checks the input, and shares the pairs out to a device."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from phylocore.errors import InputError
from phylocore.gpu.alignment.backend import Advance, Backend, Block, unwatched
from phylocore.gpu.alignment.batch import Batch, Pairs, Sequences, StrayError
from phylocore.gpu.alignment.chunks import Survey, divide, survey, too_large
from phylocore.gpu.alignment.cpu import CpuBackend
from phylocore.gpu.alignment.cuda import CudaBackend
from phylocore.gpu.alignment.gains import Gains, Scheme, scheme_of
from phylocore.gpu.alignment.modes import GLOBAL, MODES
from phylocore.gpu.alignment.results import TRACED_WORDS, Alignments, Results
from phylocore.gpu.alignment.scoring import Scoring
from phylocore.gpu.alignment.traceback import best_paths
from phylocore.gpu.device import choose_device
from phylocore.host.threads import available_threads

LONGEST_SEQUENCE = 2**27
NO_GRID = 2**30

SequencesLike = Sequences | Iterable[str] | np.ndarray


class Aligner:
    """Global, semi-global or local alignment, with the same results on every device.

    A semi-global alignment has free end gaps in both sequences. It and a local one leave out what is free,
    and are empty unless they score above 0.

    Of equally good alignments it gives the one that ends first in a, and then in b. Of those it gives the one
    that comes first when they are read from the last column backwards, with nothing more before a pair of
    letters (M) before a letter of a alone (D) before a letter of b alone (I).

    A batch is `a[k]` against `b[k]` for each k or, given `pairs`, `a[i]` against `b[j]` for each row (i, j).
    What `scoring` leaves open is chosen for each batch as a whole.
    `advance` is called with the number of matrix cells that have been done since its last call.
    """

    def __init__(
        self,
        scoring: Scoring | None = None,
        device: str = "auto",
        threads: int | None = None,
        mode: str = "global",
    ) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"the number of threads must be at least 1, not {threads}")
        if mode not in MODES:
            raise InputError(f"the mode must be global, semi-global or local, not {mode!r}")
        self.scoring, self.mode = scoring or Scoring(), mode
        self.device = choose_device(device)
        self.threads = min(threads or available_threads(), available_threads())

    def scores(
        self, a: SequencesLike, b: SequencesLike, pairs: ArrayLike | None = None, advance: Advance = unwatched
    ) -> np.ndarray:
        return self._run(_paired(a, b, pairs, self.threads), False, advance).scores

    def align(
        self, a: SequencesLike, b: SequencesLike, pairs: ArrayLike | None = None, advance: Advance = unwatched
    ) -> Alignments:
        return self._run(_paired(a, b, pairs, self.threads), True, advance)

    def co_optimal(self, a: str, b: str, limit: int, advance: Advance = unwatched) -> Alignments:
        """The best global alignments of one pair, up to `limit` of them, in order of preference."""
        self.require_global("listing co-optimal alignments")
        if limit < 1:
            raise InputError(f"the limit on co-optimal alignments must be at least 1, not {limit}")
        if not (a and b):
            return self.align([a], [b])
        pair = _paired([a], [b], [(0, 0)], self.threads)
        scheme = self._scheme(pair, survey(pair))
        x, y, present = pair.letters(0)
        end, found = best_paths(x, y, scheme.gains(present), self._backend(), advance)
        cigars = [cigar for cigar, _, _ in islice(found, limit)]
        results = Results(1, scheme.widest, False)
        results.keep(0, pair, np.array([[end.score]], np.int32), np.empty(0, np.uint8))
        spans = np.tile(np.array([0, x.size, 0, y.size], np.int32), (len(cigars), 1))
        return Alignments(results.alignments().scores.repeat(len(cigars)), cigars, spans)

    @property
    def is_partial(self) -> bool:
        """Whether an alignment may leave out the ends of its sequences."""
        return self.mode != MODES[GLOBAL]

    def require_global(self, work: str) -> None:
        if self.is_partial:
            raise InputError(f"{work} needs the global mode, not {self.mode}")

    def _backend(self) -> Backend:
        return CudaBackend(self.threads) if self.device == "cuda" else CpuBackend(self.threads)

    def _scheme(self, pairs: Pairs, sizes: Survey) -> Scheme:
        scheme = scheme_of(self.scoring.resolved(*pairs.owners), MODES.index(self.mode))
        if sizes.longest > LONGEST_SEQUENCE:
            raise InputError(
                f"a sequence has {sizes.longest:,} letters, and the limit is {LONGEST_SEQUENCE:,}"
            )
        which, length = ("longer", sizes.longest) if self.is_partial else ("shorter", sizes.longest_shorter)
        if length > (most := scheme.widest.wide_length):
            raise InputError(
                f"with these scores, the {which} sequence of a pair may have "
                f"at most {most:,} letters: use smaller scores and gap costs"
            )
        return scheme

    def _run(self, pairs: Pairs, trace: bool, advance: Advance) -> Alignments:
        backend, sizes = self._backend(), survey(pairs)
        scheme, limits = self._scheme(pairs, sizes), backend.limits(sizes.cells, trace)
        results, batched, places = Results(pairs.size, scheme.widest, trace), pairs.size, None
        if sizes.largest_cells > limits.pair_cells:  # then such pairs go last
            _check(pairs)
            alone = too_large(pairs, limits)
            order = np.argsort(alone, kind="stable")
            pairs, batched, places = pairs.take(order), pairs.size - int(alone.sum()), np.argsort(order)
        try:
            for chunk in backend.align(divide(pairs.take(slice(batched)), limits), scheme, results):
                advance(float(chunk.cells))
        except StrayError:
            _check(pairs)
            raise
        for index in range(batched, pairs.size):
            a, b, present = pairs.letters(index)
            record, cigar = _sweep_alone(a, b, scheme.gains(present), backend, trace, advance)
            text = np.frombuffer(cigar.encode(), np.uint8)
            results.keep(index, pairs.take(slice(index, index + 1)), np.array([record], np.int32), text)
        return results.alignments(places)


def _sweep_alone(
    a: np.ndarray, b: np.ndarray, gains: Gains, backend: Backend, trace: bool, advance: Advance
) -> tuple[list[int], str]:
    """The pair's record and its text."""
    if not (a.size and b.size):
        if gains.mode != GLOBAL or a.size == b.size:
            return [0] * TRACED_WORDS, ""
        cigar = f"{a.size}D" if a.size else f"{b.size}I"
        return [-gains.opening, 0, len(cigar), 0, a.size, 0, b.size], cigar
    if not trace:
        return [backend.sweep(Block.whole(a, b, gains), gains, NO_GRID, advance)[1].score], ""
    end, found = best_paths(a, b, gains, backend, advance)
    cigar, a_start, b_start = next(found)
    return [end.score, 0, len(cigar), a_start, end.i, b_start, end.j], cigar


def _paired(a: SequencesLike, b: SequencesLike, indices: ArrayLike | None, threads: int) -> Pairs:
    first, second = (side if isinstance(side, Batch) else Batch(side, threads) for side in (a, b))
    pairs = Pairs(first.side, second.side, (first, second))
    if indices is None:
        if len(first) != len(second):
            raise InputError(
                f"cannot pair {len(first)} sequences with {len(second)}: say which pairs to align"
            )
        return pairs
    _check(pairs)  # even those that no pair names
    i, j = _checked(np.asarray(indices), len(first), len(second)).T
    return Pairs(first.side.take(i), second.side.take(j), pairs.owners)


def _check(pairs: Pairs) -> None:
    for owner in pairs.owners:
        owner.check()


def _checked(indices: np.ndarray, a_count: int, b_count: int) -> np.ndarray:
    if indices.size == 0:
        return np.empty((0, 2), np.int64)
    if indices.ndim != 2 or indices.shape[1] != 2 or indices.dtype.kind not in "iu":
        raise InputError("pairs must be rows of two whole numbers: an index into a, and one into b")
    if indices.min() < 0 or indices[:, 0].max() >= a_count or indices[:, 1].max() >= b_count:
        raise InputError(f"a pair is out of range: a has {a_count} sequences and b has {b_count}")
    return indices.astype(np.int64, copy=False)
