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


class SearchResults(BaseModel):
    moments: list[SearchHit]
    """Best first."""


ObservationData = TranscriptPage | FrameScores | SearchResults
