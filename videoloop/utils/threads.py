"""Threads: shared pools, one thread for each async call, and what a fork must not inherit."""

import asyncio
import contextvars
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, TypeVar

T = TypeVar("T")

CORES = min(os.cpu_count() or 1, 8)


class cached_property(Generic[T]):
    """Python 3.11's holds one lock for all instances, which makes runs wait for each other and forks hang."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type) -> T:
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value


def per_process(make: Callable[[], T]) -> Callable[[], T]:
    """Gives each process one value, for what a fork breaks: threads are lost, and held locks stay held.

    A child keeps its parent's value, unused, because freeing it could wait for those threads.
    """
    made: dict[int, T] = {}

    def get() -> T:
        process = os.getpid()
        return made[process] if process in made else made.setdefault(process, make())

    return get


_pools: Callable[[], dict[str, ThreadPoolExecutor]] = per_process(dict)


def shared_pool(job: str, threads: int) -> ThreadPoolExecutor:
    """Were each run to start its own threads, a batch would spend its time switching between them."""
    pools = _pools()
    return pools.get(job) or pools.setdefault(job, ThreadPoolExecutor(threads, f"videoloop-{job}"))


def in_background(work: Callable[[], T]) -> Future[T]:
    """Runs `work` in the caller's context, on a thread that does not delay the program's exit."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return outcome


async def on_own_thread(work: Callable[[], T], on_cancel: Callable[[], None] = lambda: None) -> T:
    """For work of minutes, with which `asyncio.to_thread` would fill the app's executor and delay exit."""
    try:
        return await asyncio.wrap_future(in_background(work))
    except asyncio.CancelledError:
        on_cancel()
        raise
