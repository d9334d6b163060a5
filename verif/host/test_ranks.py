import json
import os
import shutil
import subprocess
import sys

import pytest

from phylocore.errors import MissingToolError
from phylocore.host.ranks import launched_ranks


@pytest.fixture
def launch_without_mpi4py(monkeypatch):
    def launch(variables):
        for module in "mpi4py", "mpi4py.MPI":
            monkeypatch.setitem(sys.modules, module, None)
        for name in [name for name in os.environ if name.startswith(("SLURM_", "PMI", "OMPI_"))]:
            monkeypatch.delenv(name)
        for variable in variables.split():
            monkeypatch.setenv(*variable.split("="))
        with launched_ranks() as ranks:
            return ranks.size

    return launch


@pytest.mark.parametrize(
    "variables",
    [
        "PMIX_RANK=0",
        "PMIX_RANK=0 SLURM_NTASKS=1",
        "PMIX_RANK=0 SLURM_STEP_NUM_TASKS=1 SLURM_NTASKS=8",
        "PMI_SIZE=1 PMIX_RANK=0 SLURM_NTASKS=8",
        "SLURM_NTASKS=8",
    ],
)
def test_one_task_needs_no_mpi4py(launch_without_mpi4py, variables):
    assert launch_without_mpi4py(variables) == 1


@pytest.mark.parametrize("variables", ["PMIX_RANK=1", "PMIX_RANK=0 SLURM_STEP_NUM_TASKS=2", "PMI_SIZE=2"])
def test_several_tasks_never_run_as_if_alone(launch_without_mpi4py, variables):
    with pytest.raises(MissingToolError, match=r"mpi4py: run pip install '\.\[mpi\]' in your clone"):
        launch_without_mpi4py(variables)


RANK = """
import json, os
from phylocore.host.ranks import launched_ranks
with launched_ranks() as ranks:
    cores = ranks.from_all(sorted(os.sched_getaffinity(0)))
    if ranks.rank == 0:
        print(json.dumps(cores))
"""


@pytest.fixture
def mpirun():
    if not shutil.which("mpirun") or "Open MPI" not in subprocess.getoutput("mpirun --version"):
        pytest.skip("no Open MPI: install Debian's openmpi-bin")
    pytest.importorskip("mpi4py")

    def run(*arguments, stderr=None):
        command = ["mpirun", "--allow-run-as-root", "--oversubscribe", *map(str, arguments)]
        return json.loads(subprocess.check_output(command, stderr=stderr, timeout=300))

    return run


@pytest.mark.parametrize("wrapper", [(), ("sh", "-c", '"$@"; exit', "sh")], ids=["bare", "in a script"])
def test_ranks_get_the_launchers_cores(mpirun, wrapper):
    found = mpirun("-n", 2, *wrapper, sys.executable, "-c", RANK)
    assert found == [sorted(os.sched_getaffinity(0))] * 2


@pytest.mark.slow
def test_the_readers_notes_are_printed_once(mpirun, tmp_path):
    fasta, tree = tmp_path / "in.fa", tmp_path / "start.nwk"
    fasta.write_text(">a\nACGT\n>b\nACGA\n>c\nACCA\n>d\nTCCA\n")
    tree.write_text("(a:-0.001,b:0.1,(c:0.1,d:0.1):0.1);")
    mcmc = ["mcmc", fasta, "--start-tree", tree, "--out", tmp_path / "run", "--generations", 10, "--json"]
    with (tmp_path / "log").open("w+") as log:
        mpirun("-n", 2, sys.executable, "-m", "phylocore", *mcmc, stderr=log)
    assert (tmp_path / "log").read_text().count("taken as zero") == 1


def test_a_binding_that_was_asked_for_is_kept(mpirun, monkeypatch):
    monkeypatch.setenv("OMPI_MCA_hwloc_base_binding_policy", "hwthread")
    (cores,) = mpirun("-n", 1, "--bind-to", "hwthread", sys.executable, "-c", RANK)
    assert len(cores) == 1


def test_msa_on_one_rank_uses_every_core(mpirun, tmp_path):
    (tmp_path / "in.fa").write_text(">a\nGATTACA\n>b\nGATACA\n")
    msa = sys.executable, "-m", "phylocore", "msa", tmp_path / "in.fa", "--out", tmp_path / "out.fa"
    assert mpirun("-n", 1, *msa, "--device", "cpu", "--json")["threads"] == len(os.sched_getaffinity(0))
