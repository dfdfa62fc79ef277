"""Takes one task as far as it can go. Each stage is stored as it ends, so none is paid for twice."""

import itertools
from collections.abc import Callable

from filelock import FileLock

from videoloop.control import Control, Stopped
from videoloop.errors import RunFailed, VideoLoopError, explain
from videoloop.evaluation.inputs import request_for
from videoloop.evaluation.judge import Judge, frozen_contexts, no_context
from videoloop.evaluation.plan import Task
from videoloop.evaluation.records import Reply, TaskRecord, grade_key
from videoloop.graph.runner import Runner
from videoloop.report.page import write_report
from videoloop.report.source import ReportSource
from videoloop.runs.library import Library
from videoloop.runs.request import Request
from videoloop.runs.sources import reopen_video
from videoloop.usage import Spend
from videoloop.utils.redaction import redact

# Half of a low-detail frame, which JPEG decodes with no resizing. Pictures are most of a report's CPU.
REPORT_FRAME_SIDE = 384


def work(task: Task) -> str | None:
    """Everything that calls a model. Returns why it failed, if it did."""
    return _attempt_alone(task, lambda: _Worker(task).finish())


def report(task: Task) -> str | None:
    """Writes the run's page, however far it got. Returns why that failed, if it did."""

    def write() -> None:
        if task.run.exists():
            source, record = ReportSource.open(task.run, task.batch.folder), TaskRecord.at(task.record_path)
            final = record.final(source.status)
            grading = record.grading(task, final)
            write_report(
                source,
                task.report_path,
                clips=False,
                frame_side=REPORT_FRAME_SIDE,
                grading=grading,
                force=True,
            )
            if final:
                record.reported = grading
                record.save(task)

    return _attempt_alone(task, write)


def _attempt_alone(task: Task, stage: Callable[[], None]) -> str | None:
    def alone() -> None:
        # A cluster may send a task again while a worker that it has lost touch with still holds it.
        with FileLock(task.record_path.with_name(f".{task.name}.lock")):
            stage()

    return attempt(alone)


def attempt(stage: Callable[[], None]) -> str | None:
    """Returns why it failed, if it did. A stop is no failure."""
    try:
        stage()
    except Stopped:
        pass
    except Exception as error:
        plain = isinstance(error, VideoLoopError | OSError)
        return redact(str(error) if plain else f"{type(error).__name__}: {explain(error)}")
    return None


class _Worker:
    def __init__(self, task: Task) -> None:
        self.task, self.batch, self.plan = task, task.batch, task.batch.plan
        self.record = TaskRecord.at(task.record_path)
        self.control = Control(batch=self.batch.ledger)
        self.library = Library(
            home=self.batch.folder,
            base_url=self.batch.base_url,
            allow_unsandboxed=self.batch.allow_unsandboxed,
            subtitles_as_given=task.sample.released_subtitles,
        )

    def finish(self) -> None:
        task = self.task
        if task.run.exists():
            self._follow_video()
        elif task.mode != "no-video":
            self.record = TaskRecord()  # One that is stored is of a run that has been removed.
        try:
            final = self.record.final(task.run.status()) or self._answer()
        finally:
            if task.run.exists() and not self.batch.ledger.stopped():
                self._note_duration()
        if task.needs_judge and not self.record.blind_done:
            self._judge_blind()
        for reply in self.record.ungraded(task, final):
            self._grade(reply)

    def _follow_video(self) -> None:
        """The video may have moved since the run began, or have been downloaded again after it failed."""
        run, video = self.task.run, self.task.sample.video
        if self.task.video_was_replaced():
            run.path.rename(run.path.with_name(f"{run.id}.{run.record().created:%Y%m%d-%H%M%S}"))
            self.record = TaskRecord()
        elif video.is_file() and video != run.record().video:
            run.save(run.record().model_copy(update={"video": video}))

    def _answer(self) -> Reply:
        self.control.check()
        if self.task.mode == "no-video":
            return self._guess()
        run, runner, settings = self.task.run, Runner(self.library, self.control), self.task.settings
        try:
            if run.exists():
                return Reply.model_validate(runner.resume(run.id, settings))
            return Reply.model_validate(runner.start(self._request(), run.id, settings))
        except RunFailed:
            self.control.check()
            raise

    def _guess(self) -> Reply:
        def charge(call: Spend) -> None:
            spent = self.record.guessing
            self.record.guessing = spent.with_call("policy", call).at(spent.seconds + call.seconds)
            self._record(call)

        # The other modes fail such a question, and a guess at it would tilt the comparison.
        if not self.task.sample.video.is_file():
            raise VideoLoopError(f"{self.task.sample.video} does not exist.")
        settings = self.plan.settings
        guesser = Judge(str(settings.model), self.batch.servers, self.batch, charge, settings.thinking)
        guess = guesser.answer(no_context(self._request(), self.library))
        if not guess.answer:
            raise VideoLoopError("The model gave no valid answer.")
        self.record.guess = guess
        self.record.save(self.task)
        return guess

    def _note_duration(self) -> None:
        if self.record.duration is None:
            self.record.duration = reopen_video(self.task.run.record(), self.batch.folder).duration
            self.record.save(self.task)

    def _judge_blind(self) -> None:
        judge = self._judge(self.plan.judge)
        for context in itertools.islice(
            frozen_contexts(self.task.run, self.library), len(self.record.blind), None
        ):
            self.control.check()
            self.record.blind.append(judge.answer(context))
            self.record.save(self.task)
        self.record.blind_done = True
        self.record.save(self.task)

    def _grade(self, reply: Reply) -> None:
        self.control.check()
        sample = self.task.sample
        verdict = self._judge(self.plan.grader).grade(sample.question, str(sample.answer), reply.answer)
        self.record.grades[grade_key(self.task, reply)] = verdict
        self.record.save(self.task)

    def _judge(self, spec: str | None) -> Judge:
        def charge(call: Spend) -> None:
            self.record.judging += call
            self._record(call)

        return Judge(str(spec), self.batch.judge_servers, self.batch, charge)

    def _record(self, call: Spend) -> None:
        self.batch.ledger.charge(call)
        self.record.save(self.task)

    def _request(self) -> Request:
        return request_for(self.task.sample, self.batch.folder.path / "inputs")
