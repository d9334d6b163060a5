"""A circuit is the body of one Verilog module: ports, MyHDL processes and instances of other modules.

Every signal is unsigned and wraps, as it does in Verilog. MyHDL converts these forms faithfully: operands
of equal width, a sum or product assigned whole to a signal that is wide enough, and a conditional
expression only as a whole right-hand side.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace
from typing import Any, Concatenate, Literal, NamedTuple, ParamSpec

import myhdl
from myhdl import modbv

Signal = Any
Ports = SimpleNamespace
Body = Callable[[], None]
Parameters = ParamSpec("Parameters")


class Process(NamedTuple):
    kind: Literal["comb", "seq", "seq_no_reset"]
    body: Body


class Instance(NamedTuple):
    name: str
    module: "Module"
    ports: dict[str, Signal]


class Tie(NamedTuple):
    """A signal held at a constant. MyHDL has no process for that, since it would wait for nothing."""

    target: Signal
    value: int


def new_signal(width: int, value: int = 0, kind: Callable[[Any], Signal] = myhdl.Signal) -> Signal:
    if width < 1 or not 0 <= value < 1 << width:
        raise ValueError(f"a signal of {width} bits cannot hold {value}")
    return kind(bool(value) if width == 1 else modbv(value)[width:])


def new_reset() -> Signal:
    return myhdl.ResetSignal(0, active=1, isasync=False)


def index_width(count: int) -> int:
    """Bits to number `count` things; at least two, since MyHDL's one-bit signals do no arithmetic."""
    return max(2, (count - 1).bit_length())


def captured_signals(body: Body) -> dict[str, Signal]:
    cells = zip(body.__code__.co_freevars, body.__closure__ or (), strict=True)
    return {name: c.cell_contents for name, c in cells if isinstance(c.cell_contents, myhdl.SignalType)}


class Circuit:
    def __init__(self, connected: Mapping[str, Signal]) -> None:
        self._connected = connected
        self.inputs: dict[str, Signal] = {}
        self.outputs: dict[str, Signal] = {}
        self.latencies: dict[str, int] = {}
        """Cycles from the inputs to each output, where that is fixed."""
        self.parts: list[Process | Instance | Tie] = []
        self.signals: dict[str, Signal] = {}
        self._names: dict[int, str] = {}
        self._taken: set[str] = set()

    @property
    def ports(self) -> dict[str, Signal]:
        clocking = {name: self.inputs[name] for name in ("clk", "rst") if name in self.inputs}
        return clocking | self.inputs | self.outputs

    @property
    def clk(self) -> Signal:
        return self._shared_input("clk", new_signal(1))

    @property
    def rst(self) -> Signal:
        return self._shared_input("rst", new_reset())

    def input(self, name: str, width: int = 1) -> Signal:
        return self._port(self.inputs, name, new_signal(width))

    def output(self, name: str, width: int = 1) -> Signal:
        return self._port(self.outputs, name, new_signal(width))

    def declare(self, inputs: Mapping[str, int], outputs: Mapping[str, int]) -> Ports:
        """Many ports at once, from their widths."""
        return Ports(
            **{name: self.input(name, width) for name, width in inputs.items()},
            **{name: self.output(name, width) for name, width in outputs.items()},
        )

    def expose(self, name: str, signal: Signal) -> None:
        """Make a signal that already exists an output."""
        self.assign(self.output(name, len(signal)), signal)

    def enter(self, delay: float, *signals: Signal) -> list[Signal]:
        """Begin a step of logic. Only a pipeline has anything to do here."""
        return list(signals)

    def wire(self, width: int = 1, name: str | None = None, reset_value: int = 0) -> Signal:
        """A signal. With no `name` it takes that of its variable in the first process that uses it."""
        signal = new_signal(width, reset_value)
        return self.named(name, signal) if name else signal

    def wires(self, *widths: int) -> list[Signal]:
        return [self.wire(width) for width in widths]

    def constant(self, value: int, width: int) -> Signal:
        """A number with an exact width, which becomes a `localparam`."""
        return new_signal(width, value, myhdl.Constant)

    def states(self, count: int) -> list[Signal]:
        """Codes for a state machine, which resets to the first."""
        return [self.constant(code, index_width(count)) for code in range(count)]

    def comb(self, body: Body) -> None:
        """MyHDL's `always_comb`."""
        self._add(Process("comb", body))

    def seq(self, body: Body) -> None:
        """MyHDL's `always_seq`, for control registers."""
        _ = self.clk, self.rst
        self._add(Process("seq", body))

    def seq_no_reset(self, body: Body) -> None:
        """MyHDL's `always(clk.posedge)`, for data registers."""
        _ = self.clk
        self._add(Process("seq_no_reset", body))

    def instance(self, name: str, module: "Module", **connected: Signal) -> Ports:
        """Place a module. Each port that is not connected here gets a new wire."""
        name = self.unique(name)
        ports = {}
        for port, inner in module.circuit.ports.items():
            if port in connected:
                ports[port] = self.named(port, connected.pop(port))
            elif port in ("clk", "rst"):
                ports[port] = getattr(self, port)
            else:
                ports[port] = self.named(f"{name}_{port}", new_signal(len(inner)))
            if len(ports[port]) != len(inner):
                raise ValueError(f"{module.name}.{port} has {len(inner)} bits, not {len(ports[port])}")
        if connected:
            raise ValueError(f"{module.name} has no port {', '.join(connected)}")
        self.parts.append(Instance(name, module, ports))
        return Ports(**ports)

    def assign(self, target: Signal, source: Signal) -> None:
        if len(target) != len(source):
            raise ValueError(f"{self.name_of(target)} has {len(target)} bits, not {len(source)}")
        if isinstance(source, myhdl.Constant):
            self.parts.append(Tie(target, int(source)))
            return

        def assign() -> None:
            target.next = source

        self._add(Process("comb", assign))

    def drive(self, ports: Ports, **sources: Signal) -> None:
        for port, source in sources.items():
            self.assign(getattr(ports, port), source)

    def discard(self, *signals: Signal) -> None:
        """Mark signals as unread on purpose. Verilator's lint passes over names with `unused` in them."""
        for signal in signals:
            self.assign(self.named(f"unused_{self.name_of(signal)}", new_signal(len(signal))), signal)

    def delayed(self, source: Signal, cycles: int, reset: bool = False) -> Signal:
        """`source`, some cycles later."""
        if not cycles:
            return source
        width, name = len(source), f"{self.name_of(source).split('__')[0]}__d"
        late = self.named(name, new_signal(width))
        register = "seq" if reset else "seq_no_reset"
        if cycles == 1:

            def delay() -> None:
                late.next = source

            getattr(Circuit, register)(self, delay)
            return late

        line = self.named(f"{name}_line", new_signal(width * cycles))
        top, oldest = len(line), len(line) - width

        def delay_line() -> None:
            line.next = myhdl.concat(line[oldest:0], source)

        def tap() -> None:
            late.next = line[top:oldest]

        getattr(Circuit, register)(self, delay_line)
        Circuit.comb(self, tap)
        return late

    def named(self, name: str, signal: Signal) -> Signal:
        if id(signal) not in self._names:
            name = self._names[id(signal)] = self.unique(name)
            self.signals[name] = signal
        return signal

    def name_of(self, signal: Signal) -> str:
        return self._names[id(self.named("signal", signal))]

    def unique(self, name: str) -> str:
        """Signals, instances and processes share one namespace in Verilog."""
        candidate, count = name, 1
        while candidate in self._taken:
            count += 1
            candidate = f"{name}_{count}"
        self._taken.add(candidate)
        return candidate

    def _add(self, process: Process) -> None:
        for name, signal in captured_signals(process.body).items():
            self.named(name, signal)
        self.parts.append(process)

    def _shared_input(self, name: str, default: Signal) -> Signal:
        return self.inputs[name] if name in self.inputs else self._port(self.inputs, name, default)

    def _port(self, group: dict[str, Signal], name: str, default: Signal) -> Signal:
        if name in self.signals and name not in self.inputs | self.outputs:  # an inner signal gives way
            inner = self.signals.pop(name)
            del self._names[id(inner)]
            self.named(name, inner)
            self._taken.remove(name)
        if name in self._taken:
            raise ValueError(f"the name of the port {name} is taken")
        group[name] = self.named(name, self._connected.get(name, default))
        return group[name]


@dataclass(frozen=True)
class Module:
    """A function that fills a circuit, with its parameters. Each becomes one Verilog file."""

    build: Callable[..., None]
    parameters: tuple[Any, ...]

    @property
    def name(self) -> str:
        tags = [str(p) if isinstance(p, int) else getattr(p, "tag", "") for p in self.parameters]
        return "_".join(["phylocore", self.build.__name__, *filter(None, tags)])

    def __repr__(self) -> str:
        return f"{self.name}{self.parameters}"

    @property
    def description(self) -> str:
        return inspect.getdoc(self.build) or ""

    @property
    def circuit(self) -> Circuit:
        """One elaboration, kept for its ports, latencies and parts."""
        return _kept_circuit(self)

    @property
    def latency(self) -> int:
        return max(self.circuit.latencies.values())

    def elaborate(self, connected: Mapping[str, Signal]) -> Circuit:
        circuit = Circuit(connected)
        self.build(circuit, *self.parameters)
        return circuit

    def hierarchy(self) -> list["Module"]:
        """This module and all beneath it, each once, leaves first."""
        children = dict.fromkeys(part.module for part in self.circuit.parts if isinstance(part, Instance))
        return [*dict.fromkeys(below for child in children for below in child.hierarchy()), self]


@cache
def _kept_circuit(module: Module) -> Circuit:
    return module.elaborate({})


def module(build: Callable[Concatenate[Circuit, Parameters], None]) -> Callable[Parameters, Module]:
    """Turn `build(circuit, *parameters)` into a function from the parameters to a Module."""
    return lambda *parameters: Module(build, parameters)  # type: ignore[return-value]
