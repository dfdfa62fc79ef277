"""A scored frame or passage, as the embedded roles pass it through observations and memory."""

from collections.abc import Iterable
from dataclasses import dataclass

from videoloop.memory.document import Entry, Scores
from videoloop.memory.observations import FrameScores, ObservationData
from videoloop.utils.text import Span

FOUND = 1.0
"""The score from which a target counts as found."""
WORDS = "words"
"""What a frame with no text lacks, if the question asks for a name or the like."""
SEARCH_STAGE, OUTLINE_STAGE = "Search", "Describe"


@dataclass(frozen=True, order=True)
class Finding:
    start: float
    end: float
    spoken: bool
    text: str
    scores: tuple[float, ...]
    """One for each target of the plan, in its order."""
    reply: str = ""
    written: str = ""
    lacks: tuple[str, ...] = ()

    @classmethod
    def of(cls, start: float, end: float, text: str, scores: Scores) -> "Finding":
        return cls(start, end, scores.spoken, text, scores.values, scores.reply, scores.written, scores.lacks)

    @property
    def span(self) -> Span:
        return self.start, self.end

    @property
    def stored_scores(self) -> Scores:
        return Scores(
            values=self.scores, spoken=self.spoken, reply=self.reply, written=self.written, lacks=self.lacks
        )


def rounded(scores: Iterable[float]) -> tuple[float, ...]:
    """As precise as they are shown."""
    return tuple(round(score, 1) for score in scores)


def in_entry(entry: Entry, targets: int) -> Finding | None:
    """An earlier question's scores are for other targets."""
    if entry.start is None or entry.question or not entry.scores or len(entry.scores.values) != targets:
        return None
    return Finding.of(entry.start, entry.start if entry.end is None else entry.end, entry.text, entry.scores)


def in_observation(data: ObservationData | None, targets: int) -> list[Finding]:
    frames = data.frames if isinstance(data, FrameScores) else []
    return [
        Finding.of(one.time, one.time, one.text, one.scores)
        for one in frames
        if len(one.scores.values) == targets
    ]


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """One for each moment, the later given winning, in the order of time."""
    return sorted({(finding.span, finding.spoken): finding for finding in findings}.values())
