"""What became of one question in one mode. docs/guides/evaluation.md describes the stored form."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from videoloop.outcome import Evidence, Support
from videoloop.settings import Mode
from videoloop.usage import Spend, Usage

Variant = Mode | Literal["no-briefing", "no-check", "no-video"]
"""A mode of the graph, `full` without one setting, or the same model guessing from the question alone."""


class Outcome(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    mode: Variant
    repeat: int
    """Counted from 1."""
    status: str
    """A result's status, or `failed`, or `unfinished` where the batch was stopped first."""
    run_id: str | None = None
    error: str | None = None
    answer: str | None = None
    choice: str | None = None
    found: bool | None = None
    """False where the run could not tell. None without a run's result."""
    correct: bool | None = None
    """None without an answer, or without a right answer to compare it with."""
    evidence: list[Evidence] = []
    support: Support | None = None
    """What the check said of the answer as a whole. None if it was not checked."""
    steps: int = 0
    usage: Usage = Usage()
    duration: float | None = None
    """Of the video."""
    frames: list[float] = []
    """The times of the frames that were looked at."""
    retrievable: list[bool] = []
    """Whether the blind judge was right from the context that the policy had after 0, 1, 2… steps."""
    judging: Spend = Spend()
    """What the judge's calls took, which `usage` leaves out."""

    @property
    def answered(self) -> bool:
        return self.answer is not None
