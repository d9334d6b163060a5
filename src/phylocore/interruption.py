"""Ctrl-C: making sure that it ends a command, and holding it off where that would leave a mess."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

EXIT_STATUS = 130
_heard = threading.Event()


def is_interrupted() -> bool:
    """Whether the stack is unwinding from Ctrl-C, whatever error that has become on the way."""
    return _heard.is_set() or isinstance(sys.exception(), KeyboardInterrupt)


@contextmanager
def ending_on_ctrl_c() -> Iterator[None]:
    """After Ctrl-C, end the process as soon as the block has unwound, and wait for no other thread.

    Compiled code and imports turn KeyboardInterrupt into other errors, and LLVM's callbacks drop it.
    """

    def interrupt(*_: object) -> None:
        _heard.set()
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
        if _heard.is_set():
            with suppress(OSError, KeyboardInterrupt):
                sys.stdout.flush()
            os._exit(EXIT_STATUS)


@contextmanager
def ctrl_c_deferred() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # which alone hears signals
        yield
        return
    held: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if held:
        signal.raise_signal(signal.SIGINT)
