"""The real alignments that the studies run on. They belong to others, so they are not bundled."""

import os
from pathlib import Path

from phylocore.errors import InputError


def study_file(name: str) -> Path:
    folder = Path(os.environ.get("PHYLOCORE_DATA", "../shared/data"))
    path = folder / "phylo" / name
    if not path.is_file():
        raise InputError(f"this study needs phylo/{name}: set PHYLOCORE_DATA to the folder that has it")
    return path
