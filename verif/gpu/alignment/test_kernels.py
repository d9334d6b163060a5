"""The builds of the kernels that their default macros leave out, and the baseline."""

from itertools import product
from random import Random

import pytest

from phylocore.gpu.alignment.baseline import thread_per_cell
from phylocore.gpu.alignment.cuda import GROUP_SIZES, PAIRS_SOURCE, SWEEP_SOURCE, Variant
from verif.gpu.alignment.oracle import LINEAR, best_scores, random_sequence

VARIANTS = [
    pytest.param(Variant(narrow, affine, trace, lanes), marks=[pytest.mark.slow] * (lanes != 8))
    for narrow, (affine, trace), lanes in product((0, 1), ((0, 0), (1, 0), (1, 1)), GROUP_SIZES)
]


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_every_batch_kernel_builds(compile_cuda, variant, architecture):
    assert b"align_pairs" in compile_cuda(architecture, PAIRS_SOURCE, **variant.macros())


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_the_linear_sweep_builds(compile_cuda, architecture):
    assert b"sweep" in compile_cuda(architecture, SWEEP_SOURCE, AFFINE=0)


@pytest.mark.gpu
@pytest.mark.parametrize("threads", [32, pytest.param(256, marks=pytest.mark.sanitize), 2**22])
def test_the_baseline_is_right_even_with_more_threads_than_the_card_holds(threads):
    random = Random(8)
    for m, n in [(0, 0), (0, 5), (1, 1), (31, 33), (64, 7), (70, 90)]:
        a, b = random_sequence(random, m), random_sequence(random, n)
        assert [thread_per_cell(a, b, LINEAR, threads)] == best_scores([a], [b], LINEAR)
