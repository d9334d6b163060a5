"""Each command on `--backend cuda`, against the same command on the float64 reference."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

BACKENDS = ("cuda", "reference")
EXAMPLES = Path("/usr/share/doc/mrbayes/examples")


def succeeded(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def sampled_log_likelihoods(path):
    return np.loadtxt(path, skiprows=2, usecols=1)


def check_mrbayes(phylocore, nexus, folder, commands):
    shutil.copy(nexus, folder)
    for name in BACKENDS:
        (folder / "run.nex").write_text(
            f"#NEXUS\nbegin mrbayes;\nset seed=1 swapseed=1 precision=15;\nexecute {nexus.name};\n"
            f"{commands}\nmcmc ngen=60 samplefreq=1 filename={name};\nend;\n"
        )
        result = succeeded(phylocore("mrbayes", "run.nex", "--backend", name, "--json", cwd=folder))
        assert result["site_updates"] > result["recomputations"] == 0
    found, truth = (sampled_log_likelihoods(folder / f"{name}.run1.p") for name in BACKENDS)
    np.testing.assert_allclose(found, truth, rtol=2e-6)


@pytest.mark.gpu
def test_likelihood(phylocore, examples):
    arguments = (
        examples / "primates.nex",
        examples / "primates.nwk",
        "--model=HKY{2}+I{0.2}+G4{0.5}",
        "--json",
    )
    found, truth = (succeeded(phylocore("likelihood", *arguments, "--backend", name)) for name in BACKENDS)
    assert (found["backend"], found["cycles"]) == ("cuda", None)
    assert found["log_likelihood"] == pytest.approx(truth["log_likelihood"], rel=2e-6)


@pytest.mark.gpu
def test_mcmc(phylocore, examples, tmp_path):
    arguments = examples / "primates.nex", "--generations=40", "--sample-every=2", "--seed=1", "--json"
    for name in BACKENDS:
        succeeded(phylocore("mcmc", *arguments, "--backend", name, "--out", tmp_path / name))
    found, truth = (sampled_log_likelihoods(tmp_path / f"{name}.run1.p") for name in BACKENDS)
    np.testing.assert_allclose(found, truth, rtol=2e-6)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("alignment", "options"),
    [
        ("states/ovomucoids.fasta", ["--model=WAG+G4"]),
        ("states/replicase.fasta", ["--seqtype=CODON", "--model=GY+F3X4"]),
        ("phylo/carnivores.fasta", ["--partitions=states/carnivores_by_position.nex"]),
    ],
)
def test_mcmc_on_more_states_and_partitions(phylocore, data, tmp_path, alignment, options):
    arguments = alignment, *options, "--generations=30", "--sample-every=2", "--seed=1", "--json"
    results = [
        succeeded(phylocore("mcmc", *arguments, "--backend", name, "--out", tmp_path / name, cwd=data))
        for name in BACKENDS
    ]
    found, truth = (sampled_log_likelihoods(tmp_path / f"{name}.run1.p") for name in BACKENDS)
    np.testing.assert_allclose(found, truth, rtol=2e-6)
    assert results[0]["recomputations"] == 0


@pytest.mark.gpu
@pytest.mark.skipif(not shutil.which("mb"), reason="MrBayes (mb) is not installed")
@pytest.mark.parametrize("commands", ["lset nst=6 rates=invgamma;", "prset brlenspr=clock:uniform;"])
def test_mrbayes(phylocore, examples, tmp_path, commands):
    check_mrbayes(phylocore, examples / "primates.nex", tmp_path, commands)


@pytest.mark.gpu
@pytest.mark.skipif(not (shutil.which("mb") and EXAMPLES.is_dir()), reason="needs MrBayes and its examples")
@pytest.mark.parametrize(
    ("example", "commands"),
    [("avian_ovomucoids", "lset rates=invgamma;"), ("replicase", "lset nucmodel=codon;")],
)
def test_mrbayes_on_more_states(phylocore, tmp_path, example, commands):
    check_mrbayes(phylocore, EXAMPLES / f"{example}.nex", tmp_path, commands)


def test_no_gpu_is_a_clear_error(phylocore, examples, tmp_path):
    arguments = examples / "primates.nex", "--backend=cuda", "--out", tmp_path / "run"
    done = phylocore("mcmc", *arguments, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""})
    assert done.returncode == 2
    assert "GPU" in done.stderr
    assert "Traceback" not in done.stderr
