"""A node's view of its run: the things that state only refers to, opened when first needed."""

import contextlib
import functools
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Self

from videoloop.control import Control
from videoloop.media.transcript import Transcript
from videoloop.media.video.info import Video
from videoloop.memory.budget import ContextBudget
from videoloop.memory.coverage import Coverage, receipt
from videoloop.memory.filesystem import ACTION, FiledAction, Folder
from videoloop.memory.retrieval import PAGE_CHARACTERS, PassageIndex, Retrieval
from videoloop.memory.steps import BRIEFING, ObservationData, Step, ToolCall, fit_window
from videoloop.models.calls import ModelCall
from videoloop.models.factory import ModelFactory
from videoloop.models.limits import for_analyst, within_limits
from videoloop.models.providers import video_limits
from videoloop.models.roles import Roles
from videoloop.nodes.folder.state import FolderState
from videoloop.outcome import Receipt, StoredResult
from videoloop.runs.calls import UsageTracker, keep_call
from videoloop.runs.library import Library
from videoloop.runs.servers import named_servers, permit_models
from videoloop.runs.sources import KEPT_OPEN, reopen_video, stored_subtitles, transcript_of
from videoloop.runs.store import Run, RunStatus
from videoloop.sandbox import Sandbox, SandboxUnavailable, find_sandbox
from videoloop.schema import OutputSchema
from videoloop.settings import Settings
from videoloop.state import FrameRef, RunState
from videoloop.tools.base import Image, Observation, Question, ToolContext
from videoloop.usage import Role, Spend, Usage
from videoloop.utils.text import Span
from videoloop.utils.threads import cached_property


@dataclass(frozen=True)
class Attempt:
    """All that a node is run with, besides its state."""

    library: Library
    control: Control
    run: Run
    task: str
    """The same for every attempt at one node."""
    given: Settings = field(default_factory=Settings)
    """The graph's context, whose fields replace the run's own."""


class Context(ABC):
    """What the nodes of both graphs use."""

    def __init__(self, attempt: Attempt, state: RunState | FolderState, usage: Usage) -> None:
        self.library, self.control, self.run = attempt.library, attempt.control, attempt.run
        self.record = self.run.record()
        permit_models(self.library, state.settings)  # A caller's context can change them in mid-run.
        self.servers = named_servers(self.run, self.record.servers, state.settings, self.library.base_url)
        self.settings = within_limits(state.settings, self.servers)
        self._analyst_settings = (
            for_analyst(state.settings, self.servers) if state.settings.analyst_model else self.settings
        )
        look_images = ContextBudget.of(self._analyst_settings).look_images
        self.budget = replace(ContextBudget.of(self.settings), look_images=look_images)
        self.filesystem = self.run.filesystem(self.record, state.artifacts)
        self.tracker = UsageTracker(self.run.path, attempt.task, usage)
        self._so_far = state

    @abstractmethod
    def status(self) -> RunStatus: ...

    def save_status(self, **changes: object) -> None:
        self.run.save(self.status().model_copy(update=changes))

    @cached_property
    def question(self) -> Question:
        record, state, schema = self.record, self._so_far, self.record.output_schema
        images = [
            self.image(path, f"Question image {number}") for number, path in enumerate(record.images, 1)
        ]
        shape = OutputSchema(schema, self.library.output_class) if schema else None
        return Question(
            record.question,
            record.options,
            images,
            record.earlier,
            state.hints,
            record.bounds,
            shape,
            state.hint_texts,
        )

    @property
    def models(self) -> ModelFactory:
        keep = self._keep if self.settings.keep_prompts else None
        return ModelFactory(
            self.settings, self._analyst_settings, self.servers, self._meter, keep, self.control
        )

    def image(self, path: str, label: str, time: float | None = None) -> Image:
        return Image(self.filesystem.read_jpeg(path), path, label, time)

    def file_step(self, folder: Folder, call: ToolCall, observation: Observation) -> Step:
        filed = FiledAction(**dict(call), summary=observation.summary, coverage=observation.coverage)
        folder.write(ACTION, json.dumps(filed.model_dump(), ensure_ascii=False, indent=1))
        artifact = folder.write_observation(observation.text, observation.data)
        number = 0 if call.tool == BRIEFING else self._so_far.steps + 1
        return Step(**dict(call), number=number, observation=observation.text, artifact=artifact)

    def file_result(self, result: StoredResult) -> None:
        """`status.json` follows the latest fork, so each fork's result is also kept on its own."""
        folder = self.filesystem.new_folder("results", result.steps)
        folder.write("result.json", result.model_dump_json(indent=1))

    def notify(self, text: str) -> None:
        self.control.notify(text)

    def _meter(self, role: Role, call: Spend) -> None:
        self.tracker.add(role, call)
        self.control.after_request(call)

    def _keep(self, role: Role, call: ModelCall) -> None:
        """The orchestrator works on a step that is already counted."""
        keep_call(self.run, self._so_far.steps + (role != "orchestrator"), role, call)


class NodeContext(Context):
    """For one video."""

    def __init__(self, attempt: Attempt, state: RunState) -> None:
        super().__init__(attempt, state, state.usage)
        self._state = state

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        """What a failed or stopped node has paid for still counts."""
        if failure or self.control.is_stopped:
            with contextlib.suppress(OSError):
                self.tracker.save()
                self.run.save(self.run.status().model_copy(update={"usage": self.tracker.usage}))

    @cached_property
    def video(self) -> Video:
        return reopen_video(self.record, self.library.home)

    @cached_property
    def transcript(self) -> Transcript | None:
        subtitles = stored_subtitles(self.record, self.filesystem)
        return transcript_of(self.video, subtitles, self.settings, self.library.home, self.record.bounds)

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
    def roles(self) -> Roles:
        return self.models.roles(self.library.model, self.library.memory_model, self.video.cache)

    @cached_property
    def sandbox(self) -> Sandbox | SandboxUnavailable:
        try:
            return find_sandbox(allow_unsandboxed=self.library.allow_unsandboxed)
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
        state, settings = self._state, self.settings
        looker = None if settings.mode_spec.single_pass else settings.analyst_model
        return ToolContext(
            question=self.question,
            video=self.video,
            transcript=self.transcript,
            coverage=self.coverage,
            workspace=self.filesystem.read_listing(state.workspace) if state.workspace else {},
            filesystem=self.filesystem,
            folder=self.filesystem.new_folder("steps", step),
            settings=settings,
            budget=self.budget,
            progress=self.control.progress,
            step=step,
            tools_used=state.tools_used,
            own_frames=state.own_coverage.frames,
            receipt=self.receipt,
            sent_back=state.sent_back,
            analyst=lambda: self.roles.analyst,
            checker=lambda: self.models.checker(self.library.model),
            sandbox=None if isinstance(self.sandbox, SandboxUnavailable) else self.sandbox,
            control=self.control,
            spent=lambda: shares_spent(self.tracker.usage, self.settings),
            video_limits=video_limits(looker or self.library.model or settings.model),
        )

    def receipt(self, *more: float) -> Receipt:
        """From the steps' files, since the state's coverage is thinned out. `more` are in neither yet."""
        state = self._state
        actions = (one for _, one in self.filesystem.actions if one.tool != BRIEFING or state.sheets)
        filed = (time for one in actions if one.coverage for time in one.coverage.frames)
        return receipt([*state.own_coverage.frames, *filed, *more], self.bounds)

    def images(self, frames: Iterable[FrameRef]) -> list[Image]:
        return [self.image(frame.path, frame.label, frame.time) for frame in frames]

    def data_of(self, step: Step) -> ObservationData | None:
        return self.filesystem.read_data(step.artifact)

    def status(self) -> RunStatus:
        state = self._state
        return RunStatus(
            artifacts=state.artifacts, steps=state.steps, coverage=self.coverage, usage=self.tracker.usage
        )


@functools.lru_cache(maxsize=KEPT_OPEN)
def _passage_index(run_path: Path, created: datetime, process: int) -> PassageIndex:
    """A removed run's id can be used again, and a fork can leave an index locked."""
    return PassageIndex()


def shares_spent(usage: Usage, settings: Settings) -> dict[str, float]:
    """For each limit that is set, the fraction that is used."""
    limits = {
        "token": (usage.tokens, settings.max_tokens),
        "cost": (usage.cost or 0, settings.max_cost),
        "time": (usage.seconds, settings.max_seconds),
    }
    return {name: spent / limit for name, (spent, limit) in limits.items() if limit}
