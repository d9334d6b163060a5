"""Ctrl-C ends a command quietly, after its clean-up, whatever the code that it lands in does with it."""

import subprocess
import sys

import pytest

PROGRAM = """
import ctypes, signal, threading, time
from phylocore.interruption import ending_on_ctrl_c, is_interrupted

def ctrl_c():
    signal.raise_signal(signal.SIGINT)

def turned_into_another_error():
    try:
        ctrl_c()
    except KeyboardInterrupt:
        raise ImportError

def dropped_by_a_callback():
    ctypes.CFUNCTYPE(None)(ctrl_c)()

def with_a_thread_at_work():
    threading.Thread(target=time.sleep, args=[600]).start()
    ctrl_c()

with ending_on_ctrl_c():
    try:
        {}()
        time.sleep(600)
    finally:
        print("cleaned up", is_interrupted())
"""


@pytest.mark.parametrize(
    "landing", ["ctrl_c", "turned_into_another_error", "dropped_by_a_callback", "with_a_thread_at_work"]
)
def test_ctrl_c_ends_the_process(landing):
    command = [sys.executable, "-c", PROGRAM.format(landing)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (130, "cleaned up True\n", "")
