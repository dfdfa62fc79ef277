"""`ask` and `resume`, and their async and streaming forms.

`_question` and `_resumption` take the arguments, and each public function has the signature of one of them.
"""

import asyncio
import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ParamSpec, TypeVar

from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.base import BaseCheckpointSaver

from videoloop.control import Control
from videoloop.events import Event, Listener, unheard
from videoloop.graph.runner import Runner
from videoloop.graph.streaming import Work, astreamed, streamed
from videoloop.result import Result
from videoloop.runs.access import PathLike, Paths
from videoloop.runs.library import Library
from videoloop.runs.request import ListRequest, Request
from videoloop.runs.store import Run
from videoloop.schema import GivenSchema, class_of, json_of
from videoloop.settings import Settings
from videoloop.steering import Reply
from videoloop.utils.threads import on_own_thread

Arguments = ParamSpec("Arguments")
T = TypeVar("T")


@dataclass(frozen=True)
class _Call:
    """Its arguments are checked, and it can be run on any thread."""

    run: Run
    work: Work
    listen: Listener


def _question(
    video: Paths,
    question: str,
    *,
    options: Sequence[str] | None = None,
    subtitles: PathLike | None = None,
    images: Sequence[PathLike] | None = None,
    follow: str | None = None,
    start: float | str | None = None,
    end: float | str | None = None,
    schema: GivenSchema | None = None,
    settings: Settings | None = None,
    run_id: str | None = None,
    on_event: Listener | None = None,
    model: BaseChatModel | str | None = None,
    memory_model: BaseChatModel | str | None = None,
    base_url: str | None = None,
    home: PathLike | None = None,
    checkpointer: BaseCheckpointSaver[Any] | None = None,
    allow_unsandboxed: bool = False,
) -> _Call:
    library = _library(settings, schema, model, memory_model, base_url, home, allow_unsandboxed)
    asked = {"question": question, "options": options, "subtitles": subtitles, "images": images}
    fields = {**asked, "follow": follow, "start": start, "end": end, "output_schema": json_of(schema)}
    if isinstance(video, Sequence) and not isinstance(video, str | bytes):
        request: Request = ListRequest.checked({**fields, "paths": video})
    else:
        request = Request.checked({**fields, "video": video})
    run = library.home.new_run() if run_id is None else library.home.run(run_id)

    def work(control: Control) -> Result:
        return Runner(library, control, checkpointer).start(request, run.id)

    return _Call(run, work, on_event or unheard)


def _resumption(
    run_id: str,
    *,
    approve: bool | None = None,
    hint: str | None = None,
    step: int | None = None,
    settings: Settings | None = None,
    video: PathLike | None = None,
    schema: GivenSchema | None = None,
    on_event: Listener | None = None,
    model: BaseChatModel | str | None = None,
    memory_model: BaseChatModel | str | None = None,
    base_url: str | None = None,
    home: PathLike | None = None,
    checkpointer: BaseCheckpointSaver[Any] | None = None,
    allow_unsandboxed: bool = False,
) -> _Call:
    library = _library(settings, schema, model, memory_model, base_url, home, allow_unsandboxed)
    reply = Reply.of(approve, hint)

    def work(control: Control) -> Result:
        return Runner(library, control, checkpointer).resume(run_id, None, video, reply, step, schema)

    return _Call(library.home.run(run_id), work, on_event or unheard)


def _taking(checked: Callable[Arguments, _Call]) -> Callable[[Callable[[_Call], T]], Callable[Arguments, T]]:
    """Gives a function the parameters of `checked`, for editors and `help` as well."""

    signature = inspect.signature(checked)

    def decorate(run: Callable[[_Call], T]) -> Callable[Arguments, T]:
        def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> T:
            signature.bind(*arguments, **keywords)  # Its error names no private function.
            return run(checked(*arguments, **keywords))

        async def acall(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Any:
            return await call(*arguments, **keywords)  # type: ignore[misc]

        public: Any = functools.wraps(run)(acall if inspect.iscoroutinefunction(run) else call)
        returned = run.__annotations__["return"]
        public.__annotations__ = checked.__annotations__ | {"return": returned}
        public.__signature__ = signature.replace(return_annotation=returned)
        return public  # type: ignore[no-any-return]

    return decorate


@_taking(_question)
def ask(call: _Call) -> Result:
    """Answer a question about a video, given as a path or a URL, or about a folder or a list of videos.

    `follow` is the id of an earlier run whose memory and files this one starts from. `start` and `end` bound
    what is seen, heard and cited. `schema` is a Pydantic class, a JSON Schema or its file, and the result's
    `output` takes that shape. `model` is a LangChain chat model, or a name such as "openai:gpt-5.5".
    Raises ValueError for input that cannot be used, before any model is called, and `RunFailed` when a run
    stops without an answer.
    """
    return call.work(Control(call.listen))


@_taking(_question)
async def aask(call: _Call) -> Result:
    """`ask` for async code. If cancelled, the error's `run_id` is the run to resume, if one had begun."""
    return await _cancellable(call)


@_taking(_question)
def stream(call: _Call) -> Generator[Event | Result, None, None]:
    """`ask`, yielding `videoloop.events` and then the `Result`. Leaving early stops the run, resumably."""
    return streamed(call.work, call.listen)


@_taking(_question)
def astream(call: _Call) -> AsyncGenerator[Event | Result, None]:
    """`stream` for async code."""
    return astreamed(call.work, call.listen)


@_taking(_resumption)
def resume(call: _Call) -> Result:
    """Continue a run from its last checkpoint, or return its result if it has one.

    A paused run needs `approve`, True or False, or a `hint`, which also refuses. With `step`, a reply that
    is sent twice cannot reach a later pause. The fields that `settings` was given override the stored ones.
    `video` points to a file that has moved. An app passes its own models, checkpointer and
    Pydantic `schema` again. Without the class, `output` is checked by its JSON Schema and comes as JSON.
    """
    return call.work(Control(call.listen))


@_taking(_resumption)
async def aresume(call: _Call) -> Result:
    """`resume` for async code. It is cancelled as `aask` is."""
    return await _cancellable(call)


def _library(
    settings: Settings | None,
    schema: GivenSchema | None,
    model: BaseChatModel | str | None,
    memory_model: BaseChatModel | str | None,
    base_url: str | None,
    home: PathLike | None,
    allow_unsandboxed: bool,
) -> Library:
    library = Library.configured(
        settings,
        home=home,
        model=model,
        memory_model=memory_model,
        base_url=base_url,
        allow_unsandboxed=allow_unsandboxed,
        allow_urls=True,  # Whoever calls these functions owns the machine.
    )
    return replace(library, output_class=class_of(schema))


async def _cancellable(call: _Call) -> Result:
    control, run = Control(call.listen), call.run
    try:
        return await on_own_thread(lambda: call.work(control), on_cancel=control.stop)
    except asyncio.CancelledError as cancelled:
        began = run.exists()
        cancelled.run_id = run.id if began else None  # type: ignore[attr-defined]
        cancelled.add_note(f"Continue with videoloop.resume({run.id!r})." if began else "No run had begun.")
        raise
