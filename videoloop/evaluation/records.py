"""What an evaluation records beside each run, under `marks/`, and the outcome that the two add up to."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from videoloop.errors import InputError
from videoloop.evaluation.outcome import Outcome
from videoloop.evaluation.plan import Task
from videoloop.evaluation.sample import slug
from videoloop.evaluation.scoring import is_correct
from videoloop.memory.filesystem import ACTION, FiledAction, frame_time
from videoloop.outcome import StoredResult, Support
from videoloop.report.page import Grading
from videoloop.runs.store import Home, RunStatus
from videoloop.usage import Spend, Usage
from videoloop.utils.files import read_file, read_stored, write_atomically

FORMAT = 1
_ADVICE = "Delete it to go on. Any guess, judging or grading of its question is then done again."
_PAGE_END = b"</html>"


class Reply(BaseModel):
    """An empty answer means that the model gave no valid one."""

    model_config = ConfigDict(frozen=True, from_attributes=True)

    answer: str = ""
    choice: str | None = None


class TaskRecord(BaseModel):
    """Holds replies rather than scores, so that correcting a right answer costs no new run."""

    format: int = FORMAT
    duration: float | None = None
    guess: Reply | None = None
    """The answer in no-video mode, which has no run."""
    guessing: Usage = Usage()
    blind: list[Reply] = []
    """The blind judge's answer after 0, 1, 2… steps."""
    blind_done: bool = False
    grades: dict[str, bool] = {}
    """The grader's verdicts, by `grade_key`."""
    judging: Spend = Spend()
    reported: Grading | None = None
    """What the run's page says of its answer. None until a page is written that has an answer."""

    @classmethod
    def at(cls, path: Path) -> "TaskRecord":
        return read_stored(path, cls, FORMAT, _ADVICE) if path.exists() else cls()

    def save(self, task: Task) -> None:
        write_atomically(task.record_path, self.model_dump_json(indent=1))

    def final(self, status: RunStatus) -> Reply | None:
        return Reply.model_validate(status.result) if status.result else self.guess

    def ungraded(self, task: Task, final: Reply) -> list[Reply]:
        replies = dict.fromkeys([final, *self.blind]) if task.needs_grader else {}
        return [reply for reply in replies if reply.answer and grade_key(task, reply) not in self.grades]

    def score(self, task: Task, reply: Reply) -> bool | None:
        if task.needs_grader:
            return self.grades.get(grade_key(task, reply))
        return is_correct(task.sample, reply.answer, reply.choice, task.batch.benchmark)

    def grading(self, task: Task, final: Reply | None) -> Grading:
        sample, correct = task.sample, self.score(task, final) if final else None
        return Grading(
            sample.id, correct, sample.answer, sample.spans, f"../index.html#question-{slug(sample.id)}"
        )


def grade_key(task: Task, reply: Reply) -> str:
    return json.dumps([task.sample.answer, reply.answer], ensure_ascii=False)


def readable_records(folder: Path) -> Iterator[TaskRecord]:
    for path in folder.glob("marks/*.json"):
        with suppress(InputError, OSError):  # It is named as its own question's error.
            yield TaskRecord.at(path)


def dollars_spent(folder: Home) -> float:
    """By all the work that the folder still holds, whichever questions it was for."""
    costs = [
        cost
        for record in readable_records(folder.path)
        for cost in (record.guessing.cost, record.judging.cost)
    ]
    for run in folder.runs():
        with suppress(InputError, OSError):
            costs.append(run.status().usage.cost)
    return sum(filter(None, costs))


def damage_in(task: Task) -> str | None:
    """Why the files that say how far a task has got cannot be read. The others are checked when used."""
    try:
        TaskRecord.at(task.record_path)
        task.run.status()
        if task.run.exists():
            task.run.record()
    except (InputError, OSError) as error:
        return str(error)
    return None


def is_finished(task: Task) -> bool:
    if damage_in(task):
        return False
    record = TaskRecord.at(task.record_path)
    final = record.final(task.run.status())
    if final is None or record.ungraded(task, final) or (task.needs_judge and not record.blind_done):
        return False
    # A page is out of date once its run is resumed by hand, or its right answer is corrected.
    has_page = record.reported == record.grading(task, final) and _is_whole(task.report_path)
    return task.mode == "no-video" or (record.duration is not None and (has_page or not task.batch.reports))


def _is_whole(report: Path) -> bool:
    """One that is not is written again."""
    with suppress(OSError), report.open("rb") as page:
        page.seek(-2 * len(_PAGE_END), os.SEEK_END)
        return _PAGE_END in page.read()
    return False


def outcome_of(task: Task, error: str | None) -> Outcome:
    """Read from the folder alone, so however often a task was tried, it counts once."""
    record, status = TaskRecord(), RunStatus()
    try:
        status = task.run.status()
        record = TaskRecord.at(task.record_path)
    except (InputError, OSError) as damage:
        error = str(damage)
    final = record.final(status)
    unanswered = "failed" if error else "unfinished"
    return Outcome(
        id=task.sample.id,
        mode=task.mode,
        repeat=task.repeat,
        status=status.result.status if status.result else "answered" if final else unanswered,
        run_id=task.run.id if task.run.exists() else None,
        error=error,
        answer=final.answer if final else None,
        choice=final.choice if final else None,
        found=status.result.found if status.result else None,
        correct=record.score(task, final) if final else None,
        evidence=status.result.evidence if status.result else [],
        support=_support(status.result) if status.result else None,
        steps=status.steps,
        usage=record.guessing if task.mode == "no-video" else status.usage,
        duration=record.duration,
        frames=sorted(time for folder in status.artifacts for time in _frames_seen(task.run.path / folder)),
        retrievable=[bool(record.score(task, reply)) for reply in record.blind] if record.blind_done else [],
        judging=record.judging,
    )


def _support(result: StoredResult) -> Support | None:
    """A contradicted answer is withdrawn, and its citations become leads."""
    said = {cited.support for cited in [*result.evidence, *result.leads]}
    gravest_first: list[Support] = ["contradicts", "supports", "unclear"]
    return next((support for support in gravest_first if support in said), None)


def _frames_seen(folder: Path) -> list[float]:
    """A step says what it showed, on sheets too. A single pass has only its files."""
    with suppress(InputError, OSError):
        if coverage := read_file(folder / ACTION, FiledAction.model_validate_json).coverage:
            return coverage.frames
    return [time for file in folder.glob("*.jpg") if (time := frame_time(file.name)) is not None]
