"""The names of an analysis's files, and the right to write them."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from phylocore.errors import InputError

CHECKPOINT, CONVERGENCE = "checkpoint", "mcmc"
CONSENSUS, ESTIMATES, TRACE_PLOT, TREE_PLOT = SUMMARIES = "con.tre", "pstat", "trace.png", "tree.svg"

_ENDINGS = "|".join([r"(run\d+\.)?[pt]", *map(re.escape, (CHECKPOINT, CONVERGENCE, *SUMMARIES))])


def sample_endings(kind: str, runs: int) -> list[str]:
    """The ends of the names of the `p` or `t` files. Like MrBayes, a single run has no number."""
    return [kind] if runs == 1 else [f"run{run}.{kind}" for run in range(1, runs + 1)]


class Output:
    def __init__(self, prefix: str | Path) -> None:
        if os.path.basename(prefix) in ("", ".", ".."):  # noqa: PTH119, as Path drops a final slash
            raise InputError(f"--out is the start of the files' names, such as {Path(prefix) / 'analysis'}")
        self._prefix = Path(prefix)

    def __getitem__(self, ending: str) -> Path:
        return self._prefix.with_name(f"{self._prefix.name}.{ending}")

    def existing(self) -> list[Path]:
        """The files that any analysis with this prefix has left."""
        return self._matching("")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other processes from these files."""
        self._prefix.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self["lock"], timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"another analysis is writing to {self._prefix}") from None
        try:
            for scratch in self._matching(r"\.\d+\."):  # left by a kill in the middle of `replacing`
                scratch.unlink()
            yield
        finally:
            self["lock"].unlink(missing_ok=True)
            lock.release()

    def _matching(self, start: str) -> list[Path]:
        name = re.compile(rf"{start}{re.escape(self._prefix.name)}\.({_ENDINGS})")
        return sorted(path for path in self._prefix.parent.iterdir() if name.fullmatch(path.name))
