from itertools import combinations
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phylocore.gpu.alignment import Aligner, centre_star, gapped_rows
from phylocore.gpu.alignment.pairing import pairs_between, pairs_within
from phylocore.host.ranks import Ranks
from verif.gpu.alignment.oracle import AFFINE, best_scores, random_sequence, relative


def check_star(sequences, aligner):
    rows, centre, centre_score = centre_star(sequences, aligner)
    assert [row.replace("-", "") for row in rows] == sequences
    assert all(set(column) != {"-"} for column in zip(*rows, strict=True))

    others = [sequences[:k] + sequences[k + 1 :] for k in range(len(sequences))]
    sums = [
        sum(best_scores([a] * len(rest), rest, AFFINE)) for a, rest in zip(sequences, others, strict=True)
    ]
    assert (centre, centre_score) == (sums.index(max(sums)), max(sums))

    cigars = aligner.align([sequences[centre]] * len(rows), sequences).cigars
    for row, sequence, cigar in zip(rows, sequences, cigars, strict=True):
        induced = [column for column in zip(rows[centre], row, strict=True) if column != ("-", "-")]
        assert induced == list(zip(*gapped_rows(sequences[centre], sequence, cigar), strict=True))


@settings(max_examples=40)
@given(st.lists(st.text("ACG", max_size=12), min_size=1, max_size=6))
def test_any_small_family(device, sequences):
    check_star(sequences, Aligner(AFFINE, device))


def test_a_family_with_long_gaps(device):
    random = Random(9)
    ancestor = random_sequence(random, 400)
    check_star([relative(random, ancestor) for _ in range(9)], Aligner(AFFINE, device))


@pytest.mark.parametrize("count", [0, 1, 2, 9])
def test_pieces_cover_each_pair_once(count):
    assert [tuple(pair) for piece in pairs_within(count, 7) for pair in piece] == [
        *combinations(range(count), 2)
    ]
    assert [tuple(pair) for piece in pairs_between(count, 3, 7) for pair in piece] == [*np.ndindex(count, 3)]


@given(st.lists(st.integers(1, 10**6), max_size=40), st.integers(1, 9))
def test_ranks_share_every_job_by_cost(costs, size):
    shares = [
        costs[Ranks(SimpleNamespace(rank=rank, size=size)).share(np.array(costs))] for rank in range(size)
    ]
    assert [cost for share in shares for cost in share] == costs
    assert max(map(sum, shares)) <= sum(costs) / size + max(costs, default=0)
