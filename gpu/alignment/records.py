"""Aligning the records of files pair by pair, a batch at a time, so that memory does not grow with them."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np

from phylocore.errors import InputError
from phylocore.gpu.alignment.aligner import Aligner
from phylocore.gpu.alignment.backend import Advance
from phylocore.gpu.alignment.batch import Sequences
from phylocore.gpu.alignment.formats import Aligned
from phylocore.gpu.alignment.pairing import cells_within, pairs_alongside, pairs_between, pairs_within
from phylocore.gpu.alignment.scoring import WIDEST_PROTEIN_MATRIX, Scoring
from phylocore.gpu.sequences import Records, read_records, stream_records
from phylocore.progress import progress_bars

BATCH_RECORDS, BATCH_LETTERS = 2**15, 2**24
PIECE = 2**17  # pairs


class Block(NamedTuple):
    a: Records
    b: Records
    pairs: Callable[[int], Iterator[np.ndarray]]  # given the size of a piece


class Source:
    """A file whose first batch has been read. Headers are cut to their first words, if those differ in it."""

    def __init__(self, path: Path, *, whole: bool = False) -> None:
        self.path, self._held = path, Records.of(read_records(path) if whole else [])
        self._blocks = iter(()) if whole else stream_records(path)
        lengths = self.lengths_ahead()
        count = lengths.size if whole else _batch_size(lengths)
        self._names_differ = len(set(_first_words(self._held.headers[:count]))) == count
        self.head, self.lengths = self._first(count), lengths[:count].astype(float)
        self.is_whole = count == lengths.size

    def lengths_ahead(self) -> np.ndarray:
        """Of the next records: more than a batch of them, or all that are left."""
        headers, sequences = self._held
        lengths = [_lengths(sequences)]
        while _batch_size(ahead := np.concatenate(lengths)) == ahead.size:
            if (block := next(self._blocks, None)) is None:
                break
            headers += block.headers
            sequences += block.sequences
            lengths.append(_lengths(block.sequences))
        return ahead

    def take(self, count: int) -> Records:
        """Of those that are ahead."""
        taken = self._first(count)
        del self._held.headers[:count], self._held.sequences[:count]
        return taken

    def batches(self) -> Iterator[Records]:
        while count := _batch_size(self.lengths_ahead()):
            yield self.take(count)

    def _first(self, count: int) -> Records:
        headers = self._held.headers[:count]
        labels = _first_words(headers) if self._names_differ else [" ".join(h.split()) for h in headers]
        return Records(labels, self._held.sequences[:count])


class Job:
    """All pairs within one file, each record of it against each of a second, or record k against record k."""

    def __init__(self, first: Path, second: Path | None, *, paired: bool) -> None:
        a, b = Source(first, whole=not second), Source(second) if second else None
        self._sources = [a, b] if b else [a]
        self._is_whole = all(source.is_whole for source in self._sources)
        self._blocks: Iterable[Block]
        if b is None:
            if a.lengths.size < 2:
                raise InputError(f"{first}: there is only one sequence; give a second file to align it to")
            self._blocks = [Block(a.head, a.head, partial(pairs_within, a.lengths.size))]
            self._cells = cells_within(a.lengths)
        elif paired:
            self._blocks = list(_alongside(a, b)) if self._is_whole else _alongside(a, b)  # to refuse early
            self._cells = float(a.lengths @ b.lengths) if self._is_whole else 0
        else:
            self._blocks, self._cells = _between(a, b), a.lengths.sum() * b.lengths.sum()

    def resolved(self, scoring: Scoring) -> Scoring:
        """Chosen from the first batches, and ready for any protein letter that comes after them."""
        chosen = scoring.resolved(*(Sequences(source.head.sequences) for source in self._sources))
        if chosen.matrix and not scoring.matrix and not self._is_whole:
            return replace(chosen, matrix=WIDEST_PROTEIN_MATRIX)
        return chosen

    def run(self, aligner: Aligner, *, trace: bool, co_optimal: int | None) -> Iterator[Aligned]:
        """The aligner's scoring must be resolved, so that it is the same for every pair."""
        bars, done = progress_bars(), 0
        bar = bars.add_task("Aligning", total=self._cells if self._is_whole else None)
        for block in self._blocks:
            solve = _listing(block, aligner, co_optimal) if co_optimal else _batched(block, aligner, trace)
            for pairs in block.pairs(max(1, PIECE // (co_optimal or 1))):
                with bars:  # down again before anything is printed, since a bar captures standard output
                    solved = solve(pairs, partial(bars.advance, bar))
                yield from solved
                done += len(pairs)
                bars.update(bar, description=f"Aligned {done:,} pairs")


Solver = Callable[[np.ndarray, Advance], Iterable[Aligned]]


def _batched(block: Block, aligner: Aligner, trace: bool) -> Solver:
    a, b, seqtype = Sequences(block.a.sequences), Sequences(block.b.sequences), aligner.scoring.seqtype

    def solve(pairs: np.ndarray, advance: Advance) -> Iterable[Aligned]:
        found = aligner.align(a, b, pairs, advance) if trace else None
        scores = found.scores if found else aligner.scores(a, b, pairs, advance)
        cigars = found.cigars if found else repeat(None)
        spans = zip(*found.spans.T.tolist(), strict=True) if found and aligner.is_partial else repeat(None)
        return map(Aligned, *_texts(block, pairs), scores.tolist(), cigars, spans, repeat(seqtype))

    return solve


def _listing(block: Block, aligner: Aligner, limit: int) -> Solver:
    def solve(pairs: np.ndarray, advance: Advance) -> Iterable[Aligned]:
        solved, seqtype = [], aligner.scoring.seqtype
        for headers, (a, b) in zip(*_texts(block, pairs), strict=True):
            scores, cigars = aligner.co_optimal(a, b, limit, advance)
            solved += [Aligned(headers, (a, b), scores[0].item(), c, None, seqtype) for c in cigars]
        return solved

    return solve


def _texts(block: Block, pairs: np.ndarray) -> list[Iterator[tuple[str, str]]]:
    """The pairs' headers, and their sequences."""
    i, j = pairs.T.tolist()
    columns = zip(block.a, block.b, strict=True)
    return [zip(map(x.__getitem__, i), map(y.__getitem__, j), strict=True) for x, y in columns]


def _alongside(a: Source, b: Source) -> Iterator[Block]:
    done = 0
    while True:
        x, y = a.lengths_ahead(), b.lengths_ahead()
        if not (count := _batch_size(x[: y.size] + y[: x.size])):
            break
        yield Block(a.take(count), b.take(count), partial(pairs_alongside, count))
        done += count
    if x.size or y.size:
        shorter, longer = (b, a) if x.size else (a, b)
        raise InputError(
            f"{shorter.path} ends after record {done:,} and {longer.path} does not, so they cannot be paired"
        )


def _between(a: Source, b: Source) -> Iterator[Block]:
    def block(firsts: Records, seconds: Records) -> Block:
        return Block(firsts, seconds, partial(pairs_between, len(firsts.headers), len(seconds.headers)))

    if b.is_whole:
        yield from (block(batch, b.head) for batch in a.batches())
    elif a.is_whole and a.lengths.size == 1:
        yield from (block(a.head, batch) for batch in b.batches())
    else:
        with TemporaryFile() as copy:  # since a pipe can be read only once
            count = 0
            for batch in b.batches():
                pickle.dump(batch, copy)
                count += 1
            for header, sequence in chain.from_iterable(zip(*batch, strict=True) for batch in a.batches()):
                copy.seek(0)
                yield from (block(Records([header], [sequence]), pickle.load(copy)) for _ in range(count))


def _batch_size(lengths: np.ndarray) -> int:
    return min(lengths.size, BATCH_RECORDS, 1 + int(np.searchsorted(np.cumsum(lengths), BATCH_LETTERS)))


def _lengths(sequences: list[str]) -> np.ndarray:
    return np.fromiter(map(len, sequences), np.int64, len(sequences))


def _first_words(headers: list[str]) -> list[str]:
    return [header and header.split(None, 1)[0] for header in headers]
