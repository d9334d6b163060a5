"""The bits of a stream program of more than four states.

As for four, a program runs whole on one block of patterns and then on the next. A vector of a block is its
lines, one after another. A tip is multiplied by its matrix once, for each set of states that it holds.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, float64, int32, uint64
from numpy.typing import NDArray

from phylocore.compiled import inlined, leaf, njit
from phylocore.host.card.program import DESTINATION, ENTRIES, OPTIONS, PUSH, ROOT, STORE, WATCH, Code
from phylocore.host.likelihood.rounding import SMALLEST_NORMAL
from phylocore.rtl.spec.geometry import BLOCK_STATES, HEADROOM, SCALE_BIAS
from phylocore.rtl.spec.instructions import STACK_LEVELS
from phylocore.sim.model.lines import BIAS, BLOCK, FIRST_STATE_ROW, FRACTION, HIGHEST_SCALE, LINE
from phylocore.sim.model.machine import fence
from phylocore.sim.model.stream_sites import MIXTURE_WORDS, Memory, add_logs, add_term
from phylocore.sim.model.stream_values import ON_CHIP, Places, list_vectors
from phylocore.sim.model.units import Fraction, bits_of, flushed_product, number_of, sum_in_pairs
from phylocore.sim.model.wide_kernel import ENTRY_WORDS, LOSSY, look_up, multiply, store_product

_Integers = NDArray[np.int64]

# A thread's scratch vectors: the mixture, a line of each child's sums, and a result for each level.
_MIXTURE, _SUMS, _RESULTS = range(3)
SCRATCH = _RESULTS + STACK_LEVELS + 1

_LINES = BLOCK // LINE
_STATES_AT = FIRST_STATE_ROW * LINE
_BLOCK_WORDS = BLOCK_STATES * LINE


class Tips(NamedTuple):
    """The sets of states that each holds. A tip's codes count from its first set."""

    sets: NDArray[np.uint64]
    firsts: _Integers
    """Each tip's first set, and then the count of all."""


class _Program(NamedTuple):
    """Each array but `words` and `tables` has a row for each step."""

    blocks: int
    fraction: Fraction
    words: Memory
    options: NDArray[np.uint32]
    vectors: _Integers
    """As `list_vectors` numbers them, in blocks of four states."""
    tables: Memory
    table_starts: _Integers
    least_entries: NDArray[np.float64]


@njit(cache=True)
def line_words(blocks: int) -> int:
    return _STATES_AT + blocks * _BLOCK_WORDS


@inlined
def _matrix_at(step: int, side: int, blocks: int) -> int:
    return step * blocks * blocks * ENTRY_WORDS + ENTRIES + side * BLOCK_STATES**2


@njit(cache=True)
def _read_program(
    entries: Code, blocks: int, fraction: Fraction, places: Places, tips: Tips, memory: Memory, spare: int
) -> _Program:
    headers = entries[blocks * blocks - 1 :: blocks * blocks, :ENTRIES].copy()  # a step's last has it all
    vectors, words = np.empty((len(headers), DESTINATION + 1), np.int64), entries.view(np.int32).ravel()
    list_vectors(headers, places, vectors)
    tables, starts = _tabulate(words, vectors, tips, blocks, fraction, memory, spare)
    least = _least_entries(words, headers, blocks)
    return _Program(blocks, fraction, words, headers[:, OPTIONS].copy(), vectors, tables, starts, least)


@njit(cache=True)
def _tabulate(
    words: Memory, vectors: _Integers, tips: Tips, blocks: int, fraction: Fraction, memory: Memory, spare: int
) -> tuple[Memory, _Integers]:
    """The tables of the children that are tips, end to end, and where each starts. `spare` has two lines."""
    states, starts, size = BLOCK_STATES * blocks, np.zeros((len(vectors), 2), np.int64), 0
    for step, side in np.ndindex(starts.shape):
        starts[step, side] = size
        size += states * len(_sets_of(vectors[step, side], tips, blocks))
    tables, out = np.empty(size, np.int32), spare + line_words(blocks)
    for step, side in np.ndindex(starts.shape):
        sets = _sets_of(vectors[step, side], tips, blocks)
        for first in range(0, len(sets), LINE):
            count, rows = min(LINE, len(sets) - first), uint64(starts[step, side] + first * states)
            _expand(sets[first : first + count], states, memory, spare)
            multiply((memory, spare, out, words, _matrix_at(step, side, blocks), blocks, fraction))
            for place in range(count):
                for state in range(states):
                    total = memory[uint64(out + _STATES_AT + state * LINE + place)]
                    tables[rows + uint64(place * states + state)] = total
    return tables, starts


@njit
def _sets_of(child: int, tips: Tips, blocks: int) -> NDArray[np.uint64]:
    """None unless it is a tip."""
    if not _is_tip(child):
        return tips.sets[:0]
    return tips.sets[tips.firsts[~child // blocks] : tips.firsts[~child // blocks + 1]]


@inlined
def _is_tip(child: int) -> bool:
    return (child < 0) & (child != ON_CHIP)


@leaf
def _expand(sets: NDArray[np.uint64], states: int, memory: Memory, out: int) -> None:
    for word in range(uint64(out + _STATES_AT), uint64(out + _STATES_AT + states * LINE)):
        memory[word] = 0
    for place, allowed in enumerate(sets):
        for state in range(states):
            if allowed >> uint64(state) & uint64(1):
                memory[uint64(out + _STATES_AT + state * LINE + place)] = BIAS + HEADROOM << FRACTION


@leaf
def _least_above_zero(words: Memory, first: int, count: int) -> float:
    least = np.uint32(0x7F000000)
    for word in range(uint64(first), uint64(first + count)):
        least = min(least, np.uint32(words[word] - 1))
    return float64(number_of(least + 1))


@njit(cache=True)
def _least_entries(words: Memory, headers: Code, blocks: int) -> NDArray[np.float64]:
    """Above zero, in each matrix of the steps that are watched."""
    least = np.ones((len(headers), 2))
    for step, side in np.ndindex(least.shape):
        for entry in range(blocks * blocks if headers[step, OPTIONS] & WATCH else 0):
            first = _matrix_at(step, side, blocks) + entry * ENTRY_WORDS
            least[step, side] = min(least[step, side], _least_above_zero(words, first, BLOCK_STATES**2))
    return least


@leaf
def _multiply_and_flush(
    memory: Memory, child: int, out: int, words: Memory, first: int, blocks: int, fraction: Fraction
) -> bool:
    """`multiply` where a term may underflow. Returns whether one did."""
    any_lost = False
    for word in range(line_words(blocks)):
        memory[uint64(out + word)] = memory[uint64(child + word)] if word < _STATES_AT else 0
    for entry in range(blocks * blocks):
        row = blocks - 1 - entry // blocks
        values = uint64(child + _STATES_AT + (row + 1 + entry) % blocks * _BLOCK_WORDS)
        for parent in range(BLOCK_STATES):
            four = uint64(first + entry * ENTRY_WORDS + parent * BLOCK_STATES)
            sums = uint64(out + _STATES_AT + row * _BLOCK_WORDS + parent * LINE)
            for pattern in range(uint64(LINE)):
                at = values + pattern
                a, a_lost = _times(words[four], memory[at], fraction)
                b, b_lost = _times(words[four + uint64(1)], memory[at + uint64(LINE)], fraction)
                c, c_lost = _times(words[four + uint64(2)], memory[at + uint64(2 * LINE)], fraction)
                d, d_lost = _times(words[four + uint64(3)], memory[at + uint64(3 * LINE)], fraction)
                terms = number_of(memory[sums + pattern]), sum_in_pairs((a, b, c, d), fraction)
                memory[sums + pattern] = bits_of(sum_in_pairs(terms, fraction))
                any_lost |= a_lost | b_lost | c_lost | d_lost
    return any_lost


@inlined
def _times(a: int, b: int, fraction: Fraction) -> tuple[float32, bool]:
    return flushed_product(number_of(a), number_of(b), fraction)


@leaf
def _flush_products(memory: Memory, left: int, right: int, blocks: int) -> bool:
    """Zeroes each sum whose product would underflow. Returns whether one would, or a child is lossy."""
    any_lost = False
    for pattern in range(uint64(LINE)):
        any_lost |= (memory[uint64(left) + pattern] | memory[uint64(right) + pattern]) & LOSSY != 0
    for word in range(uint64(_STATES_AT), uint64(line_words(blocks))):
        x = memory[uint64(left) + word]
        _, lost = _times(x, memory[uint64(right) + word], None)
        memory[uint64(left) + word] = 0 if lost else x
        any_lost |= lost
    return any_lost


@leaf
def _mix(memory: Memory, mixture: int, left: int, right: int, blocks: int, fraction: Fraction) -> bool:
    """Adds each block of a root's line in turn. Returns whether a scale saturated."""
    saturated = False
    for block in range(blocks - 1, -1, -1):
        for pattern in range(LINE):
            x, y = uint64(left + pattern), uint64(right + pattern)
            scale = int32(
                (memory[x] & HIGHEST_SCALE) + (memory[y] & HIGHEST_SCALE) - SCALE_BIAS - 2 * HEADROOM
            )
            at = uint64(_STATES_AT + block * _BLOCK_WORDS)
            first = _pair(memory, x + at, y + at, fraction)
            second = _pair(memory, x + at + uint64(2 * LINE), y + at + uint64(2 * LINE), fraction)
            term = sum_in_pairs((first, second), fraction)
            is_saturated = (term > 0) & (scale + (bits_of(term) >> FRACTION) <= BIAS)
            add_term(
                memory, mixture, pattern, term, scale if (term > 0) & ~is_saturated else int32(0), fraction
            )
            saturated |= is_saturated
    return saturated


@inlined
def _pair(memory: Memory, x: uint64, y: uint64, fraction: Fraction) -> float32:
    first, _ = _times(memory[x], memory[y], fraction)
    second, _ = _times(memory[x + uint64(LINE)], memory[y + uint64(LINE)], fraction)
    return sum_in_pairs((first, second), fraction)


@inlined
def _transmit(program: _Program, step: int, side: int, memory: Memory, child: int, out: int) -> bool:
    """A child's line times its matrix. Returns whether a watched term underflowed."""
    blocks, matrix = program.blocks, _matrix_at(step, side, program.blocks)
    if program.options[step] & WATCH:
        least = _least_above_zero(memory, child + _STATES_AT, blocks * _BLOCK_WORDS)
        if least * program.least_entries[step, side] < SMALLEST_NORMAL:
            return _multiply_and_flush(memory, child, out, program.words, matrix, blocks, program.fraction)
    multiply((memory, child, out, program.words, matrix, blocks, program.fraction))
    return False


@leaf
def _run_block(
    program: _Program,
    codes: NDArray[np.uint32],
    lines: int,
    memory: Memory,
    at: tuple[int, int],
    streams: bool,
    stack: _Integers,
) -> bool:
    """`at` has the places of the scratch vectors and of the block's own. Returns whether it is inexact."""
    blocks, vectors, line, (scratch, stored) = program.blocks, program.vectors, line_words(program.blocks), at
    size, height, result, inexact, fraction = line * _LINES, 0, 0, False, program.fraction
    left, right = scratch + _SUMS * size, scratch + _SUMS * size + line
    for step, options in enumerate(program.options):
        height -= vectors[step, 0] == ON_CHIP
        on_chip = stack[height], result
        result, copy = scratch + (_RESULTS + height) * size, -1
        if vectors[step, DESTINATION] >= 0:
            copy = stored + vectors[step, DESTINATION] // blocks * size
            result, copy = (result, copy) if streams else (copy, -1)
        for part in range(lines):
            for side, out in enumerate((left, right)):
                child = vectors[step, side]
                if _is_tip(child):
                    first, table = ~child // blocks * BLOCK + part * LINE, program.table_starts[step, side]
                    look_up((memory, out, program.tables, table, codes, first, blocks))
                else:
                    place = on_chip[side] if child == ON_CHIP else stored + child // blocks * size
                    inexact |= _transmit(program, step, side, memory, place + part * line, out)
            if options & (WATCH | ROOT):
                inexact |= _flush_products(memory, left, right, blocks) & (options & WATCH != 0)
            if options & ROOT:
                inexact |= _mix(
                    memory, scratch + _MIXTURE * size + part * LINE, left, right, blocks, fraction
                )
            else:
                copied = copy + part * line if copy >= 0 else -1
                inexact |= store_product(
                    (memory, left, right, result + part * line, copied, blocks, fraction)
                )
        if options & PUSH:
            stack[height] = result
            height += 1
    return inexact


@njit(cache=True, nogil=True)
def run_share(
    code: Code,
    programs: _Integers,
    sums: _Integers,
    share: int,
    shares: int,
    blocks: int,
    fraction: Fraction,
    layout: tuple[int, ...],
    codes: NDArray[np.uint32],
    sets: NDArray[np.uint64],
    firsts: _Integers,
    cells: int,
    weights: _Integers,
    memory: Memory,
    log_table: _Integers,
    sites: _Integers,
) -> None:
    """Run one job's programs on one share of its patterns, and fill in `sums`, indexed [share, program]."""
    places, tips, size = Places(*layout), Tips(sets, firsts), line_words(blocks) * _LINES
    scratch, stack = share * SCRATCH * size, np.zeros(STACK_LEVELS + 1, np.int64)
    mixture = scratch + _MIXTURE * size
    own_blocks = range(len(codes) * share // shares, len(codes) * (share + 1) // shares)
    for number in range(len(programs)):
        if programs[number, 2] != places.weights_at or not len(own_blocks):
            continue
        entries = code[programs[number, 0] + 1 : programs[number, 1]]
        program = _read_program(entries, blocks, fraction, places, tips, memory, scratch + _SUMS * size)
        totals, inexact, stores_sites = (0, 0, False), False, program.options[-1] & STORE != 0
        for block in own_blocks:
            memory[mixture : mixture + MIXTURE_WORDS] = 0
            at = scratch, (places.scratch + block * (places.vectors // blocks)) * size
            lines = min(_LINES, -(-cells // LINE) - block * _LINES)
            inexact |= _run_block(program, codes[block], lines, memory, at, places.streams > 0, stack)
            totals = add_logs(totals, memory, mixture, block, weights, log_table, sites, stores_sites)
        sums[share, number, 0], sums[share, number, 1], sums[share, number, 2] = totals
        sums[share, number, 3] = inexact
    fence()
