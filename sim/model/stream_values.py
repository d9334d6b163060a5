"""The bits of a stream program.

The answer does not depend on lanes or tiles, so the model takes blocks of a size that suits the CPU. All
vectors live in one array. Constant strides and unsigned offsets into it are what lets LLVM turn each loop
over a block into SIMD code.

`blank` is a tuple with a zero for each state. Its length is a constant to the compiler, which unrolls the
loops over states and keeps the tuples in registers.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy import float32, int32, uint64
from numpy.typing import NDArray

from phylocore.compiled import inlined, leaf, njit
from phylocore.host.card.program import (
    CHIP,
    DESTINATION,
    ENTRIES,
    LEFT,
    MEMORY,
    OPTIONS,
    PUSH,
    ROOT,
    STORE,
    TIP,
    WATCH,
    Code,
    source_of,
)
from phylocore.rtl.spec.geometry import SCALE_BIAS
from phylocore.rtl.spec.instructions import STACK_LEVELS
from phylocore.sim.model.lines import BIAS, BLOCK, FIRST_STATE_ROW, FRACTION, HIGHEST_SCALE, SCALE_ROW
from phylocore.sim.model.machine import fence, repeated, with_item
from phylocore.sim.model.stream_kernel import plain_update
from phylocore.sim.model.stream_sites import MIXTURE_WORDS, Memory, add_logs, add_term
from phylocore.sim.model.units import Fraction, bits_of, flushed_product, nearest, number_of, sum_in_pairs

Tips = NDArray[np.unsignedinteger]
Values = tuple[float32, ...]
_LOOKAHEAD = 2
ON_CHIP = -(1 << 31)

# A share's scratch vectors: the mixture, a tip for each side, and two for each level so that no result
# overlaps its own children.
_MIXTURE, _TIPS, _RESULTS = 0, 1, 3
SCRATCH = _RESULTS + 2 * (STACK_LEVELS + 1)

_ONE = BIAS << FRACTION


class Places(NamedTuple):
    """Where the driver put things in memory, from which the model numbers them."""

    weights_at: int
    tips_at: int
    tip_stride: int
    vectors_at: int
    vector_stride: int
    vectors: int
    scratch: int
    """The model's own vectors, for all shares, which come before the stored ones."""
    streams: int
    """Whether results are written past the cache."""


@register_jitable
def vector_words(states: int) -> int:
    return (FIRST_STATE_ROW + states) * BLOCK


@njit(cache=True)
def with_rounded_entries(code: Code, fraction: int) -> Code:
    """As the dispatcher hands them to the lanes."""
    rounded = code.copy()
    for row in rounded.view(np.float32):
        for place in range(ENTRIES, len(row)):
            row[place] = nearest(row[place], fraction)
    return rounded


@inlined
def _at(vector: int, row: int, pattern: int) -> uint64:
    return uint64(vector) + uint64(row * BLOCK) + uint64(pattern)


@inlined
def _values(memory: Memory, vector: int, pattern: int, blank: Values) -> Values:
    for state in range(len(blank)):
        blank = with_item(blank, state, number_of(memory[_at(vector, FIRST_STATE_ROW + state, pattern)]))
    return blank


@inlined
def _matrix(entries: NDArray[np.float32], step: int, side: int, blank: Values) -> tuple[Values, ...]:
    states = len(blank)
    matrix = repeated(blank, blank)
    for parent in range(states):
        for child in range(states):
            blank = with_item(
                blank, child, entries[step, ENTRIES + (side * states + parent) * states + child]
            )
        matrix = with_item(matrix, parent, blank)
    return matrix


@inlined
def _dot(row: Values, child: Values, fraction: Fraction) -> tuple[float32, bool]:
    terms, any_lost = row, False
    for state in range(len(row)):
        term, lost = flushed_product(row[state], child[state], fraction)
        terms, any_lost = with_item(terms, state, term), any_lost | lost
    return sum_in_pairs(terms, fraction), any_lost


@leaf
def _watched_update(
    memory: Memory,
    entries: NDArray[np.float32],
    step: int,
    at: tuple[int, ...],
    blank: Values,
    fraction: Fraction,
) -> bool:
    """Returns whether a value underflowed or a scale saturated. No flush can change an unwatched step."""
    left, right, out = at
    to_left, to_right = _matrix(entries, step, 0, blank), _matrix(entries, step, 1, blank)
    inexact = False
    for pattern in range(BLOCK):
        a, b = _values(memory, left, pattern, blank), _values(memory, right, pattern, blank)
        scales = int32(memory[_at(left, SCALE_ROW, pattern)] + memory[_at(right, SCALE_ROW, pattern)])
        values, largest = blank, int32(0)
        for state in range(len(blank)):
            (x, x_lost), (y, y_lost) = (_dot(to_left[state], a, fraction), _dot(to_right[state], b, fraction))
            value, lost = flushed_product(x, y, fraction)
            values, largest = with_item(values, state, value), max(largest, bits_of(value))
            inexact |= x_lost | y_lost | lost

        largest = int32(largest >> FRACTION)
        factor = number_of(2 * BIAS - largest << FRACTION)
        for state in range(len(blank)):
            value, lost = flushed_product(values[state], factor, None)
            memory[_at(out, FIRST_STATE_ROW + state, pattern)] = bits_of(value)
            inexact |= lost
        wanted = int32(scales + largest - (SCALE_BIAS + BIAS))
        scale = min(max(wanted, int32(1)), int32(HIGHEST_SCALE))
        memory[_at(out, SCALE_ROW, pattern)] = scale if largest else int32(0)
        inexact |= (scale != wanted) & (largest != 0)
    return inexact


@leaf
def _plain_update(
    memory: Memory,
    tips: Tips,
    entries: NDArray[np.float32],
    step: int,
    at: tuple,
    ahead: tuple,
    blank: Values,
    fraction: Fraction,
) -> bool:
    return plain_update(memory, tips, entries[step, ENTRIES:], at, ahead, blank, fraction)


@leaf
def _expanded(memory: Memory, tips: Tips, child: int, out: int, blank: Values) -> int:
    """The place of a child's vector. A tip's is first written to `out`."""
    if child >= 0:
        return child
    for pattern in range(BLOCK):
        allowed = tips[uint64(~child // BLOCK), uint64(pattern)]
        for state in range(len(blank)):
            memory[_at(out, FIRST_STATE_ROW + state, pattern)] = _ONE if allowed >> state & 1 else 0
        memory[_at(out, SCALE_ROW, pattern)] = SCALE_BIAS
    return out


@leaf
def _mix(memory: Memory, mixture: int, root: int, blank: Values, fraction: Fraction) -> None:
    for pattern in range(BLOCK):
        total = sum_in_pairs(_values(memory, root, pattern, blank), fraction)
        add_term(memory, mixture, pattern, total, memory[_at(root, SCALE_ROW, pattern)], fraction)


@leaf
def list_vectors(code: Code, places: Places, vectors: NDArray[np.int64]) -> None:
    """For each step's children and result: a stored vector's number, a tip's complement, or ON_CHIP."""
    for step in range(len(code)):
        options = code[step, OPTIONS]
        for field in range(DESTINATION + 1):
            address, source = code[step, LEFT + field], source_of(options, field % 2)
            if field == DESTINATION:
                source = MEMORY if options & (STORE | ROOT) == STORE else CHIP
            if source == TIP:
                vectors[step, field] = ~((address - places.tips_at) // places.tip_stride)
            else:
                vectors[step, field] = (
                    (address - places.vectors_at) // places.vector_stride if source == MEMORY else ON_CHIP
                )


@njit(cache=True, nogil=True)
def run_share(
    code: Code,
    programs: NDArray[np.int64],
    sums: NDArray[np.int64],
    share: int,
    shares: int,
    blank: Values,
    fraction: Fraction,
    layout: tuple[int, ...],
    tips: Tips,
    weights: NDArray[np.int64],
    memory: Memory,
    log_table: NDArray[np.int64],
    sites: NDArray[np.int64],
) -> None:
    """Run one job's programs on one share of its blocks, and fill in `sums`, indexed [share, program]."""
    blocks = len(tips) * share // shares, len(tips) * (share + 1) // shares
    for number in range(len(programs)):
        if programs[number, 2] != Places(*layout).weights_at:
            continue
        steps = code[programs[number, 0] + 1 : programs[number, 1]]
        found = _run_steps(
            steps, blocks, share * SCRATCH, blank, fraction, layout, tips, weights, memory, log_table, sites
        )
        for field in range(len(found)):
            sums[share, number, field] = found[field]


@njit(cache=True)
def _run_steps(
    code: Code,
    blocks: tuple[int, int],
    scratch: int,
    blank: Values,
    fraction: Fraction,
    layout: tuple[int, ...],
    tips: Tips,
    weights: NDArray[np.int64],
    memory: Memory,
    log_table: NDArray[np.int64],
    sites: NDArray[np.int64],
) -> tuple[int, int, int, int]:
    """The weighted sums of the sites' exponents and fractions, then whether one is impossible or inexact."""
    places, entries, size = Places(*layout), code.view(np.float32), vector_words(len(blank))
    vectors = np.empty((len(code), DESTINATION + 1), np.int64)
    list_vectors(code, places, vectors)
    stack = np.zeros(STACK_LEVELS + 1, np.int64)
    totals, inexact = (0, 0, False), False
    stores_sites = code[-1, OPTIONS] & STORE != 0

    mixture, first_tip = (scratch + _MIXTURE) * size, scratch + _TIPS

    def place(vector: int, block: int) -> int:
        return (places.scratch + block * places.vectors + vector) * size if vector >= 0 else -1

    def child(vector: int, block: int, on_chip: int) -> int:
        return on_chip if vector == ON_CHIP else place(vector, block) if vector >= 0 else ~(~vector * BLOCK)

    for block in range(*blocks):
        height = result = 0
        own_tips = tips[block]
        for word in range(MIXTURE_WORDS):
            memory[_at(mixture, 0, word)] = 0
        for step in range(len(code)):
            options = code[step, OPTIONS]
            height -= vectors[step, 0] == ON_CHIP
            left = child(vectors[step, 0], block, stack[height])
            right = child(vectors[step, 1], block, result)
            result, copy = place(vectors[step, DESTINATION], block), -1
            if places.streams and not options & WATCH:
                result, copy = copy, result
            if result < 0:
                result = (scratch + _RESULTS + 2 * height) * size
                result += size * (result in (left, right))
            if options & WATCH:
                left = _expanded(memory, own_tips, left, first_tip * size, blank)
                right = _expanded(memory, own_tips, right, (first_tip + 1) * size, blank)
                inexact |= _watched_update(memory, entries, step, (left, right, result), blank, fraction)
            else:
                later, soon = block, step + _LOOKAHEAD
                if soon >= len(code):
                    later, soon = min(block + 1, blocks[1] - 1), soon % len(code)
                written = -1 if places.streams else place(vectors[soon, DESTINATION], later)
                ahead = place(vectors[soon, 0], later), place(vectors[soon, 1], later), written
                at = left, right, result, copy
                inexact |= _plain_update(memory, own_tips, entries, step, at, ahead, blank, fraction)
            if options & PUSH:
                stack[height] = result
                height += 1
            if options & ROOT:
                _mix(memory, mixture, result, blank, fraction)

        totals = add_logs(totals, memory, mixture, block, weights, log_table, sites, stores_sites)
    fence()
    return totals[0], totals[1], int(totals[2]), int(inexact)
