"""Alignments from the studies that the paper used. They are TreeBASE's, so they are not bundled."""

import os
from pathlib import Path

from phylocore.errors import InputError


def paper_file(name: str) -> Path:
    folder = Path(os.environ.get("PHYLOCORE_DATA", "../shared/data"))
    path = folder / "phylo" / name
    if not path.is_file():
        raise InputError(
            f"the paper's studies need phylo/{name}: set PHYLOCORE_DATA to the folder that has it"
        )
    return path
