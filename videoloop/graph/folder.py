"""The graph for a folder: prepare → decide → (search | investigate | await-reply | finalize)

`investigate` runs the graph for one video, once for each video that was chosen. All but `finalize` lead back
to `decide`.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, cast

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import RunControl, get_runtime
from langgraph.types import Checkpointer
from pydantic.json_schema import SkipJsonSchema

from videoloop.collection import nodes
from videoloop.collection.context import FolderContext
from videoloop.collection.investigate import investigate
from videoloop.collection.state import Channels, FolderState
from videoloop.events import Listener
from videoloop.graph.build import RECURSION_LIMIT, OpenRun, streaming_hooks
from videoloop.graph.runner import Runner
from videoloop.graph.served import NewQuestion, for_caller, given_settings, open_served_run, run_for_folder
from videoloop.result import Result
from videoloop.runs.access import PathLike
from videoloop.runs.config import AppConfig
from videoloop.runs.hooks import Hooks
from videoloop.runs.request import FileName, Request
from videoloop.runs.store import Run
from videoloop.runs.tracker import UsageTracker
from videoloop.settings import Settings
from videoloop.state import Output
from videoloop.steering import Reply
from videoloop.utils.threads import is_cancelled, on_own_thread


class FolderRequest(Request):
    """A question about a folder of videos."""

    video: FileName
    """Path of the folder."""
    subtitles: SkipJsonSchema[FileName | None] = None


FolderGraph = CompiledStateGraph[Channels, Settings, FolderRequest, Output]
Node = Callable[[FolderState, FolderContext], Result | None]

# On a used thread, the last question's answer must not pass for this one's.
_UNANSWERED = Channels(status=None, answer=None, choice=None, evidence=[], leads=[], output=None, videos=[])


def build_folder_graph(
    *,
    checkpointer: Checkpointer = None,
    settings: Settings | None = None,
    home: PathLike | None = None,
    model: BaseChatModel | None = None,
    memory_model: BaseChatModel | None = None,
    base_url: str | None = None,
    folders: Sequence[PathLike] | None = None,
    allow_unsandboxed: bool = False,
    providers: Sequence[str] | None = None,
) -> FolderGraph:
    """As `build_graph`, for questions whose `video` is a folder."""
    config = AppConfig.configured(
        home=home,
        model=model,
        memory_model=memory_model,
        base_url=base_url,
        folders=folders,
        allow_unsandboxed=allow_unsandboxed,
    ).serving(Settings.model_validate(settings or {}), providers)
    return wire_folder(
        config, Hooks(), functools.partial(open_served_run, config, run_for_folder), checkpointer
    )


def wire_folder(
    config: AppConfig,
    hooks: Hooks,
    open_run: OpenRun,
    checkpointer: Checkpointer,
    videos_checkpointer: BaseCheckpointSaver[Any] | None = None,
) -> FolderGraph:
    """Without `videos_checkpointer`, each video's run keeps its checkpoints in its own folder."""
    wrapped = functools.partial(_FolderNode, config, hooks, open_run, videos_checkpointer)
    graph = StateGraph(Channels, Settings, input_schema=FolderRequest, output_schema=Output)
    graph.add_node("prepare", wrapped(nodes.prepare))
    graph.add_node("decide", wrapped(nodes.decide))
    graph.add_node("search", wrapped(nodes.search))
    graph.add_node("investigate", wrapped(investigate))
    graph.add_node("await-reply", wrapped(nodes.await_reply))
    graph.add_node("finalize", wrapped(nodes.finalize))

    graph.add_edge(START, "prepare")
    graph.add_edge("prepare", "decide")
    graph.add_conditional_edges("decide", _next_node)
    graph.add_edge("search", "decide")
    graph.add_conditional_edges("investigate", _next_node, ["investigate", "await-reply", "decide"])
    graph.add_conditional_edges("await-reply", _next_node, ["investigate", "decide", "finalize"])
    graph.add_edge("finalize", END)
    return graph.compile(checkpointer, name="videoloop-folder").with_config(recursion_limit=RECURSION_LIMIT)


def _next_node(channels: Channels) -> Literal["await-reply", "finalize", "search", "investigate", "decide"]:
    state = FolderState.load(channels)
    if state.pause and not state.reply:
        return "await-reply"
    if state.verdict:
        return "finalize"
    if state.action:
        return "search"
    return "investigate" if state.waiting else "decide"


@dataclass(eq=False)
class _FolderNode(Runnable[Channels, Channels]):
    """A node as LangGraph runs it: JSON in and out, and in between its run, its usage and its status."""

    app: AppConfig
    hooks: Hooks
    open_run: OpenRun
    videos_checkpointer: BaseCheckpointSaver[Any] | None
    node: Node

    def invoke(self, input: Channels, config: RunnableConfig | None = None, **_: Any) -> Channels:
        runtime = get_runtime(Settings)
        given, hooks = given_settings(runtime), streaming_hooks(self.hooks, runtime)
        before = None if self.node is nodes.prepare else FolderState.load(input)
        with self.open_run(before.run_id if before else NewQuestion(input, given, hooks)) as run:
            state = before or FolderState(run_id=run.id, settings=run.record().settings)
            if before:
                state.settings = state.settings.overridden_by(given)
            task = runtime.execution_info.task_id if runtime.execution_info else ""
            tracker = UsageTracker(run.path, task, state.own_usage)
            run_video = functools.partial(self._run_video, run, _Following(runtime.control), state.hint_texts)
            context, result = FolderContext(for_caller(self.app), hooks, run, state, tracker, run_video), None
            try:
                result = self.node(state, context)
            finally:
                # A video's run counts its own seconds, and a result's usage is final.
                if self.node is not investigate and not result:
                    state.own_usage = tracker.usage
                waits_for = None if state.reply else state.pause
                run.save(context.status().model_copy(update={"result": result, "pause": waits_for}))
        if result:
            return cast(Channels, result.model_dump(mode="json"))
        return state.dump() if before else _UNANSWERED | state.dump()

    async def ainvoke(self, input: Channels, config: RunnableConfig | None = None, **_: Any) -> Channels:
        return await on_own_thread(lambda: self.invoke(input))

    def _run_video(
        self,
        parent: Run,
        control: RunControl,
        hints: Sequence[str],
        run: Run,
        request: Request,
        settings: Settings,
        reply: Reply | None,
        listen: Listener,
    ) -> Result:
        access = for_caller(self.app).access
        if access.folders is not None:  # The question's images were checked when they were copied here.
            access = replace(access, folders=[*access.folders, (parent.path / "inputs").resolve()])
        config = replace(self.app, access=access, output_class=None)
        hooks = replace(self.hooks, listen=listen, hints=hints)
        runner = Runner(config, hooks, self.videos_checkpointer, control)
        if run.exists():
            return runner.resume(run.id, settings, request.video, reply, parent=parent)
        return runner.start(request, settings, run.id, parent)


class _Following(RunControl):
    """Stops a video's run when the folder's is stopped or cancelled."""

    def __init__(self, leader: RunControl | None) -> None:
        super().__init__()
        self._leader = leader or RunControl()

    @property
    def drain_requested(self) -> bool:
        return self._leader.drain_requested or is_cancelled()

    @property
    def drain_reason(self) -> str | None:
        return self._leader.drain_reason or ("cancelled" if is_cancelled() else None)
