"""Running a cocotb bench on a module's generated Verilog."""

import json
import os
import pickle
import shutil
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import pytest
from cocotb_tools.config import libs_dir
from cocotb_tools.runner import get_runner

from phylocore.files import cached_folder
from phylocore.sim.build import build_key, verilog_files
from phylocore.sim.flow.tools import ICARUS, VERILATOR

# Benches are short, so a quick build beats a quick simulation.
_QUICK_BUILD = {"MAKEFLAGS": "OPT_FAST=-O0 OPT_GLOBAL=-O0"}
# By default cocotb rewrites the assertions of every module that is imported, which takes seconds.
_COCOTB = {"COCOTB_MAX_FAILURES": "1", "COCOTB_REWRITE_ASSERTION_FILES": "verif/rtl/*.py"}


def run_bench(module, bench, folder, simulator="icarus", tests=None, **settings):
    """Run the files of benches/ that `bench` names, with `settings`. Returns their coverage counts."""
    return run_on_files(verilog_files(module), module.name, bench, folder, simulator, tests, **settings)


def run_on_files(files, top, bench, folder, simulator="icarus", tests=None, **settings):
    tool = {"icarus": ICARUS, "verilator": VERILATOR}[simulator]
    (folder / "settings.pickle").write_bytes(pickle.dumps(settings))
    with mock.patch.dict(os.environ, tool.environment() | _QUICK_BUILD):
        os.environ.pop("PYTEST_CURRENT_TEST")  # or cocotb judges the results itself, and says less
        runner = get_runner(simulator)

        def build(into):
            runner.build(
                sources=files,
                hdl_toplevel=top,
                build_dir=folder / "build",
                log_file=folder / "build.log",
            )
            shutil.copy(folder / "build" / ("sim.vvp" if tool is ICARUS else top), into)

        # Verilator's program finds cocotb's libraries by their path, and another clone's may be gone.
        key = build_key(files, simulator, tool.version, str(libs_dir))
        built = cached_folder(f"benches/{top}-{key}", build)
        results = runner.test(
            test_module=[f"verif.rtl.benches.{name}" for name in bench.split()],
            hdl_toplevel=top,
            hdl_toplevel_lang="verilog",
            test_filter=tests,
            seed=1,
            extra_env=_COCOTB,
            build_dir=built,
            test_dir=folder,
            results_xml=str(folder / "results.xml"),
            log_file=folder / "bench.log",
        )
    _judge(Path(results), folder / "bench.log")
    counted = folder / "coverage.json"
    return json.loads(counted.read_text()) if counted.exists() else {}


def _judge(results, log):
    cases = list(ElementTree.parse(results).iter("testcase")) if results.exists() else []
    failures = [
        f"{case.get('name')}: {failure.get('message') or failure.get('error_msg')}"
        for case in cases
        for failure in (*case.iter("failure"), *case.iter("error"))
    ]
    if failures or not cases:
        pytest.fail(
            "\n".join(failures or [log.read_text()[-3000:]]) + f"\nThe whole log is {log}", pytrace=False
        )
