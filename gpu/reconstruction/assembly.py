"""Rebuilding a sequence from two cuttings, and saying how far the result can be trusted."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from phylocore.errors import InputError
from phylocore.gpu.device import Device, choose_device
from phylocore.gpu.reconstruction.answer import Answer, check, lay_out
from phylocore.gpu.reconstruction.backtracking import Backtracking
from phylocore.gpu.reconstruction.budget import DEFAULT_SECONDS, Budget, OutOfTimeError
from phylocore.gpu.reconstruction.flows import connected_flows
from phylocore.gpu.reconstruction.graph import Graph
from phylocore.gpu.reconstruction.overhangs import Overhangs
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
    first = _upper_cased(a)
    second = None if b is None else _upper_cased(b)
    pools = [first] if second is None else [first, second]
    chosen = choose_device(device)
    clock = Budget(budget, on_progress)
    letter_counts = [np.bincount(as_bytes("".join(pool)), minlength=128) for pool in pools]
    if reason := _imbalance(letter_counts):
        return Reconstruction("inconsistent", reason, [], chosen)

    overhangs = Overhangs(pools, chosen)
    most_answers = 1 if np.count_nonzero(letter_counts[0]) == 1 else 2  # one letter spells one sequence
    answers: dict[str, Answer] = {}
    status: Status
    try:
        for walk in _walks(overhangs.widening_graphs(clock), clock):
            answer = lay_out(map(overhangs.fragment, walk), first, second)
            check(answer, first, second)
            answers.setdefault(answer.sequence, answer)
            if len(answers) == most_answers:
                break
        status = "ambiguous" if len(answers) == 2 else "unique" if answers else "inconsistent"
    except OutOfTimeError:
        status = "found" if answers else "gave_up"
    reason = REASONS[status]
    if status == "ambiguous":
        one, other = map(as_bytes, answers)
        reason += f"; the two shown first differ at offset {(one != other).argmax():,}"
    return Reconstruction(status, reason, list(answers.values()), chosen)


def _walks(graphs: Iterable[Graph], budget: Budget) -> Iterator[list[int]]:
    """Search each graph briefly, since a wider one may be easier, and then the last one to the end."""
    flows: Iterator[np.ndarray] = iter(())
    for graph in graphs:
        backtracking = Backtracking(graph, budget)
        yield from backtracking.walks(PATIENCE)
        flows = iter(()) if backtracking.finished else connected_flows(graph, budget)
        yield from _euler_trails(graph, islice(flows, FLOWS_BEFORE_WIDENING), budget)
    yield from _euler_trails(graph, flows, budget)


def _euler_trails(graph: Graph, flows: Iterable[np.ndarray], budget: Budget) -> Iterator[list[int]]:
    for flow in flows:
        for edges in Backtracking(graph.limited_to(flow), budget).walks():
            yield graph.tokens[edges].tolist()


def _upper_cased(fragments: Iterable[str]) -> list[str]:
    if isinstance(fragments, str):
        raise InputError("a cutting is a list of fragments, not one string")
    cutting = list(fragments)
    if not cutting:
        raise InputError("a cutting has no fragments")
    for number, fragment in enumerate(cutting):
        if not (isinstance(fragment, str) and fragment and fragment.isascii()):
            raise InputError(f"fragment {number} must be a non-empty str of ASCII, not {fragment!r:.40}")
    return [fragment.upper() for fragment in cutting]


def _imbalance(letter_counts: list[np.ndarray]) -> str | None:
    """The plainest cause of there being no answer: the cuttings do not hold the same letters."""
    if len(letter_counts) == 1:
        for letter in np.flatnonzero(letter_counts[0] % 2):
            return f"two copies of one sequence cannot hold an odd number of {chr(letter)}"
        return None
    a, b = letter_counts
    if a.sum() != b.sum():
        return f"the first cutting has {a.sum():,} letters and the second has {b.sum():,}"
    for letter in np.flatnonzero(a != b):
        return f"the first cutting has {a[letter]:,} of {chr(letter)} and the second has {b[letter]:,}"
    return None
