"""The host threads that compiled code and large copies run on."""

import os
import platform
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from phylocore.gpu.device import require_cupy
from phylocore.host.ranks import Ranks

Piece = TypeVar("Piece")
Result = TypeVar("Result")

BYTES_WORTH_A_THREAD = 2**22


def available_threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def claim_share(ranks: Ranks, device: str) -> int:
    """Take turns at this machine's GPUs with its other ranks, and return this rank's share of threads."""
    hosts = ranks.from_all(platform.node())
    here = hosts[ranks.rank]
    if device == "cuda":
        cuda = require_cupy().cuda
        cuda.Device(hosts[: ranks.rank].count(here) % cuda.runtime.getDeviceCount()).use()
    return max(1, min(available_threads(), (os.cpu_count() or 1) // hosts.count(here)))


@cache
def thread_pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads)


def map_pieces(work: Callable[[Piece], Result], pieces: Sequence[Piece], threads: int) -> list[Result]:
    """A lone piece stays on this thread, since waking another would cost more than it."""
    return list((thread_pool(threads).map if len(pieces) > 1 else map)(work, pieces))


def slices_for_threads(size: int, threads: int) -> list[slice]:
    """An array of bytes in equal parts, as many as are worth waking threads for."""
    count = min(threads, max(1, size // BYTES_WORTH_A_THREAD))
    return [slice(size * part // count, size * (part + 1) // count) for part in range(count)]


# A forked child inherits the pools but none of their threads.
os.register_at_fork(after_in_child=thread_pool.cache_clear)
