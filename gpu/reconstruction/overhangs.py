"""Prefix matching: the graph of every overhang that the fragments can leave.

A node is an overhang and the cutting that lags by it. An edge adds a fragment to that cutting, which either
falls short and still lags, or overtakes the other, or draws level. Drawing level is a shared cut, so it ends
the walk.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from phylocore.compiled import leaf, njit
from phylocore.gpu.reconstruction.budget import Budget
from phylocore.gpu.reconstruction.catalogue import NONE, Catalogue, enclosing, extends, following
from phylocore.gpu.reconstruction.graph import END, START, Graph
from phylocore.gpu.reconstruction.heap import pop, push

FIRST_RUN_LIMIT = 4
EXPECTED_OCCURRENCES = 2  # as itself, and inside a fragment of the other cutting; more makes it common
MOVES_BETWEEN_LOOKS = 1 << 14  # at the clock
KEYS_IN_A_BUCKET = 128
NODE_BITS = 32
UNSEEN = 2**31 - 1

NODE_FIELDS = "pool", "start", "length", "rank", "following", "is_extended", "shortest_run", "next_in_bucket"
NODE = np.dtype([("key", np.int64), *((field, np.int32) for field in NODE_FIELDS)])
SIZES = np.dtype([(table, np.int64) for table in ("nodes", "edges", "waiting")])


class Explored(NamedTuple):
    """The graph so far. The first three tables are equally long, and filled as far as `sizes[0]` says."""

    nodes: np.ndarray
    edges: np.ndarray  # rows (source, target, token)
    waiting: np.ndarray  # a heap of nodes, each below the run of common fragments that led to it
    buckets: np.ndarray  # the newest node in each, or 0
    sizes: np.ndarray


def widening_graphs(catalogue: Catalogue, copies: np.ndarray, budget: Budget) -> Iterator[Graph]:
    """Ever larger graphs, of which the last holds every answer.

    A few very short fragments can spell almost anything, so the whole graph may have a node for each
    base. Real answers seldom lay many common fragments in a row, so long runs of them are explored last.
    """
    explored = _unexplored(len(catalogue.text), room=4 * copies.size)
    (sizes,) = explored.sizes
    run_limit, edge_count = FIRST_RUN_LIMIT, -1
    while sizes["waiting"]:
        while sizes["waiting"] and explored.waiting[0] >> NODE_BITS <= run_limit:
            budget.check()
            if _explore(explored, catalogue, copies, run_limit):
                explored = _with_more_room(explored)
        graph = Graph.trimmed(explored.edges[: sizes["edges"]], int(sizes["nodes"]), copies.ravel())
        if len(graph.tokens) > edge_count:
            edge_count = len(graph.tokens)
            yield graph
        run_limit += run_limit // 2


def _unexplored(text_length: int, room: int) -> Explored:
    nodes, waiting = np.empty(room, NODE), np.empty(room, np.int64)
    nodes["shortest_run"][[START, END]] = UNSEEN, 0
    waiting[0] = START
    buckets = np.zeros(4 * text_length // KEYS_IN_A_BUCKET + 1, np.int32)
    return Explored(nodes, np.empty((room, 3), np.int32), waiting, buckets, np.array([(2, 0, 1)], SIZES))


def _with_more_room(explored: Explored) -> Explored:
    nodes, edges, waiting = (np.concatenate([table, table]) for table in explored[:3])
    return explored._replace(nodes=nodes, edges=edges, waiting=waiting)


@njit(cache=True, _nrt=False)
def _explore(explored: Explored, catalogue: Catalogue, copies: np.ndarray, run_limit: int) -> bool:
    """Expand waiting nodes for a while, shortest run first. Returns whether it stopped for lack of room."""
    sizes, moves = explored.sizes[0], 0
    while sizes.waiting and explored.waiting[0] >> NODE_BITS <= run_limit and moves < MOVES_BETWEEN_LOOKS:
        if max(sizes.nodes, sizes.edges, sizes.waiting) + len(catalogue.entries) > len(explored.nodes):
            return True
        run, node = divmod(pop(explored.waiting, sizes.waiting), 1 << NODE_BITS)
        sizes.waiting -= 1
        shortest_run = explored.nodes[node].shortest_run
        if run < shortest_run:
            explored.nodes[node].shortest_run = run
            known_edges = sizes.edges
            if node == START:
                _open(explored, catalogue, copies)
            else:
                _expand(explored, catalogue, copies, node, run)
            moves += 1 + sizes.edges - known_edges
            if shortest_run != UNSEEN:  # only the runs are new
                sizes.edges = known_edges
    return False


@leaf
def _open(explored: Explored, catalogue: Catalogue, copies: np.ndarray) -> None:
    """Pooled cuttings can trade names, so the first is the one that opens with the shorter fragment."""
    no_run = np.int64(0)  # a literal would compile its callee once more
    for fragment in range(len(catalogue.entries)):
        start, length = catalogue.entries[fragment].start, catalogue.entries[fragment].length
        count = copies[0, fragment]
        if count and (len(copies) == 2 or count > 1 or extends(catalogue, fragment + 1, start, length)):
            target = _node(explored, catalogue, len(copies) - 1, start, length)
            _add_edge(explored, np.int64(START), target, fragment, no_run)


@leaf
def _expand(explored: Explored, catalogue: Catalogue, copies: np.ndarray, node: int, run: int) -> None:
    """An edge for each longer fragment that starts with the overhang, then for each that it starts with."""
    overhang, entries = explored.nodes[node], catalogue.entries
    pool, start, length = np.int64(overhang.pool), np.int64(overhang.start), np.int64(overhang.length)
    first_token, other_pool = pool * len(entries), len(copies) - 1 - pool

    longer, is_extension = np.int64(overhang.following), overhang.is_extended != 0
    while is_extension:
        if copies[pool, longer]:
            entry = entries[longer]
            target = _node(explored, catalogue, other_pool, entry.start + length, entry.length - length)
            _add_edge(explored, node, target, first_token + longer, np.int64(0))
        longer += 1
        is_extension = extends(catalogue, longer, start, length)

    prefix = enclosing(entries, overhang.following - 1, np.int64(overhang.rank))
    while prefix != NONE:
        entry = entries[prefix]
        if copies[pool, prefix]:
            left = length - entry.length
            target = _node(explored, catalogue, pool, start + entry.length, left) if left else END
            is_common = entry.stop - entry.first > EXPECTED_OCCURRENCES
            _add_edge(explored, node, target, first_token + prefix, run + is_common)
        prefix = entry.longest_prefix


@leaf
def _node(explored: Explored, catalogue: Catalogue, pool: int, start: int, length: int) -> int:
    """Equal overhangs that begin some fragment share a node: that is where walks can cross."""
    rank = np.int64(catalogue.ranks[start])
    after = following(catalogue.entries, rank)
    is_extended = extends(catalogue, after, start, length)
    place = catalogue.entries[after].start + length if is_extended else start
    key = 4 * place + 2 * is_extended + pool
    node = newest = explored.buckets[key // KEYS_IN_A_BUCKET]
    while node and explored.nodes[node].key != key:
        node = explored.nodes[node].next_in_bucket
    if node:
        return node
    node = explored.buckets[key // KEYS_IN_A_BUCKET] = explored.sizes[0].nodes
    explored.sizes[0].nodes += 1
    new = explored.nodes[node]
    new.key, new.next_in_bucket, new.shortest_run = key, newest, UNSEEN
    new.pool, new.start, new.length = pool, start, length
    new.rank, new.following, new.is_extended = rank, after, is_extended
    return node


@leaf
def _add_edge(explored: Explored, source: int, target: int, token: int, run: int) -> None:
    sizes = explored.sizes[0]
    edge = explored.edges[sizes.edges]
    edge[0], edge[1], edge[2] = source, target, token
    sizes.edges += 1
    if run < explored.nodes[target].shortest_run:
        push(explored.waiting, sizes.waiting, run << NODE_BITS | target)
        sizes.waiting += 1
