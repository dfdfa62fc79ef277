"""Frames for a calling agent: those of an answer's moments, and any others, small enough to send."""

import base64
import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image
from pydantic import BaseModel, Field

from videoloop.errors import VideoLoopError
from videoloop.media.frames.images import load_image, to_jpeg
from videoloop.outcome import StoredResult
from videoloop.report.moments import CitedMoment, moments
from videoloop.report.source import ReportSource
from videoloop.runs.store import Home
from videoloop.utils.files import write_atomically
from videoloop.utils.text import clock, one_line, seconds

MAX_FRAMES = 6
FRAME_SIDE = 768
# Claude Desktop refuses a reply over 1 MB, and base64 adds a third.
MAX_REPLY_BYTES = 700_000


@dataclass(frozen=True)
class ShownFrame:
    label: str
    jpeg: bytes

    @property
    def encoded(self) -> str:
        return base64.b64encode(self.jpeg).decode()


class EvidenceFrame(BaseModel):
    """Holds a path, because clients give structured content to their model as text."""

    video: Path
    time: float = Field(description="Seconds from the start of the video.")
    path: Path = Field(description="A JPEG file, which lasts as long as the run.")

    def shown(self, result: StoredResult) -> ShownFrame:
        where = f" of {one_line(self.video.name)}" if result.videos else ""
        return ShownFrame(f"Frame{where} at {clock(self.time)}:", self.path.read_bytes())


def evidence_frames(result: StoredResult, home: Home) -> list[EvidenceFrame]:
    """Those that can be read. An answer is worth having without them."""
    with suppress(VideoLoopError, OSError):
        source = ReportSource.open(home.run(result.run_id), home)
        return list(filter(None, map(_filed, moments(source, result.evidence[:MAX_FRAMES] or result.leads))))
    return []


def _filed(moment: CitedMoment) -> EvidenceFrame | None:
    with suppress(VideoLoopError, OSError):
        frame, source = moment.frame(), moment.source
        if jpeg := load_image(frame, max_side=FRAME_SIDE) if isinstance(frame, Path) else frame:
            write_atomically(path := source.run.path / "evidence" / f"{seconds(moment.time)}s.jpg", jpeg)
            return EvidenceFrame(video=source.record.video, time=moment.time, path=path)
    return None


def within_one_reply(frames: Sequence[ShownFrame]) -> Sequence[ShownFrame]:
    """All of them, scaled down if need be."""
    fitted, scale = frames, 1.0
    while sum(len(frame.jpeg) for frame in fitted) > MAX_REPLY_BYTES:
        scale *= 0.8
        fitted = [replace(frame, jpeg=_scaled(frame.jpeg, scale)) for frame in frames]
    return fitted


def _scaled(jpeg: bytes, scale: float) -> bytes:
    image = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
    return to_jpeg(image, max_side=round(max(image.size) * scale))
