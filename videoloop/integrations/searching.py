"""The tool with which another agent searches the index. It needs no key, and makes no run."""

import math
from typing import Annotated

from pydantic import BaseModel, Field

from videoloop.control import Control
from videoloop.errors import InputError
from videoloop.index import SOURCES, Moment, Query, Source
from videoloop.integrations.base import (
    AgentTool,
    EndArgument,
    MaybeEncoded,
    NextOffset,
    Notes,
    OffsetArgument,
    SpeakerArgument,
    StartArgument,
    ToolArguments,
    ToolReply,
    few_notes,
    page_of,
    page_text,
)
from videoloop.integrations.service import Service
from videoloop.media.download.fetch import is_url, without_login
from videoloop.runs.search import Search
from videoloop.utils.text import excerpt, one_line, plural, span

MAX_MOMENTS = 30
TEXT_CHARACTERS = 1000


class WhatToFind(ToolArguments):
    query: str = Field(description="A short description of one thing, or words that are said or written.")
    video: str | None = Field(None, description="A video, or a folder of them. Default: all the folders.")
    sources: Annotated[list[Source], MaybeEncoded] = Field(
        [], description="Default: all. `text` is text on screen. `speech` is the quickest to index."
    )
    speaker: SpeakerArgument = None
    start: StartArgument = None
    end: EndArgument = None
    limit: int = Field(10, ge=1, le=MAX_MOMENTS, description="How many moments to return.")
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
    moments: list[Hit] = Field(description="Best first.")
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
    search = Search(service.library, query, given.sources or SOURCES, start, end, limit, given.speaker)
    found = search.among(names, control.progress)
    # A download lies in the cache, which callers may not name.
    url = without_login(names[0]) if is_url(names[0]) else None
    page, following = page_of((_hit(moment, url) for moment in found), given.offset, given.limit)
    notes = few_notes(found.warnings)
    outcome = (
        f"{plural(len(page), 'moment')}, best first" if page else "nothing found, which proves no absence"
    )
    header = f"Searched {plural(len(names) - len(search.failures), 'video')}: {outcome}."
    return ToolReply(
        page_text([header, *map(_line, page)], notes, following),
        SearchReply(moments=page, next_offset=following, warnings=notes, notes=notes),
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
