"""A long list of short strings, copied into rows by many threads.

To read strings where they lie, one thread must take a reference to each, find its bytes and let it go again.
For short reads that takes ten times as long as a GPU takes to align them. While the caller keeps the GIL, no
list can change and no string can die, so other threads may read them with no reference of their own.
"""

import ctypes
import os
import sys
from functools import cache
from typing import Any

import numpy as np
from numba.core.types import ExternalFunction, intp

from phylocore.compiled import njit
from phylocore.gpu.alignment.crew import CREW_WORDS, Crew, Pending, finish, post, take
from phylocore.gpu.alignment.letters import SEQUENCES_AHEAD, Side
from phylocore.gpu.machine import CACHE_LINE, copy, fetch_and_add, pointer, prefetch, view
from phylocore.gpu.strings import locate

FEWEST_READS, LONGEST_READ = 2**16, 320
FEWEST_THREADS, MOST_THREADS = 4, 16
SAMPLE, PIECE = 2**9, 2**14  # strings

# CPython's PyASCIIObject, in words, and its flags `compact` and `ascii`, which say that the bytes follow it.
TYPE, LENGTH, STATE, PLAIN = 1, 2, 4, 0x60
HEADER_BYTES = sys.getsizeof("") - 1
LEFT_OUT = -1  # as a length

# A job's words.
CLAIMED, COPIED, LIST, STR, COUNT, WIDTH, ROWS, LENGTHS = range(CREW_WORDS, CREW_WORDS + 8)

_size_of_list: Any = ExternalFunction("PyList_Size", intp(intp))
_item_of_list: Any = ExternalFunction("PyList_GetItem", intp(intp, intp))


def width_for(texts: list, threads: int) -> int:
    """Of rows that would hold nearly all of them, or 0 if they are better left where they lie."""
    if type(texts) is not list or len(texts) < FEWEST_READS or threads < FEWEST_THREADS:
        return 0
    sample = texts[:: max(1, len(texts) // SAMPLE)]
    width = max(map(len, sample)) if set(map(type, sample)) == {str} else 0
    return width if width <= LONGEST_READ and _knows_the_layout() else 0


def copied(texts: list[str], width: int, threads: int) -> tuple[Side, Any]:
    """Where the letters are, and what keeps them alive. A string that fits no row stays where it lies."""
    rows, lengths = np.empty((len(texts), width), np.uint8), np.empty(len(texts), np.int64)
    job = np.zeros(LENGTHS + 1, np.int64)
    job[LIST:] = id(texts), id(str), *rows.shape, rows.ctypes.data, lengths.ctypes.data
    helpers = min(threads, MOST_THREADS) - 1
    queue, pending = _crew_of(helpers).queue, Pending(job, None)
    _lead(queue, job, helpers)
    pending.wait()
    if lengths.min() == width:
        return Side(len(rows), rows.ctypes.data, width), rows
    addresses = np.arange(rows.ctypes.data, rows.ctypes.data + rows.size, width)
    rest = np.flatnonzero(lengths == LEFT_OUT)
    others, addresses[rest], lengths[rest] = locate(map(texts.__getitem__, rest.tolist()))
    return Side.scattered(addresses, lengths), (rows, others)


@cache
def _knows_the_layout() -> bool:
    """It is no part of the stable ABI, though it has held since Python 3.3 in builds with a GIL."""

    class Derived(str):
        pass

    def is_plain(text: str) -> bool:
        return bool((ctypes.c_int64 * (STATE + 1)).from_address(id(text))[STATE] & PLAIN == PLAIN)

    text = "GATTACA"
    words = (ctypes.c_int64 * (STATE + 1)).from_address(id(text))
    return (
        (words[TYPE], words[LENGTH]) == (id(str), len(text))
        and [is_plain(each) for each in (text, "é", "€", Derived(text))] == [True, False, False, False]
        and ctypes.string_at(id(text) + HEADER_BYTES, len(text)) == text.encode()
    )


@cache
def _crew_of(threads: int) -> Crew:
    return Crew(_serve, threads)


os.register_at_fork(after_in_child=_crew_of.cache_clear)


@njit(cache=True)
def _lead(queue: np.ndarray, job: np.ndarray, helpers: int) -> None:
    """It keeps the GIL until all are copied. It works too, since a new thread needs the GIL to start."""
    post(queue, job.ctypes.data, helpers)
    _copy_pieces(job)
    while fetch_and_add(job.ctypes.data + COPIED * job.itemsize, 0) < job[COUNT]:
        pass


@njit(nogil=True, cache=True)
def _serve(queue: np.ndarray, _given: int, count: int) -> None:
    for _ in range(count):
        address, _ = take(queue)
        _copy_pieces(view(pointer(address), LENGTHS + 1, np.int64))
        finish(address)


@njit(nogil=True, cache=True)
def _copy_pieces(job: np.ndarray) -> None:
    texts, str_type, count, width, rows = job[LIST], job[STR], job[COUNT], job[WIDTH], job[ROWS]
    lengths = view(pointer(job[LENGTHS]), count, np.int64)
    while True:
        first = fetch_and_add(job.ctypes.data + CLAIMED * job.itemsize, PIECE)
        if first >= count:
            return
        end = min(count, first + PIECE)
        lengths[first:end] = LEFT_OUT
        last = min(end, _size_of_list(texts)) - 1  # it may have shrunk before the job began
        for index in range(first, last + 1):
            later = _item_of_list(texts, min(index + SEQUENCES_AHEAD, last))
            for place in range(0, HEADER_BYTES + width + CACHE_LINE, CACHE_LINE):
                prefetch(later + place)
            text = _item_of_list(texts, index)
            words = view(pointer(text), STATE + 1, np.int64)
            if words[TYPE] == str_type and words[STATE] & PLAIN == PLAIN and words[LENGTH] <= width:
                lengths[index] = words[LENGTH]
                copy(rows + index * width, text + HEADER_BYTES, words[LENGTH])
        fetch_and_add(job.ctypes.data + COPIED * job.itemsize, end - first)
