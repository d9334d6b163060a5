"""Checking an output path before the work starts."""

from pathlib import Path

from phylocore.errors import InputError


def check_output(path: Path, *inputs: Path | None) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder; --out needs the name of a file")
    if path.is_file() and any(source and source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is also an input, and would be overwritten; choose another --out")
