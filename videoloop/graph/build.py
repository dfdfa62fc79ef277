"""prepare → observe → act → orchestrate-memory → check-budget → (observe | finalize)

Native mode goes from prepare straight to finalize, whose forced answer is its one pass.
"""

import contextvars
import functools
import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.errors import GraphDrained
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime, get_runtime
from langgraph.types import Checkpointer

from videoloop.events import Event
from videoloop.graph.served import NewQuestion, given_settings, open_served_run, run_for_video
from videoloop.nodes.act import act
from videoloop.nodes.check_budget import check_budget
from videoloop.nodes.context import NodeContext
from videoloop.nodes.finalize import finalize
from videoloop.nodes.observe import observe
from videoloop.nodes.orchestrate_memory import orchestrate_memory
from videoloop.nodes.prepare import initial_state, prepare
from videoloop.runs.access import PathLike
from videoloop.runs.config import AppConfig
from videoloop.runs.hooks import Hooks
from videoloop.runs.request import Request
from videoloop.runs.store import Run
from videoloop.settings import Settings
from videoloop.state import Output, RunState, State, StateConverter
from videoloop.utils.threads import is_cancelled, on_own_thread

Graph = CompiledStateGraph[State, Settings, Request, Output]
Node = Callable[[RunState, NodeContext], RunState]
OpenRun = Callable[[str | NewQuestion], AbstractContextManager[Run]]
"""Yields a node's run, locked. It is given the state's run id, or the question if there is no run yet."""

log = logging.getLogger(__name__)

# check-budget ends the loop. This only has to exceed four nodes times the largest `max_steps`.
RECURSION_LIMIT = 10_000


def build_graph(
    *,
    checkpointer: Checkpointer = None,
    settings: Settings | None = None,
    home: PathLike | None = None,
    model: BaseChatModel | None = None,
    memory_model: BaseChatModel | None = None,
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
    config = AppConfig.configured(
        home=home,
        model=model,
        memory_model=memory_model,
        base_url=base_url,
        folders=folders,
        allow_unsandboxed=allow_unsandboxed,
        allow_urls=allow_urls,
    )
    config = config.serving(Settings.model_validate(settings or {}), providers)
    return wire(config, Hooks(), functools.partial(open_served_run, config, run_for_video), checkpointer)


def wire(config: AppConfig, hooks: Hooks, open_run: OpenRun, checkpointer: Checkpointer) -> Graph:
    wrapped = functools.partial(_GraphNode, config, hooks, open_run, StateConverter())
    graph = StateGraph(State, Settings, input_schema=Request, output_schema=Output)
    graph.add_node("prepare", wrapped(prepare))
    graph.add_node("observe", wrapped(observe))
    graph.add_node("act", wrapped(act))
    graph.add_node("orchestrate-memory", wrapped(orchestrate_memory))
    graph.add_node("check-budget", wrapped(check_budget))
    graph.add_node("finalize", wrapped(finalize))

    graph.add_edge(START, "prepare")
    graph.add_conditional_edges("prepare", _continue_or_finish)
    graph.add_edge("observe", "act")
    graph.add_edge("act", "orchestrate-memory")
    graph.add_edge("orchestrate-memory", "check-budget")
    graph.add_conditional_edges("check-budget", _continue_or_finish)
    graph.add_edge("finalize", END)
    return graph.compile(checkpointer, name="videoloop").with_config(recursion_limit=RECURSION_LIMIT)


def _continue_or_finish(state: State) -> Literal["observe", "finalize"]:
    return "finalize" if state["status"] or state["limit_reached"] else "observe"


@dataclass(eq=False)
class _GraphNode(Runnable[State, State]):
    """A node as LangGraph runs it: JSON in and out, and in between its run, its context and its usage."""

    app: AppConfig
    hooks: Hooks
    open_run: OpenRun
    converter: StateConverter
    node: Node

    def invoke(self, input: State, config: RunnableConfig | None = None, **_: Any) -> State:
        node, runtime = self.node, get_runtime(Settings)
        settings, hooks = given_settings(runtime), streaming_hooks(self.hooks, runtime)
        before = None if node is prepare else self.converter.load(input)
        with self.open_run(before.run_id if before else NewQuestion(input, settings, hooks)) as run:
            state = _with_settings(before, settings) if before else initial_state(run)
            task = runtime.execution_info.task_id if runtime.execution_info else ""
            log.debug("Run %s, after step %d: %s", run.id, state.steps, node.__name__.replace("_", "-"))
            with NodeContext(self.app, hooks, run, state, task) as context:
                after = node(state, context)
        # `finalize` has stored its usage already, and the output must match it.
        after = after if node is finalize else replace(after, usage=context.tracker.usage)
        return self.converter.dump(after, before, is_last=node is finalize)

    async def ainvoke(self, input: State, config: RunnableConfig | None = None, **_: Any) -> State:
        """By default, this would take a thread of the app's default executor."""
        return await on_own_thread(lambda: self.invoke(input))


def _with_settings(state: RunState, given: Settings) -> RunState:
    settings = state.settings.overridden_by(given)
    return (
        state if settings.model_dump() == state.settings.model_dump() else replace(state, settings=settings)
    )


def streaming_hooks(hooks: Hooks, runtime: Runtime[Settings]) -> Hooks:
    """Events also go to `stream_mode="custom"`, whose writer needs the node's context on any thread."""
    context = contextvars.copy_context()

    def listen(event: Event) -> None:
        hooks.listen(event)
        context.copy().run(runtime.stream_writer, event)

    def raise_if_stopped() -> None:
        hooks.raise_if_stopped()
        if runtime.drain_reason or is_cancelled():
            raise GraphDrained

    return replace(hooks, listen=listen, raise_if_stopped=raise_if_stopped)
