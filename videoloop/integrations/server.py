"""The MCP server."""

import asyncio
from contextlib import suppress
from importlib.metadata import version
from itertools import count, islice
from typing import Annotated, Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import BaseModel, Field

from videoloop.errors import InputError, VideoLoopError
from videoloop.events import Event
from videoloop.integrations.frames import EvidenceFrame, evidence_frames, image_blocks
from videoloop.integrations.service import (
    OptionsArgument,
    QuestionArgument,
    Service,
    ServiceCall,
    SubtitlesArgument,
    VideoArgument,
)
from videoloop.integrations.wording import describe_event, describe_failure, describe_result
from videoloop.result import Result
from videoloop.runs.history import standing
from videoloop.runs.store import Run
from videoloop.utils.text import excerpt

MAX_VIDEOS = 200
MAX_RUNS = 20
# Many clients restart their timeout at each notification, and one model call can take minutes.
HEARTBEAT_SECONDS = 10.0

Words = Annotated[str, Field(description="Only paths that hold all these words, in any case.")]


class AnswerReply(Result):
    frames: list[EvidenceFrame] = Field(description="Of the first cited moments. show_frames displays them.")


Answered = Annotated[CallToolResult, AnswerReply]


class Videos(BaseModel):
    videos: list[str]
    more: bool = Field(description="Whether some were left out. Narrow the list with `containing`.")


class RunLine(BaseModel):
    run_id: str
    video: str
    question: str
    status: str
    steps: int


class Runs(BaseModel):
    runs: list[RunLine]


def build_server(service: Service) -> MCPServer:
    # Below ERROR, the providers' clients log their requests and their servers' replies.
    server = MCPServer("videoloop", version=version("videoloop"), log_level="ERROR")
    listing = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    working = ToolAnnotations(destructive_hint=False, open_world_hint=service.config.access.allow_urls)

    description = f"{service.description} If the reply has no images, show_frames displays its frames."

    @server.tool(description=description, annotations=working)
    async def ask_video(
        video: VideoArgument,
        question: QuestionArgument,
        context: Context[Any, Any],
        options: OptionsArgument = None,
        subtitles: SubtitlesArgument = None,
    ) -> Answered:
        return await _answer(service, service.asking(video, question, options, subtitles), context)

    @server.tool(annotations=working)
    async def resume_run(run_id: str, context: Context[Any, Any]) -> Answered:
        """Continue a run that timed out, was cancelled or failed. A finished run gives its answer again."""
        return await _answer(service, service.resuming(run_id), context)

    # Several clients discard the images of any reply that has structured content, so this one has none.
    @server.tool(annotations=listing, structured_output=False)
    def show_frames(run_id: str) -> CallToolResult:
        """Display a frame of each moment that a finished run cites. It calls no model."""
        try:
            if (result := service.run(run_id).status().result) is None:
                raise InputError(f"Run {run_id} has no answer yet. Continue it with resume_run.")
        except (VideoLoopError, OSError) as error:
            return _failure(error)
        images = image_blocks(evidence_frames(result, service.config.home))
        return CallToolResult(content=images or [TextContent(text="The answer has no frames.")])

    @server.tool(annotations=listing)
    def list_videos(containing: Words = "") -> Videos:
        """List the video and audio files that can be asked about."""
        words = containing.casefold().split()
        paths = map(str, service.library.videos())
        found = list(
            islice((p for p in paths if all(word in p.casefold() for word in words)), MAX_VIDEOS + 1)
        )
        return Videos(videos=found[:MAX_VIDEOS], more=len(found) > MAX_VIDEOS)

    @server.tool(annotations=listing)
    def list_runs() -> Runs:
        """List this server's latest runs, newest first, to find one for resume_run."""
        return Runs(runs=list(map(_run_line, islice(service.runs(), MAX_RUNS))))

    return server


def _run_line(run: Run) -> RunLine:
    record = run.record()
    try:
        status = run.status()
        state, steps = standing(run, status), status.steps
    except (VideoLoopError, OSError):  # resume_run names the file.
        state, steps = "damaged", 0
    return RunLine(
        run_id=run.id,
        video=record.url or str(record.video),
        question=excerpt(record.question, 200),
        status=state,
        steps=steps,
    )


async def _answer(service: Service, job: ServiceCall, context: Context[Any, Any]) -> CallToolResult:
    try:
        result = await _with_progress(service, job, context)
    except (VideoLoopError, OSError) as error:
        return _failure(error)
    frames = await asyncio.to_thread(evidence_frames, result, service.config.home)
    return CallToolResult(
        content=[TextContent(text=describe_result(result)), *image_blocks(frames)],
        structured_content=AnswerReply(**dict(result), frames=frames).model_dump(mode="json"),
    )


def _failure(error: Exception) -> CallToolResult:
    return CallToolResult(content=[TextContent(text=describe_failure(error))], is_error=True)


async def _with_progress(service: Service, job: ServiceCall, context: Context[Any, Any]) -> Result:
    loop = asyncio.get_running_loop()
    news: asyncio.Queue[str | None] = asyncio.Queue()
    latest = "Opening the video"

    def listen(event: Event) -> None:
        nonlocal latest
        if (text := describe_event(event)) and text != latest:
            latest = text
            # The client may have left, and the node must still end, so that its calls are kept.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(news.put_nowait, text)

    work = asyncio.create_task(service.ado(job, listen))
    work.add_done_callback(lambda _: news.put_nowait(None))
    try:
        # A count with no total, since nobody knows how many steps an answer will take.
        for sent in count(1):
            try:
                message = await asyncio.wait_for(news.get(), HEARTBEAT_SECONDS)
            except TimeoutError:
                message = latest
            if message is None:
                break
            await context.report_progress(sent, message=message)
        return await work
    finally:
        work.cancel()
