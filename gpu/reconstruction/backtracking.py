"""The paper's backtracking, with pruning, a memory of the states it has left, and no recursion."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
from scipy.sparse import csr_array

from phylocore.gpu.reconstruction.budget import Budget
from phylocore.gpu.reconstruction.graph import END, START, Graph, reachable

State = tuple[int, bytes]  # a node, and a digest of the tokens left


@dataclass
class Fork:
    state: State
    depth: int
    untried: list[int]
    walk: list[int] | None = None  # the last whole walk found through it


class Backtracking:
    """Depth-first search. A fork is explored once: coming back to it by another way reuses the outcome."""

    def __init__(self, graph: Graph, budget: Budget) -> None:
        self._graph, self._budget = graph, budget
        self._first_edges = np.searchsorted(graph.sources, np.arange(graph.node_count + 1)).astype(np.int32)
        self._targets, self._tokens = graph.targets.tolist(), graph.tokens.tolist()
        self._left = graph.copies.astype(np.int32)
        self._total = int(graph.copies.sum())
        self._spent: list[int] = []
        self._forks: list[Fork] = []
        self._outcomes: dict[State, list[int] | None] = {}
        self.finished = False

    def walks(self, patience: float = float("inf")) -> Iterator[list[int]]:
        """Walks, as the tokens they spend, until it has `finished` or has turned back `patience` times.

        Once finished, it has yielded walks that spell two different sequences if any two do.
        """
        node = START
        while patience > 0:
            if walk := self._advance(node):
                for fork in self._forks:
                    fork.walk = walk
                yield walk
            while self._forks and not self._forks[-1].untried:
                fork = self._forks.pop()
                self._outcomes[fork.state] = fork.walk
            if not self._forks:
                self.finished = True
                return
            fork = self._forks[-1]
            while len(self._spent) > fork.depth:
                self._left[self._spent.pop()] += 1
            node = self._take(fork.untried.pop())
            patience -= 1

    def _advance(self, node: int) -> list[int] | None:
        """Go on from `node`, taking the first way at each fork, to a whole walk or a dead end."""
        while node != END:
            edges = range(self._first_edges[node], self._first_edges[node + 1])
            ways = [edge for edge in edges if self._left[self._tokens[edge]]]
            if not ways:
                return None
            if len(ways) > 1:
                self._budget.check()
                state = node, blake2b(self._left.data, digest_size=16).digest()
                if state in self._outcomes:
                    known = self._outcomes[state]
                    return known and self._spent + known[len(self._spent) :]
                if not self._can_spend_all(node):
                    self._outcomes[state] = None
                    return None
                self._forks.append(Fork(state, len(self._spent), ways))
            node = self._take(ways.pop())
        return self._spent.copy() if len(self._spent) == self._total else None

    def _take(self, edge: int) -> int:
        self._left[self._tokens[edge]] -= 1
        self._spent.append(self._tokens[edge])
        return self._targets[edge]

    def _can_spend_all(self, node: int) -> bool:
        """Whether END and every token left are in reach. For an Euler trail, this is Fleury's rule."""
        graph = self._graph
        is_open = self._left[graph.tokens] > 0
        targets = np.where(is_open, graph.targets, graph.sources)
        shape = graph.node_count, graph.node_count
        reached = reachable(csr_array((np.ones(len(targets)), targets, self._first_edges), shape=shape), node)
        stranded = self._left > 0
        stranded[graph.tokens[reached[graph.sources]]] = False
        return bool(reached[END]) and not stranded.any()
