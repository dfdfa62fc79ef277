"""For a graph that an app or a server invokes. It has no runner, so its nodes create and lock their run."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace

from langgraph.runtime import Runtime, get_runtime

from videoloop.collection.create import create_folder_run
from videoloop.errors import InputError, RunFailed, VideoLoopError
from videoloop.events import Started
from videoloop.runs.config import AppConfig
from videoloop.runs.create import create_run
from videoloop.runs.hooks import Hooks
from videoloop.runs.request import Request
from videoloop.runs.store import Run, RunStatus
from videoloop.settings import Settings
from videoloop.state import RunState, State


@dataclass(frozen=True)
class NewQuestion:
    state: State
    """The input. On a used thread, it also holds the state in which the last question ended."""
    settings: Settings
    hooks: Hooks


Create = Callable[[AppConfig, NewQuestion], AbstractContextManager[Run]]


def for_caller(config: AppConfig) -> AppConfig:
    """For a node. A LangGraph server's callers are not the app itself, so they cannot name just any file."""
    if config.access.folders is None and get_runtime().server_info:
        return replace(config, access=config.access.within_default_folders())
    return config


@contextmanager
def open_served_run(config: AppConfig, create: Create, which: str | NewQuestion) -> Iterator[Run]:
    config = for_caller(config)
    if isinstance(which, NewQuestion):
        named = config.settings.model_dump(exclude_unset=True) | which.settings.model_dump(exclude_unset=True)
        with create(config, replace(which, settings=Settings(**named))) as run:
            # Without the base URL, which is the owner's business.
            which.hooks.listen(Started(run.id, config.main_model(run.record().settings), None, steps_taken=0))
            yield run
        return
    run = config.access.permitted_run(which, config.home)
    with as_run_failure(run):
        if not run.exists():
            raise InputError(
                f"The run's folder {run.path} is missing. Give every worker the same VIDEOLOOP_HOME."
            )
        with run.locked():
            yield run


def run_for_video(config: AppConfig, asked: NewQuestion) -> AbstractContextManager[Run]:
    request, reached = Request.checked(asked.state), None
    if (last_id := asked.state.get("run_id")) and request.follow in (True, last_id):
        last, request.follow = RunState.load(asked.state | State(video=request.video)), last_id
        reached = RunStatus(
            artifacts=last.artifacts, steps=last.steps, coverage=last.all_coverage, result=last.result
        )
    return create_run(config.home.new_run(), request, asked.settings, config, asked.hooks, ["graph"], reached)


def run_for_folder(config: AppConfig, asked: NewQuestion) -> AbstractContextManager[Run]:
    request = Request.checked(asked.state)
    if request.follow is True and (last_id := asked.state.get("run_id")):
        request.follow = last_id
    return create_folder_run(config.home.new_run(), request, asked.settings, config, asked.hooks, ["graph"])


@contextmanager
def as_run_failure(run: Run) -> Iterator[None]:
    try:
        yield
    except VideoLoopError as error:
        raise RunFailed(str(error), run.id) from None


def given_settings(runtime: Runtime[Settings]) -> Settings:
    """The context is None on a plain resume, and may be an app's own when we are its subgraph."""
    context: object = runtime.context
    if isinstance(context, dict) and context.keys() <= Settings.model_fields.keys():
        return Settings(**context)
    if isinstance(context, Settings):
        return context
    # An app's `model` or `timeout` may mean anything, but these would be missed.
    names = context if isinstance(context, dict) else dir(context)
    if ignored := [
        name for name in names if name in Settings.model_fields and name.startswith(("pause_", "max_"))
    ]:
        advice = "Give them to build_graph(settings=...)."
        warnings.warn(
            f"VideoLoop ignores {', '.join(ignored)} in an app's own context. {advice}", stacklevel=1
        )
    return Settings()
