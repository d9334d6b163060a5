"""The batch API: it checks the input, and shares the pairs out to a device."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phylocore.errors import InputError
from phylocore.gpu.alignment.backend import Advance, Backend, Block, unwatched
from phylocore.gpu.alignment.batch import Pairs, Sequences
from phylocore.gpu.alignment.cpu import CpuBackend
from phylocore.gpu.alignment.cuda import CudaBackend
from phylocore.gpu.alignment.scoring import Gains, Scoring
from phylocore.gpu.alignment.threads import available_threads
from phylocore.gpu.alignment.traceback import best_paths
from phylocore.gpu.device import choose_device

LONGEST_SEQUENCE = 2**27
NO_GRID = 2**30
PADDING = 64  # added to each length when work is estimated, as even an empty sequence takes some

SequencesLike = Sequences | Iterable[str] | np.ndarray


class Alignments(NamedTuple):
    scores: np.ndarray
    cigars: list[str]


class Aligner:
    """Global alignment, with the same results on every device.

    Of equally good alignments it gives the one that comes first when they are read from the last column
    backwards, with a pair of letters (M) before a letter of a alone (D) before a letter of b alone (I).

    A batch is `a[k]` against `b[k]` for each k or, given `pairs`, `a[i]` against `b[j]` for each row (i, j).
    `advance` is called with the number of matrix cells that have been done since its last call.
    """

    def __init__(
        self, scoring: Scoring | None = None, device: str = "auto", threads: int | None = None
    ) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"the number of threads must be at least 1, not {threads}")
        self.scoring = scoring or Scoring()
        self.device = choose_device(device)
        self.threads = min(threads or available_threads(), available_threads())

    def scores(
        self, a: SequencesLike, b: SequencesLike, pairs: ArrayLike | None = None, advance: Advance = unwatched
    ) -> np.ndarray:
        return self._run(*self._prepare(a, b, pairs), False, advance).scores

    def align(
        self, a: SequencesLike, b: SequencesLike, pairs: ArrayLike | None = None, advance: Advance = unwatched
    ) -> Alignments:
        return self._run(*self._prepare(a, b, pairs), True, advance)

    def co_optimal(self, a: str, b: str, limit: int, advance: Advance = unwatched) -> Alignments:
        """The best alignments of one pair, up to `limit` of them, in order of preference."""
        if limit < 1:
            raise InputError(f"the limit on co-optimal alignments must be at least 1, not {limit}")
        if not (a and b):
            return self.align([a], [b])
        pairs, gains = self._prepare([a], [b], None)
        score, found = best_paths(*pairs.letters(0), gains, self._backend(), advance)
        cigars = list(islice(found, limit))
        return Alignments(np.full(len(cigars), score - gains.extend * (len(a) + len(b))), cigars)

    def _backend(self) -> Backend:
        return CudaBackend(self.threads) if self.device == "cuda" else CpuBackend(self.threads)

    def _prepare(self, a: SequencesLike, b: SequencesLike, indices: ArrayLike | None) -> tuple[Pairs, Gains]:
        a, b = (side if isinstance(side, Sequences) else Sequences(side) for side in (a, b))
        if indices is None and len(a) != len(b):
            raise InputError(f"cannot pair {len(a)} sequences with {len(b)}: say which pairs to align")
        i, j = (slice(None),) * 2 if indices is None else _checked(np.asarray(indices), len(a), len(b)).T
        pairs = Pairs(a.letters, b.letters, np.stack([a.starts[i], a.lengths[i], b.starts[j], b.lengths[j]]))
        gains = Gains.of(self.scoring, "".join(sorted(a.alphabet | b.alphabet)))
        if (longest := pairs.spans[1::2].max(initial=0)) > LONGEST_SEQUENCE:
            raise InputError(f"a sequence has {longest:,} letters, and the limit is {LONGEST_SEQUENCE:,}")
        if longest > gains.wide_length and pairs.spans[1::2].min(axis=0).max() > gains.wide_length:
            raise InputError(
                f"with these scores, the shorter sequence of a pair may have at most {gains.wide_length:,} "
                "letters: use smaller scores and gap costs"
            )
        return pairs, gains

    def _run(self, pairs: Pairs, gains: Gains, trace: bool, advance: Advance) -> Alignments:
        backend = self._backend()
        m, n = pairs.a_lengths, pairs.b_lengths
        scores, cigars = np.empty(m.size, np.int64), np.empty(m.size if trace else 0, object)
        shorter, cells = np.minimum(m, n), (m + float(PADDING)) * (n + PADDING)
        alone = backend.too_long(cells, trace) & (shorter > 0)
        narrow = shorter <= gains.narrow_length

        def align_chunk(chosen: np.ndarray) -> float:
            chunk = pairs.take(chosen)
            shifted, found = backend.align(chunk, gains, bool(narrow[chosen[0]]), trace)
            scores[chosen] = shifted - gains.extend * (chunk.a_lengths + chunk.b_lengths)
            if trace:
                cigars[chosen] = found
            return float(chunk.a_lengths @ chunk.b_lengths)

        def chunks() -> Iterator[np.ndarray]:
            for kind in (~alone & ~narrow, ~alone & narrow):
                if (members := np.flatnonzero(kind)).size:
                    filled = np.cumsum(backend.chunk_shares(cells[members], trace))
                    cuts = np.searchsorted(filled, np.arange(1, filled[-1]), "right")
                    yield from (chosen for chosen in np.split(members, cuts) if chosen.size)

        for done in backend.pool.map(align_chunk, chunks()):
            advance(done)
        for index in np.flatnonzero(alone).tolist():
            a, b = pairs.letters(index)
            if trace:
                shifted, found = best_paths(a, b, gains, backend, advance)
                cigars[index] = next(found)
                del found  # and with it the grid, before the next one is made
            else:
                shifted = backend.sweep(Block.whole(a, b, gains), gains, NO_GRID, advance).score
            scores[index] = shifted - gains.extend * (a.size + b.size)
        return Alignments(scores, cigars.tolist())


def _checked(indices: np.ndarray, a_count: int, b_count: int) -> np.ndarray:
    if indices.size == 0:
        return np.empty((0, 2), np.int64)
    if indices.ndim != 2 or indices.shape[1] != 2 or indices.dtype.kind not in "iu":
        raise InputError("pairs must be rows of two whole numbers: an index into a, and one into b")
    if indices.min() < 0 or indices[:, 0].max() >= a_count or indices[:, 1].max() >= b_count:
        raise InputError(f"a pair is out of range: a has {a_count} sequences and b has {b_count}")
    return indices
