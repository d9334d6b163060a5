"""A report's data: report.json, and a CSV file for each table."""

import csv
import io
import json
import sys
from pathlib import Path
from typing import Any

from phylocore.errors import InputError
from phylocore.reports.page.content import Report, Row, Table
from phylocore.reports.page.escaping import csv_cell

FORMAT, FORMAT_VERSION = "phylocore report", 1


def as_json(report: Report) -> str:
    tables = {
        table.name: {
            "caption": table.caption,
            "keys": [column.key for column in table.columns[: table.keys]],
            "columns": {
                column.key: {"label": column.label, "source": column.source} for column in table.columns
            },
            "rows": _rows(table),
        }
        for table in report.tables
    }
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "settings": report.settings,
        "tables": tables,
    }
    return json.dumps(document, allow_nan=False, separators=(",", ":")) + "\n"


def as_csv(table: Table) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(column.key for column in table.columns)
    writer.writerows(map(csv_cell, row.values()) for row in _rows(table))
    return text.getvalue()


def _rows(table: Table) -> list[Row]:
    return [{column.key: row.get(column.key) for column in table.columns} for row in table.rows]


def read_report(path: Path) -> tuple[Row, dict[str, list[Row]]]:
    """An earlier report's settings, and the rows of each of its tables."""
    try:
        document = json.loads(path.read_bytes())
        if document["format"] != FORMAT:
            raise ValueError
        version = document["format_version"]
        if version == FORMAT_VERSION:
            settings = dict(document["settings"].items())
            return settings, {
                name: [*map(_plain, table["rows"])] for name, table in document["tables"].items()
            }
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise InputError(f"{path} is not the report.json of a phylocore report") from None
    raise InputError(f"{path} has format version {version!r}, and this phylocore reads {FORMAT_VERSION}")


def _plain(row: Any) -> Row:
    for value in row.values():
        if not (value is None or isinstance(value, str) or abs(value) <= sys.float_info.max):
            raise ValueError
    return row
