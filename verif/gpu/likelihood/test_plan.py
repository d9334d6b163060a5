"""The planner needs no GPU: its steps are replayed here on symbols."""

import numpy as np
import pytest

from phylocore.gpu.likelihood.plan import HEAD_WORDS, IN_REGISTERS, plan, stack_slots, step_words
from phylocore.host.engine import ROOT
from verif import cases


def planned(operations, matrices, taxa, store=True):
    operations = np.array(operations, np.int32)
    steps = np.zeros((len(operations), step_words(matrices.shape[2])), np.int32)
    plan(operations, matrices, taxa, store, np.zeros(2 * taxa - 2, np.bool_), steps)
    return steps


@pytest.mark.parametrize("store", [False, True])
@pytest.mark.parametrize("shape", cases.SHAPES)
@pytest.mark.parametrize("taxa", [2, 3, 8, 33, 256])
def test_steps_build_the_same_tree(taxa, shape, store):
    tree = cases.random_tree(np.random.default_rng(taxa), taxa, shape)
    labels = np.ones((taxa - 1, 2, 1, 4, 4)) * (1 + tree.children[:, :, None, None, None])
    parent_of = {frozenset(pair): taxa + row for row, pair in enumerate(tree.children.tolist())}
    held = {tip: tip for tip in range(taxa)}
    for step in planned(tree.operations(), labels, taxa, store):
        destination, left, right = step[:3].tolist()
        assert (step[HEAD_WORDS:].view(np.float32)[::16] - 1).tolist() == [held[left], held[right]]
        held[destination] = held[IN_REGISTERS] = parent_of[frozenset((held[left], held[right]))]
    assert held.pop(IN_REGISTERS) == 2 * taxa - 2
    if store:
        assert held == {slot: slot for slot in range(2 * taxa - 2)}
    else:
        assert max(held) < taxa + stack_slots(taxa - 1)


def test_tiny_entries_mark_their_category_and_stay_positive():
    matrices = np.full((1, 2, 3, 4, 4), 0.25)
    matrices[0, 0, 1, 0, 0], matrices[0, 1, 2, 0, 0] = 1e-200, 0.0
    (step,) = planned([(ROOT, 0, 1)], matrices, taxa=2)
    corners = step[HEAD_WORDS:].view(np.float32).reshape(3, 2, 16)[:, :, 0]
    assert step[3] == 0b110
    assert corners.min(axis=1).tolist() == [0.25, 2.0**-126, 0.0]


@pytest.mark.parametrize(
    ("operations", "complaint"),
    [
        ([(4, 0, 1)], "must be the root"),
        ([(ROOT, 0, 6)], "does not have"),
        ([(2, 0, 1), (ROOT, 2, 3)], "not an inner slot"),
        ([(ROOT, 0, 4)], "read before it is written"),
        ([(4, 0, 1), (ROOT, 2, 3)], "one tree"),
        ([(4, 0, 1), (ROOT, 4, 4)], "one tree"),
        ([(4, 0, 1), (4, 2, 3), (ROOT, 4, 1)], "written twice"),
        ([(4, 5, 1), (5, 2, 3), (ROOT, 4, 0)], "read before it is written"),
    ],
)
def test_lists_that_could_stray_on_the_card_are_refused(operations, complaint):
    with pytest.raises(ValueError, match=complaint):
        planned(operations, np.ones((len(operations), 2, 1, 4, 4)), taxa=4)
