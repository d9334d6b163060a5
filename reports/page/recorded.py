"""The GPU targets and the sampler, whose studies are recorded on machines that can run them."""

import json
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from matplotlib.figure import Figure
from matplotlib.text import Text

from phylocore.reports import alignment, gpu_likelihood, inference, reconstruction
from phylocore.reports.page.content import SOURCES, Block, Column, Command, Plot, Row, Section, Source, Table

STUDIES = {
    inference: ("The sampler beside MrBayes", "FOLDER"),
    gpu_likelihood: ("Likelihood on a GPU", ""),
    alignment: ("Alignment on a GPU", "FOLDER"),
    reconstruction: ("Suffix sorting and reconstruction on a GPU", "GENOME"),
}
"""Each module with its title, and what its command takes."""


def section(study: ModuleType) -> Section:
    (title, argument), name = STUDIES[study], study.MEASURED.stem
    command = Command(f"python -m {study.__name__} {argument}".strip())
    if not study.MEASURED.exists():
        return Section(name, title, ["Nothing is recorded. To record it:", command])
    data = json.loads(study.MEASURED.read_text())
    blocks: list[Block] = [
        "Recorded earlier, on the hardware that the figures name, by this command:",
        command,
    ]
    for key, figure in study.figures(data).items():
        caption = figure.get_suptitle() or figure.axes[0].get_title()
        blocks.append(Plot(key.replace("-", "_"), f"{caption}.", figure, _sources(figure), [name]))
    columns = [Column("quantity", "Quantity"), Column("value", "Value", "measured")]
    blocks.append(Table(name, "Everything recorded", columns, list(_flattened(data, ())), display="file"))
    return Section(name, title, blocks)


def _sources(figure: Figure) -> list[Source]:
    """A study's figure says in its own labels where a series is anything but measured."""
    labels = " ".join(text.get_text() for text in figure.findobj(Text))
    return ["measured", *(source for source in SOURCES if source != "measured" and source in labels)]


def _flattened(data: Any, path: tuple[str, ...]) -> Iterator[Row]:
    if isinstance(data, dict | list):
        for key, inner in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _flattened(inner, (*path, str(key)))
    else:
        yield {"quantity": " / ".join(path), "value": data}
