import numpy as np
import pytest

from phylocore.errors import InputError
from phylocore.host.alignment import Alignment
from phylocore.host.substitution import Model, gamma_rates, hky_rates, parse_model
from verif import exact

ALIGNMENT = Alignment(("a", "b"), np.uint8([[1, 1, 1, 2, 15], [1, 2, 4, 8, 15]]))
MODELS = {
    "JC": Model(),
    "GTR": Model((1.3, 4.1, 0.7, 0.9, 5.6, 1.0), (0.31, 0.22, 0.19, 0.28)),
    "three steps from A to T": Model((1, 0, 0, 2, 0, 3), (0.1, 0.2, 0.3, 0.4)),
    "two islands": Model((0, 1, 0, 0, 2, 0), (0.1, 0.2, 0.3, 0.4)),
    "tiny frequencies": Model((1, 2, 3, 4, 5, 6), (1 - 1e-9, 1e-9, 1e-20, 1e-30)),
    "stiff": Model(hky_rates(1e12), (0.4, 0.1, 0.1, 0.4)),
}


@pytest.mark.parametrize("name", MODELS)
def test_every_probability_has_a_small_relative_error(name):
    model = MODELS[name]
    for length in (1e-60, 1e-20, 1e-8, 1e-3, 0.3, 0.37, 5.0, 100.0, 1e4):
        truth = np.array(exact.transition(model.rates, model.frequencies, length), float)
        np.testing.assert_allclose(model.matrices(length)[0], truth, rtol=1e-13, atol=0)


@pytest.mark.parametrize("name", MODELS)
def test_no_time_gives_exactly_the_identity(name):
    assert np.array_equal(MODELS[name].matrices(np.zeros((3, 2))), np.tile(np.eye(4), (3, 2, 1, 1, 1)))


def test_endless_time_gives_the_frequencies():
    model = MODELS["GTR"]
    np.testing.assert_allclose(model.matrices(1e308)[0], [model.frequencies] * 4, rtol=1e-14)


@pytest.mark.parametrize(("shape", "categories"), [(0.005, 4), (0.02, 8), (0.55, 4), (200.0, 3)])
def test_gamma_rates(shape, categories):
    truth = np.array(exact.gamma_rates(shape, categories), float)
    np.testing.assert_allclose(gamma_rates(shape, categories), truth, rtol=1e-11)


@pytest.mark.parametrize(("shape", "limit"), [(1e-6, [0] * 7 + [8]), (1e6, [1] * 8)])
def test_gamma_rates_at_the_ends_of_the_range(shape, limit):
    np.testing.assert_allclose(gamma_rates(shape, 8), limit, atol=2e-3)


@pytest.mark.parametrize(
    ("text", "resolved"),
    [
        ("JC", "JC"),
        ("jc69 + g{1e+1}", "JC+G4{10.0}"),
        ("JC+F", "JC+F{0.5,0.25,0.125,0.125}"),
        ("HKY{2}", "HKY{2.0}+F{0.5,0.25,0.125,0.125}"),
        ("HKY85{2}+FQ+G1", "HKY{2.0}+F{0.25,0.25,0.25,0.25}"),
        ("JC+F{0.245,0.245,0.245,0.245}", "JC"),
        ("GTR{1/2/3/4/5/0}+FQ", "GTR{1.0,2.0,3.0,4.0,5.0,0.0}+F{0.25,0.25,0.25,0.25}"),
        (
            "GTR{1.3,4.1,0.7,0.9,5.6}+G8{0.55}+I{.25}+F{0.31,0.22,0.19,0.28}",
            "GTR{1.3,4.1,0.7,0.9,5.6}+F{0.31,0.22,0.19,0.28}+I{0.25}+G8{0.55}",
        ),
    ],
)
def test_a_model_prints_as_resolved_and_reads_back(text, resolved):
    model = parse_model(text).fixed(ALIGNMENT)
    assert str(model) == resolved
    assert parse_model(resolved).fixed(ALIGNMENT) == model


def test_values_may_be_left_for_a_sampler():
    spec = parse_model("GTR+I+G")
    assert (spec.rates, spec.frequencies, spec.invariant, spec.shape) == (None,) * 4
    assert (spec.categories, spec.counts_frequencies) == (4, False)
    assert parse_model("GTR+F").counts_frequencies
    assert parse_model("GTR").invariant == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "must start with"),
        ("WAG", "must start with"),
        ("HKY{2", "must start with"),
        ("GTR", "GTR has no value"),
        ("JC+G", "G has no value"),
        ("JC+I", "I has no value"),
        ("JC+FO", "FO has no value"),
        ("JC{1}", "takes no values"),
        ("GTR{1,2}", "five or six"),
        ("GTR{0,0,0,0,0,0}", "all zero"),
        ("HKY{-1}", "from 0"),
        ("HKY{nan}", "from 0"),
        ("JC+G9{1}", "1 to 8 categories"),
        ("JC+G0{1}", "1 to 8 categories"),
        ("JC+G{0}", "gamma shape"),
        ("JC+I{1}", "invariant"),
        ("JC+I+I", "twice"),
        ("JC+R4", "R4 is not one of"),
        ("JC+F{.3,.3,.3,.3}", "sum to 1.2"),
    ],
)
def test_a_bad_model_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_model(text).fixed(ALIGNMENT)
