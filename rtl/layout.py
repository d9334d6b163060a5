"""Named bit fields, described once for the hardware, the driver and the documents."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate


@dataclass(frozen=True)
class Field:
    name: str
    meaning: str
    width: int = 1


class Layout:
    """Fields packed upwards from bit 0."""

    def __init__(self, *fields: Field) -> None:
        self.fields = fields
        self.width = sum(field.width for field in fields)

    @cached_property
    def placed(self) -> list[tuple[Field, int]]:
        """Each field with its lowest bit."""
        return list(zip(self.fields, accumulate((f.width for f in self.fields), initial=0), strict=False))

    def pack(self, **values: int) -> int:
        lows = {field.name: low for field, low in self.placed}
        return sum(int(value) << lows[name] for name, value in values.items())

    def unpack(self, word: int) -> dict[str, int]:
        return {field.name: word >> low & (1 << field.width) - 1 for field, low in self.placed}
