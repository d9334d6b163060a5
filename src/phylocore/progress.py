"""Messages and progress bars, always on standard error."""

import time

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn
from rich.status import Status

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def progress_bars() -> Progress:
    """Bars that show on a terminal and vanish when done."""
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    hidden = not console.is_terminal
    return Progress(*columns, console=console, transient=True, disable=hidden, redirect_stdout=False)


class Ticker:
    """A running count on a terminal, for work of unknown length. It appears once a second has passed."""

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._due = time.monotonic() + 1
        self._status: Status | None = None

    def show(self, count: int) -> None:
        if console.is_terminal and time.monotonic() > self._due:
            self._due = time.monotonic() + 0.2
            self._status = self._status or console.status("")
            self._status.update(f"{count:,} {self._unit}")
            self._status.start()

    def close(self) -> None:
        if self._status:
            self._status.stop()
