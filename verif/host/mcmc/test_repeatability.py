"""What must not change the samples: restarts, cards, ranks and simulators."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from phylocore.backends import Backend
from phylocore.errors import InputError
from phylocore.host.mcmc import analysis, growing_file
from phylocore.host.mcmc.checkpoint import read_checkpoint
from phylocore.host.mcmc.output import Output
from phylocore.host.threads import available_threads
from phylocore.inference import mcmc, saved_settings

RESUME = {"resume": True}


class KilledError(Exception):
    pass


@pytest.fixture
def arguments(examples, tmp_path):
    def for_folder(folder, generations):
        options = [
            "--out",
            tmp_path / folder / "a",
            "--generations",
            generations,
            "--sample-every=5",
            "--seed=1",
        ]
        return list(map(str, ["mcmc", examples / "primates.nex", *options]))

    return for_folder


@pytest.mark.parametrize(
    "settings", [{"cards": 2}, {"clock": True, "model": "HKY+I"}], ids=["unrooted", "clock"]
)
def test_a_stop_in_the_middle_of_any_write_is_resumed(run, contents, monkeypatch, settings, without_plots):
    settings = settings | {"generations": 23, "sample_every": 2, "burn_in": 0.5}
    expected = run("whole", **settings).work
    after = growing_file._after
    monkeypatch.setattr(os, "fsync", lambda _: None)
    monkeypatch.setattr(analysis, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(analysis, "monotonic", lambda: 0)  # so that each generation is saved
    for last in count(0, 3):
        writes = count()

        def die(mark, block, last=last, writes=writes):
            if next(writes) == last:
                raise KilledError
            return after(mark, block)

        with monkeypatch.context() as patch:
            patch.setattr(growing_file, "_after", die)
            try:
                run(f"cut{last}", **settings)
                break
            except KilledError:
                pass
        assert run(f"cut{last}", call=RESUME, **settings).work == expected
        assert contents(f"cut{last}") == contents("whole")
    assert last > 50


def test_killed_and_interrupted_processes_are_resumed(run, arguments, contents, tmp_path):
    eager = (
        "from phylocore.host.mcmc import analysis; analysis.CHECKPOINT_SECONDS = 0; "
        "from phylocore.__main__ import main; main()"
    )
    checkpoint = tmp_path / "cut" / "a.checkpoint"
    run("whole", generations=2000)

    def saved_generation():
        return read_checkpoint(checkpoint).sampler.generation if checkpoint.exists() else 0

    for sent, status in ((signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)):
        command = [sys.executable, "-c", eager, *arguments("cut", 2000), "--resume"]
        generation = saved_generation() + 100
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            while saved_generation() < generation:
                assert process.poll() is None
                time.sleep(0.01)
            process.send_signal(sent)
            message = process.stderr.read()
        assert process.returncode == status, message
    assert message.startswith("Interrupted")
    run("cut", generations=2000, call=RESUME)
    assert contents("cut") == contents("whole")


def test_a_finished_run_can_be_made_longer(run, contents, without_plots):
    run("whole", tune=20)
    run("parts", tune=20, generations=103)
    for _ in range(2):
        run("parts", call=RESUME)
        assert contents("parts") == contents("whole")


def test_steps_are_tuned_in_the_burn_in_only(run, tmp_path, without_plots):
    def steps(generations, **settings):
        run(str(generations), generations=generations, burn_in=0.99, **settings)
        return read_checkpoint(tmp_path / str(generations) / "a.checkpoint").sampler.chains[0].steps

    assert steps(101, tune=100) == steps(300, tune=100) != steps(301)


def test_a_run_stops_when_the_runs_agree(run, without_plots):
    settings = {"generations": 100_000, "stop_at": 0.05, "tune": 100}
    result = run(**settings)
    assert result.asdsf <= 0.05
    assert 400 <= result.generations == result.generations_until(0.05) < 10_000
    assert run(call=RESUME, **settings).generations == result.generations
    longer = result.generations + 100
    assert run(call=RESUME, generations=longer, stop_at=0).generations == longer


def test_cards_shorten_the_time_and_change_no_sample(run, contents, without_plots):
    one, four = run("one"), run("four", cards=4)
    assert contents("one") | {"a.checkpoint": None} == contents("four") | {"a.checkpoint": None}
    assert one.elapsed_cycles == one.work.cycles < four.work.cycles  # each card pays for its own link
    assert one.work.site_updates == four.work.site_updates
    assert 3 < one.elapsed_cycles / four.elapsed_cycles <= 4


def test_threads_change_no_byte(run, contents, monkeypatch, without_plots):
    monkeypatch.setattr("phylocore.sim.model.stream_shares._UPDATES_WORTH_A_THREAD", 1)
    for threads in 1, 3, 9:  # primates has 7 blocks of patterns
        run(str(threads), backend=Backend(threads=threads))
    assert contents("1") == contents("3") == contents("9")


def test_the_samples_are_those_of_the_first_release(primates, tmp_path, without_plots):
    """Its sampler took one chain at a time, and drew no proposal ahead."""
    kept = Path(__file__).parent / "checkpoint_v1"
    mcmc(primates, tmp_path / "a", saved_settings(kept / "a"), Backend("reference"))
    for name in "a.run1.t", "a.run2.t", "a.run1.p", "a.run2.p":
        assert (tmp_path / name).read_text() == (kept / name).read_text()


@pytest.mark.skipif(not shutil.which("mpirun"), reason="no mpirun: install Debian's openmpi-bin")
def test_three_ranks_write_what_one_process_does(run, arguments, contents):
    pytest.importorskip("mpi4py")
    alone = run("alone", cards=2, generations=60)
    allowed = {
        "ALLOW_RUN_AS_ROOT": "1",
        "ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "MCA_rmaps_base_oversubscribe": "1",
    }
    environment = os.environ | {f"OMPI_{name}": value for name, value in allowed.items()}
    command = ["mpirun", "-n", "3", sys.executable, "-m", "phylocore", *arguments("ranks", 60), "--cards=2"]
    done = subprocess.run([*command, "--json"], env=environment, capture_output=True, check=True, timeout=300)
    assert json.loads(done.stdout)["threads"] == max(1, available_threads() // 3)
    # Ranks that share a card each pay for their own crossings of its link.
    assert 1 < json.loads(done.stdout)["elapsed_cycles"] / alone.elapsed_cycles < 1.1
    assert contents("ranks") | {"a.checkpoint": None} == contents("alone") | {"a.checkpoint": None}


@pytest.mark.slow
@pytest.mark.parametrize(("core", "model"), [("stream", "GTR+G4"), ("paper-v6", "GTR")])
def test_the_verilog_gives_the_models_samples_and_cycles(run, contents, core, model, without_plots):
    on_model, on_rtl = (run(name, backend=Backend(name, core), model=model) for name in ("model", "rtl"))
    assert on_rtl.work == on_model.work
    assert contents("rtl") | {"a.checkpoint": None} == contents("model") | {"a.checkpoint": None}


def test_a_checkpoint_of_version_1_is_resumed(primates, tmp_path, without_plots):
    kept = Path(__file__).parent / "checkpoint_v1"
    out = shutil.copytree(kept, tmp_path / "out") / "a"
    assert (saved_settings(out).generations, saved_settings(out).model) == (100, "GTR+I+G4")
    last = mcmc(primates, out, resume=True).last_states[0]
    assert last.log_likelihood == pytest.approx(
        float((kept / "a.run1.p").read_text().splitlines()[-1].split()[1])
    )
    longer = replace(saved_settings(out), generations=200)
    assert mcmc(primates, out, longer, Backend("reference"), resume=True).generations == 200
    assert (tmp_path / "out" / "a.run1.p").read_text().startswith((kept / "a.run1.p").read_text())


@pytest.mark.parametrize(
    ("ending", "old", "new", "message"),
    [
        ("checkpoint", b'"version":1', b'"version":2', "version 2"),
        ("checkpoint", b'"generation":200', b'"generation":100', "damaged"),
        ("checkpoint", b"}\n", b"", "cut short"),
        ("run2.t", b"gen.5 ", b"gen.6 ", "a.run2.t has been changed"),
    ],
)
def test_damaged_files_are_not_resumed(run, contents, tmp_path, ending, old, new, message, without_plots):
    run()
    path = tmp_path / "out" / f"a.{ending}"
    path.write_bytes(path.read_bytes().replace(old, new))
    before = contents("out")
    with pytest.raises(InputError, match=message):
        run(call=RESUME)
    assert contents("out") == before


def test_earlier_output_is_kept_unless_asked(run, contents, primates, tmp_path, without_plots):
    run(runs=3)
    (tmp_path / "out" / "a.notes").write_text("mine")
    before = contents("out")
    other = replace(primates, states=primates.states[:, 1:])
    refusals = {
        "exists": {},
        "--seed 2": {"seed": 2, "call": RESUME},
        "--backend reference": {"backend": Backend("reference"), "call": RESUME},
        "another alignment": {"alignment": other, "call": RESUME},
        "already done": {"generations": 199, "call": RESUME},
        "stream": {"backend": Backend("model", "paper-v6"), "call": {"overwrite": True}},
    }
    for message, options in refusals.items():
        with pytest.raises(InputError, match=message):
            run(runs=3, **options)
    with Output(tmp_path / "out" / "a").claimed(), pytest.raises(InputError, match="another analysis"):
        run(call={"overwrite": True})
    assert contents("out") == before

    run(call={"overwrite": True})
    assert before.keys() - contents("out").keys() == {"a.run3.p", "a.run3.t"}
    (tmp_path / "out" / "a.checkpoint").unlink()
    with pytest.raises(InputError, match="exists"):
        run(call=RESUME)


def test_samples_are_not_kept_in_memory(run, monkeypatch, without_plots):
    held = {}

    def watch(generation, *_):
        if generation == 1000:
            tracemalloc.start()
        elif generation == 1999:
            held["bytes"] = tracemalloc.get_traced_memory()[0]
            tracemalloc.stop()

    monkeypatch.setattr(analysis, "_WATCH_SECONDS", 0)
    run(generations=2000, sample_every=1, chains=1, call={"watch": watch})
    assert held["bytes"] < 100_000  # the 2000 samples would take over 2 MB
