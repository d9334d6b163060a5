"""What `align` and `msa` share."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from phylocore.errors import InputError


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


def check_output(out: Path, *inputs: Path | None) -> None:
    """Refuse now what would otherwise fail, or destroy an input, after the work is done."""
    if out.is_dir():
        raise InputError(f"{out}: is a folder; --out needs a file name")
    if out.is_file() and any(path and path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out}: --out would overwrite an input")
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not os.access(nearest, os.W_OK) or (nearest != out and not nearest.is_dir()):
        raise InputError(f"{out}: cannot be written")


def describe(device: str) -> str:
    from phylocore.gpu.device import gpu_name

    return f"cuda ({gpu_name()})" if device == "cuda" else device
