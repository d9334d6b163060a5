"""Bayesian inference of a tree on any back end: what `phylocore mcmc` runs."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from phylocore.backends import Backend
from phylocore.errors import InputError
from phylocore.gpu.sharing import claim_share
from phylocore.host.alignment import Alignment, Partition
from phylocore.host.buffers import Buffers
from phylocore.host.formats import SavedAlignment, read_partitions, read_tree
from phylocore.host.mcmc import Consensus, Result, Settings, Watcher, analyse, robinson_foulds, saved_settings
from phylocore.host.mcmc.chains import STARTING_BRANCH
from phylocore.host.mcmc.output import Output
from phylocore.host.mcmc.problem import DEFAULT_MODELS
from phylocore.host.partitions import Data, as_partitions, choose_models, files_read
from phylocore.host.ranks import Ranks
from phylocore.host.substitution import parse_model
from phylocore.host.timeline import Timeline
from phylocore.host.tree import Tree
from phylocore.progress import console
from phylocore.resuming import identity_of, options_of, saved_backend

__all__ = [
    "Consensus",
    "Result",
    "Settings",
    "error_against_float64",
    "mcmc",
    "robinson_foulds",
    "saved_backend",
    "saved_settings",
]


def mcmc(
    alignment: Data,
    out: Path | str,
    settings: Settings | None = None,
    backend: Backend | None = None,
    *,
    start_tree: Tree | Path | str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    communicator: Any = None,
    watch: Watcher | None = None,
) -> Result:
    """Run an analysis, and write the files whose names start with `out`.

    On resuming, `settings` and `backend` default to the saved ones. With an mpi4py `communicator`, every rank
    makes this call and gets the same result.
    """
    saved = saved_settings(out) if resume else None
    settings = settings or saved or Settings()
    backend = backend or (saved_backend(out, communicator) if resume else Backend())
    if settings.prior_only and backend != Backend():
        raise InputError("--prior-only computes no likelihood, so no back end, core or card applies")
    _check_records(
        backend, Output(out), max((saved or settings).cards, settings.cards, Ranks(communicator).size)
    )
    partitions = _partitions(alignment, settings, saved)
    sources = [part.alignment for part in partitions if isinstance(part.alignment, SavedAlignment)]
    files = *files_read(partitions, settings.model), settings.partitions, start_tree, backend.card_file
    commands = dict.fromkeys(command for source in sources for command in source.model_commands)
    if commands and Ranks(communicator).rank == 0:
        models = choose_models(partitions, (saved or settings).model, DEFAULT_MODELS)
        console.print(
            f"Note: these commands in the NEXUS file are not obeyed: {', '.join(commands)}. "
            f"The options set the analysis, and its model is {' and '.join(dict.fromkeys(models))}."
        )
    if isinstance(start_tree, Path | str):
        start_tree = None if saved else read_tree(start_tree, partitions[0].alignment.names, STARTING_BRANCH)
    backend = with_own_threads(backend, Ranks(communicator))
    timeline, states = Timeline(), max(len(part.alignment.alphabet.states) for part in partitions)
    return analyse(
        partitions,
        out,
        settings,
        partial(backend.open, timeline),
        engine_identity=identity_of(backend, states),
        engine_options=options_of(backend),
        start_tree=start_tree,
        inputs=[Path(file) for file in files if isinstance(file, Path | str)],
        resume=resume,
        overwrite=overwrite,
        communicator=communicator,
        watch=watch,
        timeline=timeline,
    )


def _check_records(backend: Backend, output: Output, engines: int) -> None:
    for file in backend.records:
        if engines > 1:
            raise InputError("--waves and --timeline follow one card: leave out --cards and mpirun")
        if output.is_own(file):
            raise InputError(f"{file}: two results cannot share one file")


def with_own_threads(backend: Backend, ranks: Ranks) -> Backend:
    """Ranks share their machine's cores, unless the threads were given. Every rank makes this call."""
    is_open = backend.has_threads and backend.threads is None
    return replace(backend, threads=claim_share(ranks, "cpu")) if is_open else backend


def error_against_float64(alignment: Data, result: Result) -> float:
    """The engine's log-likelihood less the true one, for the cold chain that ended with the largest error."""
    patterns = [part.alignment.compress() for part in _partitions(alignment, result.settings)]
    specs = [parse_model(part.model) for part in result.partitions]
    kinds = [spec.categories for spec in specs], [spec.ascertained for spec in specs]
    buffers = Buffers(Backend("reference").open(), patterns, 1, *kinds)
    errors = (state.log_likelihood - buffers.propose(0, *state[:3]) for state in result.last_states)
    return max(errors, key=abs)


def _partitions(data: Data, settings: Settings, saved: Settings | None = None) -> tuple[Partition, ...]:
    if isinstance(data, Path | str):
        saved = saved or settings
        return read_partitions(
            data, settings.seqtype or saved.seqtype, settings.partitions or saved.partitions
        )
    if isinstance(data, Alignment) and (settings.partitions or settings.seqtype):
        raise InputError("the settings' seqtype and partitions say how to read a file, so give its path")
    return as_partitions(data)
