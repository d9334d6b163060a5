"""The `Engine` protocol: what every way of computing a likelihood offers."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

ANY_BASE = 0b1111
"""The state set of a gap. Bits 0 to 3 of a state set stand for A, C, G and T."""

ROOT = -1
"""The destination of the last operation of a list, whose vector is never kept."""

MOST_CATEGORIES = 8

Operations = NDArray[np.int32]
"""C-contiguous rows of (destination, left child, right child) slots, children before parents.

The rows form one tree: each destination is written once and read by exactly one later row, and the last
row is the root. Any other child is a tip or a slot that an earlier call stored.
"""

Matrices = NDArray[np.float64]
"""C-contiguous transition probabilities, indexed [operation, child, category, parent base, child base].

The likelihood at an edge is a root whose matrix on one side is the identity.
"""


@dataclass(frozen=True)
class Job:
    """An alignment and the room that its evaluations need.

    Slots 0 to taxa - 1 are the tips, and the next `inner_slots` hold inner nodes.
    """

    tips: NDArray[np.uint8]
    """State sets, indexed [taxon, pattern]."""
    weights: NDArray[np.int64]
    """How many sites show each pattern."""
    inner_slots: int
    categories: int = 1
    store: bool = True
    """Whether inner slots must outlast the call that writes them."""

    @property
    def taxa(self) -> int:
        return self.tips.shape[0]

    @property
    def patterns(self) -> int:
        return self.tips.shape[1]

    @property
    def slots(self) -> int:
        return self.taxa + self.inner_slots

    @property
    def shared_states(self) -> NDArray[np.uint8]:
        """For each pattern, the bases for which it could be an invariant site."""
        return np.bitwise_and.reduce(self.tips, axis=0)


class Mixture(NamedTuple):
    """How the root's vectors combine into a site's likelihood."""

    frequencies: NDArray[np.float64]
    category_weights: NDArray[np.float64]
    """These and `invariant` sum to 1."""
    invariant: float = 0.0


class Evaluation(NamedTuple):
    log_likelihood: float
    """Minus infinity for an impossible tree, and never NaN."""
    by_pattern: NDArray[np.float64] | None = None
    """The log-likelihood of one site of each pattern, where asked for."""
    underflowed: bool = False
    """An underflow in this call may have changed the answer and the slots that it stored."""


@dataclass
class Usage:
    """Work done since the job was loaded. An engine with no clock has no cycles."""

    site_updates: int = 0
    cycles_by_phase: dict[str, int] = field(default_factory=dict)
    upload_cycles: int | None = None

    @property
    def cycles(self) -> int | None:
        return sum(self.cycles_by_phase.values()) if self.cycles_by_phase else None


class Engine(Protocol):
    def load(self, job: Job) -> None:
        """Take the tips, forget all slots and zero the usage. Raises InputError if the job does not fit."""

    def evaluate(
        self, operations: Operations, matrices: Matrices, mixture: Mixture, by_pattern: bool = False
    ) -> Evaluation:
        """Run the operations and return the log-likelihood at the last one.

        The bits of the answer depend on the tree alone, not on how earlier calls built its stored slots.
        """

    def usage(self) -> Usage: ...

    def close(self) -> None: ...
