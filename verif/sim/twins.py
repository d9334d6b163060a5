"""Running the same work on the fast model and on the Verilog."""

from contextlib import closing

import numpy as np
import pytest
from hypothesis import strategies as st

from phylocore.host.alignment import Patterns
from phylocore.host.buffers import Buffers
from phylocore.host.card import driver_for
from phylocore.host.card.settings import Card
from phylocore.sim.model import model_engine
from phylocore.sim.verilated import VerilatedCard
from verif import cases

CARDS = st.builds(
    Card, link_bytes_per_cycle=st.sampled_from([8, 64, 3, 7.5]), link_latency=st.sampled_from([0, 7, 100])
)


def twins(core, card):
    return model_engine(core, card), driver_for(core, VerilatedCard(core, card))


def _usages_of_equal_answers(engines, run):
    answers, usages = [], []
    for engine in engines:
        with closing(engine):
            answers.append(run(engine))
            usages.append(engine.usage())
    np.testing.assert_equal(*answers)
    return usages


def assert_twins(engines, run):
    first, second = _usages_of_equal_answers(engines, run)
    assert first == second


def assert_twins_on_dram(core, card, run):
    """The cycles are exact too, unless the model lets one slice stand for several."""
    model, rtl = _usages_of_equal_answers(twins(core, card), run)
    if core.slices > 1 and card.dram.ports_per_controller == 1:
        assert model.cycles == pytest.approx(rtl.cycles, rel=0.02)
    else:
        assert model == rtl


def distinct_patterns(rng, taxa, count):
    patterns = cases.random_alignment(rng, taxa, count, ambiguous=0.3)
    return Patterns(patterns.states, rng.integers(1, 1000, count), np.arange(count))


def batches(seed, lanes, mixes=True):
    """Several chains' changed paths in each submission, some of which want their sites."""

    def run(engine):
        rng = np.random.default_rng(seed)
        taxa, chains = int(rng.integers(3, 14)), int(rng.integers(1, 6))
        patterns = distinct_patterns(rng, taxa, int(rng.choice([1, 30, 150]) * lanes + rng.integers(9)))
        mixture = (int(rng.integers(1, 4)), 0.2) if mixes else ()
        tree, model = cases.random_tree(rng, taxa), cases.random_model(rng, *mixture)
        buffers, answers = Buffers(engine, patterns, chains, model.categories), []
        for _ in range(3):
            lengths = np.where(rng.random((chains, len(tree.lengths))) < 0.1, 2, 1) * tree.lengths
            programs = [buffers.plan(chain, tree.children, lengths[chain], model) for chain in range(chains)]
            programs = [program._replace(by_pattern=rng.random() < 0.1) for program in programs]
            first = rng.integers(chains + 1)
            engine.submit(programs[:first])
            engine.submit(programs[first:])
            answers += map(tuple, engine.collect())
            for chain in range(chains):
                buffers.commit(chain)
        return answers

    return run


def whole_then_path(case):
    def run(engine):
        table = case.table()
        whole = case.run(engine, table, store=True)
        path = engine.run(case.program(engine, table, slice(len(case.tree.children) // 2, None)))
        return tuple(whole), tuple(path)

    return run
