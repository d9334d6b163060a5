import numpy as np
import pytest

from phylocore.errors import PhylocoreError
from phylocore.host.buffers import Buffers
from phylocore.host.engine import ROOT
from phylocore.host.guard import Guard
from phylocore.host.substitution import Model
from phylocore.sim.reference import ReferenceEngine
from verif import cases, exact
from verif.host.steps import check_random_steps


class Fragile(ReferenceEngine):
    """On a branch of length zero it says that it underflowed, and spoils its answer and its slots."""

    def evaluate(self, operations, matrices, mixture, by_pattern=False):
        underflowed = bool((matrices == 0).any())
        spoiled = matrices / 2 if underflowed else matrices
        return super().evaluate(operations, spoiled, mixture, by_pattern)._replace(underflowed=underflowed)


@pytest.mark.parametrize("store", [False, True])
@pytest.mark.parametrize(("inner_length", "recomputations"), [(0.0, 1), (0.1, 0)])
def test_only_an_underflow_goes_to_the_fallback(store, inner_length, recomputations):
    alignment, tree = cases.conflict("A" * 9 + "C" * 12, inner_length=inner_length)
    guard = Guard(Fragile(), ReferenceEngine)
    found = cases.evaluate_tree(guard, alignment, tree, Model(), store, by_pattern=True)
    truth = exact.log_likelihood(alignment, tree, Model())
    assert [found.log_likelihood, *found.by_pattern] == pytest.approx([truth, truth], rel=1e-13)
    assert (guard.recomputations, found.underflowed) == (recomputations, False)


def test_the_verdict_depends_on_the_tree_and_not_on_history():
    rng = np.random.default_rng(2)
    alignment, tree = cases.random_alignment(rng, 12, 5), cases.random_tree(rng, 12)
    guard = Guard(Fragile(), ReferenceEngine)
    buffers = Buffers(guard, alignment.compress(), 1, 1)
    committed, verdicts = tree.lengths, set()
    for _ in range(500):
        lengths = committed.copy()
        lengths[rng.integers(22)] = 0.0 if rng.random() < 0.05 else rng.random()
        before = guard.recomputations
        buffers.propose(0, tree.children, lengths, Model())
        assert guard.recomputations - before == (lengths[:-1] == 0).any()
        verdicts.add(guard.recomputations - before)
        if rng.random() < 0.7:
            buffers.commit(0)
            committed = lengths
    assert verdicts == {0, 1}


def test_spoiled_slots_never_reach_an_answer():
    guard = Guard(Fragile(), ReferenceEngine)
    check_random_steps(guard, categories=2, tolerance=0, zero_lengths=0.2)
    assert 200 < guard.recomputations < 1800


def test_a_slot_whose_child_was_overwritten_is_not_rebuilt_wrongly():
    guard, model = Guard(Fragile(), ReferenceEngine), Model()
    cases.evaluate_tree(guard, *cases.conflict("ACGT", 0.1, 0.1), model, store=True)
    guard.evaluate(np.int32([[4, 2, 3], [ROOT, 4, 0]]), model.matrices(np.ones((2, 2))), model.mixture)
    with pytest.raises(PhylocoreError, match="slot 4 has been overwritten"):
        guard.evaluate(np.int32([[ROOT, 5, 3]]), model.matrices([[0, 1]]), model.mixture)
