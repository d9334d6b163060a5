"""What fewer fraction bits do to a likelihood, to the differences that a sampler sees, and to a posterior.

Record with: python -m phylocore.reports.precision
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import typer
from numpy.typing import NDArray

from phylocore.api import Alignment, Backend, Tree, likelihoods
from phylocore.inference import Result, Settings, mcmc
from phylocore.progress import console
from phylocore.reports.studies import PRECISION
from phylocore.reports.study_data import study_case

Row = dict[str, Any]

BITS = (10, 12, 15, 16, 19, 21, 23)
SCORED = {
    "primates": ("DNA", "HKY{4}+F+G4{0.5}"),
    "DS1": ("DNA", "HKY{4}+F+G4{0.5}"),
    "carnivores": ("DNA", "HKY{4}+F+G4{0.5}"),
    "ex125": ("DNA", "HKY{4}+F+G4{0.5}"),
    "ovomucoids": ("AA", "LG+G4{0.5}"),
}
PROPOSALS = 24
SAMPLED_BITS = (10, 12, 15, 19)
SAMPLED = {"primates": 100_000, "DS2": 100_000}
"""Generations."""
SETTINGS = Settings(runs=2, chains=1, seed=1, sample_every=25)


def measure() -> dict[str, Any]:
    return {
        "proposals": PROPOSALS,
        "errors": [row for name in SCORED for row in errors(name)],
        "posteriors": [row for name in SAMPLED for row in posteriors(name)],
    }


def errors(name: str) -> list[Row]:
    """Each proposal stretches one branch, or all of them a little, as a change of the model does."""
    seqtype, model = SCORED[name]
    (alignment, tree), rng = study_case(name, seqtype), np.random.default_rng(1)
    branches = len(tree.lengths)
    one_branch = np.where(np.eye(branches)[rng.choice(branches - 1, PROPOSALS)], 1.1, 1.0)
    all_branches = rng.uniform(0.98, 1.02, (PROPOSALS, 1))
    trees = [replace(tree, lengths=tree.lengths * factor) for factor in (1, *one_branch, *all_branches)]

    def scores(backend: Backend) -> NDArray[np.float64]:
        scored = likelihoods(alignment, trees, model, backend, truth=False)
        return np.array([found.log_likelihood for found in scored])

    truth, rows = scores(Backend("reference")), []
    for bits in BITS:
        console.print(f"{name}: {bits} bits")
        own, *others = scores(Backend(fraction_bits=bits)) - truth
        of_one, of_all = np.sqrt(np.mean(np.reshape(others - own, (2, -1)) ** 2, axis=1)).tolist()
        noise = {"error": float(own), "one_branch_noise": of_one, "all_branches_noise": of_all}
        rows.append(_described(name, alignment) | {"fraction_bits": bits} | noise)
    return rows


def posteriors(name: str) -> list[Row]:
    """Against 23 bits under another seed, so the row for 23 shows what chance alone gives."""
    alignment, tree = study_case(name)
    settings = replace(SETTINGS, generations=SAMPLED[name])
    baseline = _sampled(alignment, tree, replace(settings, seed=2), 23)
    true_length, true_splits = baseline.parameters["TL"], dict(baseline.splits)
    rows = []
    for bits in *SAMPLED_BITS, 23:
        console.print(f"{name}: sampling with {bits} bits")
        found = _sampled(alignment, tree, settings, bits)
        length, splits = found.parameters["TL"], dict(found.splits)
        gaps = (abs(splits.get(split, 0) - true_splits.get(split, 0)) for split in splits | true_splits)
        rows.append(
            _described(name, alignment)
            | {
                "fraction_bits": bits,
                "generations": settings.generations,
                "tree_length_shift": (length.mean - true_length.mean) / true_length.variance**0.5,
                "tree_length_ess": length.ess,
                "log_likelihood_shift": found.log_likelihood.mean - baseline.log_likelihood.mean,
                "largest_split_gap": max(gaps),
            }
        )
    return rows


def _sampled(alignment: Alignment, tree: Tree, settings: Settings, bits: int) -> Result:
    with TemporaryDirectory() as scratch:
        backend = Backend(fraction_bits=bits, threads=1)
        return mcmc(alignment, Path(scratch, "analysis"), settings, backend, start_tree=tree)


def _described(name: str, alignment: Alignment) -> Row:
    return {"alignment": name, "taxa": alignment.taxa, "sites": alignment.sites}


def main(out: Path = PRECISION.file) -> None:
    """Run the study on the alignments under $PHYLOCORE_DATA. It takes about ten minutes."""
    PRECISION.record(measure, out)


if __name__ == "__main__":
    typer.run(main)
