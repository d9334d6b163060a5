from pathlib import Path
from typing import Annotated

import typer

from phylocore.cli._backend import Hardware
from phylocore.cli._data import PartitionsOption, SeqtypeOption
from phylocore.cli._output import JsonOption, check_outputs, print_json


def command(
    *,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the page, the CSV and the JSON.")],
    alignment: Annotated[
        Path | None, typer.Argument(help="As for the likelihood command; by default the bundled primates.")
    ] = None,
    tree: Annotated[Path | None, typer.Argument(help="Newick or NEXUS, with branch lengths.")] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=A,B,...",
            help="Any key of a card file or setting of a core, or card, core or family. 1..8 is a range. "
            "Repeat it to sweep every mix.  [default: lanes, in powers of two]",
        ),
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="M", help="As for the likelihood command.")] = None,
    seqtype: SeqtypeOption = None,
    partitions: PartitionsOption = None,
    hardware: Hardware,
    backend: Annotated[
        str, typer.Option(metavar="NAME", help="model (fast), or rtl, which builds each core with Verilator.")
    ] = "model",
    family: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="xc7, xc6v, xcup or ecp5.  [default: the card's, or xc7]"),
    ] = None,
    area: Annotated[
        bool, typer.Option(help="Find each point's area with Yosys, which takes minutes the first time.")
    ] = True,
    jobs: Annotated[
        int | None, typer.Option(help="Copies of Yosys at once.  [default: one for each CPU core]")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Sweep a card's and a core's settings, and find what each mix gives in speed, area and error.

    A sweep that was stopped goes on when it is given again.

    Example: phylocore explore --out sweep --card kv260 --vary lanes=1,2,4,8 --vary tile=64,128
    """
    from phylocore import api
    from phylocore.cli._explore import print_sweep
    from phylocore.explore import explore
    from phylocore.explore.outputs import FILES, PAGE
    from phylocore.explore.space import read_axes
    from phylocore.host.partitions import files_read
    from phylocore.reports.page.case import given_or_example

    axes = read_axes(vary or ())
    alignment, tree = given_or_example(alignment, tree)
    base = hardware.backend(backend)
    data = api.read_partitions(alignment, seqtype, partitions)
    inputs = alignment, tree, hardware.card, partitions, *files_read(data, model)
    check_outputs((out / name for name in FILES), *inputs)
    sweep = explore(data, tree, axes, model, base, family=family, area=area, jobs=jobs, out=out)
    if as_json:
        work = {"reused_points": sweep.reused_points, "synthesised_modules": sweep.synthesised_modules}
        print_json({"out": str(out), "files": FILES} | work | sweep.as_json())
    else:
        print_sweep(sweep)
        print(f"Wrote {out / PAGE}, with its data as CSV and JSON.")
