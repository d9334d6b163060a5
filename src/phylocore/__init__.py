"""An open accelerator for the phylogenetic likelihood function."""

from pathlib import Path

from phylocore.compiled import drop_stale_code

drop_stale_code(Path(__file__).parent)
