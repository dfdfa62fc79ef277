"""A node as LangGraph runs it, in either graph. Only here do a `Control` and LangGraph's drain meet."""

import contextvars
import logging
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, Self

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.errors import GraphDrained
from langgraph.runtime import Runtime, get_runtime

from videoloop.control import Control, Stopped
from videoloop.events import Event
from videoloop.nodes.context import Attempt
from videoloop.runs.library import Library
from videoloop.runs.store import Run
from videoloop.settings import Settings
from videoloop.state import State
from videoloop.utils.threads import on_own_thread

log = logging.getLogger(__name__)

# The limits end the loop. This only has to exceed four nodes times the largest `max_steps`.
RECURSION_LIMIT = 10_000
FIRST = "prepare"


@dataclass(frozen=True)
class NewQuestion:
    state: State
    """The input. On a used thread, it also holds the state in which the last question ended."""
    settings: Settings


OpenRun = Callable[[str | NewQuestion, Library, Control], AbstractContextManager[Run]]
"""Yields a node's run, locked. It is given the state's run id, or the question if there is no run yet."""


@dataclass(frozen=True)
class Host:
    """What a graph is given by whoever runs it: a `Runner`, or an app."""

    library: Library
    control: Control
    open_run: OpenRun

    @classmethod
    def of_one_run(cls, library: Library, control: Control, run: Run) -> Self:
        """The caller holds its lock. The run is this one, whatever the state says: folders get renamed."""
        return cls(library, control, lambda *_: nullcontext(run))


@dataclass(eq=False)
class GraphNode(Runnable[Any, State]):
    """It opens the run, and gives `work` the stored state and all that is not in it."""

    host: Host
    title: str
    work: Callable[[Any, Attempt], State]

    def invoke(self, input: State, config: RunnableConfig | None = None, **_: Any) -> State:
        return self._run(input, self._control())

    async def ainvoke(self, input: State, config: RunnableConfig | None = None, **_: Any) -> State:
        """By default, this would take a thread of the app's default executor."""
        control = self._control()
        return await on_own_thread(lambda: self._run(input, control), on_cancel=control.stop)

    def _control(self) -> Control:
        """Events also go to `stream_mode="custom"`, whose writer needs the node's context on any thread."""
        runtime, context = get_runtime(Settings), contextvars.copy_context()

        def listen(event: Event) -> None:
            self.host.control.listen(event)
            context.copy().run(runtime.stream_writer, event)

        return self.host.control.part(listen, stopped_outside=lambda: runtime.drain_requested)

    def _run(self, stored: State, control: Control) -> State:
        runtime, library, is_first = get_runtime(Settings), for_caller(self.host.library), self.title == FIRST
        given, info = given_settings(runtime), runtime.execution_info
        try:
            control.before_node()
            which = NewQuestion(stored, given) if is_first else stored["run_id"]
            with self.host.open_run(which, library, control) as run:
                log.debug("Run %s, after step %d: %s", run.id, 0 if is_first else stored["steps"], self.title)
                return self.work(stored, Attempt(library, control, run, info.task_id if info else "", given))
        except Stopped:
            raise GraphDrained from None  # LangGraph then stores no error, and the node can run again.


def for_caller(library: Library) -> Library:
    """For a node. A LangGraph server's callers are not the app itself, so they cannot name just any file."""
    if library.access.folders is None and get_runtime().server_info:
        return replace(library, access=library.access.within_default_folders())
    return library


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
