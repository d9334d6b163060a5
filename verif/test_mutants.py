import pytest

from verif.mutants import MUTANTS
from verif.mutation import mutated, verdict


def test_each_fault_still_fits_the_source():
    assert len({mutated(mutant) for mutant in MUTANTS}) == len(MUTANTS) >= 30


@pytest.mark.slow
def test_a_harmless_change_survives_and_a_fault_does_not():
    mutant = MUTANTS[0]
    assert verdict(mutant._replace(wrong=f"({mutant.right})")) == "survived"
    assert verdict(mutant) == "caught"
