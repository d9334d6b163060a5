"""MyHDL's signals as we use them: unsigned, wrapping, and with a type that a checker can follow."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

import myhdl


class Signal(Protocol):
    """A `myhdl.Signal` of a `bool`, or of an unsigned `modbv`. Its length is its width."""

    @property
    def next(self) -> "myhdl.modbv": ...
    @next.setter
    def next(self, value: "Signal | int") -> None: ...

    def __len__(self) -> int: ...
    def __index__(self) -> int: ...
    def __getitem__(self, bits: "Signal | int | slice") -> int: ...
    def __invert__(self) -> int: ...
    def __add__(self, other: "Signal | int") -> int: ...
    def __radd__(self, other: int) -> int: ...
    def __sub__(self, other: "Signal | int") -> int: ...
    def __rsub__(self, other: int) -> int: ...
    def __mul__(self, other: "Signal | int") -> int: ...
    def __and__(self, other: "Signal | int") -> int: ...
    def __or__(self, other: "Signal | int") -> int: ...
    def __ror__(self, other: int) -> int: ...
    def __lshift__(self, places: "Signal | int") -> int: ...
    def __rshift__(self, places: "Signal | int") -> int: ...
    def __lt__(self, other: "Signal | int") -> bool: ...
    def __le__(self, other: "Signal | int") -> bool: ...
    def __gt__(self, other: "Signal | int") -> bool: ...
    def __ge__(self, other: "Signal | int") -> bool: ...


class Ports(SimpleNamespace):
    """Signals by name."""

    def only(self, *names: str, prefix: str = "") -> dict[str, Signal]:
        """Some of them, for connecting to ports that have the same names without `prefix`."""
        return {name: getattr(self, prefix + name) for name in names}

    if TYPE_CHECKING:

        def __getattribute__(self, name: str) -> Signal: ...


class Port(NamedTuple):
    direction: Literal["input", "output"]
    width: int
    latency: int | None = None
    """Cycles from the inputs to this output, where that is fixed."""


def new_signal(width: int, value: int = 0, kind: Callable[[Any], Signal] = myhdl.Signal) -> Signal:
    if width < 1 or not 0 <= value < 1 << width:
        raise ValueError(f"a signal of {width} bits cannot hold {value}")
    return kind(bool(value) if width == 1 else myhdl.modbv(value)[width:])


def new_number(width: int) -> Signal:
    """A signal that wraps even if it has one bit, where any other is a `bool`."""
    signal: Signal = myhdl.Signal(myhdl.modbv(0)[width:])
    return signal


def new_reset() -> Signal:
    return myhdl.ResetSignal(0, active=1, isasync=False)


def is_constant(signal: Signal) -> bool:
    return isinstance(signal, myhdl.Constant)


def index_width(count: int) -> int:
    """Bits to number `count` things; at least two, since MyHDL's one-bit signals do no arithmetic."""
    return max(2, (count - 1).bit_length())
