"""A scored frame or passage, and the line of text that carries it through observations and memory."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from videoloop.memory.document import Entry
from videoloop.models.embedded.times import Span
from videoloop.utils.text import seconds

FOUND = 1.5
"""The score from which a target counts as found."""

_TEXT = re.compile(r"(Seen|Said): (.*) \(match ([-+]\d+\.\d(?: [-+]\d+\.\d)*)\)")
_LINE = re.compile(r"\[(\d+(?:\.\d+)?)\] (.*)")


@dataclass(frozen=True, order=True)
class Finding:
    start: float
    end: float
    spoken: bool
    text: str
    scores: tuple[float, ...]
    """One for each target of the plan, in its order."""

    @property
    def span(self) -> Span:
        return self.start, self.end

    def entry_text(self) -> str:
        scores = " ".join(f"{score:+.1f}" for score in self.scores)
        return f"{'Said' if self.spoken else 'Seen'}: {self.text} (match {scores})"

    def line(self) -> str:
        return f"[{seconds(self.start)}] {self.entry_text()}"


def rounded(scores: Iterable[float]) -> tuple[float, ...]:
    """As precise as their text, so that a finding is the same after a trip through memory."""
    return tuple(round(score, 1) for score in scores)


def in_entry(entry: Entry, targets: int) -> Finding | None:
    if entry.start is None:
        return None
    return _parse(entry.text, entry.start, entry.start if entry.end is None else entry.end, targets)


def in_observation(observation: str, targets: int) -> list[Finding]:
    lines = filter(None, map(_LINE.fullmatch, observation.splitlines()))
    return [found for line in lines if (found := _parse(line[2], float(line[1]), float(line[1]), targets))]


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """One for each moment, the later given winning, in the order of time."""
    return sorted({(finding.span, finding.spoken): finding for finding in findings}.values())


def _parse(text: str, start: float, end: float, targets: int) -> Finding | None:
    if not (parts := _TEXT.fullmatch(text)):
        return None
    scores = tuple(map(float, parts[3].split()))
    return Finding(start, end, parts[1] == "Said", parts[2], scores) if len(scores) == targets else None
