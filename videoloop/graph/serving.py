"""The graphs that an app or a server invokes. They have no runner, so their nodes create and lock the run."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from langchain_core.language_models import BaseChatModel
from langgraph.types import Checkpointer

from videoloop.control import Control
from videoloop.errors import InputError, RunFailed, VideoLoopError
from videoloop.events import Started
from videoloop.graph.folder import FolderGraph, wire_folder
from videoloop.graph.node import Host, NewQuestion
from videoloop.graph.runner import run_video
from videoloop.graph.video import Graph, wire_video
from videoloop.runs.access import PathLike
from videoloop.runs.create import Origin, create_run
from videoloop.runs.library import Library
from videoloop.runs.request import Request
from videoloop.runs.servers import main_model, serving
from videoloop.runs.store import Run, RunStatus
from videoloop.settings import Settings
from videoloop.state import RunState


def build_graph(
    *,
    checkpointer: Checkpointer = None,
    settings: Settings | None = None,
    home: PathLike | None = None,
    model: BaseChatModel | str | None = None,
    memory_model: BaseChatModel | str | None = None,
    base_url: str | None = None,
    folders: Sequence[PathLike] | None = None,
    allow_unsandboxed: bool = False,
    allow_urls: bool = False,
    providers: Sequence[str] | None = None,
) -> Graph:
    """The agent as a LangGraph graph, to invoke, stream, serve or use as a subgraph.

    Its input has `video`, `question`, `options`, `subtitles`, `images`, `follow`, `start`, `end` and
    `output_schema`. Its context is `Settings`, and its output has the fields of `Result`.

    `settings` stands for whatever a context does not
    give, as under a parent graph with a context of its own. `folders` limits where the input's files may be,
    and `allow_urls` lets callers make this machine fetch a video. `providers` lists those whose models
    callers may name: by default google_genai, openai and local.
    """
    library = Library.configured(
        settings,
        home=home,
        model=model,
        memory_model=memory_model,
        base_url=base_url,
        folders=folders,
        allow_unsandboxed=allow_unsandboxed,
        allow_urls=allow_urls,
    )
    return wire_video(_host(library, providers, is_folder=False), checkpointer)


def build_folder_graph(
    *,
    checkpointer: Checkpointer = None,
    settings: Settings | None = None,
    home: PathLike | None = None,
    model: BaseChatModel | str | None = None,
    memory_model: BaseChatModel | str | None = None,
    base_url: str | None = None,
    folders: Sequence[PathLike] | None = None,
    allow_unsandboxed: bool = False,
    providers: Sequence[str] | None = None,
) -> FolderGraph:
    """As `build_graph`, for questions whose `video` is a folder."""
    library = Library.configured(
        settings,
        home=home,
        model=model,
        memory_model=memory_model,
        base_url=base_url,
        folders=folders,
        allow_unsandboxed=allow_unsandboxed,
    )
    return wire_folder(_host(library, providers, is_folder=True), checkpointer, run_video)


def _host(library: Library, providers: Sequence[str] | None, *, is_folder: bool) -> Host:
    return Host(serving(library, providers), Control(), functools.partial(_open_run, is_folder))


@contextmanager
def _open_run(is_folder: bool, which: str | NewQuestion, library: Library, control: Control) -> Iterator[Run]:
    if isinstance(which, NewQuestion):
        with _create(is_folder, which, library, control) as run:
            # Without the base URL, which is the owner's business.
            control.listen(Started(run.id, main_model(library, run.record().settings), None, steps_taken=0))
            yield run
        return
    run = library.access.permitted_run(which, library.home)
    try:
        if not run.exists():
            raise InputError(
                f"The run's folder {run.path} is missing. Give every worker the same VIDEOLOOP_HOME."
            )
        with run.locked(control=control):
            yield run
    except VideoLoopError as error:
        raise RunFailed(str(error), run.id) from None


def _create(
    is_folder: bool, asked: NewQuestion, library: Library, control: Control
) -> AbstractContextManager[Run]:
    request, reached = Request.checked(asked.state), None
    if (last_id := asked.state.get("run_id")) and request.follow in (True, last_id):
        request.follow = last_id
        reached = None if is_folder else _reached(RunState.load(asked.state | {"video": request.video}))
    named = library.settings.model_dump(exclude_unset=True) | asked.settings.model_dump(exclude_unset=True)
    run, origin = library.home.new_run(), Origin(["graph"], reached)
    return create_run(run, request, Settings(**named), library, control, origin, is_folder=is_folder)


def _reached(last: RunState) -> RunStatus:
    return RunStatus(
        artifacts=last.artifacts, steps=last.steps, coverage=last.all_coverage, result=last.result
    )
