"""Runs the tasks of an evaluation or a table on a pool, and keeps going past those that fail."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from typing import TypeVar

from videoloop.control import POLL_SECONDS
from videoloop.errors import explain
from videoloop.evaluation.ledger import INTERRUPTED, Ledger
from videoloop.evaluation.outcome import Outcome
from videoloop.evaluation.plan import Batch, Task
from videoloop.evaluation.pools import Pool
from videoloop.evaluation.records import damage_in, is_finished, outcome_of
from videoloop.evaluation.sample import Sample
from videoloop.evaluation.worker import report, work
from videoloop.utils.redaction import redact

# New runs that fail on this many videos in a row have a common cause, such as a bad key.
FAILING_VIDEOS = 5

T = TypeVar("T")


@dataclass
class FailureStreak:
    ledger: Ledger
    videos: set[object] = field(default_factory=set)

    def note(self, video: object, error: str | None, *, began_a_run: bool) -> None:
        """A broken video begins no run, and a stored run may fail for a reason of its own."""
        if error is None:
            self.videos.clear()
        elif began_a_run:
            self.videos.add(video)
        if len(self.videos) >= FAILING_VIDEOS:
            self.ledger.stop(f"Runs failed on {FAILING_VIDEOS} videos in a row. The last said: {error}")


def tasks_of(batch: Batch, samples: Sequence[Sample]) -> list[Task]:
    """A question's modes are neighbours, so a batch that stops early can still compare them."""
    repeats, modes = range(1, batch.plan.repeats + 1), batch.plan.modes
    return [Task(batch, sample, mode, repeat) for repeat in repeats for sample in samples for mode in modes]


def run_tasks(
    tasks: Sequence[Task], pool: Pool, tell: Callable[[Outcome], None], doing: Callable[[str], None]
) -> list[Outcome]:
    """An outcome for every task, in order, however early the ledger stops the batch."""
    ledger = tasks[0].batch.ledger
    outcomes: dict[str, Outcome] = {}

    def settle(task: Task, error: str | None) -> None:
        outcomes[task.name] = outcome_of(task, error)
        tell(outcomes[task.name])

    for task in tasks:
        if (damage := damage_in(task)) or is_finished(task):
            settle(task, damage)
    # Those that failed before go last, so that they cannot hold up the rest again.
    unfinished = [task for task in tasks if task.name not in outcomes]
    failed_before = {task.name: error for task in unfinished if (error := task.run.status().error)}
    waiting = deque(sorted(unfinished, key=lambda task: task.name in failed_before))
    new = {task.name for task in unfinished if not task.run.exists()}
    streak = FailureStreak(ledger)

    def after_work(task: Task, error: str | None) -> None:
        streak.note(task.sample.video, error, began_a_run=task.name in new and task.run.exists())

    reporter = report if tasks[0].batch.reports else None
    for task, error in dispatch(
        waiting, work, pool, ledger, report=reporter, after_work=after_work, doing=doing
    ):
        settle(task, error)
    return [outcomes.get(task.name) or outcome_of(task, failed_before.get(task.name)) for task in tasks]


def dispatch(
    waiting: deque[T],
    work: Callable[[T], str | None],
    pool: Pool,
    ledger: Ledger,
    *,
    report: Callable[[T], str | None] | None = None,
    after_work: Callable[[T, str | None], None] = lambda task, error: None,
    doing: Callable[[str], None] = lambda activity: None,
    is_cancelled: Callable[[], bool] = lambda: False,
) -> Generator[tuple[T, str | None], None, None]:
    """Each task with its error, once its work and then its report have ended."""
    working: dict[Future[str | None], T] = {}
    reporting: dict[Future[str | None], tuple[T, str | None]] = {}
    try:
        while working or reporting or (waiting and not ledger.stopped()):
            if is_cancelled():
                ledger.stop(INTERRUPTED)
            # A batch that is told to stop still writes the queued reports, so few may pile up.
            while waiting and len(working) < pool.workers and len(reporting) <= pool.workers:
                if ledger.stopped():
                    break
                task = waiting.popleft()
                working[pool.executor.submit(work, task)] = task
            if reporting and not working:
                doing("Writing reports")
            done = wait([*working, *reporting], POLL_SECONDS, FIRST_COMPLETED).done
            for future in done & reporting.keys():
                task, error = reporting.pop(future)
                yield task, error or _error_of(future)
            for future in done & working.keys():
                task, error = working.pop(future), _error_of(future)
                if report and not ledger.stopped():
                    reporting[pool.reporter.submit(report, task)] = task, error
                else:
                    yield task, error
                after_work(task, error)
    finally:
        if working:  # The caller has left, as by KeyboardInterrupt, and nobody would watch what they spend.
            ledger.stop(INTERRUPTED)
            wait(working)


def _error_of(future: Future[str | None]) -> str | None:
    try:
        return future.result()
    except Exception as error:  # A task catches its own errors, so this one is the cluster's.
        return redact(f"The cluster lost this task: {explain(error)}")
