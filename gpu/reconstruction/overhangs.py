"""Prefix matching: the graph of every overhang that the fragments can leave.

A node is an overhang and the cutting that lags by it. An edge adds a fragment to that cutting, which either
falls short and still lags, or overtakes the other, or draws level. Drawing level is a shared cut, so it ends
the walk.
"""

from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush

import numpy as np

from phylocore.gpu.reconstruction.budget import Budget
from phylocore.gpu.reconstruction.catalogue import Catalogue
from phylocore.gpu.reconstruction.graph import END, START, Graph

FIRST_RUN_LIMIT = 4
EXPECTED_OCCURRENCES = 2  # as itself, and inside a fragment of the other cutting; more makes it common


class Overhangs:
    """A token is a distinct fragment in one of the `pools`: two if labelled, one if pooled."""

    def __init__(self, pools: Sequence[Sequence[str]], device: str) -> None:
        self._catalogue = Catalogue((fragment for pool in pools for fragment in pool), device)
        self._fragments = [fragment.decode() for fragment in self._catalogue.fragments]
        self._pool_count = len(pools)
        self._copies = [counts[fragment] for counts in map(Counter, pools) for fragment in self._fragments]
        self._nodes: dict[tuple[int, int, int], int] = {}
        self._overhangs = [(0, 0, 0)] * 2  # by node: the lagging pool, a fragment and an offset into it

    def fragment(self, token: int) -> str:
        return self._fragments[token % len(self._fragments)]

    def widening_graphs(self, budget: Budget) -> Iterator[Graph]:
        """Ever larger graphs, of which the last holds every answer.

        A few very short fragments can spell almost anything, so the whole graph may have a node for each
        base. Real answers seldom lay many common fragments in a row, so long runs of them are explored last.
        """
        edges = array("i")
        waiting = [(0, START)]
        shortest_runs = {END: 0}
        run_limit, edge_count = FIRST_RUN_LIMIT, -1
        while waiting:
            while waiting and waiting[0][0] <= run_limit:
                run, node = heappop(waiting)
                is_new = node not in shortest_runs
                if is_new or run < shortest_runs[node]:
                    budget.check()
                    shortest_runs[node] = run
                    moves = self._openings() if node == START else self._moves(node, run)
                    for token, target, next_run in moves:
                        heappush(waiting, (next_run, target))
                        if is_new:
                            edges.extend((node, target, token))
            graph = Graph.trimmed(np.array(edges).reshape(-1, 3), np.array(self._copies))
            if len(graph.tokens) > edge_count:
                edge_count = len(graph.tokens)
                yield graph
            run_limit += run_limit // 2

    def _openings(self) -> Iterator[tuple[int, int, int]]:
        """Pooled cuttings can trade names, so the first is the one that opens with the shorter fragment."""
        for fragment, copies in enumerate(self._copies[: len(self._fragments)]):
            has_partner = copies > 1 or self._catalogue.first_extension(fragment, 0) is not None
            if copies and (self._pool_count == 2 or has_partner):
                yield fragment, self._node(1 % self._pool_count, fragment, 0), 0

    def _moves(self, node: int, run: int) -> Iterator[tuple[int, int, int]]:
        """Each token that fits, the node that it leads to, and the run of common fragments after it."""
        pool, fragment, offset = self._overhangs[node]
        length = len(self._fragments[fragment]) - offset
        first_token = pool * len(self._fragments)
        for longer in self._catalogue.extensions(fragment, offset):
            if self._copies[token := first_token + longer]:
                yield token, self._node((pool + 1) % self._pool_count, longer, length), 0
        for prefix in self._catalogue.prefixes(fragment, offset):
            if self._copies[token := first_token + prefix]:
                covered = len(self._fragments[prefix])
                target = END if covered == length else self._node(pool, fragment, offset + covered)
                yield token, target, run + (self._catalogue.occurrences(prefix) > EXPECTED_OCCURRENCES)

    def _node(self, pool: int, fragment: int, offset: int) -> int:
        """Equal overhangs that begin some fragment share a node: that is where walks can cross."""
        extension = self._catalogue.first_extension(fragment, offset)
        length = len(self._fragments[fragment]) - offset
        key = (pool, fragment, -length) if extension is None else (pool, extension, length)
        node = self._nodes.setdefault(key, len(self._overhangs))
        if node == len(self._overhangs):
            self._overhangs.append((pool, fragment, offset))
        return node
