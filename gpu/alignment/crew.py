"""Threads that stay in compiled code, and so never ask for the GIL.

A pool's threads take the GIL several times for each task. The thread that feeds the GPU then waits for it
after each call to CUDA, and on short reads those waits come to more than all the work.
"""

import os
from collections.abc import Callable
from threading import Thread
from typing import Any

import numpy as np
from numba import types

from phylocore.compiled import njit
from phylocore.gpu.machine import fetch_and_add, pointer, view

# A queue's words: a POSIX semaphore, the numbers of jobs posted and taken, and a ring of their addresses.
POSTED, TAKEN, RING = 8, 16, 24
RING_SIZE = 2**16
CREW_WORDS = 2  # at the start of a job: its parts that are unfinished, and those that are taken

_sem_init: Any = types.ExternalFunction("sem_init", types.int32(types.intp, types.int32, types.uint32))
_sem_post: Any = types.ExternalFunction("sem_post", types.int32(types.intp))
_sem_wait: Any = types.ExternalFunction("sem_wait", types.int32(types.intp))


class Crew:
    """`serve(queue, given, count)` must do so many parts: those of the given job, or each that it can `take`.

    With no threads, a job is done when it is submitted.
    """

    def __init__(self, serve: Callable[[np.ndarray, int, int], None], threads: int) -> None:
        self._serve, self._threads = serve, threads
        self.queue = np.zeros(RING + RING_SIZE, np.int64)
        _open(self.queue)
        serve(self.queue, 0, 0)  # which compiles it here, where an error can be seen
        for _ in range(threads):
            Thread(target=serve, args=(self.queue, 0, 2**62), daemon=True).start()

    def submit(self, job: np.ndarray, parts: int, memory: object) -> "Pending":
        """`memory` is what the job's addresses point into."""
        pending = Pending(job, memory)
        if self._threads:
            post(self.queue, pending.address, parts)
        else:
            self._serve(self.queue, pending.address, parts)
        return pending


class Pending:
    def __init__(self, job: np.ndarray, memory: object) -> None:
        self.address = job.ctypes.data
        self._held: tuple = job, memory

    def wait(self) -> None:
        while self._held and _is_busy(self.address):  # a thread that slept could wake behind one of the crew
            os.sched_yield()
        self._held = ()

    __del__ = wait


@njit(cache=True)
def _open(queue: np.ndarray) -> None:
    _sem_init(queue.ctypes.data, 0, 0)


@njit(cache=True)
def post(queue: np.ndarray, job: int, parts: int) -> None:
    """It holds the GIL, so only one runs at a time."""
    words = view(pointer(job), CREW_WORDS, np.int64)
    words[0], words[1] = parts, 0
    for _ in range(parts):
        queue[RING + queue[POSTED] % RING_SIZE] = job
        queue[POSTED] += 1
        _sem_post(queue.ctypes.data)


@njit(nogil=True, cache=True)
def take(queue: np.ndarray) -> tuple[int, int]:
    """A job's address, and the number of a part of it."""
    while _sem_wait(queue.ctypes.data):  # a signal cuts it short
        pass
    job = queue[RING + fetch_and_add(queue.ctypes.data + TAKEN * queue.itemsize, 1) % RING_SIZE]
    return job, fetch_and_add(job + queue.itemsize, 1)


@njit(nogil=True, cache=True)
def finish(job: int) -> None:
    """For a part that was taken."""
    fetch_and_add(job, -1)


@njit(nogil=True, cache=True)
def _is_busy(job: int) -> bool:
    return bool(fetch_and_add(job, 0))
