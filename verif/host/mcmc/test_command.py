import json
from dataclasses import fields
from itertools import cycle

import pytest
from typer.testing import CliRunner

from phylocore.cli import app
from phylocore.errors import InputError
from phylocore.inference import Settings

pytestmark = pytest.mark.usefixtures("without_plots")


@pytest.fixture
def command(examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(options, source=examples / "primates.nex"):
        arguments = ["mcmc", str(source), "--out=a", "--generations=200", *options.split()]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return invoke


def test_json_has_the_results_and_the_settings(command):
    result = json.loads(command("--json --sample-every 10 --cards 2").stdout)
    assert result.keys() >= {"asdsf", "mean_log_likelihood", *(field.name for field in fields(Settings))}
    assert result["parameters"]["TL"].keys() >= {"mean", "ess"}
    assert result["splits"][0].keys() == {"taxa", "frequency"}
    assert (result["model"], result["branch_prior"], result["tune"]) == ("GTR+G4", "gammadir", 50)
    assert result["projected_seconds"] == pytest.approx(result["elapsed_cycles"] / 250e6)
    assert result["elapsed_cycles"] < result["cycles"] == sum(result["cycles_by_phase"].values())
    assert result["timed_generations"] == 199
    assert result["analysis_seconds"] > max(result["host_seconds"], 0.9 * result["projected_seconds"])
    untimed = dict.fromkeys(["timed_generations", "host_seconds", "analysis_seconds"])
    assert json.loads(command("--json --resume").stdout) == result | untimed
    again = command(f"--json --sample-every 10 --cards 2 --overwrite --seed {result['seed']}")
    assert json.loads(again.stdout) | untimed == result | untimed


def test_a_short_run_is_warned_of(command, examples):
    done = command(f"--start-tree {examples / 'primates.nwk'} --clock --cards 4 --seed 1")
    assert "times as fast as one" in done.stdout
    assert "the ESS is below 200" in done.stderr


def test_the_papers_log_always_shows_its_error(command):
    done = command("--core paper-v6 --log paper --model JC --seed 1 --json")
    assert abs(json.loads(done.stdout)["error_against_float64"]) > 1
    assert "against float64" in done.stderr


def test_fewer_fraction_bits_show_their_error_on_resuming_too(command):
    done = command("--fraction-bits 12 --seed 1 --json")
    assert 1e-3 < abs(json.loads(done.stdout)["error_against_float64"]) < 3
    assert "with 12 fraction bits" in done.stderr
    assert "with 12 fraction bits" in command("--resume").stderr


def test_the_prior_needs_no_engine(command):
    result = json.loads(command("--prior-only --runs 1 --chains 1 --json").stdout)
    assert (result["cycles"], result["asdsf"], result["mean_log_likelihood"]) == (None, None, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--generations 0", "--generations"),
        pytest.param(f"--generations {10**400}", "--generations must be from 1 to 1e", id="400 digits"),
        ("--chains 600", "limit"),
        ("--seed -1", "--seed"),
        ("--burn-in 1", "--burn-in"),
        ("--heat nan", "--heat"),
        ("--tune 51", "--tune"),
        ("--cards 9", "--cards"),
        ("--model K79", "K79"),
        ("--model GTR{1,0,0,0,0,0}", "impossible"),
        ("--outgroup Nobody", "Nobody"),
        ("--clock --outgroup Pan", "does not apply"),
        ("--clock --branch-prior exponential", "does not apply"),
        ("--branch-prior flat", "gammadir or exponential"),
        ("--stop-at 0.01 --runs 1", "--runs 2"),
        ("--prior-only --lanes 2", "--prior-only"),
        ("--resume --overwrite", "choose one"),
        ("--out folder/", "start of the files' names"),
        ("--core paper-v6", "stream"),
    ],
)
def test_bad_options_are_refused_before_any_file_is_written(command, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        command(options)
    assert not list(tmp_path.iterdir())


def test_two_taxa_are_refused(command, tmp_path):
    (tmp_path / "two.fa").write_text(">a\nAC\n>b\nAG\n")
    with pytest.raises(InputError, match="3 to 10,000 taxa"):
        command("", "two.fa")


@pytest.mark.parametrize("name", ["a.t", "a.run7.t", "a.con.tre", "a.lock", ".12.a.pstat"])
@pytest.mark.parametrize("given", ["--start-tree", "--card", "alignment"])
def test_no_input_is_written_over(command, examples, tmp_path, name, given):
    texts = {"--start-tree": (examples / "primates.nwk").read_text(), "--card": "link_latency = 5"}
    text = texts.get(given) or (examples / "primates.nex").read_text()
    (tmp_path / name).write_text(text)
    (tmp_path / "link").symlink_to(name)
    with pytest.raises(InputError, match="would overwrite this input"):
        command(f"--overwrite {given} link") if given in texts else command("--overwrite", "link")
    assert (tmp_path / name).read_text() == text


@pytest.mark.parametrize("again", ["--overwrite", "--resume"])
def test_replaced_files_keep_their_modes(command, tmp_path, again):
    command("")
    modes = dict(zip(sorted(tmp_path.iterdir()), cycle([0o600, 0o660])))
    for path, mode in modes.items():
        path.chmod(mode)
    command(again)
    assert {path: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == modes


def test_the_burn_in_may_be_shortened_on_resuming(command):
    assert json.loads(command("--sample-every 10 --json").stdout)["samples"] == 16
    done = command("--resume --burn-in 0.1 --json")
    assert json.loads(done.stdout)["samples"] == 19
    assert "tuned until generation 50" in done.stderr
    assert json.loads(command("--resume --json").stdout) == json.loads(done.stdout)


def test_model_commands_in_the_file_are_named(command, examples, tmp_path):
    block = "begin mrbayes; set autoclose=yes; ls nst=2; outgroup 2; prs brlenspr=clock:uniform; mcmc; end;"
    (tmp_path / "in.nex").write_text((examples / "primates.nex").read_text() + block)
    assert "not obeyed: lset, outgroup, prset, mcmc. " in command("", "in.nex").stderr
    assert "not obeyed" not in command("--overwrite").stderr
