"""A picture of each moment that an answer cites, in the two forms that MCP clients keep."""

import base64
from contextlib import suppress
from pathlib import Path

from mcp.types import ContentBlock, ImageContent, TextContent
from pydantic import BaseModel, Field

from videoloop.errors import VideoLoopError
from videoloop.media.frames.images import load_image
from videoloop.report.moments import moments
from videoloop.report.source import ReportSource
from videoloop.result import Result
from videoloop.runs.store import Home
from videoloop.utils.files import write_atomically
from videoloop.utils.text import clock, seconds

MAX_FRAMES = 6
FRAME_SIDE = 768


class EvidenceFrame(BaseModel):
    """Holds a path, because clients give structured content to their model as text."""

    time: float = Field(description="Seconds from the start of the video.")
    path: Path = Field(description="A JPEG file, which lasts as long as the run.")


def evidence_frames(result: Result, home: Home) -> list[EvidenceFrame]:
    """Those that can be read. An answer is worth having without them."""
    frames, run = [], home.run(result.run_id)
    with suppress(VideoLoopError, OSError):
        for moment in moments(ReportSource.open(run, home), result.evidence[:MAX_FRAMES]):
            with suppress(VideoLoopError, OSError):
                frame = moment.frame()
                if jpeg := load_image(frame, max_side=FRAME_SIDE) if isinstance(frame, Path) else frame:
                    path = run.path / "evidence" / f"{seconds(moment.time)}s.jpg"
                    write_atomically(path, jpeg)
                    frames.append(EvidenceFrame(time=moment.time, path=path))
    return frames


def image_blocks(frames: list[EvidenceFrame]) -> list[ContentBlock]:
    """Each image after its label."""
    blocks: list[ContentBlock] = []
    for frame in frames:
        data = base64.b64encode(frame.path.read_bytes()).decode()
        blocks.append(TextContent(text=f"Frame at {clock(frame.time)}:"))
        blocks.append(ImageContent(data=data, mime_type="image/jpeg"))
    return blocks
