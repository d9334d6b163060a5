"""Formal checks of generated Verilog, by Yosys and the ABC that comes with it.

A file of properties is pasted into the module that it is about, whose inputs are then free. The first cycle
is a reset, and every register starts with any value.
"""

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from phylocore.rtl.kit.circuit import Module
from phylocore.sim.build import verilog_files
from phylocore.sim.flow.tools import YOSYS

HERE = Path(__file__).parent
POWER_UP = """
reg f_awake = 0;
always @(posedge clk) f_awake <= 1;
always @* assume (f_awake || rst);
"""
TO_GATES = (
    "memory; opt_clean; async2sync; chformal -lower; formalff -clk2ff -ff2anyinit; opt_clean; techmap; "
    "opt -fast -keepdc; setundef -anyseq; dffunmap; aigmap; opt_clean; write_aiger -zinit model.aig"
)

INDUCTION = "pdr"
REACHABLE_STATES = "orpos; reach -B 2000000"
"""Both are proofs for all time. The second suits a few counters, which the first is slow to relate."""


@dataclass(frozen=True)
class Fault:
    """The last assignment to a signal of a module gets another right-hand side."""

    module: str
    signal: str
    becomes: str

    def plant(self, texts):
        (name,) = [name for name in texts if name.startswith(f"phylocore_{self.module}")]
        *_, last = re.finditer(rf"(?<![\w.]){re.escape(self.signal)} <?= ([^;]*);", texts[name])
        return texts | {name: texts[name][: last.start(1)] + self.becomes + texts[name][last.end(1) :]}


@dataclass
class Check:
    module: Module
    properties: str
    """A file in this folder."""
    method: str
    faults: dict[str, Fault]
    """For each assertion, by its label, a fault that it must catch."""
    macros: dict[str, object] = field(default_factory=dict)
    free: tuple[Module, ...] = ()
    """Parts whose outputs may be anything."""

    @property
    def labels(self):
        return re.findall(r"(\w+): assert", (HERE / self.properties).read_text())

    def first_failure(self, folder, label="*", fault=None):
        """The cycle in which an assertion can fail, or None."""
        texts = self._verilog()
        for name, text in (fault.plant(texts) if fault else texts).items():
            (folder / name).write_text(text)
        macros = [f"-D{name}={value}" for name, value in self.macros.items()]
        script = [
            " ".join(["read_verilog -formal -noautowire", *macros, *texts]),
            "proc",
            *(f"cutpoint {part.name}" for part in self.free),
            f"hierarchy -check -top {self.module.name}; flatten",
            f"chformal -assert -remove c:* c:{label} %d; select -assert-any r:FLAVOR=assert",
            "setattr -unset keep; delete -output; opt_clean; check -assert",  # leaves what the assertions see
            TO_GATES,
        ]
        YOSYS.run(["-q", "-p", "; ".join(script)], folder)
        abc = [YOSYS.path.with_name("yosys-abc"), "-c", f"read model.aig; fold; strash; scorr; {self.method}"]
        printed = subprocess.run(
            abc, cwd=folder, capture_output=True, text=True, check=True, timeout=300
        ).stdout
        if failure := re.search(r"asserted in frame (\d+)", printed):
            return int(failure[1])
        assert re.search(r"Property proved|proved unreachable", printed), printed
        return None

    def _verilog(self):
        own = {f"{part.name}.v" for part in self._parts(self.module)}
        texts = {path.name: path.read_text() for path in verilog_files(self.module) if path.name in own}
        top, properties = f"{self.module.name}.v", (HERE / self.properties).read_text()
        return texts | {top: texts[top].replace("endmodule", f"{POWER_UP}{properties}endmodule")}

    def _parts(self, module):
        """A module and those beneath it, but for the insides of the free ones."""
        yield module
        for part in module.circuit.instances if module not in self.free else ():
            yield from self._parts(part.module)
