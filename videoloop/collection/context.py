"""A node's view of a folder's run."""

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from videoloop.collection.leads import FolderIndex
from videoloop.collection.state import FolderState
from videoloop.events import Listener, Notice, StepFinished
from videoloop.memory.filesystem import ACTION, FiledAction, Filesystem
from videoloop.memory.steps import Step
from videoloop.models.chat.client import ChatClient
from videoloop.models.chat.clients import connect
from videoloop.models.limits import within_limits
from videoloop.models.providers import Servers
from videoloop.result import Result
from videoloop.runs.calls import keep_call
from videoloop.runs.config import AppConfig
from videoloop.runs.hooks import Hooks
from videoloop.runs.request import Request
from videoloop.runs.servers import named_servers
from videoloop.runs.store import Run, RunRecord, RunStatus
from videoloop.runs.tracker import UsageTracker
from videoloop.runs.videos import VideoOpener
from videoloop.schema import OutputSchema
from videoloop.settings import Settings
from videoloop.steering import Reply
from videoloop.tools.question import Image, Question
from videoloop.usage import Spend
from videoloop.utils.threads import cached_property

RunVideo = Callable[[Run, Request, Settings, Reply | None, Listener], Result]
"""Starts or continues one video's run, and raises as `videoloop.resume` does."""


@dataclass
class FolderContext:
    config: AppConfig
    hooks: Hooks
    run: Run
    state: FolderState
    tracker: UsageTracker
    """Of the folder's own calls and seconds."""
    run_video: RunVideo

    @cached_property
    def record(self) -> RunRecord:
        return self.run.record()

    @cached_property
    def settings(self) -> Settings:
        return within_limits(self.state.settings, self._servers)

    @cached_property
    def _servers(self) -> Servers:
        self.config.permit_models(self.state.settings)  # A caller's context can change them in mid-run.
        return named_servers(self.run, self.state.settings, self.config.base_url)

    @cached_property
    def filesystem(self) -> Filesystem:
        return Filesystem(self.run.path, self.state.artifacts)

    @cached_property
    def question(self) -> Question:
        record, schema = self.record, self.record.output_schema
        images = [
            Image(self.filesystem.read_jpeg(path), path, f"Question image {number}")
            for number, path in enumerate(record.images, 1)
        ]
        shape = OutputSchema(schema, self.config.output_class) if schema else None
        return Question(
            record.question, record.options, images, record.earlier, self.state.hints, schema=shape
        )

    @property
    def index(self) -> FolderIndex:
        # Voices are told apart only in the videos that get investigated.
        settings = self.settings.model_copy(update={"speakers": False})
        opener = VideoOpener(self.config.home, self.config.access, settings)
        return FolderIndex(self.record.video, self.state.listing, opener, self.record.bounds, self._progress)

    def path_of(self, number: int) -> Path:
        return self.record.video / self.state.video(number).name

    def chat_client(self) -> ChatClient:
        config, settings, hooks = self.config, self.settings, self.hooks
        model = config.model or connect(
            str(settings.model), self._servers, settings.timeout, settings.thinking, settings.context_tokens
        )
        keep = functools.partial(keep_call, self.run, self.state.steps + 1, "policy")
        return ChatClient(
            model,
            settings.force_tool_choice,
            self._meter,
            self.notify,
            lambda: hooks.before_request(self.tracker.has_paid),
            hooks.raise_if_stopped,
            keep if settings.keep_prompts else None,
        )

    def finish_step(self, summary: str, observation: str) -> None:
        """Files the current action as a video's run would, so that the same readers can show it."""
        state, call = self.state, self.state.action
        assert call is not None
        number = state.steps + 1
        folder = self.filesystem.new_folder("steps", number)
        filed = FiledAction(**dict(call), summary=summary).model_dump()
        folder.write(ACTION, json.dumps(filed, ensure_ascii=False, indent=1))
        artifact = folder.write_observation(observation)
        state.history.append(Step(**dict(call), number=number, observation=observation, artifact=artifact))
        state.artifacts.append(folder.name)
        state.action, state.own_usage = None, self.tracker.usage
        self.hooks.listen(StepFinished(number, summary, 0, state.usage))

    def status(self) -> RunStatus:
        state = self.state
        return RunStatus(
            artifacts=state.artifacts,
            steps=state.steps,
            usage=state.usage,
            videos=state.outcomes(self.record.video),
        )

    def notify(self, text: str) -> None:
        self.hooks.listen(Notice(text))

    def _progress(self, activity: str, fraction: float) -> None:
        """The index keeps its work as it goes, so a stop need not wait for it."""
        self.hooks.raise_if_stopped()
        self.hooks.progress(activity, fraction)

    def _meter(self, call: Spend) -> None:
        self.tracker.add("policy", call)
        self.state.own_usage = self.tracker.usage
        self.hooks.after_call(call)
