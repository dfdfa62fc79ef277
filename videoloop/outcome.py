"""What a run finds. Each field of a result is declared here, and the graphs' schemas derive from it."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, PlainSerializer

from videoloop.usage import Usage


class Range(BaseModel):
    """Seconds from the start, as a player shows them."""

    model_config = ConfigDict(frozen=True)

    start: float
    end: float


Basis = Literal["picture", "speech"]
Support = Literal["supports", "contradicts", "unclear"]
FilePath = Annotated[Path, PlainSerializer(str, return_type=str)]
"""It is dumped as text, so that what holds it stays plain JSON."""


class Evidence(Range):
    note: str
    seen: bool
    """Whether the run really looked at a frame, or read words, from this span."""
    basis: list[Basis] = []
    """Which of the two it did."""
    video: FilePath | None = None
    """The file that the span is in."""
    support: Support | None = None
    """What a fresh look at this span says of the answer. None if it was not checked."""
    reason: str | None = None
    """Why the check says so."""


class Receipt(BaseModel):
    """How much of the picture was looked at for this question."""

    model_config = ConfigDict(frozen=True)

    frames: int
    longest_gap: float
    """The most seconds of the asked range without a frame."""


class Exchange(BaseModel):
    """A question that a follow-up builds on."""

    model_config = ConfigDict(frozen=True)

    run_id: str
    question: str
    options: list[str]
    answer: str | None
    """None if that run had not finished."""
    bounds: tuple[float, float] | None = None
    """The range that it was about."""
    found: bool = True
    evidence: list[Evidence] = []
    """Its citations, or its leads if nothing was found. They name their video only in a folder."""


class VideoOutcome(BaseModel):
    """What became of one video, in a question about a folder."""

    model_config = ConfigDict(frozen=True)

    video: Path
    status: str
    """`found`, `not_found`, `failed`, `unopened` or, until its run ends, `opened`. More may be added."""
    run_id: str | None = None
    """The ordinary run that investigated it."""
    question: str | None = None
    """What that run was asked."""
    answer: str | None = None
    unread: list[Range] = []
    """Where that run did not read the transcript."""
    error: str | None = None


class Verdict(BaseModel):
    """An answer that has been accepted."""

    model_config = ConfigDict(frozen=True)

    answer: str
    """The chosen option's text, or the answer to an open question."""
    choice: str | None
    """The chosen option's letter. None without options."""
    evidence: list[Evidence]
    found: bool = True
    """False when the run could not tell. `choice` is then a guess, and nothing is cited."""
    leads: list[Evidence] = []
    """When nothing was found, up to three moments that are the likeliest to hold the answer, best first."""
    output: Any = None
    """The answer in the caller's schema: JSON, or an instance if the schema was a Pydantic class."""
    complete: bool | None = None
    """For an answer that rests on there being nothing more, whether enough was seen or read. Else None."""


class StoredResult(Verdict):
    """The fields of `videoloop.Result`."""

    run_id: str
    status: str
    """`answered`, or `forced` when a limit ended the search. More values may be added."""
    steps: int
    usage: Usage
    run_dir: Path
    unread: list[Range]
    """Where the transcript was not read."""
    warnings: list[str]
    """What the run had to do without, such as a damaged part of the file."""
    videos: list[VideoOutcome] = []
    """For a folder, all its videos, those that were opened first. Empty for one video."""
    coverage: Receipt | None = None
    """None for a run that was stored without it."""
    asked_range: Range | None = None
    """All of the video, or the part that the question was about. None for a folder."""
    files: list[FilePath] = []
    """What the model's code made for the user."""
