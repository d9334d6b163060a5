"""What can be varied, read from the fields of the cards and the cores, and the design at each point."""

import difflib
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple, get_args

from phylocore.backends import Backend
from phylocore.errors import InputError
from phylocore.hardware import choose_family, configure_core
from phylocore.host.card.dram import Dram
from phylocore.host.card.settings import Card, Fabric, read_card
from phylocore.implementation import family_on
from phylocore.rtl.cores import CORES, Core

MOST_POINTS = 10_000
Value = int | float | bool | str
Choice = dict[str, Value]
"""A value for each varied setting, by the name that the user gave it."""

_WORDS = {int: "a whole number", float: "a number", bool: "true or false", str: "a name"}


class Setting(NamedTuple):
    home: str
    """`backend` for an option of the command line; or `card`, `dram`, `fabric` or `core`."""
    field: str
    kind: type

    def parse(self, name: str, given: object) -> Value:
        """Text is read as the command line has it."""
        value: Any = str(given) if isinstance(given, Path) else given
        if isinstance(value, str) and self.kind is not str:
            with suppress(ValueError, KeyError):
                value = _from_text(value, self.kind)
        accepted: Any = {int: Integral, float: Real}.get(self.kind, self.kind)
        is_of_kind = isinstance(value, accepted) and isinstance(value, bool) == (self.kind is bool)
        if not is_of_kind or (self.kind is float and not math.isfinite(value)):
            raise InputError(f"--vary {name}: each value must be {_WORDS[self.kind]}, not {given!r}")
        return int(value) if isinstance(value, Integral) and self.kind is float else self.kind(value)


def _from_text(text: str, kind: type) -> Value:
    if kind is bool:
        return {"true": True, "false": False}[text.lower()]
    with suppress(ValueError):
        return int(text, 16 if text.lower().startswith("0x") else 10)
    number = float(text)
    return int(number) if number.is_integer() else number


def _plain_fields(home: str, owner: Any) -> dict[str, Setting]:
    return {
        field.name: Setting(home, field.name, kind)
        for field in fields(owner)
        for kind in (field.type, *get_args(field.type))
        if kind in _WORDS and "derived" not in field.metadata
    }


def _settings() -> dict[str, Setting]:
    """Where a name has several homes, an option comes before the card, and the card before the core."""
    of_cores = {name: each for core in CORES.values() for name, each in _plain_fields("core", core).items()}
    del of_cores["name"]
    shaping = {*of_cores, *(option for core in CORES.values() for option in core.options)}
    options = {name: each for name, each in _plain_fields("backend", Backend).items() if name in shaping}
    dram, fabric = _plain_fields("dram", Dram), _plain_fields("fabric", Fabric)
    named = {"card": "card_file", "core": "core_name", "family": "family"}
    return {
        **of_cores,
        **dram,
        **_plain_fields("card", Card),
        **options,
        **{name: Setting("backend", field, str) for name, field in named.items()},
        **{f"{each.home}.{name}": each for name, each in (dram | fabric).items()},
    }


SETTINGS = _settings()


def _setting(name: str) -> Setting:
    if name not in SETTINGS:
        near = difflib.get_close_matches(name, SETTINGS, 1)
        known = ", ".join(sorted(each for each in SETTINGS if not each.startswith("dram.")))
        hint = f"did you mean {near[0]}?" if near else f"the settings are {known}"
        raise InputError(f"--vary: unknown setting {name!r}; {hint}")
    return SETTINGS[name]


@dataclass(frozen=True)
class Design(Backend):
    """A back end whose card and core have some fields changed."""

    family: str | None = None
    changes: tuple[tuple[Setting, Value], ...] = ()

    def _changed(self, home: str) -> dict[str, Any]:
        return {setting.field: value for setting, value in self.changes if setting.home == home}

    @cached_property
    def card(self) -> Card:
        card, changed = read_card(self.card_file), self._changed("card")
        if self.lanes is not None:  # the card's own count may not suit its changed ports
            changed["lanes"] = self.lanes
        for home in "dram", "fabric":
            if self._changed(home):
                changed[home] = replace(getattr(card, home), **self._changed(home))
        return replace(card, **changed)

    @cached_property
    def core(self) -> Core:
        configured = super().core
        assert configured
        return replace(configured, **self._changed("core"))

    @property
    def deepens(self) -> bool:
        return super().deepens and "bank_depth" not in self._changed("card")

    @property
    def family_name(self) -> str:
        return choose_family(self.family, self.card)

    def modelled_on_link(self, bytes_per_cycle: float) -> "Design":
        """On the fast model, behind a link with no latency."""
        link = (SETTINGS["link_bytes_per_cycle"], bytes_per_cycle), (SETTINGS["link_latency"], 0)
        return replace(self, name="model", changes=(*self.changes, *link))


def design(base: Backend, choice: Mapping[str, Value], family: str | None = None) -> Design:
    """The back end of one point, for `likelihood` or `mcmc`. An invalid one raises InputError."""
    choice = {name: _setting(name).parse(name, value) for name, value in choice.items()}
    options = _options(base, choice, family)
    for name in choice:
        if reason := _why_inapplicable(name, options):
            raise InputError(reason)
    changes = *getattr(base, "changes", ()), *((SETTINGS[name], value) for name, value in choice.items())
    try:
        return Design(**options, changes=changes)
    except ValueError as error:
        raise InputError(str(error).removeprefix("--")) from error


def _options(base: Backend, choice: Mapping[str, Value], family: str | None) -> dict[str, Any]:
    given = {field.name: getattr(base, field.name) for field in fields(Backend)} | {"family": family}
    return given | {SETTINGS[name].field: v for name, v in choice.items() if SETTINGS[name].home == "backend"}


def _why_inapplicable(name: str, options: Mapping[str, Any]) -> str | None:
    (home, field, _), card = SETTINGS[name], read_card(options["card_file"])
    core = CORES[options["core_name"] or "stream"]
    if home in ("dram", "fabric"):
        lacks = getattr(card, home) is None
        return f"{name} needs a card with [{home}], such as --card u55c" if lacks else None
    if card.dram and field in card.settings() and card.settings()[field] is None:
        return f"{name} is for SRAM banks, and this card has DRAM"
    if not hasattr(core, field) and any(hasattr(other, field) for other in CORES.values()):
        return f"{name} does not apply to core {core.name}"
    return None


def read_axes(texts: Iterable[str]) -> dict[str, list[str]]:
    """From texts such as `lanes=1,2,4` and `adder_latency=4..9`."""
    axes: dict[str, list[str]] = {}
    for text in texts:
        name, _, values = (part.strip() for part in text.partition("="))
        if not values or values.endswith(","):
            raise InputError(f"--vary takes NAME=VALUE,... with no spaces, as in lanes=1,2,4, not {text!r}")
        axes.setdefault(name.replace("-", "_"), []).extend(
            value for item in values.split(",") if item.strip() for value in _expanded(item.strip())
        )
    return axes


def _expanded(item: str) -> Iterator[str]:
    if not (span := re.fullmatch(r"(\d{1,18})\.\.(\d{1,18})", item)):
        yield item
    elif 0 <= int(span[2]) - int(span[1]) < MOST_POINTS:
        yield from map(str, range(int(span[1]), int(span[2]) + 1))
    else:
        raise InputError(f"--vary: {item} must rise, and by less than {MOST_POINTS:,}")


def checked_axes(vary: Mapping[str, Any], base: Backend, family: str | None) -> dict[str, list[Value]]:
    """Refuse what is wrong with the sweep as a whole. What is wrong with one point is left for its row."""
    axes: dict[str, list[Value]] = {}
    fixed = _options(base, {}, family)
    for name, given in vary.items():
        setting = _setting(name)
        if setting in map(SETTINGS.get, axes):
            raise InputError(f"--vary: {name} is given under two names")
        if setting.home == "backend" and fixed[setting.field] is not None:
            raise InputError(f"{name} is both given and varied: leave out --{name.replace('_', '-')}")
        values = [given] if isinstance(given, str) or not isinstance(given, Iterable) else given
        axes[name] = list(dict.fromkeys(setting.parse(name, value) for value in values))
        if not axes[name]:
            raise InputError(f"--vary {name}: give at least one value")
    if (count := math.prod(map(len, axes.values()))) > MOST_POINTS:
        raise InputError(f"this sweep has {count:,} points, and the most is {MOST_POINTS:,}")

    for card in axes.get("card", ()):
        read_card(str(card))
    for core in axes.get("core", ()):
        configure_core(str(core), None, None, Card())
    for each in filter(None, axes.get("family", [family])):
        family_on(Card(), str(each))
    hosts = choices({name: axes[name] for name in ("card", "core") if name in axes})
    for name in axes:
        reasons = [_why_inapplicable(name, _options(base, host, family)) for host in hosts]
        if all(reasons):
            raise InputError(f"--vary: {reasons[0]}")
    return axes


def choices(axes: Mapping[str, list[Value]]) -> list[Choice]:
    """Every mix of the values. The last setting changes fastest."""
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
