"""What the drivers refuse, and how the stream driver orders a tree."""

from contextlib import closing

import numpy as np
import pytest

from phylocore.errors import HardwareFaultError
from phylocore.host.card import driver_for
from phylocore.host.card import program as steps
from phylocore.host.card.settings import Card
from phylocore.host.engine import ROOT, Job
from phylocore.rtl.cores import PAPER_V6, StreamCore
from phylocore.sim.model import model_engine
from phylocore.sim.verilated import VerilatedCard
from verif import cases


@pytest.mark.parametrize("core", [StreamCore(), PAPER_V6], ids=["stream", "paper-v6"])
@pytest.mark.parametrize(
    ("operations", "cause"),
    [
        ([[0, 1, 2], [ROOT, 0, 3]], "not an inner slot"),
        ([[4, 0, 1], [4, 2, 3], [ROOT, 4, 4]], "written twice"),
        ([[ROOT, 0, 6]], "does not have"),
        ([[ROOT, 0, 4]], "before it is written"),
        ([[4, 0, 5], [5, 1, 2], [ROOT, 4, 3]], "before it is written"),
        ([[4, 0, 1], [ROOT, 2, 3]], "one tree"),
        ([[4, 0, 1], [ROOT, 4, 4]], "one tree"),
    ],
)
def test_operations_that_are_no_tree(core, operations, cause):
    engine, model = model_engine(core, Card()), cases.random_model(np.random.default_rng(1))
    engine.load(Job(np.ones((4, 2), np.uint8), np.ones(2, np.int64), inner_slots=2))
    with pytest.raises(ValueError, match=cause):
        engine.evaluate(
            np.array(operations, np.int32), model.matrices(np.ones((len(operations), 2))), model.mixture
        )


@pytest.mark.parametrize(("shape", "most"), [("caterpillar", 0), ("random", 9), ("balanced", 9)])
def test_1024_taxa_need_a_short_stack(shape, most):
    rng = np.random.default_rng(1)
    tree, model = cases.random_tree(rng, 1024, shape), cases.random_model(rng)
    call = tree.operations(), model.matrices(tree.lengths[tree.children]), *model.mixture
    program, _ = steps.compile_program(
        *call, np.zeros((2048, 1), np.int64), np.zeros(2046, bool), 1024, False, False
    )
    options = program[:, steps.OPTIONS].astype(int)
    heights = np.cumsum((options & steps.PUSH != 0).astype(int) - (options & 3 == steps.CHIP))
    assert heights.min() == heights[-1] == 0 and heights.max() <= most


def test_a_card_with_another_core_is_refused():
    with (
        closing(VerilatedCard(StreamCore(), Card())) as device,
        pytest.raises(HardwareFaultError, match="IDENTITY"),
    ):
        driver_for(StreamCore(lanes=2), device)
