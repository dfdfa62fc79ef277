"""What a tool found, as data. Models are shown text, and code reads these."""

from typing import Literal

from pydantic import BaseModel

from videoloop.media.cues import Cue
from videoloop.memory.document import Scores


class TranscriptPage(BaseModel):
    cues: list[Cue]
    next_start: float | None = None
    """Where the next page begins, if one follows."""
    next_skip: int = 0


class ScoredFrame(BaseModel):
    time: float
    text: str
    scores: Scores


class FrameScores(BaseModel):
    """The embedded analyst's report."""

    frames: list[ScoredFrame]


class SearchHit(BaseModel):
    start: float
    end: float
    time: float
    """The instant that matched best."""
    score: float
    source: Literal["picture", "speech", "text"]
    text: str
    query: str = ""
    """Which of the embedded policy's queries found it."""


class SearchResults(BaseModel):
    moments: list[SearchHit]
    """Best first, for each query in turn."""
    cues: list[Cue] = []
    """The lines of the speech that was found."""


ObservationData = TranscriptPage | FrameScores | SearchResults
