"""The options that the GPU targets' commands share."""

from enum import StrEnum
from typing import Annotated

import typer


class Device(StrEnum):
    auto = "auto"
    cuda = "cuda"
    cpu = "cpu"


MatchOption = Annotated[int | None, typer.Option(help="Score of two equal letters.  [default: 1]")]
MismatchOption = Annotated[int | None, typer.Option(help="Score of two unequal letters.  [default: -1]")]
GapOpenOption = Annotated[int, typer.Option(help="Cost of a gap's first position.")]
GapExtendOption = Annotated[int, typer.Option(help="Cost of each further position.")]
MatrixOption = Annotated[
    str | None, typer.Option(help="Score letters by BLOSUM62, PAM250, NUC.4.4 and so on, or by an NCBI file.")
]
DeviceOption = Annotated[Device, typer.Option(help="auto takes the GPU where there is one.")]
ThreadsOption = Annotated[int | None, typer.Option(min=1, help="Most CPU threads to use.  [default: all]")]


def describe(device: str) -> str:
    from phylocore.gpu.device import gpu_name

    return f"cuda ({gpu_name()})" if device == "cuda" else device
