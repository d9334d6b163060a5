from itertools import combinations

import numpy as np
import pytest

from phylocore.backends import Backend
from phylocore.errors import InputError
from phylocore.host.beagle.eigensystem import Eigensystem
from phylocore.host.beagle.instance import Instance
from phylocore.host.substitution import gamma_rates
from verif import cases, exact

TAXA, SITES = 7, 12


def eigensystem(model):
    q = np.zeros((4, 4))
    for rate, (i, j) in zip(model.rates, combinations(range(4), 2), strict=True):
        q[i, j], q[j, i] = rate * model.frequencies[j], rate * model.frequencies[i]
    q -= np.diag(q.sum(axis=1))
    values, vectors = np.linalg.eig(q / -(np.diag(q) @ model.frequencies))
    return vectors, np.linalg.inv(vectors), values


def client(alignment, tree, model, backend="reference"):
    """An instance with everything set, in which a node's buffer and matrix are its number."""
    nodes = len(tree.lengths)
    sizes = tree.taxa, nodes + 2, 4, alignment.sites, nodes, model.categories
    instance = Instance(Backend(backend).open, *sizes)
    for tip, states in enumerate(alignment.states):
        instance.set_tip(tip, (states[:, None] >> np.arange(4) & 1).ravel().astype(float))
    instance.set_pattern_weights(np.ones(alignment.sites))
    instance.set_eigensystem(0, np.vstack(eigensystem(model)).ravel())
    instance.set_frequencies(0, model.mixture.frequencies)
    instance.set_category_weights(0, model.mixture.category_weights)
    instance.set_category_rates(gamma_rates(model.shape, model.categories))
    instance.update_matrices(0, range(nodes), tree.lengths)
    return instance


def operation(destination, left, right):
    return [destination, -1, -1, left, left, right, right]


def traversal(tree):
    return [
        word for row, pair in enumerate(tree.children.tolist()) for word in operation(tree.taxa + row, *pair)
    ]


@pytest.fixture(scope="module")
def case():
    rng = np.random.default_rng(1)
    parts = (
        cases.random_alignment(rng, TAXA, SITES, 0.3),
        cases.random_tree(rng, TAXA),
        cases.random_model(rng, 4),
    )
    return *parts, exact.log_likelihood(*parts)


@pytest.mark.parametrize("length", [0.0, 1e-30, 1e-12, 1e-8, 0.1, 100.0, 1e20])
def test_every_transition_probability_is_accurate(length):
    model = cases.random_model(np.random.default_rng(2))
    truth = np.array(exact.transition(model.rates, model.frequencies, length), float)
    np.testing.assert_allclose(Eigensystem(*eigensystem(model)).matrices(np.array(length)), truth, rtol=1e-12)


@pytest.mark.parametrize(("backend", "tolerance"), [("reference", 1e-12), ("model", 2e-6)])
def test_root_and_edge_agree_with_the_exact_likelihood(case, backend, tolerance):
    alignment, tree, model, truth = case
    instance = client(alignment, tree, model, backend)
    instance.update_partials(traversal(tree))
    assert instance.root_log_likelihood(2 * TAXA - 2, 0, 0) == pytest.approx(truth, rel=tolerance)
    left, right = tree.children[-1].tolist()
    instance.update_matrices(0, [left], tree.lengths[[left]] + tree.lengths[right])
    assert instance.edge_log_likelihood(right, left, left, 0, 0) == pytest.approx(truth, rel=tolerance)
    assert instance.site_log_likelihoods().sum() == pytest.approx(truth, rel=tolerance)


def test_weights_need_not_sum_to_one(case):
    alignment, tree, model, truth = case
    instance = client(alignment, tree, model)
    instance.set_category_weights(1, 0.75 * model.mixture.category_weights)
    instance.update_partials(traversal(tree))
    assert instance.root_log_likelihood(2 * TAXA - 2, 1, 0) == pytest.approx(truth + SITES * np.log(0.75))
    assert instance.site_log_likelihoods().sum() == pytest.approx(truth + SITES * np.log(0.75))


@pytest.mark.parametrize("backend", ["reference", "model"])
def test_waiting_operations_keep_their_order_and_their_matrices(case, backend):
    alignment, tree, model, truth = case
    instance = client(alignment, tree, model, backend)
    root, spare = 2 * TAXA - 2, 2 * TAXA - 1
    instance.update_partials(operation(TAXA, 3, 4) + operation(root, TAXA, TAXA))
    instance.update_partials(traversal(tree))
    instance.update_partials([])
    instance.update_partials(operation(spare, *tree.children[-1].tolist()))
    instance.update_matrices(0, range(root), np.ones(root))
    assert instance.root_log_likelihood(root, 0, 0) == pytest.approx(truth, rel=2e-6)
    assert instance.root_log_likelihood(spare, 0, 0) == pytest.approx(truth, rel=2e-6)


def test_an_underflow_is_recomputed():
    alignment, tree = cases.conflict("A" * 9 + "C" * 12)
    model = cases.random_model(np.random.default_rng(3))
    instance = client(alignment, tree, model, "model")
    instance.update_partials(traversal(tree))
    truth = exact.log_likelihood(alignment, tree, model)
    assert instance.root_log_likelihood(2 * tree.taxa - 2, 0, 0) == pytest.approx(truth, rel=2e-6)


def test_data_that_an_engine_cannot_hold_is_refused(case):
    instance = client(*case[:3])
    with pytest.raises(InputError, match="0 or 1"):
        instance.set_tip(0, np.full(4 * SITES, 0.5))
    with pytest.raises(InputError, match="whole numbers"):
        instance.set_pattern_weights(np.full(SITES, 0.5))
    instance.edge_log_likelihood(0, 1, 0, 0, 0)
    with pytest.raises(InputError, match="cannot change"):
        instance.set_pattern_weights(np.full(SITES, 2.0))
