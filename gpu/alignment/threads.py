"""The host threads that compiled code and GPU transfers run on."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache


def available_threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def thread_pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads)


# A forked child inherits the pools but none of their threads.
os.register_at_fork(after_in_child=thread_pool.cache_clear)
