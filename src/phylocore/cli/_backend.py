"""The options that make up a `phylocore.backends.Backend`."""

from pathlib import Path
from typing import Annotated

import typer

BackendOption = Annotated[
    str,
    typer.Option(
        "--backend",
        metavar="NAME",
        help="model (fast, exact), rtl (Verilator), myhdl, reference (float64), cuda, or module:Class.",
    ),
]
CoreOption = Annotated[
    str | None, typer.Option("--core", metavar="NAME", help="stream (the default), paper-v2p or paper-v6.")
]
LanesOption = Annotated[int | None, typer.Option("--lanes", help="1 (the default), 2, 4 or 8; stream only.")]
LogOption = Annotated[
    str | None,
    typer.Option("--log", metavar="NAME", help="accurate (the default), or paper for the paper's own log."),
]
CardOption = Annotated[
    Path | None,
    typer.Option("--card", metavar="FILE", help="A TOML file: banks, link, clock and tile."),
]
UnitOption = Annotated[
    str | None, typer.Option("--unit", metavar="NAME", help="One unit or pipeline, such as multiply.")
]
