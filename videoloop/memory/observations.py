"""What a tool found, as data. Models are shown text, and code reads these."""

from typing import Literal

from pydantic import BaseModel

from videoloop.media.cues import Cue
from videoloop.memory.document import Meta


class TranscriptPage(BaseModel):
    cues: list[Cue]
    next_start: float | None = None
    """Where the next page begins, if one follows."""
    next_skip: int = 0


class FrameNotes(BaseModel):
    """What an analyst passes to the other roles about each frame."""

    frames: list[Meta]


class SearchHit(BaseModel):
    start: float
    end: float
    time: float
    """The instant that matched best."""
    score: float
    source: Literal["picture", "speech", "text"]
    text: str
    query: str = ""
    """Which query found it, if there were several."""


class SearchResults(BaseModel):
    moments: list[SearchHit]
    """Best first, for each query in turn."""
    cues: list[Cue] = []
    """The lines of the speech that was found."""


ObservationData = TranscriptPage | FrameNotes | SearchResults
