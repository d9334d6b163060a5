"""`mcmc --resume` goes on with the back end, core and card that the run was begun on."""

import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from phylocore.backends import Backend
from phylocore.cli import app
from phylocore.errors import InputError
from phylocore.inference import saved_backend
from phylocore.resuming import identity_of
from phylocore.sim.model import card_model

pytestmark = pytest.mark.usefixtures("without_plots")

BEGIN = "--generations 10 --tune 2 --sample-every 5 --runs 1 --chains 1 --seed 1 --model JC"
CARD = 'base = "kv260"\nqueue_words = 1024\n'


@pytest.fixture
def command(examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("card.toml").write_text(CARD)

    def invoke(options, out="out/a"):
        arguments = ["mcmc", str(examples / "primates.nex"), f"--out={tmp_path / out}", "--json"]
        return json.loads(CliRunner().invoke(app, arguments + options.split(), catch_exceptions=False).stdout)

    return invoke


@pytest.mark.parametrize(
    "options",
    [
        "--backend reference",
        "--core paper-v6 --log paper",
        "--card kv260 --lanes 2 --fraction-bits 15",
        "--card card.toml --states 8",
        "--prior-only",
    ],
)
def test_no_option_need_be_repeated_in_any_folder(command, contents, monkeypatch, options):
    command(f"{BEGIN} {options}")
    shutil.copytree("out", "repeated")
    command(f"--resume --generations 20 {options}", "repeated/a")
    monkeypatch.chdir("out")
    assert command("--resume --generations 20")["generations_run"] == 20
    assert contents("out") == contents("repeated")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--states 20", "with --states 20: the run was begun with 4"),
        ("--lanes 1", "with --lanes 1: the run was begun with 2"),
        ("--fraction-bits 12", "with --fraction-bits 12"),
        ("--card u55c", "Give --card as it was"),
        ("--card kv260", "queue_words 8192: the run was begun with 1024"),
        ("--core paper-v6", "--lanes must be 1 on paper-v6"),
        ("--backend reference", "does not apply to --backend reference"),
    ],
)
def test_another_option_is_refused_by_name(command, contents, options, message):
    command(f"{BEGIN} --card card.toml --lanes 2")
    before = contents("out")
    with pytest.raises(InputError, match=f"cannot resume.*{message}"):
        command(f"--resume --generations 20 {options}")
    assert contents("out") == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("states = 4\ntile_cells = 512", "tile_cells 512"),
        ("clock_mhz = 200", "clock_mhz 200"),
        ("[dram]\nlatency_ns = 90", "dram.latency_ns 90"),
    ],
)
def test_a_card_file_that_has_changed_is_refused(command, line, message):
    command(f"{BEGIN} --card card.toml --states 8")
    Path("card.toml").write_text(CARD + line)
    with pytest.raises(InputError, match=f"cannot resume with the card's {message}"):
        command("--resume")


def test_what_changes_no_cycle_may_change(command):
    command(BEGIN)
    Path("card.toml").write_text("clock_mhz = 100\ntile_cells = 512\nwatts = 5")
    found = command("--resume --card card.toml --core stream --lanes 1 --states 4 --threads 1")
    assert found["clock_mhz"] == 100


def test_a_core_that_widened_to_its_data_is_the_one_of_those_states():
    assert identity_of(Backend(), 20) == identity_of(Backend(states=20), 20) != identity_of(Backend(), 4)


def test_a_card_file_that_has_moved_is_asked_for_once(command):
    command(f"{BEGIN} --card card.toml")
    Path("card.toml").rename("moved.toml")
    with pytest.raises(InputError, match=r"card\.toml: that file is gone, so give --card"):
        command("--resume")
    command("--resume --card moved.toml")
    assert command("--resume")["queue_words"] == 1024


def own_device(core, card):
    return card_model(core, card, 1)


def test_a_device_of_your_own_must_be_named_again(command):
    own = f"--backend {__name__}:own_device"
    command(f"{BEGIN} {own} --lanes 2")
    with pytest.raises(InputError, match="give --backend again"):
        command("--resume")
    assert command(f"--resume {own}")["lanes"] == 2


@pytest.mark.parametrize(
    ("name", "backend"),
    [
        ("paper", Backend("model", "paper-v6", 1, "paper", "sram")),
        ("kv260", Backend("model", "stream", 2, card_file="kv260", fraction_bits=15)),
    ],
)
def test_checkpoints_that_kept_no_options_need_none(command, tmp_path, name, backend):
    """`paper` was written by 0.1.0, and `kv260` by a later version that knew cards and fraction bits."""
    kept = Path(__file__).parent / "checkpoint_v1"
    out = shutil.copytree(kept, tmp_path / "out") / name
    assert saved_backend(out) == backend
    with pytest.raises(InputError, match="cannot resume"):
        command("--resume --fraction-bits 23 --log accurate", out)
    assert command("--resume --generations 20", out)["generations_run"] == 20
    assert out.with_suffix(".p").read_text().startswith((kept / f"{name}.p").read_text())
    assert saved_backend(out) == backend
