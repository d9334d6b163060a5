"""The GPU backend. Each host thread has a stream, so one chunk's transfers hide behind another's kernel."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from phylocore.gpu.alignment.backend import Advance, Block, Grid
from phylocore.gpu.alignment.batch import Pairs
from phylocore.gpu.alignment.scoring import Gains
from phylocore.gpu.alignment.transfers import Transfers
from phylocore.gpu.device import load_module, require_cupy

PAIRS_SOURCE = Path(__file__).with_name("pairs.cu")
SWEEP_SOURCE = Path(__file__).with_name("sweep.cu")

# As in strip.cuh.
WARP = 32
PROFILE_BYTES_PER_LETTER = 1024
NARROW_ROWS, WIDE_ROWS = 32, 8

GROUP_SIZES = (4, 8, 16, 32)
STREAMS = 8
WARPS_PER_MULTIPROCESSOR = 20
CHUNK_CELLS = 2**33
TRACE_CHUNK_CELLS = 2**31
FEWEST_PAIRS, MOST_PAIRS = 2**9, 2**16  # in a chunk
LONGEST_CALL_CELLS = 2**40  # Ctrl-C waits for the calls under way
TUNE: dict[str, int] = {}


class Variant(NamedTuple):
    """A build of pairs.cu."""

    narrow: bool
    affine: bool
    trace: bool
    lanes: int

    def macros(self) -> dict[str, int]:
        return {name.upper(): value for name, value in self._asdict().items()} | {
            "UNROLL": TUNE.get("unroll", 4)
        }


class CudaBackend:
    def __init__(self, threads: int) -> None:
        self.cupy = require_cupy()
        card = self.cupy.cuda.runtime.getDevice()
        self.pool = _stream_pool(card, min(threads, STREAMS))
        multiprocessors, memory = _size_of(card)
        self.most_warps = WARPS_PER_MULTIPROCESSOR * multiprocessors
        self.scratch_bytes = memory // 32  # for each stream

    def too_long(self, cells: np.ndarray, trace: bool) -> np.ndarray:
        limit = self.scratch_bytes / 16 if trace else 2**30
        holds_up_the_rest = max(2**24, cells.sum() / 32)
        return cells > min(limit, holds_up_the_rest)

    def chunk_shares(self, cells: np.ndarray, trace: bool) -> np.ndarray:
        shares = cells / (TRACE_CHUNK_CELLS if trace else CHUNK_CELLS)
        return shares.clip(1 / MOST_PAIRS, 1 / FEWEST_PAIRS)

    def align(self, pairs: Pairs, gains: Gains, narrow: bool, trace: bool) -> tuple[np.ndarray, list[str]]:
        transfers, spans = Transfers(), pairs.spans.copy()
        inputs = _upload_gains(gains, transfers)
        for letters, (starts, lengths) in ((pairs.a_letters, spans[:2]), (pairs.b_letters, spans[2:])):
            first = starts.min()
            inputs += (transfers.upload(letters[first : (starts + lengths).max()]),)
            starts -= first
        scores, cigars = np.empty(spans.shape[1], np.int64), np.empty(spans.shape[1] if trace else 0, object)

        # A pair gets the smallest group of threads that covers it in one strip, or else the largest.
        rows = NARROW_ROWS if narrow else WIDE_ROWS
        kinds = np.searchsorted(rows * np.array(GROUP_SIZES[:-1]), pairs.a_lengths)
        for kind in np.flatnonzero(np.bincount(kinds)):
            variant = Variant(narrow, trace or gains.opening > 0, trace, GROUP_SIZES[kind])
            chosen = np.flatnonzero(kinds == kind)
            strips = np.maximum(1, -(-pairs.a_lengths[chosen] // (variant.lanes * rows)))
            steps = strips * (pairs.b_lengths[chosen] + 2 * variant.lanes)
            chosen = chosen[np.argsort(-steps, kind="stable")]  # neighbours share a warp, and short ones end
            scores[chosen], found = self._launch(
                variant, inputs, spans.T[chosen], int(steps.max()), transfers
            )
            if trace:
                cigars[chosen] = found
        return scores, cigars.tolist()

    def _launch(
        self, variant: Variant, inputs: tuple, spans: np.ndarray, most_steps: int, transfers: Transfers
    ) -> tuple[np.ndarray, list[str]]:
        count, groups = len(spans), WARP // variant.lanes
        column_room = int(spans[:, 3].max()) + 4 * variant.lanes
        step_room = most_steps * variant.trace
        cigar_rooms = (spans[:, 1] + spans[:, 3]) * (2 * variant.trace)
        draft_room = int(cigar_rooms.max())
        warp_bytes = (
            groups * column_room * 4,
            groups * column_room * 8,
            step_room * WARP * (16 if variant.narrow else 4),
            groups * draft_room,
        )
        warps = max(1, min(-(-count // groups), self.most_warps, self.scratch_bytes // sum(warp_bytes)))
        slots, edges, planes, drafts = (self.cupy.empty(warps * size, np.uint8) for size in warp_bytes)
        results = self.cupy.empty((count, 3), np.int64)
        text = self.cupy.empty(int(cigar_rooms.sum()), np.uint8)
        arguments = (
            *(*inputs, transfers.upload(spans), np.int32(count)),
            *(slots, edges, np.int64(column_room), planes, np.int64(step_room), drafts, np.int64(draft_room)),
            *(self.cupy.zeros(2, np.int64), results, text),
        )
        _start(load_module(PAIRS_SOURCE, **variant.macros()).get_function("align_pairs"), warps, arguments)
        scores, starts, ends = transfers.download(results).T
        if not variant.trace:
            return scores, []
        cigars = str(transfers.download(text[: ends.max()]).data, "ascii")
        return scores, [cigars[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]

    def sweep(self, block: Block, gains: Gains, spacing: int, advance: Advance) -> Grid:
        transfers, grid = Transfers(), Grid.blank(block, spacing)
        m, n = block.a.size, block.b.size
        rows, columns = (self.cupy.empty(lines.shape, np.int32) for lines in (grid.rows, grid.columns))
        rows[0].set(block.top)
        columns[0].set(block.left)
        arguments = (
            *_upload_gains(gains, transfers),
            *(transfers.upload(block.a), np.int32(m), transfers.upload(block.b), np.int32(n)),
            *(np.int32(block.corner), np.int32(spacing), rows, columns, self.cupy.zeros(n, np.uint64)),
        )
        kernel = load_module(SWEEP_SOURCE, AFFINE=gains.opening > 0).get_function("sweep")
        strip_rows = WARP * WIDE_ROWS
        band_rows = strip_rows * max(1, LONGEST_CALL_CELLS // (strip_rows * n))
        for start in range(0, m, band_rows):
            end = min(m, start + band_rows)
            first, last = start // strip_rows, -(-end // strip_rows)
            band = (transfers.upload(np.array([first], np.int32)), np.int32(last))
            _start(kernel, min(last - first, self.most_warps), arguments + band)
            self.cupy.cuda.get_current_stream().synchronize()
            advance((end - start) * n)
        rows.get(out=grid.rows)
        columns.get(out=grid.columns)
        return grid


def _upload_gains(gains: Gains, transfers: Transfers) -> tuple:
    """The first four arguments of each kernel."""
    slot_of, table = map(transfers.upload, (gains.slot_of, gains.table))
    return slot_of, table, np.int32(len(table)), np.int32(gains.opening)


def _start(kernel: Any, warps: int, arguments: tuple) -> None:
    _, table, *_ = arguments
    kernel((warps,), (WARP,), arguments, shared_mem=len(table) * PROFILE_BYTES_PER_LETTER)


@cache
def _size_of(card: int) -> tuple[int, int]:
    properties = require_cupy().cuda.runtime.getDeviceProperties(card)
    return properties["multiProcessorCount"], properties["totalGlobalMem"]


@cache
def _stream_pool(card: int, threads: int) -> ThreadPoolExecutor:
    """Kept for the life of the process, since CuPy reuses memory only within a stream."""
    cuda = require_cupy().cuda

    def take_a_stream() -> None:
        cuda.Device(card).use()
        cuda.Stream(non_blocking=True).use()

    return ThreadPoolExecutor(threads, initializer=take_a_stream)
