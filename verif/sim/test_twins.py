"""The fast model, Verilator and MyHDL give the same bits and the same cycles."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phylocore.hardware import configure_core
from phylocore.host.buffers import Buffers
from phylocore.host.card import driver_for
from phylocore.host.card.settings import Card
from phylocore.host.engine import Job
from phylocore.host.likelihood.guard import Guard
from phylocore.host.likelihood.reference import ReferenceEngine
from phylocore.rtl.cores import PAPER_V2P, PAPER_V6, Banks, StreamCore
from phylocore.rtl.spec.formats import ECP5_DSP
from phylocore.rtl.stream.timing import timing
from phylocore.sim.model import model_engine
from phylocore.sim.myhdl_card import MyHdlCard
from phylocore.sim.verilated import VerilatedCard
from verif import cases
from verif.host.steps import check_random_steps
from verif.rtl.small_cores import TWO_PORT_CARD, UNUSUAL, on_dram
from verif.sim.twins import CARDS, assert_twins, assert_twins_on_dram, batches, distinct_patterns, twins

# Each of these is one Verilator build.
CORES = [
    pytest.param(StreamCore(), id="stream"),
    pytest.param(UNUSUAL, id="unusual"),
    pytest.param(PAPER_V6, id="paper-v6"),
    *(
        pytest.param(core, id=name, marks=pytest.mark.slow)
        for name, core in {
            "3-lanes-slow-banks": StreamCore(lanes=3, tile=12, queue_words=256, memory=Banks(read_latency=9)),
            "2-lanes-ecp5": StreamCore(lanes=2, tile=100, dsp=ECP5_DSP, memory=Banks(read_latency=1)),
            "8-lanes": StreamCore(lanes=8, tile=50, memory=Banks(read_latency=32)),
            "paper-v2p-paper-log": replace(
                PAPER_V2P, log="paper", buffer_patterns=50, memory=Banks(read_latency=1)
            ),
        }.items()
    ),
]


def pattern_counts(core):
    """Around each edge of a line, a lane, a line of tips and a tile, or of the paper's phases."""
    if core.kind == "paper":
        edges = [
            1,
            14,
            20,
            core.memory.round_trip + core.node_latency,
            core.root_latency + 35,
            core.root_latency + 75,
        ]
    else:
        line = core.memory.line_cells
        tips, tile = line * core.geometry.tips_per_cell, line * core.tile_lines
        edges = [core.lanes * rows for rows in (1, line, timing(core).turnaround, tips, tile, 2 * tile)]
    return st.builds(lambda edge, off: max(1, edge + off), st.sampled_from(edges), st.integers(-2, 2))


def whole_tree(patterns, tree, model, store, by_pattern):
    def run(engine):
        engine.load(Job(patterns.tips, patterns.weights, tree.taxa - 2, model.categories, store))
        return tuple(
            engine.evaluate(
                tree.operations(), model.matrices(tree.lengths[tree.children]), model.mixture, by_pattern
            )
        )

    return run


@pytest.mark.parametrize("core", CORES)
@settings(max_examples=40)
@given(
    data=st.data(),
    card=CARDS,
    seed=st.integers(0, 2**32),
    taxa=st.integers(2, 20),
    shape=st.sampled_from(cases.SHAPES),
)
def test_model_equals_rtl(core, data, card, seed, taxa, shape):
    rng = np.random.default_rng(seed)
    patterns = distinct_patterns(rng, taxa, data.draw(pattern_counts(core)))
    tree = cases.random_tree(rng, taxa, shape, shortest=data.draw(st.sampled_from([1e-3, 1e-3, 1e-25])))
    mixtures = st.just(()) if not core.mixes else st.tuples(st.integers(1, 8), st.sampled_from([0, 0.3]))
    model, store, by_pattern = (
        cases.random_model(rng, *data.draw(mixtures)),
        *data.draw(st.tuples(st.booleans(), st.booleans())),
    )
    assert_twins(twins(core, card), whole_tree(patterns, tree, model, store, by_pattern))


@pytest.mark.parametrize("core", CORES)
def test_changed_paths(core):
    def run(engine):
        rng = np.random.default_rng(1)
        tree, model = cases.random_tree(rng, 24, "caterpillar"), cases.random_model(rng)
        buffers = Buffers(engine, distinct_patterns(rng, 24, 300), 1, 1)
        lengths = tree.lengths.copy()
        answers = []
        for node in rng.integers(len(lengths) - 1, size=8):
            lengths[node] *= 2
            answers.append(buffers.propose(0, tree.children, lengths, model))
            buffers.commit(0)
        return answers

    assert_twins(twins(core, Card()), run)


@pytest.mark.parametrize("core", CORES)
@settings(max_examples=15)
@given(card=CARDS, seed=st.integers(0, 2**32))
def test_batches(core, card, seed):
    assert_twins(twins(core, card), batches(seed, core.lanes, core.mixes))


FIVE_CHANNELS = on_dram("u55c", 5, 64)
UNEVEN_PAIRS = on_dram("u55c", 5, 64, ports_per_controller=2, controller_mib=1024)  # the same Verilog
DRAM_CARDS = [
    pytest.param(TWO_PORT_CARD, id="two-ports-on-one-controller"),
    *(
        pytest.param(card, id=name, marks=pytest.mark.slow)
        for name, card in {
            "five-hbm-channels": FIVE_CHANNELS,
            "five-ports-on-three-controllers": UNEVEN_PAIRS,
            "three-lanes-on-a-wide-port": on_dram("kv260", 3, 64, ports=1, width=512, burst=16),
            "one-burst-at-a-time": on_dram("ulx3s", 1, 32, width=32, in_flight=1),
        }.items()
    ),
]
DRAM_TIMINGS = {
    "peak_gb_per_second": [1, 5, 19.2, 60],
    "latency_ns": [0, 100, 700],
    "write_to_read_ns": [0, 20, 80],
    "refresh_every_ns": [1500, 7800],
    "banks": [2, 16],
}


def retimed(card, timings, link_latency, link_bytes_per_cycle):
    dram = replace(card.dram, **dict(zip(DRAM_TIMINGS, timings, strict=True)))
    card = replace(card, dram=dram, link_latency=link_latency, link_bytes_per_cycle=link_bytes_per_cycle)
    return configure_core(None, None, None, card), card


@pytest.mark.parametrize("card", DRAM_CARDS)
@settings(max_examples=30)
@given(
    link=CARDS, timings=st.tuples(*map(st.sampled_from, DRAM_TIMINGS.values())), seed=st.integers(0, 2**32)
)
def test_batches_on_dram(card, link, timings, seed):
    core, card = retimed(card, timings, link.link_latency, link.link_bytes_per_cycle)
    assert_twins_on_dram(core, card, batches(seed, card.lanes))


@pytest.mark.parametrize(
    ("card", "timings", "link", "seed"),
    [
        pytest.param(TWO_PORT_CARD, (60, 0, 20, 1500, 2), (7, 7.5), 119, id="writes-wait-for-bursts"),
        pytest.param(TWO_PORT_CARD, (60, 0, 0, 1500, 16), (0, 7.5), 199, id="writes-wait-for-bursts-again"),
        pytest.param(TWO_PORT_CARD, (5, 0, 0, 1500, 2), (0, 8), 217, id="upload-fills-its-buffer"),
        pytest.param(TWO_PORT_CARD, (5, 100, 0, 1500, 2), (7, 3), 42, id="download-in-two-bursts"),
        pytest.param(
            FIVE_CHANNELS,
            (19.2, 700, 80, 7800, 16),
            (100, 64),
            49,
            id="download-after-programs",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            UNEVEN_PAIRS,
            (19.2, 700, 80, 7800, 16),
            (7, 8),
            41,
            id="last-controller-has-one-port",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            UNEVEN_PAIRS,
            (19.2, 700, 80, 7800, 2),
            (7, 3),
            3,
            id="odd-slice-skips-adders",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_cycles_on_dram_are_exact_where_a_small_slip_would_grow(card, timings, link, seed):
    assert_twins(twins(*retimed(card, timings, *link)), batches(seed, card.lanes))


@pytest.mark.slow
def test_the_widest_known_gap_on_hbm_is_within_2_percent():
    core, card = retimed(FIVE_CHANNELS, (19.2, 0, 80, 7800, 2), 7, 64)
    assert_twins_on_dram(core, card, batches(84, card.lanes))


@pytest.mark.parametrize("count", [pytest.param(8192, marks=pytest.mark.slow), 8193])
def test_the_paper_core_splits_long_alignments(count):
    rng = np.random.default_rng(1)
    job = distinct_patterns(rng, 4, count), cases.random_tree(rng, 4), cases.random_model(rng)
    run = whole_tree(*job, store=True, by_pattern=True)
    assert_twins(twins(PAPER_V6, Card()), run)
    found, truth = run(model_engine(PAPER_V6, Card())), run(ReferenceEngine())
    assert found[0] == pytest.approx(truth[0], rel=2e-6)
    np.testing.assert_allclose(found[1], truth[1], rtol=2e-6, atol=1e-6)


def test_a_deeper_multiplier_rebalances_the_delays():
    core, deeper = replace(UNUSUAL, multiplier_latency=UNUSUAL.multiplier_latency - 1), UNUSUAL
    assert timing(deeper).turnaround == timing(core).turnaround + 2
    rng = np.random.default_rng(1)
    run = whole_tree(
        distinct_patterns(rng, 9, 20), cases.random_tree(rng, 9), cases.random_model(rng, 2, 0.1), True, True
    )
    assert_twins(twins(deeper, Card()), run)

    before, after = model_engine(core, Card()), model_engine(deeper, Card())
    np.testing.assert_equal(run(before), run(after))
    assert after.usage().cycles > before.usage().cycles


@pytest.mark.parametrize(
    "core", [StreamCore(), pytest.param(PAPER_V6, marks=pytest.mark.slow)], ids=["stream", "paper-v6"]
)
def test_myhdl_equals_verilator(core):
    rng, card = np.random.default_rng(1), Card(link_latency=1, link_bytes_per_cycle=6)
    run = whole_tree(
        distinct_patterns(rng, 4, 5),
        cases.random_tree(rng, 4, "balanced"),
        cases.random_model(rng),
        True,
        True,
    )
    assert_twins([driver_for(core, kind(core, card)) for kind in (MyHdlCard, VerilatedCard)], run)


@pytest.mark.parametrize("card", [DRAM_CARDS[0], DRAM_CARDS[-1]])
def test_myhdl_equals_verilator_on_dram(card):
    card = replace(card, link_latency=1, link_bytes_per_cycle=8)
    core, rng = configure_core(None, None, None, card), np.random.default_rng(1)
    job = distinct_patterns(rng, 3, 3), cases.random_tree(rng, 3), cases.random_model(rng)
    simulators = [driver_for(core, kind(core, card)) for kind in (MyHdlCard, VerilatedCard)]
    assert_twins(simulators, whole_tree(*job, True, True))


@pytest.mark.parametrize(
    ("name", "backend"),
    [
        ("stream", "model"),
        ("stream", "rtl"),
        ("paper-v6", "model"),
        pytest.param("paper-v6", "rtl", marks=pytest.mark.slow),
    ],
)
def test_reject_gives_back_the_earlier_bits(name, backend):
    card = Card(link_latency=0)
    core = configure_core(name, None, None, card)
    engine = model_engine(core, card) if backend == "model" else driver_for(core, VerilatedCard(core, card))
    with closing(engine):
        check_random_steps(engine, steps=1000, chains=3, taxa=7, sites=12)


@pytest.mark.parametrize("core", [StreamCore(), PAPER_V6], ids=["stream", "paper-v6"])
def test_stored_slots_that_underflowed_never_spoil_later_answers(core):
    guard = Guard(model_engine(core, Card()))
    check_random_steps(guard, steps=300, taxa=40, sites=10, zero_lengths=0.9, shortest=1e-12)
    assert guard.recomputations > 0
