"""What an evaluation keeps beside each run, and the outcome that the two add up to."""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from videoloop.evaluation.outcome import Outcome
from videoloop.evaluation.scoring import is_correct
from videoloop.evaluation.task import Task
from videoloop.files import read_stored, write_atomically
from videoloop.memory.filesystem import frame_time
from videoloop.runs import RunStatus
from videoloop.usage import Spend, Usage

FORMAT = 1


class Reply(BaseModel):
    """An empty answer means that the model gave no valid one."""

    model_config = ConfigDict(frozen=True, from_attributes=True)

    answer: str = ""
    choice: str | None = None


class Marks(BaseModel):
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

    @classmethod
    def at(cls, path: Path) -> "Marks":
        return read_stored(path, cls, FORMAT) if path.exists() else cls()

    def save(self, task: Task) -> None:
        write_atomically(task.marks_path, self.model_dump_json(indent=1))

    def final(self, status: RunStatus) -> Reply | None:
        return Reply.model_validate(status.result) if status.result else self.guess

    def ungraded(self, task: Task, final: Reply) -> list[Reply]:
        replies = dict.fromkeys([final, *self.blind]) if task.needs_grader else {}
        return [reply for reply in replies if reply.answer and grade_key(task, reply) not in self.grades]

    def score(self, task: Task, reply: Reply) -> bool | None:
        if task.needs_grader:
            return self.grades.get(grade_key(task, reply))
        return is_correct(task.sample, reply.answer, reply.choice, task.batch.benchmark)


def grade_key(task: Task, reply: Reply) -> str:
    return json.dumps([task.sample.answer, reply.answer], ensure_ascii=False)


def is_finished(task: Task) -> bool:
    marks = Marks.at(task.marks_path)
    final = marks.final(task.run.status())
    if final is None or marks.ungraded(task, final) or (task.needs_judge and not marks.blind_done):
        return False
    return task.mode == "no-video" or (
        marks.duration is not None and (task.report_path.exists() or not task.batch.reports)
    )


def outcome_of(task: Task, error: str | None) -> Outcome:
    """Read from the folder alone, so however often a task was tried, it counts once."""
    marks, status = Marks.at(task.marks_path), task.run.status()
    final = marks.final(status)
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
        correct=marks.score(task, final) if final else None,
        evidence=status.result.evidence if status.result else [],
        steps=status.steps,
        usage=marks.guessing if task.mode == "no-video" else status.usage,
        duration=marks.duration,
        frames=_frames_seen(task, status),
        retrievable=[bool(marks.score(task, reply)) for reply in marks.blind] if marks.blind_done else [],
        judging=marks.judging,
    )


def _frames_seen(task: Task, status: RunStatus) -> list[float]:
    """From the filed frames, since coverage thins those that lie close together."""
    files = (file for folder in status.artifacts for file in (task.run.path / folder).glob("*.jpg"))
    return sorted(time for file in files if (time := frame_time(file.name)) is not None)
