from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phylocore.errors import InputError
from phylocore.gpu.reconstruction import shotgun


def distinct_letters(length):
    """A sequence in which sorting the fragments puts them back in order."""
    return "".join(map(chr, range(length)))


@given(st.integers(1, 300), st.integers(2, 40), st.integers(0, 99))
def test_two_cuttings_with_no_cut_in_common(length, mean_length, seed):
    sequence = distinct_letters(length)
    a, b = map(sorted, shotgun(sequence, mean_length, seed))
    assert "".join(a) == "".join(b) == sequence
    assert all(a + b)
    assert len(a) == len(b) == max(round(length / mean_length), 1)
    assert set(accumulate(map(len, a))) & set(accumulate(map(len, b))) == {length}


def test_the_seed_decides_the_cuts_and_the_shuffle():
    sequence = distinct_letters(1000)
    a, b = shotgun(sequence, 20, seed=1)
    assert (a, b) == shotgun(sequence, 20, seed=1) != shotgun(sequence, 20, seed=2)
    assert a != sorted(a)
    assert b != sorted(b)


@pytest.mark.parametrize(
    ("arguments", "cause"), [(("", 5, 0), "empty"), (("ACGT", 1, 0), "at least 2"), (("ACGT", 2, -1), "seed")]
)
def test_refusals(arguments, cause):
    with pytest.raises(InputError, match=cause):
        shotgun(*arguments)
