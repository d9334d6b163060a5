"""The C driver: its example on the Verilated core, and its faults."""

import ctypes
import math
import re
from contextlib import closing
from ctypes import CFUNCTYPE, byref, c_double, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path

import numpy as np
import pytest

from phylocore.errors import HardwareFaultError
from phylocore.host.likelihood.rounding import SAFE_ENTRY, SAFE_WIDE_ENTRY
from phylocore.rtl.cores import StreamCore
from phylocore.rtl.export.driver import INNER_CHANGES, SEQUENCES, TIP_CHANGE, driver_files
from phylocore.rtl.export.reference import c_header
from phylocore.rtl.registers import CONTROL, CONTROL_FIELDS, FLAG_FIELDS
from phylocore.rtl.spec.geometry import blocks_of
from phylocore.rtl.spec.instructions import ANSWER_FIELDS, HEADER_WORDS, STEP_HEADER_FIELDS, block_order
from phylocore.sim.verilated import VerilatedCard
from verif.host.card.boards import BOARDS
from verif.rtl.entries import step, wide_opening, words_of
from verif.rtl.export.packages import AXI, assert_fails, assert_passes, edit, readme_command, shell

slow = pytest.mark.slow
OK, WRONG_CORE, BAD_ARGUMENT, FAULT, NO_ANSWER = range(5)
PACKAGES = {"banks": {}, "axi": AXI}
# The example's own parts, with its board handed in.
OPENED = """
#define main run_example
#include "driver/example.c"
struct phylocore_bus board;
struct phylocore_bus open_board(void) { return board; }
void fill(union phylocore_entry *entries) { write_program(entries, INNER_CHANGES[0]); }
"""


class Bus(ctypes.Structure):
    _fields_ = (
        ("context", c_void_p),
        ("write", CFUNCTYPE(None, c_void_p, c_uint32, c_uint32)),
        ("read", CFUNCTYPE(c_uint32, c_void_p, c_uint32)),
        ("send", CFUNCTYPE(c_int, c_void_p, ctypes.POINTER(c_uint64), c_size_t)),
        ("receive", CFUNCTYPE(c_int, c_void_p, ctypes.POINTER(c_uint64), c_size_t)),
        ("wait", CFUNCTYPE(c_int, c_void_p)),
    )


class State(ctypes.Structure):
    _fields_ = ("bus", Bus), ("waiting", ctypes.c_uint), ("next_tag", ctypes.c_uint16), ("flags", c_uint32)


def bus_on(card):
    def failing(call):
        def with_status(_, *arguments):
            try:
                call(*arguments)
            except HardwareFaultError:
                return 1
            return 0

        return with_status

    calls = (
        lambda _, address, value: card.write(address, value),
        lambda _, address: card.read(address),
        failing(lambda words, count: card.dma_in(np.ctypeslib.as_array(words, (count,)))),
        failing(lambda words, count: np.copyto(np.ctypeslib.as_array(words, (count,)), card.dma_out(count))),
        failing(lambda: card.wait(100_000)),
    )
    return Bus(None, *(kind(call) for (_, kind), call in zip(Bus._fields_[1:], calls, strict=True)))


def compiled(sources, folder):
    strict = "-std=c99 -Wall -Wextra -pedantic -Werror -Iinclude"
    done = shell(f"cc {strict} -shared -fPIC {sources} -o driver.so", folder)
    assert done.returncode == 0, done.stdout
    return ctypes.CDLL(str(folder / "driver.so"))


@pytest.fixture
def memory():
    return "axi"


@pytest.fixture
def card(memory):
    with closing(VerilatedCard(*BOARDS[memory])) as card:
        yield card


@pytest.fixture
def driver(package, memory, card):
    folder = package(**PACKAGES[memory])
    (folder / "opened.c").write_text(OPENED)
    library = compiled("opened.c driver/phylocore_driver.c", folder)
    library.bus, library.folder = bus_on(card), folder
    ctypes.pointer(Bus.in_dll(library, "board"))[0] = library.bus
    library.phylocore_log_likelihood.restype = c_double
    return library


@pytest.mark.parametrize("memory", PACKAGES)
def test_the_example_gives_the_fast_models_bits(driver):
    assert driver.run_example() == 0


def test_what_the_example_expects_is_the_likelihood(package):
    """By summing over all states of the inner nodes."""
    bases = {"R": "AG", "Y": "CT", "N": "ACGT"}
    tips = np.array([[[base in bases.get(x, x) for base in "ACGT"] for x in row] for row in SEQUENCES])
    expected = re.findall(r"-0x[\w.]+p\+\d+", (package() / "driver/example.c").read_text())
    for inner_change, found in zip(INNER_CHANGES, expected, strict=True):
        tip, inner = (change + np.eye(4) * (1 - 4 * change) for change in (TIP_CHANGE, inner_change))
        sites = np.einsum("rx,ry,sx,sx,sy,sy->s", inner, inner, *(tips @ tip)) / 4
        assert float.fromhex(found) == pytest.approx(np.log(sites).sum(), rel=2e-6)


def identified(driver):
    state, entries, answers = State(), np.zeros((4, 18), np.uint64), np.zeros((2, 2), np.uint64)
    assert driver.phylocore_identify(byref(state), driver.bus) == OK
    driver.fill(entries.ctypes)
    return byref(state), entries, answers


def test_it_refuses_another_core(driver):
    with closing(VerilatedCard(*BOARDS["banks"])) as other:
        assert driver.phylocore_identify(byref(State()), bus_on(other)) == WRONG_CORE


def test_it_starts_on_a_core_that_was_left_in_mid_download(driver, card):
    assert driver.run_example() == 0
    card.write(CONTROL.address, CONTROL_FIELDS.pack(dma_out=1, queue=1))
    card.idle(200)
    assert driver.run_example() == 0


def test_bad_arguments_do_nothing(driver):
    assert driver.run_example() == 0
    state, entries, answers = identified(driver)
    for part, line, lines in (2, 0, 8), (0, 4, 8), (0, 0, 7), (0, 0, 0), (0, 0xFFFF_FFF8, 8):
        assert driver.phylocore_upload(state, part, c_uint32(line), entries.ctypes, lines) == BAD_ARGUMENT
    assert driver.phylocore_submit(state, entries[1:].ctypes, 3) == BAD_ARGUMENT
    assert driver.phylocore_submit(state, np.tile(entries, (257, 1)).ctypes, 4 * 257) == BAD_ARGUMENT
    assert driver.phylocore_submit(state, entries.ctypes, 4) == OK
    assert driver.phylocore_upload(state, 0, 0, entries.ctypes, 8) == BAD_ARGUMENT
    assert driver.phylocore_collect(state, answers.ctypes, 2) == BAD_ARGUMENT
    assert driver.phylocore_collect(state, answers.ctypes, 1) == OK


def test_a_fault_is_named_and_the_next_program_runs(driver, card):
    assert driver.run_example() == 0
    state, entries, answers = identified(driver)
    card.faults.fail()
    assert driver.phylocore_submit(state, entries.ctypes, 4) == OK
    assert driver.phylocore_collect(state, answers.ctypes, 1) == FAULT
    assert state._obj.flags == FLAG_FIELDS.pack(memory_error=1)

    assert driver.phylocore_submit(state, entries.ctypes, 4) == OK
    card.write(CONTROL.address, CONTROL_FIELDS.pack(abort=1))
    assert driver.phylocore_collect(state, answers.ctypes, 1) == NO_ANSWER

    assert driver.phylocore_submit(state, entries.ctypes, 4) == OK
    assert driver.phylocore_collect(state, answers.ctypes, 1) == OK
    found = driver.phylocore_log_likelihood(answers.ctypes, c_uint64(len(SEQUENCES[0])))
    assert found.hex() in re.findall(r"-0x[\w.]+p\+\d+", (driver.folder / "driver/example.c").read_text())[0]


def test_a_sum_of_any_size_rounds_as_in_python(driver):
    def log_likelihood(weights, **fields):
        answer = ANSWER_FIELDS.pack(valid=1, **fields).to_bytes(16, "little")
        return driver.phylocore_log_likelihood(answer, c_uint64(weights))

    for weights, below in (1, 0), (1, -5), (70, 3**25), (2**32 + 5, 3**41), (2**43, 3**55):
        assert log_likelihood(weights, sum=(weights << 52) - below) == -below * (math.log(2) / 2**29)
    assert log_likelihood(1, impossible=1) == -math.inf
    assert math.isnan(log_likelihood(1, sum=1 << 51, saturated=1))


def test_underflow_gives_no_wrong_number(driver):
    """Each cherry loses the base that the other has, so the sum says that a possible tree is impossible."""
    assert driver.run_example() == 0
    state, entries, answers = identified(driver)
    matrices = entries[1:, HEADER_WORDS:].view(np.float32).reshape(3, 2, 4, 4)
    matrices[:2], matrices[2] = np.eye(4) + 2.0**-100, np.eye(4) / 2
    assert driver.phylocore_submit(state, entries.ctypes, 4) == OK
    assert driver.phylocore_collect(state, answers.ctypes, 1) == OK
    assert ANSWER_FIELDS.unpack(int.from_bytes(answers[0].tobytes(), "little"))["impossible"]
    assert math.isnan(driver.phylocore_log_likelihood(answers.ctypes, c_uint64(len(SEQUENCES[0]))))


def test_just_the_steps_that_may_underflow_are_watched(tmp_path):
    core = StreamCore(states=12)
    (tmp_path / "phylocore.h").write_text(c_header(core))
    for name, text in driver_files([0.0], core=core, axi=None, prefix="x", example=[]).items():
        (tmp_path / Path(name).name).write_text(text)
    library = compiled("phylocore_driver.c", tmp_path)
    idle = Bus(None, *(kind(lambda *_: 0) for _, kind in Bus._fields_[1:]))

    def entries_of(states, smallest):
        blocks = blocks_of(states)
        matrices = np.zeros((2, 4 * blocks, 4 * blocks), "<f4")
        matrices[:, :states, :states] = 1 / states
        matrices[1, 0, states - 1] = smallest
        for i, j in block_order(blocks):
            block = matrices[:, 4 * i : 4 * i + 4, 4 * j : 4 * j + 4]
            yield int.from_bytes(block.tobytes(), "little") << STEP_HEADER_FIELDS.width

    given, expected = [], []
    for states, least in (4, SAFE_ENTRY), (10, SAFE_WIDE_ENTRY), (3, SAFE_ENTRY), (8, SAFE_WIDE_ENTRY):
        for entries in given, expected:
            entries.append(wide_opening(core, last_block=blocks_of(states) - 1))
        for smallest in least / 2, least, 0.0, 0.1:
            given += entries_of(states, smallest)
            expected += (entry | step(watch=smallest < least) for entry in entries_of(states, smallest))
    found, expected = (words_of(core, each).reshape(len(each), -1).copy() for each in (given, expected))
    assert library.phylocore_submit(byref(State(idle)), found.ctypes, len(found)) == OK
    is_step = found[:, HEADER_WORDS:].any(axis=1)
    np.testing.assert_array_equal(found[is_step], expected[is_step])


@slow
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"card": "kv260", "family": "xcup"},
        {"card": "u55c", "lanes": 4, "family": "xcup"},
        {"card": "ulx3s", "family": "ecp5"},
        {"card": "kv260", "lanes": 1, "states": 20},
        {"lanes": 2, "tile": 6, "queue_words": 128},
    ],
    ids=str,
)
def test_the_readmes_command_runs_the_example(package, settings):
    folder = package(**settings)
    assert_passes(readme_command(folder, "make"))
    edit(folder / "driver/example.c", '"ATGG', '"ATGC')
    assert_fails(readme_command(folder, "make"), "the fast model expects")


@slow
@pytest.mark.parametrize(("settings", "cells"), [({}, 3), ({"card": "kv260", "lanes": 1}, 2)], ids=str)
def test_a_package_of_15_fraction_bits_says_so_and_runs(package, settings, cells):
    folder = package(fraction_bits=15, **settings)
    assert "| Fraction bits | 15;" in (folder / "README.md").read_text()
    sizes = dict(re.findall(r"#define PHYLOCORE_(\w+) (\d+)", (folder / "include/phylocore.h").read_text()))
    found = [int(sizes[name]) for name in ("LINE_WORDS", "LINE_CELLS", "CELL_WORDS", "CELL_TIPS")]
    assert found == [cells, cells, 1, 16]
    assert_passes(readme_command(folder, "iverilog"))
    assert_passes(readme_command(folder, "make"))
