from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from phylocore.cli._backend import BackendOption, Hardware, ThreadsOption
from phylocore.cli._output import JsonOption


def command(
    *,
    nexus: Annotated[Path, typer.Argument(metavar="FILE.nex", help="Data and a mrbayes block.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier run's results.")] = False,
    backend_name: BackendOption = "model",
    hardware: Hardware,
    threads: ThreadsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run the installed MrBayes (mb) with its likelihoods computed on the accelerator.

    An analysis that MrBayes would compute on the CPU is refused. With --json, MrBayes prints to standard
    error.

    Example: phylocore mrbayes examples/mrbayes.nex
    """
    from phylocore.cli._client import run_and_report
    from phylocore.host.beagle import run_mrbayes

    backend = hardware.backend(backend_name, threads=threads)
    open_engine = partial(backend.open, spot_checks=True)
    run = partial(run_mrbayes, nexus, open_engine, overwrite=overwrite)
    run_and_report(run, backend, {"file": str(nexus), "overwrite": overwrite}, as_json)
