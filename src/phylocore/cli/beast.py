from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from phylocore.cli._backend import BackendOption, Hardware, ThreadsOption
from phylocore.cli._output import JsonOption


def command(
    *,
    xml: Annotated[Path, typer.Argument(metavar="FILE.xml", help="An analysis for BEAST 1 or BEAST 2.")],
    options: Annotated[
        list[str] | None, typer.Argument(metavar="[-- OPTIONS]", help="BEAST's own, such as -seed 1.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier run's results.")] = False,
    backend_name: BackendOption = "model",
    hardware: Hardware,
    threads: ThreadsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run the installed BEAST 1 or BEAST 2 with its likelihoods computed on the accelerator.

    An analysis that BEAST would compute on the CPU is refused. With --json, BEAST prints to standard error.

    Example: phylocore beast examples/beast2.xml -- -seed 1
    """
    from phylocore.cli._client import run_and_report
    from phylocore.host.beagle import run_beast

    backend = hardware.backend(backend_name, threads=threads)
    options = options or []
    is_double = backend.name == "reference"
    open_engine = partial(backend.open, spot_checks=True)
    run = partial(run_beast, xml, open_engine, options=options, overwrite=overwrite, is_double=is_double)
    run_and_report(run, backend, {"file": str(xml), "options": options, "overwrite": overwrite}, as_json)
