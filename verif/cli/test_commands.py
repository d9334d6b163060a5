"""What holds for every command."""

import json
import re
import subprocess
import sys

import pytest

from phylocore.cli import app
from phylocore.errors import InputError

COMMANDS = [command.name for command in app.registered_commands]


def test_help_imports_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "phylocore", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in run.stderr.splitlines()}
    assert "typer" in imported and all(name in run.stdout for name in COMMANDS)
    assert "..." not in run.stdout.partition("Commands:")[2], "a summary is cut short"
    assert not imported & {"numpy", "numba", "myhdl", "cupy", "scipy", "matplotlib"}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example_and_json(capsys, name):
    app([name, "--help"], standalone_mode=False)
    text = capsys.readouterr().out
    example = text.partition("Example")[2].partition("\n\n")[0]
    assert "--json" in text and f"phylocore {name}" in example
    assert all("phylocore " in line for line in example.splitlines()[1:]), "a wrapped line cannot be pasted"


@pytest.mark.parametrize("command", app.registered_commands, ids=COMMANDS)
def test_the_bundled_files_that_an_example_names_are_there(examples, command):
    for word in command.callback.__doc__.partition("Example")[2].split():
        if word.startswith(("examples/", "primates.")):
            assert (examples.parents[1] / word).is_file()


@pytest.mark.parametrize("line", ["mrbayes mrbayes.nex", "beast beast2.xml"])
def test_no_other_program_samples_with_the_papers_log(examples, line):
    name, file = line.split()
    with pytest.raises(InputError, match="too inexact"):
        app([name, str(examples.parent / file), "--core=paper-v6", "--log=paper"], standalone_mode=False)


def test_version(capsys):
    app(["--version"], standalone_mode=False)
    assert re.fullmatch(r"phylocore \d+\.\d+\S*\n", capsys.readouterr().out)


def test_an_unknown_card_is_told_the_names(phylocore):
    done = phylocore("verilog", "--card", "u250")
    assert done.returncode == 2 and "'--card': must be sram, u55c" in done.stderr


def test_tools(phylocore):
    assert set(json.loads(phylocore("tools", "--json").stdout)) == {"verilator", "iverilog", "yosys"}


def test_synth_counts_and_routes_a_unit(phylocore):
    result = json.loads(phylocore("synth", "--unit", "multiply", "--route", "--json").stdout)
    assert (result["family"], result["dsps"], result["brams"]) == ("ecp5", 3, 0)
    assert result["by_module"][result["top"]]["luts"] == result["luts"] > 100
    assert result["fmax_mhz"] >= 150 and "out of context" in result["source"]
    assert sum(hop["ns"] for hop in result["critical_path"]) == pytest.approx(
        1000 / result["fmax_mhz"], abs=0.2
    )


def test_synth_adds_up_a_hierarchy(phylocore):
    options = "--unit", "site_update", "--family", "xc6v", "--no-timing", "--json"
    result = json.loads(phylocore("synth", *options).stdout)
    (multiplier,) = [row for name, row in result["by_module"].items() if "float_multiply" in name]
    assert multiplier["instances"] == 36 and result["dsps"] == 36 * multiplier["dsps"] == 72
    assert result["fmax_mhz"] is result["critical_path"] is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--family xc7 --route", "needs --family ecp5"),
        ("--family ice40", "must be"),
        ("--unit log", "has no unit"),
    ],
)
def test_synth_refuses(options, cause):
    with pytest.raises(InputError, match=cause):
        app(["synth", *options.split()], standalone_mode=False)
