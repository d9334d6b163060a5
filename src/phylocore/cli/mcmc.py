from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated

import typer

from phylocore.cli._backend import BackendOption, Hardware, ThreadsOption
from phylocore.cli._data import PartitionsOption, SeqtypeOption
from phylocore.cli._output import JsonOption, check_outputs
from phylocore.cli._waves import Records
from phylocore.progress import console

_RECORDED_CYCLES = 100_000
"""A whole analysis would fill any disk."""


def command(
    *,
    context: typer.Context,
    source: Annotated[
        Path, typer.Argument(metavar="ALIGNMENT", help="FASTA, PHYLIP, NEXUS, Clustal, Stockholm or MEGA.")
    ],
    out: Annotated[str, typer.Option(metavar="PREFIX", help="The start of every output file's name.")],
    model: Annotated[
        str | None,
        typer.Option(
            metavar="M", help="What has no value is estimated.  [default: GTR+G4, LG+G4 or GY+F3X4]"
        ),
    ] = None,
    seqtype: SeqtypeOption = None,
    partitions: PartitionsOption = None,
    generations: Annotated[int | None, typer.Option(help="Steps of each chain.  [default: 1000000]")] = None,
    runs: Annotated[int | None, typer.Option(help="Independent runs.  [default: 2]")] = None,
    chains: Annotated[int | None, typer.Option(help="In each run, all but one heated.  [default: 4]")] = None,
    seed: Annotated[int | None, typer.Option(help="Drawn and recorded if not given.")] = None,
    clock: Annotated[bool | None, typer.Option("--clock", help="Rooted trees under a strict clock.")] = None,
    start_tree: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Start all chains here, not at random trees.")
    ] = None,
    outgroup: Annotated[
        str | None, typer.Option(metavar="NAME", help="Write trees from this taxon.  [default: the first]")
    ] = None,
    branch_prior: Annotated[
        str | None, typer.Option(metavar="NAME", help="gammadir (the default) or exponential.")
    ] = None,
    branch_rate: Annotated[
        float | None, typer.Option(help="That prior's rate.  [default: 0.1 for gammadir, 10 for exponential]")
    ] = None,
    sample_every: Annotated[int | None, typer.Option(help="Generations a sample.  [default: 500]")] = None,
    burn_in: Annotated[
        float | None, typer.Option(help="The share left out of summaries.  [default: 0.25]")
    ] = None,
    tune: Annotated[
        int | None, typer.Option(help="Generations of tuning.  [default: the burn-in, up to 100000]")
    ] = None,
    heat: Annotated[
        float | None, typer.Option(help="Chain i has power 1 / (1 + i * heat).  [default: 0.1]")
    ] = None,
    stop_at: Annotated[
        float | None, typer.Option(metavar="ASDSF", help="Stop once the runs agree this well, such as 0.01.")
    ] = None,
    prior_only: Annotated[bool | None, typer.Option("--prior-only", help="Leave the likelihood out.")] = None,
    cards: Annotated[int | None, typer.Option(help="Spread the chains over this many.  [default: 1]")] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from PREFIX.checkpoint, with its settings and back end.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an earlier analysis's files.")
    ] = False,
    backend_name: BackendOption = "model",
    hardware: Hardware,
    threads: ThreadsOption = None,
    records: Records,
    as_json: JsonOption = False,
) -> None:
    """Infer a tree by Metropolis-coupled MCMC. Under mpirun, the ranks share the chains.

    Example: phylocore mcmc examples/data/primates.nex --out primates --generations 100000 --seed 1
    """
    from phylocore.backends import Backend
    from phylocore.cli._mcmc import interruptible, print_result, watching
    from phylocore.host.formats import read_partitions
    from phylocore.host.partitions import files_read
    from phylocore.host.ranks import launched_ranks
    from phylocore.inference import Settings, error_against_float64, mcmc, saved_settings, with_own_threads
    from phylocore.resuming import saved_backend

    with interruptible(), launched_ranks() as ranks:
        saved = saved_settings(out) if resume else None
        given = {
            field.name: value
            for field in fields(Settings)
            if (value := context.params[field.name]) is not None
        }
        settings = replace(saved or Settings(), **given)
        if is_cut := records.window is None and bool(records.waves or records.timeline):
            records = replace(records, window=f":{_RECORDED_CYCLES}")
        chosen = hardware.as_backend_fields() | records.as_backend_fields()
        chosen["threads"] = threads
        if (origin := context.get_parameter_source("backend_name")) and origin.name != "DEFAULT":
            chosen["name"] = backend_name
        backend = saved_backend(out, ranks.communicator, **chosen) if resume else Backend(**chosen)
        alignment = read_partitions(source, settings.seqtype, settings.partitions)
        inputs = backend.card_file, start_tree, partitions, *files_read(alignment, settings.model)
        check_outputs(backend.records, source, *inputs)
        if is_cut:
            console.print(f"Note: the first {_RECORDED_CYCLES:,} cycles are recorded. --window picks others.")
        if resume and not saved:
            console.print(f"{out} has no checkpoint to resume from.")
        with watching(shown=ranks.rank == 0) as watch:
            result = mcmc(
                alignment,
                out,
                settings,
                backend,
                start_tree=start_tree,
                resume=resume,
                overwrite=overwrite,
                communicator=ranks.communicator,
                watch=watch,
            )
        backend = with_own_threads(backend, ranks)
    if ranks.rank == 0:
        error = None if backend.keeps_bound else error_against_float64(alignment, result)
        print_result(result, backend, error, as_json)
