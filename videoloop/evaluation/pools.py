"""Where tasks run: threads here, or a Dask cluster that shares the folder of their runs."""

import functools
import hashlib
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from videoloop.errors import InputError, explain
from videoloop.settings import Settings
from videoloop.utils.files import is_shared
from videoloop.utils.threads import CORES

T = TypeVar("T")

CONNECT_SECONDS = 20
HOSTED_WORKERS = 4
_PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Pool:
    executor: Executor
    workers: int
    """How many tasks may be calling models at once."""
    reporter: Executor
    """Writes the runs' pages, so that a worker is free for its next question meanwhile."""


@dataclass(frozen=True)
class Logistics:
    """How a batch is carried out. It shapes no answer, so it may differ each time."""

    workers: int | None = None
    scheduler: str | None = None
    rate_limit: float | None = None
    spending_cap: float | None = None

    def __post_init__(self) -> None:
        if not all(one is None or one > 0 for one in (self.workers, self.rate_limit, self.spending_cap)):
            raise InputError("The workers, the rate limit and the spending cap must each be above 0.")

    def pool(self, settings: Settings, shared: Path, chosen_by: str) -> AbstractContextManager[Pool]:
        if self.scheduler:
            return cluster(self.scheduler, self.workers, shared, chosen_by)
        return threads(self.workers or (HOSTED_WORKERS if settings.model_plans else 1))

    def priced(self, settings: Settings) -> Settings:
        """For choosing models. A cap needs known prices, just as a limit on one run's cost does."""
        return settings.model_copy(update={"max_cost": self.spending_cap or settings.max_cost})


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
        executor = _SameCode(client.get_executor(pure=False))
        yield Pool(executor, workers or sum(client.nthreads().values()), executor)


def _check_workers(client: Any, shared: Path, chosen_by: str) -> None:
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError:
        raise InputError("The scheduler has no workers. Start some with `dask worker ADDRESS`.") from None
    for worker, theirs in client.run(code_digest, on_error="return").items():
        if theirs != code_digest():
            raise _other_code(f"Worker {worker}", version("videoloop"))
    folder = shared if shared.is_dir() else shared.parent
    for worker, user in client.run(_user).items():
        if user != _user() and not is_shared(folder):
            raise InputError(
                f"Worker {worker} runs as another user. Share {folder} with a group that you are both in "
                "(chgrp -R GROUP, chmod -R g+rwX, and g+s on its folders), and use umask 002."
            )
    for worker, sees in client.run(shared.exists).items():
        if not sees:
            raise InputError(f"Worker {worker} cannot see {shared.parent}. Give {chosen_by} a shared folder.")


def _user() -> int | None:
    return os.getuid() if hasattr(os, "getuid") else None


@functools.cache
def code_digest() -> str:
    """Of the code, prompts and templates. A process keeps its first, since it also keeps what it imported."""
    names = (path.relative_to(_PACKAGE).as_posix() for path in _PACKAGE.rglob("[!.]*.*") if path.is_file())
    digest = hashlib.sha256()
    for name in sorted(name for name in names if "__pycache__" not in name):
        # Git changes line endings on Windows.
        digest.update(name.encode() + (_PACKAGE / name).read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()


@dataclass(frozen=True)
class _SameCode(Executor):
    """Checks again with each task, since a worker can join at any time."""

    executor: Executor

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        task = functools.partial(fn, *args, **kwargs)
        return self.executor.submit(_run_if_same, code_digest(), version("videoloop"), task)


def _run_if_same(digest: str, release: str, task: Callable[[], T]) -> T:
    if code_digest() != digest:
        raise _other_code("A worker", release)
    return task()


def _other_code(worker: str, release: str) -> InputError:
    return InputError(
        f"{worker} does not run the same VideoLoop as this command ({release}, file for file). "
        "Install the same copy there, and restart the worker."
    )
