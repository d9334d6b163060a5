"""The measurements behind the alignment report. Times are wall-clock, from host memory to host memory."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import combinations
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from Bio import AlignIO
from llvmlite.binding import get_host_cpu_name

from phylocore.errors import PhylocoreError
from phylocore.gpu.alignment import Aligner, Scoring, centre_star
from phylocore.gpu.alignment.baseline import thread_per_cell
from phylocore.gpu.sequences import read_fasta
from phylocore.gpu.strings import strings_at
from phylocore.host.threads import available_threads, thread_pool

LINEAR = Scoring(1, -1, 1, 1)
AFFINE = Scoring(2, -3, 5, 2)
BLOSUM = Scoring(matrix="BLOSUM62", gap_open=11, gap_extend=1)
DNA, PROTEIN = b"ACGT", b"ACDEFGHIKLMNPQRSTVWY"

# Name: scoring, letters, pairs, length, whether it is traced back, and the mode unless it is global.
GPU_CASES: dict[str, tuple] = {
    "affine scores, 200,000 x 1000 bp": (AFFINE, DNA, 200_000, 1000, False),
    "linear scores, 200,000 x 1000 bp": (LINEAR, DNA, 200_000, 1000, False),
    "affine traceback, 20,000 x 1000 bp": (AFFINE, DNA, 20_000, 1000, True),
    "affine scores, 1,000,000 x 150 bp": (AFFINE, DNA, 1_000_000, 150, False),
    "affine traceback, 500,000 x 150 bp": (AFFINE, DNA, 500_000, 150, True),
    "semi-global scores, 1,000,000 x 150 bp": (AFFINE, DNA, 1_000_000, 150, False, "semi-global"),
    "semi-global traceback, 500,000 x 150 bp": (AFFINE, DNA, 500_000, 150, True, "semi-global"),
    "local scores, 1,000,000 x 150 bp": (AFFINE, DNA, 1_000_000, 150, False, "local"),
    "local traceback, 500,000 x 150 bp": (AFFINE, DNA, 500_000, 150, True, "local"),
    "BLOSUM62 scores, 200,000 x 500 aa": (BLOSUM, PROTEIN, 200_000, 500, False),
    "affine score, one pair of 100 kbp": (AFFINE, DNA, 1, 100_000, False),
    "affine traceback, one pair of 200 kbp": (AFFINE, DNA, 1, 200_000, True),
}
GPU_THREADS = [128 * 4**power for power in range(6)]
WARM_UPS, REPEATS = 1, 5
CHECKED_PAIRS = 100

random = np.random.default_rng()


def processor() -> str:
    return f"{get_host_cpu_name()}, {os.cpu_count()} cores"


def seconds_of(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def median_seconds(work: Callable[[], object]) -> float:
    """Of three runs after a first that compiles and fills memory pools; of one, where that takes long."""
    work()
    first, _ = seconds_of(work)
    return first if first > 0.1 else median([first, seconds_of(work)[0], seconds_of(work)[0]])


def random_rows(letters: bytes, count: int, length: int) -> np.ndarray:
    rows = np.empty((count, length), np.uint8)

    def fill(part: np.ndarray, seed: np.random.Generator) -> None:
        part[:] = np.frombuffer(letters, np.uint8).take(seed.integers(len(letters), size=part.size))

    parts = np.array_split(rows.reshape(-1), 1 + rows.size // 2**20)
    list(thread_pool(available_threads()).map(fill, parts, random.spawn(len(parts))))
    return rows


def as_strings(rows: np.ndarray) -> list[str]:
    count, length = rows.shape
    return strings_at(rows.ctypes.data + length * np.arange(count), np.full(count, length, np.int32))


def sequences_in(path: Path) -> list[str]:
    return [record.sequence for record in read_fasta(path)]


def gene_pairs(folder: Path) -> dict[str, list[str]]:
    return {gene.upper(): sequences_in(folder / f"{gene}_human_mouse.fa") for gene in ("atxn1", "brca1")}


def _require_same(found: object, expected: object) -> None:
    if not np.array_equal(np.asarray(found), np.asarray(expected)):
        raise PhylocoreError("two aligners disagree, so their times mean nothing")


def gpu_speed(
    scoring: Scoring, letters: bytes, count: int, length: int, trace: bool, mode: str = "global"
) -> dict[str, float]:
    """GCUPS on new random sequences each time, in ordinary memory, by how they are handed over.

    `gcups` starts from uint8 arrays. `from_strings` starts from lists of strings, and also makes a string of
    each CIGAR.
    """
    gpu, cpu = (
        getattr(Aligner(scoring, device, mode=mode), "align" if trace else "scores")
        for device in ("cuda", "cpu")
    )

    def with_strings(a: list[str], b: list[str]) -> object:
        return list(gpu(a, b).cigars) if trace else gpu(a, b)

    times = []
    for _ in range(WARM_UPS + REPEATS):
        a, b = random_rows(letters, count, length), random_rows(letters, count, length)
        from_arrays, found = seconds_of(partial(gpu, a, b))
        from_strings, again = seconds_of(partial(with_strings, as_strings(a), as_strings(b)))
        times.append((from_arrays, from_strings))
    sample = slice(None, None, max(1, count // CHECKED_PAIRS))
    expected = cpu(a[sample], b[sample])
    for ours, theirs in zip(found, expected, strict=True) if trace else [(found, expected)]:
        _require_same(ours[sample], theirs)
    if trace:
        _require_same(found.spans[sample], expected.spans)
    _require_same(again[sample], expected.cigars if trace else expected)

    array_rates, string_rates = count * length**2 / 1e9 / np.array(times[WARM_UPS:]).T
    return {
        "gcups": np.median(array_rates),
        "lowest": array_rates.min(),
        "highest": array_rates.max(),
        "from_strings": np.median(string_rates),
    }


def baseline_speed() -> dict[str, float]:
    """GCUPS of the thread-per-cell kernel on one pair with linear gaps, at its best number of threads."""
    rates = {}
    for length in (1000, 16_000):
        a, b = as_strings(random_rows(DNA, 2, length))
        _require_same(
            [thread_per_cell(a, b, LINEAR, GPU_THREADS[-1])], Aligner(LINEAR, "cpu").scores([a], [b])
        )
        best = min(median_seconds(partial(thread_per_cell, a, b, LINEAR, n)) for n in GPU_THREADS[-3:])
        rates[f"{length} bp"] = length**2 / 1e9 / best
    return rates


def cpu_against_parasail(count: int, length: int, trace: bool) -> dict[str, Any]:
    """One thread's rate over that of the fastest of parasail's 16-bit global aligners."""
    import parasail

    a, b = (as_strings(random_rows(DNA, count, length)) for _ in "ab")
    matrix = parasail.matrix_create(DNA.decode(), AFFINE.match, AFFINE.mismatch)
    aligner = Aligner(AFFINE, "cpu", threads=1)

    def peer(name: str) -> list[int]:
        scores = []
        for x, y in zip(a, b, strict=True):
            result = getattr(parasail, name)(x, y, AFFINE.gap_open, AFFINE.gap_extend, matrix)
            scores.append(result.score if not trace or result.cigar else 0)
        return scores

    names = [f"nw{'_trace' * trace}_{method}_16" for method in ("scan", "striped", "diag")]
    theirs, fastest = min((median_seconds(partial(peer, name)), name) for name in names)
    _require_same(aligner.scores(a, b), peer(fastest))
    ours = median_seconds(partial(aligner.align if trace else aligner.scores, a, b))
    return {"length": length, "traceback": trace, "peer": fastest, "ratio": theirs / ours}


def thread_scaling(a: str, b: str) -> dict[str, Any]:
    """Strong: the whole pair. Weak: prefixes whose cells grow with the threads, up to the whole pair."""
    cpu, gpu = Aligner(LINEAR, "cpu", threads=1), Aligner(LINEAR, "cuda")
    _require_same([thread_per_cell(a, b, LINEAR, GPU_THREADS[-1])], cpu.scores([a], [b]))
    points = []
    for threads in GPU_THREADS:
        x, y = (side[: round(len(side) * (threads / GPU_THREADS[-1]) ** 0.5)] for side in (a, b))
        point: dict[str, Callable[[], object]] = {
            "strong": partial(thread_per_cell, a, b, LINEAR, threads),
            "weak": partial(thread_per_cell, x, y, LINEAR, threads),
            "weak_cpu": partial(cpu.scores, [x], [y]),
            "weak_gpu": partial(gpu.scores, [x], [y]),
        }
        seconds = {name: median_seconds(work) for name, work in point.items()}
        points.append({"threads": threads, "weak_cells": len(x) * len(y), **seconds})
    return {"lengths": [len(a), len(b)], "points": points}


def rank_scaling(folder: Path, device: str) -> dict[str, Any]:
    ranks = min(available_threads(), 16 if device == "cpu" else 4)
    job = [sys.executable, "-m", "phylocore.reports.alignment_ranks", str(folder), device]
    with TemporaryDirectory() as scratch:
        out = Path(scratch, "times.json")
        subprocess.run(["mpirun", "-n", str(ranks), *job, str(out)], check=True)
        return json.loads(out.read_text())


def residue_pairs(rows: list[str]) -> set[tuple[int, int, int, int]]:
    """Each two residues that share a column, as (row, position, row, position)."""
    present = np.array([[letter.isalpha() for letter in row] for row in rows])
    positions = present.cumsum(axis=1).tolist()
    return {
        (i, positions[i][column], j, positions[j][column])
        for column in range(present.shape[1])
        for i, j in combinations(np.flatnonzero(present[:, column]).tolist(), 2)
    }


def msa_accuracy(folder: Path, device: str) -> dict[str, float]:
    """Against Pfam's alignment of 38 protein kinases, with BLOSUM62 and gap costs of 11 and 1."""
    records = read_fasta(folder / "pkinase_38.fa")
    pfam = {row.id: str(row.seq) for row in AlignIO.read(folder / "pkinase_38.ref.afa", "fasta")}
    expected = residue_pairs([pfam[record.name] for record in records])
    found = residue_pairs(centre_star([record.sequence for record in records], Aligner(BLOSUM, device)).rows)
    return {"recovered": len(found & expected) / len(expected), "correct": len(found & expected) / len(found)}
