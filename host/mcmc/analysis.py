"""A whole analysis, from its first checkpoint to its summary.

A kill at any moment is safe because of the order of writing. The first checkpoint comes before any other
file, each later one comes after the samples that it counts, and resuming drops what followed it.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any, cast

from phylocore.errors import InputError
from phylocore.host.alignment import Partition
from phylocore.host.engine import Engine
from phylocore.host.mcmc.cards import Cards
from phylocore.host.mcmc.checkpoint import Checkpoint, fingerprint, read_checkpoint, write_checkpoint
from phylocore.host.mcmc.growing_file import check_mark
from phylocore.host.mcmc.output import CHECKPOINT, SUMMARIES, Output
from phylocore.host.mcmc.problem import Problem, with_default_model
from phylocore.host.mcmc.recorder import Recorder
from phylocore.host.mcmc.sampler import Sampler, SavedSampler, start_sampler
from phylocore.host.mcmc.settings import Settings
from phylocore.host.mcmc.summary import Result, summarise
from phylocore.host.partitions import Data, as_partitions
from phylocore.host.ranks import Ranks
from phylocore.host.timeline import Timeline
from phylocore.host.tree import Tree

Watcher = Callable[[int, int, float | None], None]
"""Is told the generation, the last generation and the ASDSF, a few times a second."""

CHECKPOINT_SECONDS = 5.0
SAMPLES_BETWEEN_COMPARISONS = 10
_WATCH_SECONDS = 0.2


def saved_settings(out: str | Path) -> Settings | None:
    """The settings of the analysis with this prefix, if there is one."""
    path = Output(out)[CHECKPOINT]
    return read_checkpoint(path).settings if path.exists() else None


def analyse(
    alignment: Data,
    out: str | Path,
    settings: Settings,
    open_engine: Callable[[], Engine],
    *,
    engine_identity: Mapping[str, Any] | None = None,
    engine_options: Mapping[str, Any] | None = None,
    start_tree: Tree | None = None,
    inputs: Sequence[Path] = (),
    resume: bool = False,
    overwrite: bool = False,
    communicator: Any = None,
    watch: Watcher | None = None,
    timeline: Timeline | None = None,
) -> Result:
    """Sample, and write the files that start with `out`.

    `engine_identity` is any JSON that must be the same on resuming, and `engine_options` any that is only
    kept. `inputs` are files that must not be written over. With an mpi4py `communicator`, every rank makes
    this call and gets the same result, and the first alone reads and writes the output. The result has times
    if the engines are opened on `timeline`.
    """
    if resume and overwrite:
        raise InputError("--resume keeps the earlier output and --overwrite replaces it: choose one")
    partitions = as_partitions(alignment)
    if start_tree is not None and start_tree.names != partitions[0].alignment.names:
        raise InputError("the starting tree's tips are not the alignment's taxa, in their order")
    output, ranks = Output(out), Ranks(communicator)
    identity, options = dict(engine_identity or {}), dict(engine_options or {})
    with ExitStack() as stack:
        earlier = None
        if ranks.rank == 0:
            stack.enter_context(output.claimed(inputs))
            if resume and output[CHECKPOINT].exists():
                earlier = _resumable(output, partitions, settings, identity)
            elif not overwrite:
                _refuse_existing(output)
            settings = earlier.settings if earlier else with_default_model(settings.resolved(), partitions)
        settings = ranks.from_first(settings)
        problem = Problem(partitions, settings)
        checkpoint = ranks.from_first(
            replace(earlier, engine=identity, options=options)
            if earlier
            else Checkpoint(
                settings, fingerprint(partitions), identity, start_sampler(problem, start_tree), {}, options
            )
        )
        # The engines come first: if they refuse the job, no file has been touched.
        cards = stack.enter_context(closing(Cards()))
        sampler = Sampler(problem, checkpoint.sampler, open_engine, cards, ranks, timeline or Timeline())
        recorder = None
        if ranks.rank == 0:
            output.remove([output[ending] for ending in SUMMARIES] if earlier else output.existing())
            stack.callback(output.restore_access)
            write_checkpoint(output[CHECKPOINT], checkpoint)
            recorder = Recorder(output, problem, checkpoint.marks)
            output.restore_access()

        def save() -> SavedSampler:
            saved = sampler.saved()
            if recorder:
                write_checkpoint(
                    output[CHECKPOINT], replace(checkpoint, sampler=saved, marks=recorder.marks())
                )
            return saved

        _sample(sampler, settings, ranks, recorder, save, watch if ranks.rank == 0 else None)
        times = sampler.times() if timeline else None
        end, last_samples = save(), sampler.cold_samples()
        result = None
        if recorder:
            # This comes after the checkpoint, so that a longer run goes on without it.
            if end.generation % settings.sample_every:
                recorder.add_samples(end.generation, last_samples)
            result = summarise(output, problem, recorder.splits, end, last_samples, cards.first_card(), times)
        return cast(Result, ranks.from_first(result))


def _sample(
    sampler: Sampler,
    settings: Settings,
    ranks: Ranks,
    recorder: Recorder | None,
    save: Callable[[], object],
    watch: Watcher | None,
) -> None:
    compare_every = SAMPLES_BETWEEN_COMPARISONS * settings.sample_every

    def record() -> None:
        samples = sampler.cold_samples()
        if recorder:
            recorder.add_samples(sampler.generation, samples)
            if sampler.generation and sampler.generation % compare_every == 0:
                recorder.add_comparison(sampler.generation)

    def runs_agree() -> bool:
        """Never so early that samples from the tuning would outlast the burn-in."""
        generation = sampler.generation
        if not settings.stop_at or generation % compare_every:
            return False
        asdsf = ranks.from_first(recorder.asdsf if recorder else None)
        is_tuned = settings.first_kept(generation) >= (settings.tune or 0)
        return is_tuned and asdsf is not None and asdsf <= settings.stop_at

    if sampler.generation == 0:
        record()
    elif recorder:
        recorder.compare_runs(sampler.generation - sampler.generation % settings.sample_every)
    next_watch, next_save = 0.0, monotonic() + CHECKPOINT_SECONDS
    while sampler.generation < settings.generations and not runs_agree():
        now = monotonic()
        if watch and recorder and now >= next_watch:
            watch(sampler.generation, settings.generations, recorder.asdsf)
            next_watch = now + _WATCH_SECONDS
        is_time_to_save = sampler.advance(signal=now >= next_save)
        if sampler.generation % settings.sample_every == 0:
            record()
        if is_time_to_save:
            began = monotonic()
            save()
            # Large trees and slow disks wait longer, so that saving stays a small share of the time.
            next_save = monotonic() + max(CHECKPOINT_SECONDS, 20 * (monotonic() - began))


def _resumable(
    output: Output, partitions: Sequence[Partition], settings: Settings, engine: dict[str, Any]
) -> Checkpoint:
    checkpoint = read_checkpoint(output[CHECKPOINT])
    settings = settings.continuing(checkpoint.settings)
    if checkpoint.alignment != fingerprint(partitions):
        raise InputError(
            f"cannot resume: {output[CHECKPOINT]} is of another alignment, or of other partitions of it"
        )
    checkpoint.check_engine(engine)
    if settings.generations < (done := checkpoint.sampler.generation):
        raise InputError(f"cannot resume with --generations {settings.generations}: {done} are already done")
    for ending, mark in checkpoint.marks.items():
        check_mark(output[ending], mark)
    return replace(checkpoint, settings=settings)


def _refuse_existing(output: Output) -> None:
    if existing := output.existing():
        resuming = "go on with --resume, " if output[CHECKPOINT] in existing else ""
        raise InputError(
            f"{existing[0]} exists: {resuming}choose another --out, or replace it with --overwrite"
        )
