"""The tools with which another agent's own model does the looking. They need no key, and make no run."""

import math
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from videoloop.control import Control
from videoloop.errors import InputError
from videoloop.index import SOURCES, Moment, Query, Source
from videoloop.integrations.base import (
    MAX_OFFSET,
    AgentTool,
    EndArgument,
    NextOffset,
    Notes,
    OffsetArgument,
    SpeakerArgument,
    StartArgument,
    ToolArguments,
    ToolReply,
    VideoArgument,
    few_notes,
    page_of,
    page_text,
)
from videoloop.integrations.frames import ShownFrame
from videoloop.integrations.listing import LIST_VIDEOS
from videoloop.integrations.service import Service
from videoloop.media.cues import Cue
from videoloop.media.download.fetch import is_url, public_url, without_login
from videoloop.media.frames.sampling import Sampling
from videoloop.media.frames.sheets import TILES, contact_sheets
from videoloop.media.transcript import write_cues
from videoloop.media.video.info import Video
from videoloop.memory.budget import UNLIMITED
from videoloop.runs.frames import DEFAULT_FRAMES, DEFAULT_TILES, TILE_SIDE, frames_of, part_of
from videoloop.runs.search import Search
from videoloop.tools.base import Seconds, with_notes
from videoloop.tools.transcribe import as_lines, by, matches_of
from videoloop.utils.progress import Progress
from videoloop.utils.text import clock, excerpt, one_line, plural, span

MAX_MOMENTS = 30
TEXT_CHARACTERS = 1000
MAX_FRAMES = 16
MAX_TILES = 4 * TILES
# Few frames usually mean a close look, and many a survey.
SIDE_UP_TO_COUNT = {2: 1280, 8: 768, MAX_FRAMES: 512}


class WhatToFind(ToolArguments):
    query: str = Field(description="A short description of one thing, or words that are said or written.")
    video: str | None = Field(None, description="A video, or a folder of them. Default: all the folders.")
    sources: list[Source] = Field(
        [], description="Default: all. `text` is text on screen. `speech` is the quickest to index."
    )
    speaker: SpeakerArgument = None
    start: StartArgument = None
    end: EndArgument = None
    all: bool = Field(False, description="Every occurrence of the words, said or written, and their count.")
    limit: int = Field(10, ge=1, le=MAX_MOMENTS, description="How many moments to return, unless all.")
    offset: OffsetArgument = 0


class Hit(BaseModel):
    video: str
    start: float
    end: float
    time: float = Field(description="The frame that matched best, or where the best words begin.")
    score: float = Field(description="From 0 to 1. It ranks moments, and is no probability.")
    source: Source
    text: str = Field(description="The words said or written. Empty for a picture.")


class SearchReply(BaseModel):
    moments: list[Hit] = Field(description="Best first or, with `all`, in order of file and time.")
    count: int | None = Field(description="With `all`, the occurrences on all pages.")
    next_offset: NextOffset
    warnings: Notes
    notes: list[str] = Field(description="The same as `warnings`.")


def search_videos(given: WhatToFind, service: Service, control: Control) -> ToolReply:
    if not given.query.strip():
        raise InputError("The query is empty.")
    start, end = given.start or 0.0, math.inf if given.end is None else given.end
    if end <= start:
        raise InputError("The range is empty. Give an end after its start.")
    names = service.finder.videos_in(given.video)
    query, limit = Query(given.query, None, control.progress), given.offset + given.limit + 1
    sources = given.sources or SOURCES
    search = Search(service.library, query, sources, start, end, limit, given.speaker, every=given.all)
    found = search.among(names, control.progress)
    # A download lies in the cache, which callers may not name.
    url = without_login(names[0]) if is_url(names[0]) else None
    most, count = (MAX_OFFSET, len(found)) if given.all else (given.limit, None)
    page, following = page_of((_hit(moment, url) for moment in found), given.offset, most)
    notes = few_notes(found.warnings)
    outcome = (
        f"{plural(count, 'occurrence')} in all" if count else f"{plural(len(page), 'moment')}, best first"
    )
    outcome = outcome if found else "nothing found, which proves no absence"
    header = f"Searched {plural(len(names) - len(search.failures), 'video')}: {outcome}."
    return ToolReply(
        page_text([header, *map(_line, page)], notes, following),
        SearchReply(moments=page, count=count, next_offset=following, warnings=notes, notes=notes),
    )


def _hit(moment: Moment, url: str | None) -> Hit:
    return Hit(
        video=url or str(moment.video),
        start=round(moment.start, 2),
        end=round(moment.end, 2),
        time=round(moment.instant, 2),
        score=round(moment.score, 3),
        source=moment.source,
        text=excerpt(one_line(moment.text), TEXT_CHARACTERS),
    )


def _line(hit: Hit) -> str:
    where = f"- {one_line(hit.video)}, {span(hit.start, hit.end)}"
    if hit.source == "speech":
        return f"{where}, said: {hit.text}"
    what = f"on screen: {hit.text}" if hit.text else "the picture may show it"
    return f"{where}, best at {span(hit.time)}, {what}"


SEARCH_VIDEOS = AgentTool(
    "search_videos",
    "Find moments in one video or many, by what is shown, said or written on screen. A hit is only a lead: "
    "check it with get_frames or read_transcript. A video's first search builds its index, which can take "
    "minutes. After a timeout, repeat the call: that work goes on, and is kept. To wait less, name one "
    "video, a source or a range. {scope}",
    WhatToFind,
    search_videos,
    SearchReply,
)


class WhichWords(ToolArguments):
    video: VideoArgument
    query: str | None = Field(
        None, description="Keywords: only lines with any of them, and their neighbours."
    )
    speaker: SpeakerArgument = None
    start: StartArgument = None
    end: EndArgument = None
    offset: OffsetArgument = 0


class Line(BaseModel):
    start: float
    end: float
    text: str
    speaker: str | None


class TranscriptReply(BaseModel):
    cues: list[Line]
    next_offset: NextOffset
    duration: float = Field(description="The whole video's, in seconds.")
    source: str = Field(description="Where the words come from.")
    notes: Notes


def read_transcript(given: WhichWords, service: Service, control: Control) -> ToolReply:
    progress = control.progress
    video, title = _open(given.video, service, progress)
    start, end = part_of(video, given.start, given.end)
    if start == end:
        raise InputError("The range is empty. Give an end after its start.")
    if (words := service.library.words(video, progress, speaker=given.speaker)) is None:
        raise InputError(f"{title} has neither subtitles nor sound, so there are no words to read.")
    cues, source = as_lines(words.between(start, end), UNLIMITED), words.transcript.source
    header = f"Transcript of {title}, from {source}. Times are seconds."
    nothing = f"Nothing is said{by(words.speakers)} in this range."
    if given.query and (heard := list(cues)):
        exact, near, whole = matches_of(given.query, [cue.words for cue in heard])
        wanted = {number + step for number in (*exact, *near) for step in (-1, 0, 1)}
        cues = (cue for number, cue in enumerate(heard) if number in wanted)
        header += f" {whole} of {plural(len(heard), 'line')} match, and {len(near)} have a near spelling."
        if partly := len(exact) - whole:
            header += f" {partly} more have only some of the words."
        nothing = "Matching is by word. Try other words, or search_videos, which also matches by meaning."
    lines = (Line(start=cue.start, end=cue.end, text=cue.words, speaker=cue.speaker) for cue in cues)
    page, following = page_of(lines, given.offset)
    notes = few_notes(words.warnings)
    said = [Cue(line.start, line.end, line.text).said_by(line.speaker) for line in page]
    nothing = "There are no more lines." if given.offset else nothing
    return ToolReply(
        page_text([header, write_cues(said) or nothing], notes, following),
        TranscriptReply(
            cues=page, next_offset=following, duration=video.duration, source=source, notes=notes
        ),
    )


class WhichFrames(ToolArguments):
    video: VideoArgument
    timestamps: list[Seconds] = Field(
        [], max_length=MAX_TILES, description="The seconds to show. Or else give a range and a count."
    )
    start: StartArgument = None
    end: EndArgument = None
    count: int | None = Field(
        None,
        ge=1,
        le=MAX_TILES,
        description=f"From the range. Default: {DEFAULT_FRAMES}, or {DEFAULT_TILES} on sheets.",
    )
    sheet: bool = Field(False, description=f"Tile them {TILES} to a picture, each under its time.")
    sampling: Sampling = Field(
        "even", description="distinct picks frames of the range that are unlike each other."
    )
    crop: list[float] = Field([], description="Zoom in: left, top, right, bottom, each from 0 to 1.")


def get_frames(given: WhichFrames, service: Service, control: Control) -> ToolReply:
    count = len(given.timestamps) or given.count or (DEFAULT_TILES if given.sheet else DEFAULT_FRAMES)
    if count > MAX_FRAMES and not given.sheet:
        raise InputError(f"Ask for up to {MAX_FRAMES} frames, or for up to {MAX_TILES} with sheet=true.")
    video, title = _open(given.video, service, control.progress)
    found = frames_of(
        video,
        given.timestamps,
        (given.start, given.end),
        count,
        sampling=given.sampling,
        crop=given.crop,
        side=TILE_SIDE
        if given.sheet
        else next(side for most, side in SIDE_UP_TO_COUNT.items() if count <= most),
        progress=control.progress,
    )
    if given.sheet:
        shown = [ShownFrame(f"{sheet.label}:", sheet.jpeg) for sheet in contact_sheets(found.frames)]
    else:
        shown = [ShownFrame(f"Frame at {span(f.time)} ({clock(f.time)}):", f.jpeg) for f in found.frames]
    header = f"{plural(len(found.frames), 'frame')} of {title}."
    return ToolReply(with_notes([header], few_notes(found.problems)), frames=shown)


def _open(given: str, service: Service, progress: Progress) -> tuple[Video, str]:
    """The video, and its name and length as a reply gives them."""
    name = service.finder.video(given)
    video = service.library.open(name, progress)
    title = public_url(name) if is_url(name) else one_line(Path(name).name)
    return video, f"{title} ({span(video.duration)} long)"


READ_TRANSCRIPT = AgentTool(
    "read_transcript",
    "Read what is said in a video, with times in seconds, a page at a time. Without subtitles, the speech is "
    "transcribed first. After a timeout, repeat the call: that work goes on, and is kept.",
    WhichWords,
    read_transcript,
    TranscriptReply,
)
# Several clients discard the images of any reply that has structured content, so this has no output.
GET_FRAMES = AgentTool(
    "get_frames",
    f"See up to {MAX_FRAMES} frames of a video: at given times, or spread over a range or the whole of it. "
    f"To survey, set sheet, which shows up to {MAX_TILES}. Fewer frames come larger, so ask for one or two, "
    "or crop, to read text and see small things.",
    WhichFrames,
    get_frames,
)
LOOKING: tuple[AgentTool[Any], ...] = (LIST_VIDEOS, SEARCH_VIDEOS, READ_TRANSCRIPT, GET_FRAMES)
