"""The graph behind Studio's chat tab: read-message → investigate → reply.

`investigate` is the usual graph, or the one for a folder. They take a video and a question, where a chat has
only messages.
"""

import functools
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, get_type_hints

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from langchain_core.runnables import Runnable
from langgraph.constants import TAG_NOSTREAM
from langgraph.errors import NodeError
from langgraph.graph import END, START, StateGraph, add_messages
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Checkpointer, Command
from typing_extensions import TypedDict

from videoloop.control import Control
from videoloop.errors import RunFailed, VideoLoopError
from videoloop.graph.node import RECURSION_LIMIT, for_caller, given_settings
from videoloop.graph.serving import build_folder_graph, build_graph
from videoloop.integrations.finder import Finder
from videoloop.integrations.mentions import read_message
from videoloop.integrations.wording import describe_in_chat
from videoloop.media.download.fetch import is_url, public_url
from videoloop.outcome import StoredResult
from videoloop.runs.access import is_a_folder
from videoloop.runs.create import check_folder
from videoloop.runs.follow_up import Earlier
from videoloop.runs.library import Library
from videoloop.runs.sources import reopen_video
from videoloop.settings import Settings
from videoloop.state import with_result
from videoloop.utils.redaction import redact
from videoloop.utils.text import well_formed

HOW_TO_BEGIN = 'Name a video and ask about it, as in: "~/Videos/my talk.mp4" Who speaks first?'
WHICH_VIDEO = "Which video is this about? Send its path alone to have this asked, or with another question."


class Messages(TypedDict):
    messages: Annotated[list[AnyMessage], add_messages]


class ChatState(Messages, total=False):
    """The graph also has a channel for each field of a result."""

    run_id: str
    video: str
    """What the chat is about. It stays until a message names another."""
    question: str
    follow: str | bool
    waiting: str
    """A question that lacked a usable video. It is asked if the next message gives only that."""


def build_chat(
    checkpointer: Checkpointer = None,
) -> CompiledStateGraph[ChatState, Settings, Messages, Messages]:
    """As for the graph that Studio serves beside it, the owner's choices come from the environment."""
    library = Library.configured()
    schema = with_result("ChatState", get_type_hints(ChatState, include_extras=True))
    chat = StateGraph(schema, Settings, input_schema=Messages, output_schema=Messages)
    graphs: dict[str, Runnable[Any, Any]] = {
        "investigate": build_graph(),
        "investigate-folder": build_folder_graph(),
    }
    chat.add_node("read-message", functools.partial(_read, library), destinations=(*graphs, END))
    explain = functools.partial(_explain, library)
    for name, inner in graphs.items():
        # Without the tag, each reply of the policy, the analyst and the orchestrator would enter the chat.
        chat.add_node(name, inner.with_config(tags=[TAG_NOSTREAM]), error_handler=explain)
        chat.add_edge(name, "reply")
    chat.add_node("reply", _reply)
    chat.add_edge(START, "read-message")
    return chat.compile(checkpointer, name="videoloop-chat").with_config(recursion_limit=RECURSION_LIMIT)


def _read(library: Library, state: ChatState, runtime: Runtime[Settings]) -> Command[Any]:
    message = state["messages"][-1] if state["messages"] else None
    if not isinstance(message, HumanMessage):
        return _say(HOW_TO_BEGIN)
    if any(block["type"] != "text" for block in message.content_blocks):
        return _say("Attachments are not read. Send only text, and give a video by its path.")
    video, question = state.get("video"), ""
    finder = Finder(replace(for_caller(library), settings=given_settings(runtime)))
    if video and not is_url(video):
        finder = replace(finder, nearby=Path(video) if is_a_folder(video) else Path(video).parent)
    try:
        named, question = read_message(well_formed(str(message.text)), finder, has_video=bool(video))
        question = question or (state.get("waiting", "") if named else "")
        video = _opened(named, finder, runtime) if named else video
    except (VideoLoopError, OSError) as error:
        return _say(str(error), waiting=question)
    if not video:
        # A greeting must not start a run as soon as a video is named.
        is_question = len(question.split()) > 2 or question.endswith(("?", "？"))
        return _say(WHICH_VIDEO, waiting=question) if is_question else _say(HOW_TO_BEGIN)
    last = state.get("run_id", "") if video == state.get("video") else ""
    chosen = {"video": video, "run_id": last, "waiting": ""}
    if not question:
        return _say(f"What would you like to know about {_title(video)}?", **chosen)
    follow = _can_follow(last, finder.library) and last
    node = "investigate-folder" if is_a_folder(video) else "investigate"
    return Command(update={**chosen, "question": question, "follow": follow}, goto=node)


def _opened(named: str, finder: Finder, runtime: Runtime[Settings]) -> str:
    """A video that cannot be used must not take the place of the one that the chat is about."""
    video = named if is_url(named) else finder.file(named)
    if is_a_folder(video):
        check_folder(Path(video), finder.library.access)
    else:
        finder.library.open(video, Control(runtime.stream_writer).progress)
    return video


def _can_follow(run_id: str, library: Library) -> bool:
    """A question is asked afresh if the mode has no memory, the run is gone, or the file has changed."""
    with suppress(VideoLoopError, OSError):
        if not (record := Earlier.open(run_id, library.settings, library).record).is_folder:
            reopen_video(record, library.home)
        return True
    return False


def _reply(state: Any) -> dict[str, Any]:
    video = state["video"]
    text = describe_in_chat(
        StoredResult.model_validate(state), _title(video), Path(video), bool(state["follow"])
    )
    return {"messages": [AIMessage(_as_markdown(text))]}


def _explain(library: Library, state: ChatState, error: NodeError) -> Command[Any]:
    if not isinstance(failure := error.error, VideoLoopError | OSError):
        raise failure
    if isinstance(failure, RunFailed) and library.home.run(failure.run_id).status().steps:
        return _say(
            f"{failure} Ask again, and the new run starts from what this one found.", run_id=failure.run_id
        )
    return _say(str(failure))


def _say(text: str, **changes: str) -> Command[Any]:
    return Command(update={"messages": [AIMessage(_as_markdown(redact(text)))], **changes})


def _as_markdown(text: str) -> str:
    """Words from a video or a model must not become a link, an image or HTML."""
    return re.sub(r"[\\\[<]", r"\\\g<0>", text)


def _title(video: str) -> str:
    return public_url(video) if is_url(video) else Path(video).name


graph = build_chat()
