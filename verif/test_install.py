"""The package works when installed outside the checkout."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parent.parent
SOURCES = ("src", "rtl", "sim", "host", "gpu", "reports")


def call(*command, cwd):
    done = subprocess.run([*map(str, command)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


@pytest.fixture
def copy(tmp_path):
    """The sources alone, so that building leaves nothing in the checkout and takes nothing stale from it."""
    junk = shutil.ignore_patterns("__pycache__", "*.egg-info")
    for folder in *SOURCES, "examples":  # the report links to its example there
        shutil.copytree(CHECKOUT / folder, tmp_path / "copy" / folder, symlinks=True, ignore=junk)
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(CHECKOUT / name, tmp_path / "copy")
    return tmp_path / "copy"


def wheel_of(copy):
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "wheels", copy, cwd=copy.parent)
    (wheel,) = (copy.parent / "wheels").glob("*.whl")
    return wheel


def git_url_of(copy):
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.org"
    for arguments in ["init"], ["add", "."], ["commit", "--message", "Everything"]:
        call(*git, *arguments, cwd=copy)
    return f"git+{copy.as_uri()}"


def install(requirement, folder):
    """Into a new environment that borrows this one's dependencies. Returns a runner of its `phylocore`."""
    venv.create(folder / "env", symlinks=True)
    python = folder / "env" / "bin" / "python"
    call(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", requirement, cwd=folder)
    (packages,) = (folder / "env" / "lib").glob("python*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert call(python, "-c", "import phylocore.rtl as it; print(it.__file__)", cwd=folder).startswith(
        str(packages)
    )
    return lambda *arguments: json.loads(
        call(python.with_name("phylocore"), *arguments, "--json", cwd=folder)
    )


def check_hardware(phylocore, examples):
    files = examples / "primates.fasta", examples / "primates.nwk"
    model, rtl = (phylocore("likelihood", *files, "--backend", backend) for backend in ("model", "rtl"))
    assert model["log_likelihood"] == rtl["log_likelihood"] == pytest.approx(-6425.8291, rel=2e-6)
    assert f"{(package := phylocore('verilog', '--out', 'ip'))['top']}.v" in " ".join(package["files"])


def test_the_wheel_is_whole_and_runs(copy, tmp_path, examples):
    sources = {
        f"phylocore/{path.relative_to(copy / 'src' / 'phylocore' if folder == 'src' else copy)}"
        for folder in SOURCES
        for path in (copy / folder).rglob("*")
        if path.is_file() and not path.is_relative_to(copy / "reports" / "current")
    }
    wheel = wheel_of(copy)
    assert {name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("phylocore/")} == sources
    check_hardware(install(wheel, tmp_path), examples)


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel_of, git_url_of])
def test_every_kind_of_job_runs_when_installed(source, copy, tmp_path, examples):
    phylocore = install(source(copy), tmp_path)
    check_hardware(phylocore, examples)
    phylocore("report", "--out", "report")
    assert (tmp_path / "report" / "report.html").stat().st_size > 100_000
    assert (
        phylocore("mcmc", examples / "primates.nex", "--out", "run", "--generations", 2000, "--seed", 1)[
            "cycles"
        ]
        > 0
    )
    assert len(phylocore("align", examples / "primates.fasta", "--score-only")["alignments"]) == 66
    phylocore("shotgun", examples / "lambda.fa", "--out", "cut", "--mean-length", 500, "--seed", 1)
    assert phylocore("reconstruct", "cut.a.fa", "cut.b.fa")["status"] == "unique"
