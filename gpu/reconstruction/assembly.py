"""Rebuilding a sequence from two cuttings, and saying how far the result can be trusted."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from phylocore.gpu.device import Device, choose_device
from phylocore.gpu.reconstruction.answer import Answer, check, lay_out
from phylocore.gpu.reconstruction.backtracking import Backtracking
from phylocore.gpu.reconstruction.budget import DEFAULT_SECONDS, Budget, OutOfTimeError
from phylocore.gpu.reconstruction.catalogue import catalogue_of
from phylocore.gpu.reconstruction.flows import connected_flows
from phylocore.gpu.reconstruction.fragments import upper_cased
from phylocore.gpu.reconstruction.graph import Graph
from phylocore.gpu.reconstruction.overhangs import widening_graphs
from phylocore.gpu.reconstruction.text import as_bytes

Status = Literal["unique", "ambiguous", "found", "inconsistent", "gave_up"]

PATIENCE = 500  # dead ends before backtracking hands over to the Euler-trail form
FLOWS_BEFORE_WIDENING = 8

REASONS: dict[Status, str] = {
    "unique": "no other sequence fits the fragments",
    "ambiguous": "at least two sequences fit the fragments",
    "found": "this sequence fits, but the budget ran out before others were ruled out",
    "inconsistent": "no sequence fits: the fragments must be exact and complete, with no inner cut in common",
    "gave_up": "the budget ran out before any sequence was found or all were ruled out",
}


@dataclass(frozen=True)
class Reconstruction:
    """There are two `answers` if ambiguous, one if unique or found, and otherwise none."""

    status: Status
    reason: str
    answers: list[Answer]
    device: Device


def reconstruct(
    a: Iterable[str],
    b: Iterable[str] | None = None,
    *,
    device: str = "auto",
    budget: float = DEFAULT_SECONDS,
    on_progress: Callable[[float], object] | None = None,
) -> Reconstruction:
    """Find the sequence that the fragments `a` spell, and `b` too, with no inner cut in common.

    Without `b`, `a` holds both cuttings pooled. `on_progress` is told how many of `budget` seconds are spent.
    """
    chosen = choose_device(device)
    fragments = upper_cased([a] if b is None else [a, b], chosen)
    clock = Budget(budget, on_progress)
    if reason := fragments.imbalance():
        return Reconstruction("inconsistent", reason, [], chosen)

    graphs = widening_graphs(catalogue_of(fragments, chosen), fragments.copies, clock)
    most_answers = min(np.count_nonzero(fragments.letter_counts[0]), 2)  # one letter spells one sequence
    answers: list[Answer] = []
    status: Status
    try:
        for walk in _walks(graphs, clock):
            answer = lay_out(walk, fragments)
            check(answer, *fragments.pools)
            if all(answer.sequence != known.sequence for known in answers):
                answers.append(answer)
            if len(answers) == most_answers:
                break
        status = "ambiguous" if len(answers) == 2 else "unique" if answers else "inconsistent"
    except OutOfTimeError:
        status = "found" if answers else "gave_up"
    reason = REASONS[status]
    if status == "ambiguous":
        one, other = (as_bytes(answer.sequence) for answer in answers)
        reason += f"; the two shown first differ at offset {(one != other).argmax():,}"
    return Reconstruction(status, reason, answers, chosen)


def _walks(graphs: Iterable[Graph], budget: Budget) -> Iterator[np.ndarray]:
    """Search each graph briefly, since a wider one may be easier, and then the last one to the end."""
    flows: Iterator[np.ndarray] = iter(())
    for graph in graphs:
        backtracking = Backtracking(graph, budget)
        yield from backtracking.walks(PATIENCE)
        flows = iter(()) if backtracking.finished else connected_flows(graph, budget)
        yield from _euler_trails(graph, islice(flows, FLOWS_BEFORE_WIDENING), budget)
    yield from _euler_trails(graph, flows, budget)


def _euler_trails(graph: Graph, flows: Iterable[np.ndarray], budget: Budget) -> Iterator[np.ndarray]:
    for flow in flows:
        for edges in Backtracking(graph.limited_to(flow), budget).walks():
            yield graph.tokens[edges]
