"""The options that make up a `phylocore.backends.Backend`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from phylocore.errors import InputError

if TYPE_CHECKING:
    from phylocore.backends import Backend
    from phylocore.host.card.settings import Card
    from phylocore.rtl.cores import Core


def _card_path(choice: str) -> Path:
    from phylocore.host.card.settings import card_path

    try:
        return card_path(choice)
    except InputError as error:  # Typer names the option itself
        raise typer.BadParameter(str(error).removeprefix("--card ")) from None


BackendOption = Annotated[
    str,
    typer.Option(
        "--backend",
        metavar="NAME",
        help="What computes: model (fast, with the Verilog's bits), rtl (the Verilog under Verilator), "
        "myhdl, reference (float64), cuda, board (a real card), or module:Class for a Device of your own.",
    ),
]
CoreOption = Annotated[
    str | None, typer.Option("--core", metavar="NAME", help="stream (the default), paper-v2p or paper-v6.")
]
LanesOption = Annotated[
    int | None,
    typer.Option(
        "--lanes",
        help="Pipelines side by side: from 1 to 64, at most 8 for each memory port; stream only.  "
        "[default: the card's]",
    ),
]
StatesOption = Annotated[
    int | None,
    typer.Option(
        "--states",
        help="The most states of a site that the core is built for: from 2 to 64, as in 4 for DNA and 20 for "
        "protein; stream only.  "
        "[default: the card's; or 4, but a simulated card widens to fit the data]",
    ),
]
FractionBitsOption = Annotated[
    int | None,
    typer.Option(
        "--fraction-bits",
        help="Of each value: from 10 to 23; stream only. Fewer save area and memory, and cost accuracy.  "
        "[default: 23]",
    ),
]
LogOption = Annotated[
    str | None,
    typer.Option(
        "--log", metavar="NAME", help="The logarithm: accurate (the default) or, on a paper core, paper."
    ),
]
CardOption = Annotated[
    Path | None,
    typer.Option(
        "--card",
        metavar="NAME|FILE",
        parser=_card_path,
        help='sram (the default), u55c, kv260, ulx3s, or a TOML file, which may start with base = "u55c".',
    ),
]
ThreadsOption = Annotated[
    int | None, typer.Option("--threads", help="For --backend model.  [default: one for each CPU core]")
]
UnitOption = Annotated[
    str | None, typer.Option("--unit", metavar="NAME", help="One unit or pipeline, such as multiply.")
]


@dataclass(frozen=True)
class Hardware:
    """A core, and the card that it is built for."""

    card: CardOption = None
    core: CoreOption = None
    lanes: LanesOption = None
    states: StatesOption = None
    fraction_bits: FractionBitsOption = None
    log: LogOption = None

    def as_backend_fields(self) -> dict[str, Any]:
        shape = {"lanes": self.lanes, "states": self.states, "fraction_bits": self.fraction_bits}
        return {"card_file": self.card, "core_name": self.core, "log": self.log, **shape}

    def backend(self, name: str = "model", **other_fields: Any) -> "Backend":
        from phylocore.backends import Backend

        return Backend(name, **self.as_backend_fields(), **other_fields)

    def resolved(self) -> tuple["Core", "Card"]:
        backend = self.backend()
        assert backend.core
        return backend.core, backend.card
