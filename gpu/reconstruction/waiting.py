"""Letting Ctrl-C through while a compiled library works."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread
from typing import TypeVar

Result = TypeVar("Result")

TICK_SECONDS = 0.1


def interruptibly(work: Callable[[], Result], tick: Callable[[], object] = lambda: None) -> Result:
    """Run `work` on a thread that is abandoned if Ctrl-C comes, and call `tick` while waiting."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()  # an executor would wait for it at exit
    while True:
        with suppress(TimeoutError):
            return outcome.result(TICK_SECONDS)
        tick()
