"""`list_videos`. It reads only the header of a file that is new, since opening one reads all of it."""

import time
from itertools import islice, takewhile
from pathlib import Path
from typing import Literal

import av
from pydantic import BaseModel, Field

from videoloop.control import Control
from videoloop.errors import VideoLoopError
from videoloop.index import Source, seconds_to_build
from videoloop.integrations.base import (
    AgentTool,
    Notes,
    OffsetArgument,
    ToolArguments,
    ToolReply,
    few_notes,
    page_text,
)
from videoloop.integrations.service import Service
from videoloop.media.subtitles.sidecars import SHARED_EXTENSIONS, sidecars
from videoloop.media.transcript import SubtitleTranscript
from videoloop.media.video.cache import has_fingerprint
from videoloop.media.video.container import open_container
from videoloop.runs.library import Library
from videoloop.utils.text import excerpt, one_line, span

MAX_VIDEOS = 200
PATIENCE_SECONDS = 5


class WhichVideos(ToolArguments):
    containing: str = Field("", description="Only paths that hold all these words, in any case.")
    offset: OffsetArgument = 0


class Details(BaseModel):
    video: str
    duration: float | None = None
    words: Literal["subtitles", "transcribed", "untranscribed", "none"] | None = None
    indexed: list[Source] = Field([], description="What can be searched without a wait.")
    error: str | None = None

    def line(self) -> str:
        length = span(round(self.duration, 1)) if self.duration else "length unknown"
        facts = f"{length}; words: {self.words}; indexed: {', '.join(self.indexed) or 'nothing'}"
        return one_line(f"- {self.video}: {self.error or facts}")


class Videos(BaseModel):
    videos: list[str]
    details: list[Details] = Field(description="Of the first videos: all, unless that would be slow.")
    more: bool = Field(description="Whether some were left out. Use `containing` or `offset`.")
    warnings: Notes


def list_videos(given: WhichVideos, service: Service, control: Control) -> ToolReply:
    words, listing = given.containing.casefold().split(), service.finder.listing()
    paths = (p for p in listing if all(word in p.casefold() for word in words))
    page, more = list(islice(paths, given.offset, given.offset + MAX_VIDEOS)), next(paths, None) is not None
    deadline = time.monotonic() + PATIENCE_SECONDS
    details = [_details(p, service.library) for p in takewhile(lambda _: time.monotonic() < deadline, page)]
    bare = [f"- {one_line(path)}" for path in page[len(details) :]]
    late = [f"The last {len(bare)} were not examined. Name them in `containing`."] if bare else []
    notes = few_notes([*late, *listing.warnings])
    lines = [*(one.line() for one in details), *bare] or ["There are no such videos."]
    return ToolReply(
        page_text(lines, notes, given.offset + MAX_VIDEOS if more else None),
        Videos(videos=page, details=details, more=more, warnings=notes),
    )


def _details(name: str, library: Library) -> Details:
    try:
        if not has_fingerprint(Path(name), library.home.cache):
            return _from_header(Path(name))
        video = library.open(name)
        transcript, details = (
            library.transcript(video),
            Details(video=name, duration=video.duration, words="none"),
        )
        details.indexed = [source for source, left in seconds_to_build(video, transcript).items() if not left]
        if isinstance(transcript, SubtitleTranscript):
            details.words = "subtitles"
        elif transcript:
            details.words = "untranscribed" if transcript.pending(0, video.duration) else "transcribed"
        return details
    except (VideoLoopError, OSError) as error:
        return Details(video=name, error=excerpt(str(error), 300))


def _from_header(path: Path) -> Details:
    has_sidecar = any(file.suffix.lower() not in (*SHARED_EXTENSIONS, ".txt") for file, _ in sidecars(path))
    with open_container(path) as container:
        tracks = [stream.codec_context for stream in container.streams.subtitles]
        has_subtitles = has_sidecar or any(track and track.codec.text_sub for track in tracks)
        return Details(
            video=str(path),
            duration=container.duration and round(container.duration / av.time_base, 2),
            words="subtitles" if has_subtitles else "untranscribed" if container.streams.audio else "none",
        )


LIST_VIDEOS = AgentTool(
    "list_videos",
    "List the video and audio files that may be read, each with its length, its words and what is indexed.",
    WhichVideos,
    list_videos,
    Videos,
)
