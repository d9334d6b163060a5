"""Ctrl-C: making sure that it ends a command, and holding it off where that would leave a mess."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

EXIT_STATUS = 130


@contextmanager
def ending_on_ctrl_c() -> Iterator[None]:
    """After Ctrl-C, end the process as soon as the block has unwound, and wait for no other thread.

    Compilers and imports turn KeyboardInterrupt into other errors, and LLVM's callbacks drop it.
    """
    heard = threading.Event()

    def interrupt(*_: object) -> None:
        heard.set()
        raise KeyboardInterrupt

    def resend_if_dropped(unraisable: Any) -> None:
        if unraisable.exc_type is KeyboardInterrupt:
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        else:
            sys.__unraisablehook__(unraisable)

    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as it is in a shell's background job
        signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = resend_if_dropped
    try:
        yield
    finally:
        if heard.is_set():
            with suppress(OSError, KeyboardInterrupt):
                sys.stdout.flush()
            os._exit(EXIT_STATUS)


@contextmanager
def ctrl_c_deferred() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # which alone hears signals
        yield
        return
    heard: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: heard.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if heard:
        signal.raise_signal(signal.SIGINT)
