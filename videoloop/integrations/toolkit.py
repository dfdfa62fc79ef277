"""All the tools for a LangChain agent, with their frames put where any provider takes images."""

from collections.abc import Awaitable, Callable, Sequence
from itertools import groupby
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage, HumanMessage, ToolMessage

from videoloop.integrations.asking import ASK_VIDEO
from videoloop.integrations.looking import GET_FRAMES, LOOKING
from videoloop.integrations.service import Service, for_agents
from videoloop.integrations.tool import langchain_tool
from videoloop.runs.access import PathLike
from videoloop.settings import Settings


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
