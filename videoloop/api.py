"""`ask` and `resume`, and the async and streaming forms of `ask`."""

import asyncio
from collections.abc import AsyncGenerator, Generator, Sequence
from dataclasses import replace
from typing import Any, TypedDict, Unpack

from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.runtime import RunControl

from videoloop.events import Event, Listener
from videoloop.graph.host import Host, PathLike
from videoloop.request import Request
from videoloop.result import Result
from videoloop.runner import Runner
from videoloop.settings import Settings
from videoloop.steering import Reply
from videoloop.streaming import astreamed, streamed

_OWNERS = ("home", "model", "memory_model", "base_url", "allow_unsandboxed")


class Asking(TypedDict, total=False):
    """The keywords of `ask`."""

    options: Sequence[str] | None
    subtitles: PathLike | None
    images: Sequence[PathLike] | None
    follow: str | None
    settings: Settings | None
    run_id: str | None
    on_event: Listener | None
    model: BaseChatModel | None
    memory_model: BaseChatModel | None
    base_url: str | None
    home: PathLike | None
    checkpointer: BaseCheckpointSaver[Any] | None
    allow_unsandboxed: bool


def ask(
    video: PathLike,
    question: str,
    *,
    options: Sequence[str] | None = None,
    subtitles: PathLike | None = None,
    images: Sequence[PathLike] | None = None,
    follow: str | None = None,
    settings: Settings | None = None,
    run_id: str | None = None,
    on_event: Listener | None = None,
    model: BaseChatModel | None = None,
    memory_model: BaseChatModel | None = None,
    base_url: str | None = None,
    home: PathLike | None = None,
    checkpointer: BaseCheckpointSaver[Any] | None = None,
    allow_unsandboxed: bool = False,
) -> Result:
    """Answer a question about a video, given as a path or a URL.

    `follow` is the id of an earlier run whose memory and files this one starts from. Raises ValueError for
    input that cannot be used, before any model is called, and `RunFailed` when a run stops without an answer.
    """
    return _Job(locals())(lambda event: None, RunControl())


async def aask(video: PathLike, question: str, **given: Unpack[Asking]) -> Result:
    """`ask` for async code. If cancelled, it stops after the current node, and the error has a `run_id`."""
    job, control = _Job({"video": video, "question": question, **given}), RunControl()
    try:
        return await asyncio.to_thread(job, lambda event: None, control)
    except asyncio.CancelledError as cancelled:
        control.request_drain()
        cancelled.run_id = job.run_id  # type: ignore[attr-defined]
        cancelled.add_note(f"Continue with videoloop.resume({job.run_id!r}).")
        raise


def stream(video: PathLike, question: str, **given: Unpack[Asking]) -> Generator[Event | Result, None, None]:
    """`ask`, yielding `videoloop.events` and then the `Result`. Leaving early stops the run, resumably."""
    return streamed(_Job({"video": video, "question": question, **given}))


def astream(video: PathLike, question: str, **given: Unpack[Asking]) -> AsyncGenerator[Event | Result, None]:
    """`stream` for async code."""
    return astreamed(_Job({"video": video, "question": question, **given}))


def resume(
    run_id: str,
    *,
    approve: bool | None = None,
    hint: str | None = None,
    step: int | None = None,
    settings: Settings | None = None,
    video: PathLike | None = None,
    on_event: Listener | None = None,
    model: BaseChatModel | None = None,
    memory_model: BaseChatModel | None = None,
    base_url: str | None = None,
    home: PathLike | None = None,
    checkpointer: BaseCheckpointSaver[Any] | None = None,
    allow_unsandboxed: bool = False,
) -> Result:
    """Continue a run from its last checkpoint, or return its result if it has one.

    A paused run needs `approve`, True or False, or a `hint`, which also refuses. With `step`, a reply that
    is sent twice cannot reach a later pause. The fields that `settings` was given override the stored ones.
    `video` points to a file that has moved. An app passes its own models and checkpointer again.
    """
    runner = Runner(_host(locals()), checkpointer)
    return runner.resume(
        run_id, Settings.model_validate(settings or {}), video, Reply.of(approve, hint), step
    )


class _Job:
    """A call of `ask`, checked now and run later, perhaps on another thread."""

    def __init__(self, given: dict[str, Any]) -> None:
        if unknown := given.keys() - {"video", "question", *Asking.__annotations__}:
            raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
        self._request = Request.checked({name: given.get(name) for name in Request.model_fields})
        self._settings = Settings.model_validate(given.get("settings") or {})
        self._host = _host(given)
        self._checkpointer = given.get("checkpointer")
        named: str | None = given.get("run_id")
        self.run_id = self._host.home.new_run().id if named is None else named

    def __call__(self, also: Listener, control: RunControl) -> Result:
        def listen(event: Event) -> None:
            self._host.listen(event)
            also(event)

        runner = Runner(replace(self._host, listen=listen), self._checkpointer, control)
        return runner.start(self._request, self._settings, self.run_id)


def _host(given: dict[str, Any]) -> Host:
    """Whoever calls these functions owns the machine, and so may name URLs."""
    host = Host.configured(allow_urls=True, **{name: given[name] for name in _OWNERS if name in given})
    return replace(host, listen=given.get("on_event") or host.listen)
