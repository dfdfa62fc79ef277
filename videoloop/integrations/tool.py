"""A LangChain tool that answers questions about videos."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from pydantic import BaseModel

from videoloop.errors import VideoLoopError, explain
from videoloop.integrations.library import Library
from videoloop.integrations.service import (
    OptionsArgument,
    QuestionArgument,
    Service,
    ServiceCall,
    SubtitlesArgument,
    VideoArgument,
)
from videoloop.integrations.wording import describe_failure, describe_result
from videoloop.result import Result
from videoloop.runs.access import PathLike
from videoloop.settings import Settings

ToolReply = tuple[str, dict[str, Any]]


class _Arguments(BaseModel):
    video: VideoArgument
    question: QuestionArgument
    options: OptionsArgument = None
    subtitles: SubtitlesArgument = None


def video_tool(
    *,
    folders: Sequence[PathLike],
    settings: Settings | None = None,
    model: BaseChatModel | None = None,
    memory_model: BaseChatModel | None = None,
    base_url: str | None = None,
    home: PathLike | None = None,
    allow_urls: bool = False,
) -> BaseTool:
    """The tool `ask_video`, for an agent of your own. It can read only what is in `folders`.

    The agent gets the answer and its moments as text, and a failure as a tool error. The message's artifact
    is the `Result` as JSON data. With `allow_urls`, the agent can reach whatever this machine can.
    """
    library = Library.configured(
        folders, allow_urls, home=home, model=model, memory_model=memory_model, base_url=base_url
    )
    service = Service(library, Settings.model_validate(settings or {}), reuse_answers=False)

    def job(given: dict[str, Any]) -> ServiceCall:
        return service.asking(**dict(_Arguments(**given)))

    def ask(**given: Any) -> ToolReply:
        with _as_tool_error():
            return _reply(service.do(job(given)))

    async def aask(**given: Any) -> ToolReply:
        with _as_tool_error():
            return _reply(await service.ado(job(given)))

    return StructuredTool(
        name="ask_video",
        description=service.description,
        args_schema=_Arguments,
        func=ask,
        coroutine=aask,
        response_format="content_and_artifact",
        handle_tool_error=True,
        handle_validation_error=explain,
    )


def _reply(result: Result) -> ToolReply:
    """Plain data, because an app's checkpointer may refuse types that it does not know."""
    return describe_result(result), result.model_dump(mode="json")


@contextmanager
def _as_tool_error() -> Iterator[None]:
    try:
        yield
    except (VideoLoopError, OSError) as error:
        raise ToolException(describe_failure(error)) from None
