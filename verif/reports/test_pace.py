import subprocess
import sys

# In a process of its own, since other tests have loaded the compiled code already.
COUNT_COMPILATIONS = """
from numba.core.event import install_recorder
from phylocore.backends import Backend
from phylocore.reports.pace import started
from phylocore.reports.page.case import read_case

case = read_case()
with started(case.alignment, case.workload.tree, None, Backend()) as analysis:
    with install_recorder("numba:compiler_lock") as recorder:
        analysis.time(analysis.problem.settings.sample_every)
print(len(recorder.buffer))
"""


def test_nothing_is_compiled_while_generations_are_timed():
    printed = subprocess.check_output([sys.executable, "-c", COUNT_COMPILATIONS], text=True)
    assert printed.strip() == "0"
