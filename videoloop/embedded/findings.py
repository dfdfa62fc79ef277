"""What the embedded roles tell each other, inside the `meta` of actions, observations and memory."""

from collections.abc import Iterable, Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict

from videoloop.embedded.plan import Plan
from videoloop.index import Source
from videoloop.memory.document import Entry
from videoloop.memory.steps import FrameNotes, ObservationData, Step
from videoloop.utils.text import Span

FOUND = 1.0
"""The score from which a target counts as found."""

_WRONG_SOURCE = 2.0
_SHARE_OF_BEST, _SLACK = 0.6, 0.75


class Task(BaseModel):
    """An action's `meta`."""

    phase: str
    hints: int
    """How many had been given."""
    plan: Plan
    depth: Literal["glance", "read"] = "glance"
    """For the analyst: score frames quickly, or put the question to them."""

    @classmethod
    def of(cls, step: Step) -> "Task | None":
        """None for a chat model's step, or an earlier release's."""
        return cls.model_validate(step.meta) if step.meta and "phase" in step.meta else None


class Finding(BaseModel):
    """A frame or a passage."""

    model_config = ConfigDict(frozen=True)

    start: float
    end: float
    source: Source
    scores: tuple[float, ...]
    """One for each target of the plan, in its order."""
    text: str = ""
    """The words said or written there, in brief."""
    passage: str = ""
    """All of them, where they are on the question's subject."""
    reply: str = ""
    """The answer from this finding alone, if it is well backed."""
    votes: tuple[float, ...] = ()
    """A frame's log probability for each option."""

    @property
    def span(self) -> Span:
        return self.start, self.end

    @property
    def spoken(self) -> bool:
        return self.source == "speech"

    def render(self) -> str:
        what = f"Said: {self.text}" if self.spoken else f"Written: {self.text}" if self.text else "A frame."
        reply = f" Answer: {self.reply}." if self.reply else ""
        return what + reply


def in_entry(entry: Entry, plan: Plan) -> Finding | None:
    """An earlier question's scores are for other targets."""
    found = Finding.model_validate(entry.meta) if entry.meta and not entry.question else None
    return found if found and len(found.scores) == len(plan.targets) else None


def in_observation(data: ObservationData | None) -> list[Finding]:
    return list(map(Finding.model_validate, data.frames)) if isinstance(data, FrameNotes) else []


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """One for each moment, the later given winning, in the order of time."""
    latest = {(finding.span, finding.spoken): finding for finding in findings}
    return [latest[key] for key in sorted(latest)]


def score(finding: Finding, target: int, spoken: bool | None = None) -> float:
    """Lowered if the question asks for speech and this is a frame, or the reverse."""
    return finding.scores[target] - (_WRONG_SOURCE if spoken is not None and spoken != finding.spoken else 0)


def ranked(findings: Iterable[Finding], target: int = 0, spoken: bool | None = None) -> list[Finding]:
    return sorted(findings, key=lambda finding: -score(finding, target, spoken))


def sightings(findings: Sequence[Finding], target: int, spoken: bool | None = None) -> list[Finding]:
    """The findings about as good as the best one, in the order of time. Each counts for one target only."""
    own = [finding for finding in findings if finding.scores[target] == max(finding.scores)]
    best = max((score(finding, target, spoken) for finding in own), default=0)
    least = min(best - _SLACK, best * _SHARE_OF_BEST)
    return distinct(finding for finding in own if score(finding, target, spoken) >= least)
