"""Simulate the generated Verilog of the paper's core and of ours on 12 primates, side by side."""

from pathlib import Path

from phylocore.api import Backend, likelihood

DATA = Path(__file__).parent / "data"
FILES = DATA / "primates.fasta", DATA / "primates.nwk"

truth = likelihood(*FILES, backend=Backend("reference"))
paper, stream = backends = Backend("rtl", "paper-v6"), Backend("rtl", "stream")
runs = [likelihood(*FILES, backend=backend, store=True) for backend in backends]
formula = paper.core.formula_cycles(truth.taxa - 1, truth.patterns)


def show(label, cells):
    print(f"{label:<34}" + "".join(f"{cell:>16}" for cell in cells))


print(
    f"\n{truth.taxa} taxa, {truth.patterns} patterns, JC, stored; float64 gives {truth.log_likelihood:.6f}\n"
)
show("", [backend.core.name for backend in backends])
show("log-likelihood", [f"{run.log_likelihood:.6f}" for run in runs])
show("relative distance from float64", [f"{run.relative_error(truth):.1e}" for run in runs])
show("cycles (simulated)", [f"{run.usage.cycles:,}" for run in runs])
for phase in runs[0].usage.cycles_by_phase:
    show(f"  {phase}", [f"{run.usage.cycles_by_phase[phase]:,}" for run in runs])
show("site updates a cycle", [f"{run.usage.site_updates / run.usage.cycles:.2f}" for run in runs])
show("clock, MHz", [f"{backend.clock_mhz:g} {backend.core.clock_source}" for backend in backends])
show("time at that clock (projected)", [f"{run.seconds * 1e6:.1f} us" for run in runs])
show("time by the paper's formula", [f"{paper.projected_seconds(formula) * 1e6:.1f} us"])
print(f"\nstream takes {runs[0].usage.cycles / runs[1].usage.cycles:.2f} times fewer cycles with one lane.")
