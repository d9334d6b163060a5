"""The graph that both searches work on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

START, END = 0, 1


@dataclass(frozen=True)
class Graph:
    """An answer is a walk from START to END that spends each token t exactly `copies[t]` times.

    Edge e leads from `sources[e]` to `targets[e]` and spends one of `tokens[e]`. Edges are sorted by source.
    """

    sources: np.ndarray
    targets: np.ndarray
    tokens: np.ndarray
    copies: np.ndarray
    node_count: int

    @classmethod
    def trimmed(cls, edges: np.ndarray, copies: np.ndarray) -> Self:
        """From rows (source, target, token), less those that cannot lead to END."""
        sources, targets, _ = edges.T
        size = int(edges[:, :2].max(initial=END)) + 1
        alive = reachable(csr_array((np.ones(len(edges)), (targets, sources)), shape=(size, size)), END)
        kept = edges[alive[targets]]
        sources, targets, tokens = kept[kept[:, 0].argsort(kind="stable")].T
        alive[START] = True
        renumbered = alive.cumsum(dtype=np.int32) - 1
        return cls(renumbered[sources], renumbered[targets], tokens, copies, int(alive.sum()))

    def limited_to(self, flow: np.ndarray) -> "Graph":
        """The graph whose walks take each edge e exactly `flow[e]` times. Its tokens are this one's edges."""
        used = np.flatnonzero(flow)
        return Graph(self.sources[used], self.targets[used], used, flow, self.node_count)


def reachable(adjacency: csr_array, node: int) -> np.ndarray:
    reached = np.zeros(adjacency.shape[0], bool)
    reached[breadth_first_order(adjacency, node, return_predecessors=False)] = True
    return reached
