"""`ask` and `resume`, and their async and streaming forms."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Generator, Sequence
from dataclasses import replace
from typing import Any, TypedDict, Unpack

from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.runtime import RunControl

from videoloop.events import Event, Listener
from videoloop.graph.runner import Runner
from videoloop.graph.streaming import astreamed, streamed
from videoloop.result import Result
from videoloop.runs.config import Host, PathLike
from videoloop.runs.request import Request
from videoloop.runs.store import Run
from videoloop.settings import Settings
from videoloop.steering import Reply
from videoloop.utils.threads import on_own_thread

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


class Resuming(TypedDict, total=False):
    """The keywords of `resume`."""

    approve: bool | None
    hint: str | None
    step: int | None
    settings: Settings | None
    video: PathLike | None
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
    """`ask` for async code. If cancelled, the error's `run_id` is the run to resume, if one had begun."""
    job = _Job({"video": video, "question": question, **given})
    return await _cancellable(lambda control: job(lambda event: None, control), job.run)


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
    return _resumed(locals(), RunControl())


async def aresume(run_id: str, **given: Unpack[Resuming]) -> Result:
    """`resume` for async code. It is cancelled as `aask` is."""
    if unknown := given.keys() - Resuming.__annotations__.keys():
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
    arguments = {"run_id": run_id, **given}
    return await _cancellable(lambda control: _resumed(arguments, control), _host(arguments).home.run(run_id))


def _resumed(given: dict[str, Any], control: RunControl) -> Result:
    runner = Runner(_host(given), given.get("checkpointer"), control)
    settings = Settings.model_validate(given.get("settings") or {})
    reply = Reply.of(given.get("approve"), given.get("hint"))
    return runner.resume(given["run_id"], settings, given.get("video"), reply, given.get("step"))


async def _cancellable(work: Callable[[RunControl], Result], run: Run) -> Result:
    control = RunControl()
    try:
        return await on_own_thread(lambda: work(control))
    except asyncio.CancelledError as cancelled:
        control.request_drain()
        began = run.exists()
        cancelled.run_id = run.id if began else None  # type: ignore[attr-defined]
        cancelled.add_note(f"Continue with videoloop.resume({run.id!r})." if began else "No run had begun.")
        raise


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
        self.run = self._host.home.new_run() if named is None else self._host.home.run(named)

    def __call__(self, also: Listener, control: RunControl) -> Result:
        def listen(event: Event) -> None:
            self._host.listen(event)
            also(event)

        runner = Runner(replace(self._host, listen=listen), self._checkpointer, control)
        return runner.start(self._request, self._settings, self.run.id)


def _host(given: dict[str, Any]) -> Host:
    """Whoever calls these functions owns the machine, and so may name URLs."""
    host = Host.configured(allow_urls=True, **{name: given[name] for name in _OWNERS if name in given})
    return replace(host, listen=given.get("on_event") or host.listen)
