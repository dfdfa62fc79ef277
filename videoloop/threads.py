"""Helper threads, shared by all the runs in a process.

Were each run to start its own, a batch would spend its time starting threads and switching between them.
"""

import functools
import os
from concurrent.futures import ThreadPoolExecutor

CORES = min(os.cpu_count() or 1, 8)


def shared_pool(job: str, threads: int) -> ThreadPoolExecutor:
    return _pool_of(os.getpid(), job, threads)


@functools.cache
def _pool_of(process: int, job: str, threads: int) -> ThreadPoolExecutor:
    """Takes `process` because threads do not survive a fork."""
    return ThreadPoolExecutor(threads, f"videoloop-{job}")
