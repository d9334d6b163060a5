"""An answer, and the check that each one passes before anyone sees it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from phylocore.errors import PhylocoreError


@dataclass(frozen=True)
class Answer:
    """A sequence, and the fragments that spell it in each cutting.

    The orders index the two lists that were given, or both index the one pooled list.
    """

    sequence: str
    order_a: list[int]
    order_b: list[int]


def lay_out(picks: Iterable[str], a: Sequence[str], b: Sequence[str] | None) -> Answer:
    """Add each picked fragment to the cutting that lags, starting with the first."""
    unused_a = _numbers_by_fragment(a)
    unused_b = unused_a if b is None else _numbers_by_fragment(b)
    order_a, order_b, lead = [], [], 0
    for fragment in picks:
        if lead <= 0:
            order_a.append(unused_a[fragment].pop())
            lead += len(fragment)
        else:
            order_b.append(unused_b[fragment].pop())
            lead -= len(fragment)
    return Answer("".join(a[number] for number in order_a), order_a, order_b)


def check(answer: Answer, a: Sequence[str], b: Sequence[str] | None) -> None:
    """Hold the answer to the problem's own terms, trusting nothing that the search did."""
    uses = [(answer.order_a + answer.order_b, a)] if b is None else [(answer.order_a, a), (answer.order_b, b)]
    if any(sorted(order) != list(range(len(fragments))) for order, fragments in uses):
        raise PhylocoreError("internal error: an answer does not use each fragment once")
    first = [a[number] for number in answer.order_a]
    second = [(a if b is None else b)[number] for number in answer.order_b]
    if not "".join(first) == "".join(second) == answer.sequence:
        raise PhylocoreError("internal error: the fragments do not spell an answer")
    if set(accumulate(map(len, first[:-1]))) & set(accumulate(map(len, second[:-1]))):
        raise PhylocoreError("internal error: the cuttings of an answer share a cut")


def _numbers_by_fragment(fragments: Sequence[str]) -> dict[str, list[int]]:
    numbers: dict[str, list[int]] = {}
    for number in reversed(range(len(fragments))):
        numbers.setdefault(fragments[number], []).append(number)
    return numbers
