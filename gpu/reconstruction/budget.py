"""The time that a search may take."""

from collections.abc import Callable
from time import monotonic

from phylocore.errors import InputError

DEFAULT_SECONDS = 60.0
REPORT_EVERY_SECONDS = 0.05


class OutOfTimeError(Exception):
    """Ends the search, which then reports what it has."""


class Budget:
    def __init__(self, seconds: float, on_progress: Callable[[float], object] | None = None) -> None:
        if not 0 < seconds < float("inf"):
            raise InputError(f"the budget must be a positive number of seconds, not {seconds}")
        self._seconds = seconds
        self._on_progress = on_progress
        self._start = monotonic()
        self._next_report = 0.0

    def check(self) -> float:
        """The seconds left, if there are any."""
        spent = self.report()
        if spent >= self._seconds:
            raise OutOfTimeError
        return self._seconds - spent

    def report(self) -> float:
        """The seconds spent, which `on_progress` hears now and then."""
        spent = monotonic() - self._start
        if self._on_progress and spent >= self._next_report:
            self._next_report = spent + REPORT_EVERY_SECONDS
            self._on_progress(spent)
        return spent
