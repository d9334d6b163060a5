"""The builds of the kernels that their default macros leave out, and the baseline."""

from itertools import product
from random import Random

import pytest

from phylocore.gpu.alignment.baseline import thread_per_cell
from phylocore.gpu.alignment.cuda import PAIRS_SOURCE, SWEEP_SOURCE
from phylocore.gpu.alignment.launches import GROUP_SIZES
from verif.gpu.alignment.oracle import LINEAR, best_scores, random_sequence


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
@pytest.mark.parametrize("lanes", [pytest.param(n, marks=[pytest.mark.slow] * (n != 8)) for n in GROUP_SIZES])
def test_every_batch_kernel_builds(compile_cuda, lanes, architecture):
    for narrow, (affine, trace) in product((0, 1), ((0, 0), (1, 0), (1, 1))):
        macros = {"NARROW": narrow, "AFFINE": affine, "TRACE": trace, "LANES": lanes}
        assert b"align_pairs" in compile_cuda(architecture, PAIRS_SOURCE, **macros)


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
