"""What surrounds every node: its run's lock, its settings, its tracker, and a plain error."""

import contextlib
import contextvars
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace

from langchain_core.runnables import Runnable, RunnableLambda
from langgraph.runtime import Runtime, get_runtime

from videoloop.errors import InputError, RunFailed, VideoLoopError
from videoloop.events import Event
from videoloop.nodes.context import NodeContext
from videoloop.runs.config import Host
from videoloop.runs.store import Run
from videoloop.runs.tracker import UsageTracker
from videoloop.settings import Settings
from videoloop.state import State
from videoloop.usage import Usage
from videoloop.utils.text import well_formed
from videoloop.utils.threads import on_own_thread

Node = Callable[[State, NodeContext], State]


GraphNode = Runnable[State, State]


def opening(node: Callable[[State, Settings, Host], State], host: Host) -> GraphNode:
    """For the first node, which has no run yet."""

    def run_node(state: State, runtime: Runtime[Settings]) -> State:
        given = _given_settings(runtime).model_dump(exclude_unset=True)
        settings = Settings(**host.settings.model_dump(exclude_unset=True) | given)
        return node(state, settings, _streaming(host, runtime))

    return _runnable(run_node, node.__name__)


def hosted(node: Node, host: Host) -> GraphNode:
    def run_node(state: State, runtime: Runtime[Settings]) -> State:
        run = host.run or host.permitted_run(state["run_id"])
        settings = Settings(**state["settings"]).overridden_by(_given_settings(runtime))
        with _held(run, host):
            task = runtime.execution_info.task_id if runtime.execution_info else ""
            tracker = UsageTracker(run.path, task, Usage(**state["usage"]))
            try:
                update = node(state, NodeContext(_streaming(host, runtime), run, state, settings, tracker))
            except BaseException:
                with contextlib.suppress(OSError):
                    tracker.save()
                    run.save(run.status().model_copy(update={"usage": tracker.usage}))
                raise
        if (stored := settings.model_dump()) != state["settings"]:
            update["settings"] = stored
        return {"usage": tracker.usage.model_dump(), **update}

    return _runnable(run_node, node.__name__)


def _runnable(run_node: Callable[[State, Runtime[Settings]], State], name: str) -> GraphNode:
    """Under `ainvoke`, LangGraph would run a plain function on the app's default executor."""

    def run(state: State) -> State:
        return well_formed(run_node(state, get_runtime(Settings)))

    async def arun(state: State) -> State:
        return await on_own_thread(lambda: run(state))

    return RunnableLambda(run, arun, name)


def _streaming(host: Host, runtime: Runtime[Settings]) -> Host:
    """Events also go to `stream_mode="custom"`, whose writer needs the node's context on any thread."""
    context = contextvars.copy_context()

    def listen(event: Event) -> None:
        host.listen(event)
        context.copy().run(runtime.stream_writer, event)

    return replace(host, listen=listen)


def _given_settings(runtime: Runtime[Settings]) -> Settings:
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


@contextlib.contextmanager
def _held(run: Run, host: Host) -> Iterator[None]:
    try:
        if not run.exists():
            raise InputError(
                f"The run's folder {run.path} is missing. Give every worker the same VIDEOLOOP_HOME."
            )
        with contextlib.nullcontext() if host.run else run.locked():
            yield
    except VideoLoopError as error:
        raise RunFailed(str(error), run.id) from None
