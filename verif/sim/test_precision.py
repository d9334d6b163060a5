"""With fewer fraction bits, the Verilog, the fast model and the golden model still agree in every bit."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phylocore import api
from phylocore.backends import Backend
from phylocore.hardware import configure_core
from phylocore.host.card.settings import Card, read_card
from phylocore.implementation import implement
from phylocore.rtl.cores import StreamCore
from phylocore.sim.golden import golden_log_likelihood
from phylocore.sim.model import model_engine
from verif import cases, wide_cases
from verif.host import states as checks
from verif.rtl.small_cores import UNUSUAL, on_dram
from verif.sim.twins import CARDS, assert_twins, assert_twins_on_dram, batches, twins, whole_then_path

slow = pytest.mark.slow
TEN_BITS = pytest.param(UNUSUAL, id="10-bits")


def built(bits, states=4):
    """Each of these is one more Verilator build."""
    return pytest.param(StreamCore(fraction_bits=bits, states=states), id=f"{bits}-bits", marks=slow)


def random_tree_case(seed, states):
    rng = np.random.default_rng(seed)
    alignment = wide_cases.random_alignment(rng, states, 5, 12)
    tree = cases.random_tree(rng, 5, shortest=1e-8)
    return alignment, tree, wide_cases.random_model(rng, states, 2, 0.1, steepest=3)


def assert_golden(core, engines, states):
    alignment, tree, model = random_tree_case(core.fraction_bits, states)
    expected = golden_log_likelihood(core, alignment.compress(), tree, model)
    for engine in engines:
        with closing(engine):
            assert cases.evaluate_tree(engine, alignment, tree, model).log_likelihood == expected


@pytest.mark.parametrize("states", [4, pytest.param(9, marks=slow)])
def test_the_fast_model_equals_the_golden_model_at_every_precision(states):
    for bits in range(10, 24):
        core = StreamCore(fraction_bits=bits, states=states)
        assert_golden(core, [model_engine(core, Card())], states)


@pytest.mark.parametrize("core", [TEN_BITS, built(15), built(16), built(22)])
def test_rtl_equals_the_golden_model(core):
    assert_golden(core, twins(core, Card()), 4)


@pytest.mark.parametrize("core", [built(15), built(16), built(22)])
@settings(max_examples=10)
@given(card=CARDS, seed=st.integers(0, 2**32))
def test_batches_have_the_same_bits_and_cycles(core, card, seed):
    """test_twins.py has those of 10 bits."""
    assert_twins(twins(core, card), batches(seed, 3))


@pytest.mark.parametrize("core", [TEN_BITS, built(15), built(13, states=7)])
def test_they_agree_under_underflow(core):
    states, flags = core.states, set()
    for seed in range(12):
        run = whole_then_path(checks.underflowing_case(np.random.default_rng(seed), states))
        assert_twins(twins(core, Card()), run)
        flags.add(bool(run(model_engine(core, Card()))[0][2]))
    assert flags == {False, True}
    assert_golden(core, twins(core, Card()), states)


@slow
@pytest.mark.parametrize(
    ("card", "bits"),
    [
        (on_dram("u55c", 2, 64), 15),
        (on_dram("kv260", 3, 64, ports=1), 16),
        (replace(on_dram("ulx3s", 1, 32), link_bytes_per_cycle=8, link_latency=7), 10),
    ],
    ids=["hbm", "a-cell-to-a-beat", "narrow-bus"],
)
@settings(max_examples=15)
@given(seed=st.integers(0, 2**32))
def test_batches_on_dram(card, bits, seed):
    core = configure_core(None, None, None, card, fraction_bits=bits)
    assert_twins_on_dram(core, card, batches(seed, card.lanes))


@pytest.mark.parametrize(
    ("card", "lanes", "bits", "gain"),
    [
        ("sram", 8, 14, 144 / 108),
        ("ulx3s", 1, 19, 144 / 128),
        ("ulx3s", 1, 15, 144 / 112),
        ("ulx3s", 1, 11, 144 / 96),
    ],
)
def test_where_memory_binds_narrow_cells_save_their_share_of_the_cycles(card, lanes, bits, gain):
    rng = np.random.default_rng(1)
    alignment, tree = cases.random_alignment(rng, 12, 6144), cases.random_tree(rng, 12)
    board, cycles = replace(read_card(card), link_bytes_per_cycle=8, link_latency=0), []
    for fraction_bits in 23, bits:
        core = configure_core(None, lanes, None, board, fraction_bits=fraction_bits)
        with closing(model_engine(core, board)) as engine:
            cases.evaluate_tree(engine, alignment, tree, cases.random_model(rng), store=True)
            cycles.append(engine.usage().cycles)
    assert cycles[0] / cycles[1] == pytest.approx(gain, rel=0.1)


def test_each_bit_halves_the_error(examples):
    files = examples / "primates.fasta", examples / "primates.nwk"
    for bits in range(10, 23):
        found = api.likelihood(*files, "HKY{2.0}+G4{0.5}", Backend(fraction_bits=bits), by_site=True)
        truth = api.likelihood(*files, "HKY{2.0}+G4{0.5}", Backend("reference"), by_site=True)
        assert found.truth.log_likelihood == pytest.approx(truth.log_likelihood, rel=1e-14)
        assert 0.5 < np.std(found.by_site - truth.by_site) * 2**bits < 3


def test_a_truth_that_is_declined_is_not_worked(examples, monkeypatch):
    arguments = examples / "primates.fasta", examples / "primates.nwk", "JC", Backend(fraction_bits=15)
    expected = api.likelihood(*arguments).log_likelihood
    monkeypatch.delattr("phylocore.backends.ReferenceEngine")
    found = api.likelihood(*arguments, truth=False)
    assert (found.log_likelihood, found.truth) == (expected, None)


@slow
def test_at_15_bits_a_lane_takes_at_most_60_percent_of_the_dsps():
    default, narrow = (implement(StreamCore(fraction_bits=bits), "xcup")["dsps"] for bits in (23, 15))
    assert narrow <= 0.6 * default
