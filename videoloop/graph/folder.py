"""The graph for a folder: prepare → decide → (search | investigate | await-reply | finalize)

`investigate` runs the graph for one video on several at once, until all that were chosen have ended. All but
`finalize` lead back to `decide`.
"""

import functools
from collections.abc import Callable
from typing import Any, Literal

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer

from videoloop.graph.node import RECURSION_LIMIT, GraphNode, Host
from videoloop.nodes.context import Attempt
from videoloop.nodes.folder.context import FolderContext, RunVideo
from videoloop.nodes.folder.decide import await_reply, decide, search
from videoloop.nodes.folder.finalize import finalize
from videoloop.nodes.folder.investigate import investigate
from videoloop.nodes.folder.prepare import prepare
from videoloop.nodes.folder.state import FolderChannels, FolderState
from videoloop.outcome import StoredResult
from videoloop.runs.request import FolderRequest
from videoloop.settings import Settings
from videoloop.state import UNANSWERED, Output, State

FolderGraph = CompiledStateGraph[Any, Settings, FolderRequest, Any]
Node = Callable[[FolderState, FolderContext], StoredResult | None]

NODES: dict[str, Node] = {
    "prepare": prepare,
    "decide": decide,
    "search": search,
    "investigate": investigate,
    "await-reply": await_reply,
    "finalize": finalize,
}


def wire_folder(host: Host, checkpointer: Checkpointer, run_video: RunVideo) -> FolderGraph:
    graph = StateGraph(FolderChannels, Settings, input_schema=FolderRequest, output_schema=Output)
    for name, node in NODES.items():
        graph.add_node(name, GraphNode(host, name, functools.partial(_run, node, run_video)))

    graph.add_edge(START, "prepare")
    graph.add_edge("prepare", "decide")
    graph.add_conditional_edges("decide", _next_node)
    graph.add_edge("search", "decide")
    graph.add_conditional_edges("investigate", _next_node, ["investigate", "await-reply", "decide"])
    graph.add_conditional_edges("await-reply", _next_node, ["investigate", "decide", "finalize"])
    graph.add_edge("finalize", END)
    return graph.compile(checkpointer, name="videoloop-folder").with_config(recursion_limit=RECURSION_LIMIT)


def _next_node(channels: State) -> Literal["await-reply", "finalize", "search", "investigate", "decide"]:
    state = FolderState.load(channels)
    if state.pause and not state.reply:
        return "await-reply"
    if state.verdict:
        return "finalize"
    if state.action:
        return "search"
    return "investigate" if state.waiting else "decide"


def _run(node: Node, run_video: RunVideo, stored: State, attempt: Attempt) -> State:
    run = attempt.run
    if node is prepare:
        state = FolderState(run_id=run.id, settings=run.record().settings)
    else:
        state = FolderState.load(stored)
        state.settings = state.settings.overridden_by(attempt.given)
    context, result = FolderContext(attempt, state, run_video), None
    try:
        result = node(state, context)
    finally:
        # A video's run counts its own seconds, and a result's usage is final.
        if node is not investigate and not result:
            state.own_usage = context.tracker.usage
        context.save_status(result=result, pause=None if state.reply else state.pause)
    if result:
        return result.model_dump(mode="json")
    return UNANSWERED | state.dump() if node is prepare else state.dump()
