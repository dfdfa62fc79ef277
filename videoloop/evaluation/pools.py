"""Where tasks run: threads here, or a Dask cluster that shares the evaluation's folder."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from videoloop.errors import InputError, explain
from videoloop.utils.threads import CORES

CONNECT_SECONDS = 20


@dataclass(frozen=True)
class Pool:
    executor: Executor
    workers: int
    """How many tasks may be calling models at once."""
    reporter: Executor
    """Writes the runs' pages, so that a worker is free for its next question meanwhile."""


@contextmanager
def threads(workers: int) -> Iterator[Pool]:
    """Threads are enough, since a run mostly waits for its model or for FFmpeg."""
    with ThreadPoolExecutor(workers) as executor, ThreadPoolExecutor(CORES) as reporter:
        yield Pool(executor, workers, reporter)


@contextmanager
def cluster(address: str, workers: int | None, shared: Path, chosen_by: str = "--out") -> Iterator[Pool]:
    """`shared` is a file that every worker must see, in the folder that `chosen_by` names."""
    try:
        import distributed
    except ImportError:
        raise InputError('--scheduler needs the `dask` extra: pip install ".[dask]"') from None
    connect: Any = distributed.Client
    try:
        client = connect(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {explain(error)}") from None
    with client:
        _check_workers(client, shared, chosen_by)
        executor = client.get_executor(pure=False)
        yield Pool(executor, workers or sum(client.nthreads().values()), executor)


def _check_workers(client: Any, shared: Path, chosen_by: str) -> None:
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError:
        raise InputError("The scheduler has no workers. Start some with `dask worker ADDRESS`.") from None
    ours = version("videoloop")
    for worker, theirs in client.run(version, "videoloop", on_error="return").items():
        if theirs != ours:
            raise InputError(f"Worker {worker} needs VideoLoop {ours} installed, as here.")
    for worker, sees in client.run(shared.exists).items():
        if not sees:
            raise InputError(f"Worker {worker} cannot see {shared.parent}. Give {chosen_by} a shared folder.")
