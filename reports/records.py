"""The results of long studies, which are kept in measured/ so that a report need not repeat them."""

import json
from pathlib import Path
from typing import Any

from phylocore.files import replacing


def recorded_file(study: str) -> Path:
    return Path(__file__).parent / "measured" / f"{study}.json"


def record(results: Any, path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(results, indent=1, allow_nan=False) + "\n")
