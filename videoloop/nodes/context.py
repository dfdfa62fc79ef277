"""A node's view of its run: the things that state only refers to, opened when first needed."""

import contextlib
import functools
import os
from datetime import datetime
from pathlib import Path
from typing import Self

from videoloop.events import Notice
from videoloop.media.transcript import Transcript
from videoloop.media.video.info import Video
from videoloop.memory.budget import ContextBudget
from videoloop.memory.coverage import Coverage
from videoloop.memory.observations import ObservationData
from videoloop.memory.retrieval import PAGE_CHARACTERS, PassageIndex, Retrieval
from videoloop.memory.steps import Step, fit_window
from videoloop.models.calls import ModelCall
from videoloop.models.factory import ModelFactory
from videoloop.models.limits import within_limits
from videoloop.models.providers import takes_video
from videoloop.models.roles import Roles
from videoloop.runs.calls import keep_call
from videoloop.runs.config import AppConfig
from videoloop.runs.hooks import Hooks
from videoloop.runs.servers import named_servers
from videoloop.runs.sources import KEPT_OPEN, reopen_video, stored_subtitles, transcript_of
from videoloop.runs.store import Run, RunStatus
from videoloop.runs.tracker import UsageTracker
from videoloop.sandbox import Sandbox, SandboxUnavailable, find_sandbox
from videoloop.schema import OutputSchema
from videoloop.state import RunState
from videoloop.tools.base import ToolContext
from videoloop.tools.question import Image, Question
from videoloop.usage import Role, Spend
from videoloop.utils.text import Span
from videoloop.utils.threads import cached_property


class NodeContext:
    def __init__(self, config: AppConfig, hooks: Hooks, run: Run, state: RunState, task: str) -> None:
        """`task` is the same for every attempt at one node."""
        self.config = config
        self.hooks = hooks
        self.run = run
        self.record = run.record()
        config.permit_models(state.settings)  # A caller's context can change them in mid-run.
        self.servers = named_servers(run, state.settings, config.base_url)
        self.settings = within_limits(state.settings, self.servers)
        self.budget = ContextBudget.of(self.settings)
        self.filesystem = run.filesystem(self.record, state.artifacts)
        self.tracker = UsageTracker(run.path, task, state.usage)
        self._state = state

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        """What a failed node has paid for still counts."""
        if failure:
            with contextlib.suppress(OSError):
                self.tracker.save()
                self.run.save(self.run.status().model_copy(update={"usage": self.tracker.usage}))

    @cached_property
    def video(self) -> Video:
        return reopen_video(self.record, self.config.home)

    @cached_property
    def transcript(self) -> Transcript | None:
        subtitles = stored_subtitles(self.record, self.filesystem)
        return transcript_of(self.video, subtitles, self.settings, self.config.home, self.record.bounds)

    @property
    def bounds(self) -> Span:
        return self.record.bounds or (0.0, self.video.duration)

    @property
    def words_source(self) -> str | None:
        return self.transcript.source if self.transcript else None

    @cached_property
    def coverage(self) -> Coverage:
        return self._state.all_coverage

    @cached_property
    def question(self) -> Question:
        record = self.record
        images = [
            self.image(path, f"Question image {number}") for number, path in enumerate(record.images, 1)
        ]
        schema = (
            OutputSchema(record.output_schema, self.config.output_class) if record.output_schema else None
        )
        return Question(
            record.question,
            record.options,
            images,
            record.earlier,
            self._state.hints,
            record.bounds,
            schema,
            self._state.hint_texts,
        )

    @cached_property
    def roles(self) -> Roles:
        config, hooks = self.config, self.hooks
        factory = ModelFactory(
            settings=self.settings,
            servers=self.servers,
            meter=self._meter,
            keep=self._keep if self.settings.keep_prompts else None,
            progress=hooks.progress,
            notify=self.notify,
            before_request=lambda: hooks.before_request(self.tracker.has_paid),
            raise_if_stopped=hooks.raise_if_stopped,
        )
        return factory.roles(config.model, config.memory_model, self.video.cache)

    @cached_property
    def sandbox(self) -> Sandbox | SandboxUnavailable:
        try:
            return find_sandbox(allow_unsandboxed=self.config.allow_unsandboxed)
        except SandboxUnavailable as reason:
            return reason

    @cached_property
    def retrieval(self) -> Retrieval:
        index = _passage_index(self.run.path, self.record.created, os.getpid())
        return Retrieval(self.filesystem, index, min(PAGE_CHARACTERS, 2 * self.budget.page_tokens))

    def window(self, *newer: Step) -> list[Step]:
        """Fitted each time it is used, since a resume can change the budget."""
        steps = [*self._state.window, *newer][-self.budget.window_steps :]
        return fit_window([step.within(self.budget.page_tokens) for step in steps], self.budget.window_tokens)

    def tool_context(self, step: int) -> ToolContext:
        state = self._state
        return ToolContext(
            question=self.question,
            video=self.video,
            transcript=self.transcript,
            coverage=self.coverage,
            workspace=self.filesystem.read_listing(state.workspace) if state.workspace else {},
            filesystem=self.filesystem,
            folder=self.filesystem.new_folder("steps", step),
            settings=self.settings,
            budget=self.budget,
            progress=self.hooks.progress,
            step=step,
            tools_used=state.tools_used,
            own_frames=state.coverage.frames,
            analyst=lambda: self.roles.analyst,
            sandbox=None if isinstance(self.sandbox, SandboxUnavailable) else self.sandbox,
            takes_video=takes_video(self.config.model or self.settings.model),
        )

    def image(self, path: str, label: str, time: float | None = None) -> Image:
        return Image(self.filesystem.read_jpeg(path), path, label, time)

    def data_of(self, step: Step) -> ObservationData | None:
        return self.filesystem.read_data(step.artifact)

    def status(self) -> RunStatus:
        state = self._state
        return RunStatus(
            artifacts=state.artifacts, steps=state.steps, coverage=self.coverage, usage=self.tracker.usage
        )

    def notify(self, text: str) -> None:
        self.hooks.listen(Notice(text))

    def _meter(self, role: Role, call: Spend) -> None:
        self.tracker.add(role, call)
        self.hooks.after_call(call)

    def _keep(self, role: Role, call: ModelCall) -> None:
        """The orchestrator works on a step that is already counted."""
        keep_call(self.run, self._state.steps + (role != "orchestrator"), role, call)


@functools.lru_cache(maxsize=KEPT_OPEN)
def _passage_index(run_path: Path, created: datetime, process: int) -> PassageIndex:
    """A removed run's id can be used again, and a fork can leave an index locked."""
    return PassageIndex()
