"""A node's view of its run: the things that state only refers to, opened when first needed."""

import functools
from datetime import datetime
from functools import cached_property
from pathlib import Path

from langgraph.errors import GraphDrained
from langgraph.runtime import get_runtime

from videoloop.events import Notice
from videoloop.media.transcript import Transcript
from videoloop.media.video.info import Video
from videoloop.memory.budget import ContextBudget
from videoloop.memory.coverage import Coverage
from videoloop.memory.filesystem import Filesystem, Folder
from videoloop.memory.retrieval import PAGE_CHARACTERS, PassageIndex, Retrieval
from videoloop.memory.steps import Step, fit_window
from videoloop.models.factory import ModelFactory, servers_for
from videoloop.models.providers import within_limits
from videoloop.models.roles import Image, Question, Roles
from videoloop.runs.config import Host
from videoloop.runs.sources import KEPT_OPEN, reopen_video, speech_of, stored_subtitles
from videoloop.runs.store import Run, RunStatus
from videoloop.runs.tracker import UsageTracker
from videoloop.sandbox import Sandbox, SandboxUnavailable, find_sandbox
from videoloop.settings import Settings
from videoloop.state import State
from videoloop.tools.base import ToolContext
from videoloop.usage import Role, Spend


class NodeContext:
    def __init__(self, host: Host, run: Run, state: State, settings: Settings, tracker: UsageTracker) -> None:
        self.host = host
        self.run = run
        self.settings = within_limits(settings)
        self.tracker = tracker
        self.record = run.record()
        self.budget = ContextBudget.of(self.settings)
        self.filesystem = Filesystem(run.path, state["artifacts"])
        self._state = state

    @cached_property
    def video(self) -> Video:
        return reopen_video(self.record, self.host.home)

    @cached_property
    def transcript(self) -> Transcript | None:
        subtitles = stored_subtitles(self.record, self.filesystem)
        return subtitles or speech_of(self.video, self.settings, self.host.home)

    @property
    def words_source(self) -> str | None:
        return self.transcript.source if self.transcript else None

    @cached_property
    def coverage(self) -> Coverage:
        return status_in(self._state).coverage

    @cached_property
    def own_coverage(self) -> Coverage:
        """Without what earlier questions covered."""
        return Coverage.model_validate(self._state["coverage"])

    @cached_property
    def question(self) -> Question:
        paths = enumerate(self.record.images, 1)
        images = [self.image(path, f"Question image {number}") for number, path in paths]
        record, hints = self.record, self._state.get("hints", [])
        return Question(record.question, record.options, images, record.earlier, hints)

    @cached_property
    def roles(self) -> Roles:
        self.host.permit_models(self.settings)  # A caller's context can change them in mid-run.
        servers = self.record.servers | servers_for(self.settings, self.host.base_url)
        factory = ModelFactory(
            self.settings,
            servers,
            self._meter,
            self.progress,
            self.notify,
            self._before_request,
            self._raise_if_stopped,
        )
        return factory.roles(self.host.model, self.host.memory_model, self.video.cache)

    @cached_property
    def sandbox(self) -> Sandbox | SandboxUnavailable:
        try:
            return find_sandbox(allow_unsandboxed=self.host.allow_unsandboxed)
        except SandboxUnavailable as reason:
            return reason

    @cached_property
    def retrieval(self) -> Retrieval:
        index = _passage_index(self.run.path, self.record.created)
        return Retrieval(self.filesystem, index, min(PAGE_CHARACTERS, 2 * self.budget.page_tokens))

    def window(self, *newer: Step) -> list[Step]:
        """Fitted each time it is used, since a resume can change the sizes."""
        steps = [*(Step(**step) for step in self._state["window"]), *newer][-self.budget.window_steps :]
        return fit_window([step.within(self.budget.page_tokens) for step in steps], self.budget.window_tokens)

    def tool_context(self, folder: Folder) -> ToolContext:
        listing = self._state["workspace"]
        return ToolContext(
            question=self.question,
            video=self.video,
            transcript=self.transcript,
            coverage=self.coverage,
            workspace=self.filesystem.read_listing(listing) if listing else {},
            filesystem=self.filesystem,
            folder=folder,
            settings=self.settings,
            budget=self.budget,
            progress=self.progress,
        )

    def image(self, path: str, label: str, time: float | None = None) -> Image:
        return Image(self.filesystem.read_jpeg(path), path, label, time)

    def status(self) -> RunStatus:
        return status_in(self._state).model_copy(update={"usage": self.tracker.usage})

    def progress(self, activity: str, fraction: float) -> None:
        self.host.progress(activity, fraction)

    def notify(self, text: str) -> None:
        self.host.listen(Notice(text))

    def _before_request(self) -> None:
        self.host.before_request(self.tracker.has_paid)

    def _raise_if_stopped(self) -> None:
        self.host.raise_if_stopped()
        if get_runtime().drain_requested:
            raise GraphDrained

    def _meter(self, role: Role, call: Spend) -> None:
        self.tracker.add(role, call)
        self.host.after_call(call)


def status_in(state: State) -> RunStatus:
    coverage = Coverage.model_validate(state["coverage"])
    if inherited := state.get("inherited_coverage"):
        coverage |= Coverage.model_validate(inherited)
    return RunStatus(artifacts=state["artifacts"], steps=state["steps"], coverage=coverage)


@functools.lru_cache(maxsize=KEPT_OPEN)
def _passage_index(run_path: Path, created: datetime) -> PassageIndex:
    """Takes `created` because a removed run's id can be used again."""
    return PassageIndex()
