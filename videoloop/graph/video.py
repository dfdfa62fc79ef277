"""The graph for a video: prepare → observe → act → orchestrate-memory → check-budget → (observe | finalize)

Native mode goes from prepare straight to finalize, whose forced answer is its one pass.
"""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer

from videoloop.graph.node import RECURSION_LIMIT, GraphNode, Host
from videoloop.nodes.act import act
from videoloop.nodes.check_budget import check_budget
from videoloop.nodes.context import Attempt, NodeContext
from videoloop.nodes.finalize import finalize
from videoloop.nodes.observe import observe
from videoloop.nodes.orchestrate_memory import orchestrate_memory
from videoloop.nodes.prepare import initial_state, prepare
from videoloop.runs.request import Request
from videoloop.settings import Settings
from videoloop.state import Output, RunState, State, StateConverter, VideoChannels

Graph = CompiledStateGraph[Any, Settings, Request, Any]
Node = Callable[[RunState, NodeContext], RunState]

NODES: dict[str, Node] = {
    "prepare": prepare,
    "observe": observe,
    "act": act,
    "orchestrate-memory": orchestrate_memory,
    "check-budget": check_budget,
    "finalize": finalize,
}


def wire_video(host: Host, checkpointer: Checkpointer) -> Graph:
    graph = StateGraph(VideoChannels, Settings, input_schema=Request, output_schema=Output)
    converter = StateConverter()
    for name, node in NODES.items():
        graph.add_node(name, GraphNode(host, name, functools.partial(_run, node, converter)))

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


def _run(node: Node, converter: StateConverter, stored: State, attempt: Attempt) -> State:
    before = None if node is prepare else converter.load(stored)
    state = _with_settings(before, attempt.given) if before else initial_state(attempt.run)
    with NodeContext(attempt, state) as context:
        after = node(state, context)
    # `finalize` has stored its usage already, and the output must match it.
    after = after if node is finalize else replace(after, usage=context.tracker.usage)
    return converter.dump(after, before, is_last=node is finalize)


def _with_settings(state: RunState, given: Settings) -> RunState:
    settings = state.settings.overridden_by(given)
    return (
        state if settings.model_dump() == state.settings.model_dump() else replace(state, settings=settings)
    )
