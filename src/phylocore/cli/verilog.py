from pathlib import Path
from typing import Annotated

import typer

from phylocore.cli._backend import Hardware, UnitOption
from phylocore.cli._output import JsonOption, print_json


def command(
    *,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder to fill. Your own files in it are kept.")
    ],
    hardware: Hardware,
    unit: UnitOption = None,
    family: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="xc7, xc6v, xcup or ecp5: sets how products are split, and the scripts.  "
            "[default: the card's, or xc7]",
        ),
    ] = None,
    prefix: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Begins each module's name. By default, phylocore and a hash of the configuration.",
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write a core or one unit as Verilog, with a testbench, IP-XACT, a board's scripts and a C driver.

    Example: phylocore verilog --card kv260 --out ip/phylocore
    """
    from phylocore.export import export
    from phylocore.hardware import choose_family

    core, card = hardware.resolved()
    result = export(out, core, card, choose_family(family, card), unit, prefix)
    result |= {"card_name": card.name, "card": card.settings(), "ports": core.memory.ports}
    if as_json:
        print_json(result)
    else:
        print(f"Wrote {result['top']} as {len(result['files'])} files. Start with {out / 'README.md'}.")
