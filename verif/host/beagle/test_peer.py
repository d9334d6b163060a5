import numpy as np
import pytest

from phylocore.errors import MissingToolError
from phylocore.host.engine import Job
from phylocore.reports.beagle_peer import time_beagle
from verif import cases, exact


@pytest.mark.parametrize(("categories", "invariant", "ambiguous"), [(1, 0.0, 0.0), (4, 0.2, 0.05)])
def test_the_timed_beagle_computes_the_likelihood(categories, invariant, ambiguous):
    rng = np.random.default_rng(1)
    alignment, tree = cases.random_alignment(rng, 5, 20, ambiguous), cases.random_tree(rng, 5)
    model = cases.random_model(rng, categories, invariant)
    job = Job(*alignment.compress()[:2], tree.taxa - 2, categories)
    matrices = model.matrices(tree.lengths[tree.children])
    try:
        timing = time_beagle(job, tree.operations(), matrices, model.mixture, seconds=0.01)
    except MissingToolError as error:
        pytest.skip(str(error))
    assert timing.log_likelihood == pytest.approx(exact.log_likelihood(alignment, tree, model), rel=2e-6)
    assert "Single" in timing.implementation
    assert timing.site_updates_per_second > 0
