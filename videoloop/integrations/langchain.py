"""The tools as LangChain takes them: the one that asks, or all, as middleware that shows their frames."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool, ToolException

from videoloop.control import Control
from videoloop.errors import VideoLoopError, explain
from videoloop.integrations.asking import ASK_VIDEO
from videoloop.integrations.base import AgentTool, ToolReply
from videoloop.integrations.looking import GET_FRAMES, LOOKING
from videoloop.integrations.service import Service, for_agents
from videoloop.integrations.wording import describe_failure
from videoloop.runs.access import PathLike
from videoloop.settings import Settings

ContentAndArtifact = tuple[str | list[dict[str, str]], dict[str, Any] | None]


def video_tool(
    *,
    folders: Sequence[PathLike],
    settings: Settings | None = None,
    model: BaseChatModel | str | None = None,
    memory_model: BaseChatModel | str | None = None,
    base_url: str | None = None,
    home: PathLike | None = None,
    allow_urls: bool = False,
) -> BaseTool:
    """The tool `ask_video`, for an agent of your own. It can read only what is in `folders`.

    The agent gets the answer and its moments as text, and a failure as a tool error. The message's artifact
    is the `Result` as JSON data. With `allow_urls`, the agent can reach whatever this machine can.
    """
    library = for_agents(
        folders, allow_urls, settings, home=home, model=model, memory_model=memory_model, base_url=base_url
    )
    return langchain_tool(ASK_VIDEO, Service(library, reuse_answers=False))


def langchain_tool(tool: AgentTool[Any], service: Service) -> BaseTool:
    def call(**given: Any) -> ContentAndArtifact:
        with _as_tool_error():
            return _message_parts(tool.job(given, service)(Control()))

    async def acall(**given: Any) -> ContentAndArtifact:
        with _as_tool_error():
            return _message_parts(await service.ado(tool.job(given, service)))

    return StructuredTool(
        name=tool.name,
        description=tool.describe(service),
        args_schema=tool.arguments,
        func=call,
        coroutine=acall,
        response_format="content_and_artifact",
        handle_tool_error=True,
        handle_validation_error=explain,
    )


def _message_parts(reply: ToolReply) -> ContentAndArtifact:
    blocks = [{"type": "text", "text": reply.text}]
    for frame in reply.frames:
        blocks.append({"type": "text", "text": frame.label})
        blocks.append({"type": "image", "base64": frame.encoded, "mime_type": "image/jpeg"})
    return blocks if reply.frames else reply.text, reply.plain_data


@contextmanager
def _as_tool_error() -> Iterator[None]:
    try:
        yield
    except (VideoLoopError, OSError) as error:
        raise ToolException(describe_failure(error)) from None


class VideoToolkit(AgentMiddleware):
    """Tools with which your agent searches videos, reads them, sees their frames and asks about them.

    Pass it to `create_agent` as middleware. In a graph of your own, bind `tools` to the model, and send that
    model `for_model(messages)`. The arguments are those of `video_tool`, and only `ask_video` uses a model.
    """

    def __init__(
        self,
        *,
        folders: Sequence[PathLike],
        settings: Settings | None = None,
        model: BaseChatModel | str | None = None,
        memory_model: BaseChatModel | str | None = None,
        base_url: str | None = None,
        home: PathLike | None = None,
        allow_urls: bool = False,
    ) -> None:
        library = for_agents(
            folders,
            allow_urls,
            settings,
            home=home,
            model=model,
            memory_model=memory_model,
            base_url=base_url,
        )
        service = Service(library, reuse_answers=False)
        self.tools = [langchain_tool(tool, service) for tool in (ASK_VIDEO, *LOOKING)]

    @staticmethod
    def for_model(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
        """A copy, with the frames moved into a user message after the replies of the tools.

        OpenAI's Chat Completions refuses an image in a tool's reply, and Gemini's client parts it from its
        label. No message may come between the replies to one turn's calls.
        """
        sent: list[AnyMessage] = []
        for _, turn in groupby(messages, lambda message: isinstance(message, ToolMessage)):
            frames: list[Any] = []
            for message in turn:
                if message.name == GET_FRAMES.name and isinstance(blocks := message.content, list):
                    frames += blocks
                    message = message.model_copy(update={"content": "The frames are in the next message."})
                sent.append(message)
            if frames:
                sent.append(HumanMessage(frames))
        return sent

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> ModelResponse:
        return handler(request.override(messages=self.for_model(request.messages)))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        return await handler(request.override(messages=self.for_model(request.messages)))
