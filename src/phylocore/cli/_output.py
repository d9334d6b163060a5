"""What every command shares: the `--json` option and how results are printed."""

import json
from collections.abc import Mapping
from typing import Annotated, Any

import typer

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object on standard output.")]


def print_json(result: Mapping[str, Any]) -> None:
    """Print strict JSON: the caller turns an infinity into null."""
    print(json.dumps(result, indent=2, allow_nan=False))


def print_rows(rows: Mapping[str, object]) -> None:
    """Print labels and values in two columns."""
    width = max(map(len, rows))
    for label, value in rows.items():
        print(f"{label:<{width}}  {value}".rstrip())
