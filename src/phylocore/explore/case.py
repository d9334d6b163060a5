"""The data of a sweep, and its runs on each design, which the cache remembers."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import phylocore
from phylocore.api import Backend, Likelihood, Model, Partition, Tree, finite, likelihood
from phylocore.files import digest
from phylocore.host.engine import Usage
from phylocore.memo import Memo

_RUNS = Memo("explore-runs")


@cache
def source_digest() -> str:
    """Of all the code that a remembered figure may depend on."""
    package = Path(phylocore.__file__).parent
    files = [*package.glob("*.py")]
    for folder in "explore", "host", "rtl", "sim":
        files += (path for path in (package / folder).rglob("*") if path.suffix in (".py", ".cpp", ".h"))
    return digest(*(path.read_text() for path in sorted(files)))


class Run(NamedTuple):
    log_likelihood: float
    relative_error: float
    usage: Usage

    @property
    def cycles(self) -> int:
        return sum(self.usage.cycles_by_phase.values())


@dataclass
class Case:
    partitions: Sequence[Partition]
    tree: Tree
    model: Model | str | None
    new_runs: int = 0
    """Those that the cache lacked."""

    @cached_property
    def truth(self) -> Likelihood:
        return likelihood(self.partitions, self.tree, self.model, Backend("reference"))

    @property
    def states(self) -> int:
        return max(part.model.states for part in self.truth.partitions)

    def run(self, backend: Backend, store: bool = True) -> Run:
        """The whole tree. Raises InputError if the core or the card cannot take it."""

        def evaluate() -> tuple[float, float, dict[str, Any]]:
            found = likelihood(self.partitions, self.tree, self.model, backend, store=store, truth=False)
            self.new_runs += 1
            return found.log_likelihood, found.relative_error(self.truth), asdict(found.usage)

        hardware = backend.name, backend.core_for(self.states), backend.card, backend.deepens, store
        key = digest(source_digest(), self._digest, repr(hardware))
        log_likelihood, error, usage = _RUNS.get_or_find(key, evaluate)
        return Run(log_likelihood, error, Usage(**usage))

    def described(self) -> dict[str, Any]:
        truth = self.truth
        return {
            "model": " ".join(dict.fromkeys(str(part.model) for part in truth.partitions)),
            "partitions": len(truth.partitions),
            "taxa": truth.taxa,
            "sites": truth.sites,
            "patterns": truth.patterns,
            "float64_log_likelihood": finite(truth.log_likelihood),
        }

    @cached_property
    def _digest(self) -> str:
        """Of the numbers themselves, since a file may change under its name."""
        arrays: list[Any] = [self.tree.children]
        for partition, found in zip(self.partitions, self.truth.partitions, strict=True):
            alignment, model = partition.alignment, found.model
            arrays += alignment.states, alignment.alphabet.codes, model.ascertained
            arrays += model.matrices(self.tree.lengths[self.tree.children]), *model.mixture
        laid_out = map(np.ascontiguousarray, arrays)
        return digest(*(f"{array.shape}{hashlib.sha256(array.data).hexdigest()}" for array in laid_out))
