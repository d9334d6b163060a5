"""A kill, a failure or a second run never leaves half a file or half a cache entry."""

import subprocess
import sys

import pytest

from phylocore.files import cached_folder, replacing

BUILDER = """
import os, sys, time
from phylocore.files import cached_folder

def build(folder):
    (folder / f"by-{os.getpid()}").touch()
    print("building", flush=True)
    time.sleep(float(sys.argv[1]))

print(len(list(cached_folder("entry", build).glob("by-*"))))
"""


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PHYLOCORE_CACHE", str(tmp_path / "a cache"))


def builder(seconds):
    return subprocess.Popen([sys.executable, "-c", BUILDER, str(seconds)], stdout=subprocess.PIPE, text=True)


def test_two_runs_at_once_build_once():
    outputs = sorted(process.communicate()[0] for process in [builder(1), builder(1)])
    assert outputs == ["1\n", "building\n1\n"]


def test_a_killed_build_is_done_again_from_nothing():
    with builder(60) as process:
        assert process.stdout.readline() == "building\n"
        process.kill()
    folder = cached_folder("entry", lambda folder: (folder / "fresh").touch())
    assert [path.name for path in folder.glob("[!.]*")] == ["fresh"]


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "result.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("result.txt", "old")]
