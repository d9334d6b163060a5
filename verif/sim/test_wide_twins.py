"""On cores of more than four states, the fast model and Verilator give the same bits, flags and cycles."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phylocore.backends import Backend
from phylocore.hardware import configure_core
from phylocore.host.card import driver_for
from phylocore.host.card.settings import Card
from phylocore.rtl.cores import Banks, StreamCore
from phylocore.rtl.stream.timing import timing
from phylocore.sim.golden import golden_log_likelihood
from phylocore.sim.model import model_engine
from phylocore.sim.myhdl_card import MyHdlCard
from phylocore.sim.verilated import VerilatedCard
from verif import cases, wide_cases
from verif.host import states as checks
from verif.rtl.small_cores import TWO_PORT_CARD, on_dram
from verif.sim.twins import CARDS, assert_twins, assert_twins_on_dram, batches, twins, whole_then_path

WIDEST = Backend(states=64).core
# Each of these is one Verilator build.
CORES = [
    pytest.param(WIDEST, id="64-states"),
    *(
        pytest.param(core, id=name, marks=pytest.mark.slow)
        for name, core in {
            "3-lanes-slow-banks": StreamCore(
                states=20, lanes=3, tile=12, queue_words=256, memory=Banks(read_latency=9)
            ),
            "slow-adders": StreamCore(states=9, tile=30, adder_latency=29, memory=Banks(read_latency=1)),
        }.items()
    ),
]


def random_case(data, core, seed, most_states):
    """With patterns round each edge of a line, the waits of an entry and a step, and a tile."""
    rng, waits = np.random.default_rng(seed), timing(core)
    states = data.draw(st.integers(2, min(most_states, core.states)))
    edges = [1, waits.staging, waits.turnaround, core.tile_lines * core.memory.line_cells]
    patterns = max(1, core.lanes * data.draw(st.sampled_from(edges)) + data.draw(st.integers(-3, 3)))
    mixture = {"categories": int(rng.integers(1, 4)), "invariant": rng.choice([0, 0.2])}
    shortest = data.draw(st.sampled_from([1e-3, 1e-9, 1e-33]))
    return checks.random_case(rng, states, int(rng.integers(2, 9)), patterns, shortest=shortest, **mixture)


@pytest.mark.parametrize("core", CORES)
@settings(max_examples=15)
@given(data=st.data(), card=CARDS, seed=st.integers(0, 2**32))
def test_model_equals_rtl(core, data, card, seed):
    assert_twins(twins(core, card), whole_then_path(random_case(data, core, seed, 14)))


@pytest.mark.parametrize("states", [6, *(pytest.param(n, marks=pytest.mark.slow) for n in (20, 61))])
def test_they_agree_under_underflow(states):
    flags = set()
    for seed in range(8):
        run = whole_then_path(checks.underflowing_case(np.random.default_rng(seed), states))
        assert_twins(twins(WIDEST, Card()), run)
        flags.add(bool(run(model_engine(WIDEST, Card()))[0][2]))
    assert True in flags and (False in flags or states > 20)  # in these cases codons always underflow


@pytest.mark.parametrize(("states", "categories"), [(2, 16), (3, 2), (5, 16), (20, 2), (61, 1), (64, 1)])
def test_rtl_equals_the_golden_model(states, categories):
    rng = np.random.default_rng(states)
    alignment = wide_cases.random_alignment(rng, states, 6, 25)
    tree = cases.random_tree(rng, 6, shortest=1e-8)
    model = wide_cases.random_model(rng, states, categories, 0.1, steepest=3)
    with closing(driver_for(WIDEST, VerilatedCard(WIDEST, Card()))) as engine:
        found = cases.evaluate_tree(engine, alignment, tree, model)
    assert found.log_likelihood == golden_log_likelihood(WIDEST, alignment.compress(), tree, model)


@pytest.mark.parametrize("core", CORES)
@pytest.mark.parametrize("seed", range(3))
def test_dna_has_the_bits_that_a_dna_core_gives(core, seed):
    run = batches(seed, core.lanes)
    assert_twins(twins(core, Card()), run)
    np.testing.assert_equal(run(model_engine(core, Card())), run(model_engine(StreamCore(), Card())))


def test_dna_underflows_as_on_a_dna_core():
    flags = set()
    with closing(driver_for(WIDEST, VerilatedCard(WIDEST, Card()))) as wide:
        for seed in range(20):
            run = whole_then_path(checks.underflowing_case(np.random.default_rng(seed), 4))
            np.testing.assert_equal(found := run(wide), run(model_engine(StreamCore(), Card())))
            flags.add(bool(found[0][2]))
    assert flags == {False, True}


@pytest.mark.parametrize("backend", ["model", "rtl"])
def test_jobs_of_different_states_share_a_card(backend):
    with closing(Backend(backend, states=64).open()) as engine:
        checks.check_mixed_jobs(engine, [(4, 70, 2), (20, 9, 1), (2, 5, 3), (7, 140, 1)])


@pytest.mark.slow
@pytest.mark.parametrize(
    "card",
    [
        replace(on_dram("u55c", 2, 48), states=20),
        replace(TWO_PORT_CARD, states=10),
    ],
    ids=["hbm", "two-ports-on-one-controller"],
)
@settings(max_examples=15)
@given(data=st.data(), seed=st.integers(0, 2**32))
def test_model_equals_rtl_on_dram(card, data, seed):
    core = configure_core(None, None, None, card)
    assert_twins_on_dram(core, card, whole_then_path(random_case(data, core, seed, core.states)))


@pytest.mark.slow
def test_myhdl_equals_verilator():
    core, card = CORES[-1].values[0], Card(link_latency=1)
    case = checks.random_case(np.random.default_rng(1), 5, 3, 2)
    engines = [driver_for(core, kind(core, card)) for kind in (MyHdlCard, VerilatedCard)]
    assert_twins(engines, lambda engine: tuple(case.run(engine, case.table(), store=True)))
