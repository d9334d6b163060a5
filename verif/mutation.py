"""`make mutate`: plant each fault in a copy of the tree, and check that its bench fails on a mismatch.

Arguments narrow the run to the faults whose description or bench contains one of them.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from phylocore.sim.tools import TOOLS
from verif.mutants import MUTANTS

CHECKOUT = Path(__file__).parent.parent


def mutated(mutant):
    source = (CHECKOUT / "rtl" / mutant.file).read_text()
    assert source.count(mutant.right) == 1, f"{mutant.file} must hold {mutant.right!r} exactly once"
    return source.replace(mutant.right, mutant.wrong)


def verdict(mutant):
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        for folder in "src", "rtl", "sim", "host", "verif":
            shutil.copytree(CHECKOUT / folder, copy / folder, symlinks=True)
        shutil.copy(CHECKOUT / "pyproject.toml", copy)
        (copy / "rtl" / mutant.file).write_text(mutated(mutant))
        environment = os.environ | {
            "PYTHONPATH": str(copy / "src"),
            "PHYLOCORE_CACHE": str(copy / "cache"),
            "PATH": os.pathsep.join([os.environ["PATH"], *(str(tool.path.parent) for tool in TOOLS)]),
        }
        benches = ["verif/rtl/test_units.py", "verif/rtl/test_cores.py", "--unit", mutant.bench]
        command = [sys.executable, "-m", "pytest", "-q", "--basetemp", "runs", *benches]
        run = subprocess.run(command, cwd=copy, env=environment, capture_output=True, text=True)
    # A fault that only breaks the build shows nothing about the bench.
    return "survived" if run.returncode == 0 else "caught" if "The whole log is" in run.stdout else "unbuilt"


def main(words):
    chosen = [m for m in MUTANTS if not words or any(word in m.fault + m.bench for word in words)]
    caught = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for mutant, found in zip(chosen, pool.map(verdict, chosen), strict=True):
            print(f"{found:<9} {mutant.bench:<32} {mutant.fault}", flush=True)
            caught += found == "caught"
    print(f"{caught} of {len(chosen)} faults caught")
    return not chosen or caught < len(chosen)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
