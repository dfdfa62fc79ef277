"""prepare → observe → act → orchestrate-memory → check-budget → (observe | finalize)

Native mode goes from prepare straight to finalize, whose forced answer is its one pass.
"""

from collections.abc import Sequence
from typing import Literal

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer

from videoloop.graph.hosting import hosted, opening
from videoloop.nodes.act import act
from videoloop.nodes.check_budget import check_budget
from videoloop.nodes.finalize import finalize
from videoloop.nodes.observe import observe
from videoloop.nodes.orchestrate_memory import orchestrate_memory
from videoloop.nodes.prepare import prepare
from videoloop.runs.config import Host, PathLike
from videoloop.runs.request import Request
from videoloop.settings import Settings
from videoloop.state import Output, State

Graph = CompiledStateGraph[State, Settings, Request, Output]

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

    Its input has `video`, `question`, `options`, `subtitles`, `images` and `follow`, its context is
    `Settings`, and its output has the fields of `Result`. `settings` stands for whatever a context does not
    give, as under a parent graph with a context of its own. `folders` limits where the input's files may be,
    and `allow_urls` lets callers make this machine fetch a video. `providers` lists those whose models
    callers may name: by default google_genai, openai and local.
    """
    host = Host.configured(
        home=home,
        model=model,
        memory_model=memory_model,
        base_url=base_url,
        folders=folders,
        allow_unsandboxed=allow_unsandboxed,
        allow_urls=allow_urls,
    )
    return wire(host.serving(Settings.model_validate(settings or {}), providers), checkpointer)


def wire(host: Host, checkpointer: Checkpointer) -> Graph:
    graph = StateGraph(State, Settings, input_schema=Request, output_schema=Output)
    graph.add_node("prepare", opening(prepare, host))
    graph.add_node("observe", hosted(observe, host))
    graph.add_node("act", hosted(act, host))
    graph.add_node("orchestrate-memory", hosted(orchestrate_memory, host))
    graph.add_node("check-budget", hosted(check_budget, host))
    graph.add_node("finalize", hosted(finalize, host))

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
