import json
import sys

import numpy as np
import pytest

from phylocore.cli import main
from phylocore.gpu.sequences import Record, read_fasta, write_fasta


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Run a command in this process, in an empty folder, for its exit status, output and messages."""
    monkeypatch.chdir(tmp_path)

    def run_command(line, *more):
        monkeypatch.setattr(sys, "argv", ["phylocore", *line.split(), *map(str, more)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run_command


@pytest.fixture
def fasta(tmp_path):
    def write(name, *sequences):
        records = [Record(f"{name}{number}", text) for number, text in enumerate(sequences)]
        write_fasta(tmp_path / f"{name}.fa", records)

    return write


def test_suffix_array_of_a_set(run, fasta, device):
    fasta("s", "banana", "ANA")
    fasta("p", "NAA")
    status, output, _ = run(
        f"suffix-array s.fa --out s.npy --find ana --patterns p.fa --device {device} --json"
    )
    result = json.loads(output)
    assert (status, result["device"], result["starts"]) == (0, device, [0, 6])
    assert np.load("s.npy").tolist() == [5, 8, 3, 6, 1, 0, 4, 7, 2]
    assert result["matches"] == [
        {"pattern": "ana", "count": 3, "places": [[0, 1], [0, 3], [1, 0]]},
        {"pattern": "p0", "count": 0, "places": []},
    ]


def test_the_five_ecori_sites_of_lambda(run, examples):
    _, output, _ = run("suffix-array --find GAATTC", examples / "lambda.fa")
    places = output.splitlines()[-1].split()[3:]
    assert [int(place.rpartition(":")[2]) + 1 for place in places] == [21226, 26104, 31747, 39168, 44972]


@pytest.mark.parametrize("files", ["cut.a.fa cut.b.fa", "pooled.fa"])
def test_cut_and_rebuild(run, examples, tmp_path, device, files):
    run("shotgun --out cut --seed 1", examples / "lambda.fa")
    fragments = read_fasta(tmp_path / "cut.a.fa") + read_fasta(tmp_path / "cut.b.fa")
    write_fasta(tmp_path / "pooled.fa", fragments)
    status, output, _ = run(f"reconstruct {files} --out out.fa --device {device} --json")
    result, (written,) = json.loads(output), read_fasta(tmp_path / "out.fa")
    assert (status, result["status"], result["device"]) == (0, "unique", device)
    assert result["sequence"] == written.sequence == read_fasta(examples / "lambda.fa")[0].sequence
    for side, names in result["order"].items():
        assert "".join(dict(fragments)[name] for name in names) == written.sequence
        assert f"{side}={','.join(names)}" in written.header.split()


def test_a_drawn_seed_repeats_the_cuts(run, examples, tmp_path):
    seed = json.loads(run("shotgun --out first --json", examples / "lambda.fa")[1])["seed"]
    run(f"shotgun --out second --seed {seed}", examples / "lambda.fa")
    assert (tmp_path / "first.b.fa").read_text() == (tmp_path / "second.b.fa").read_text()


def test_both_ambiguous_answers_are_shown(run, fasta):
    fasta("a", "AC", "AG", "A")
    fasta("b", "A", "CA", "GA")
    status, output, messages = run("reconstruct a.fa b.fa")
    assert (status, set(output.splitlines()[1::2])) == (0, {"ACAGA", "AGACA"})
    assert messages.startswith("ambiguous")
    result = json.loads(run("reconstruct a.fa b.fa --json")[1])
    assert {result["sequence"], result["alternative"]["sequence"]} == {"ACAGA", "AGACA"}


@pytest.mark.parametrize(("budget", "verdict"), [(60, "inconsistent"), (1e-9, "gave_up")])
def test_no_answer_writes_no_sequence(run, fasta, tmp_path, budget, verdict):
    fasta("a", "AC", "GT")
    fasta("b", "CA", "TG")
    status, output, messages = run(f"reconstruct a.fa b.fa --out out.fa --json --budget {budget}")
    result = json.loads(output)
    assert (status, result["status"], result["sequence"], result["order"]) == (1, verdict, None, None)
    assert verdict in messages
    assert not (tmp_path / "out.fa").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("suffix-array one.fa", "give --out"),
        ("suffix-array one.fa --out one.fa", "overwrite an input"),
        ("suffix-array one.fa --find A.T", "one or more letters"),
        ("suffix-array one.fa --out x.npy --device tpu", "tpu"),
        ("shotgun two.fa --out cut", "this file has 2"),
        ("shotgun one.fa --out cut --mean-length 1", "at least 2"),
        ("shotgun one.fa --out folder/", "start of two file names"),
        ("reconstruct two.fa", "'two1' is empty"),
        ("reconstruct one.fa missing.fa", "missing.fa"),
        ("reconstruct one.fa --out .", "is a folder"),
        ("reconstruct one.fa --budget nan", "budget"),
    ],
)
def test_refusals(run, fasta, tmp_path, line, cause):
    fasta("one", "ACGT")
    fasta("two", "ACGT", "")
    status, output, messages = run(line)
    assert (status, output) == (2, "")
    assert cause in messages
    assert {file.name for file in tmp_path.iterdir()} == {"one.fa", "two.fa"}
