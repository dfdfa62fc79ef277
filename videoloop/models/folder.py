"""The policy for a folder: all that it is allowed to know, and what it can do."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from pydantic import BaseModel, Field

from videoloop.index import PART_NAMES, Source
from videoloop.memory.steps import Step
from videoloop.outcome import Evidence, StoredResult
from videoloop.settings import Settings
from videoloop.tools.answer import Answer
from videoloop.tools.base import Action, Arguments, Question, Seconds
from videoloop.usage import Usage
from videoloop.utils.text import excerpt, one_line, plural

FEWEST_STEPS = 4
"""In which a video can be searched, read, looked at and answered."""
LISTED = 100
LEADS_SHOWN = 10
MOMENTS_SHOWN = 2
MOST_CITATIONS = 1000


class SearchFolder(Action):
    """Search every video for one thing that is shown, said or written on screen."""

    tool = "search"

    query: str = Field(description="A short description, or words that would be said.")


class Investigate(Action):
    """Have each of these videos investigated, by an agent that can read its words and look at its frames."""

    tool = "investigate"

    videos: list[int] = Field(description="Their numbers, the likeliest first.")
    question: str = Field(
        description="What to find out in each. The agent sees only its own video and this, so say it in full."
    )


class VideoCitation(Arguments):
    video: int = Field(description="Its number.")
    start: Seconds
    end: Seconds


class FolderAnswer(Answer):
    """Give the final answer, with the moments that prove it."""

    evidence: list[VideoCitation] = Field([], max_length=MOST_CITATIONS)  # type: ignore[assignment]
    found: bool = Field(
        True, description="false unless the findings show the answer. With options, still guess."
    )


class Listed(BaseModel):
    """A video of the folder. Its place in the listing, from 1, is the number that the policy knows it by."""

    name: str
    """Its path inside the folder."""
    duration: float = 0
    unindexed: list[Source] = []
    """What it has that a search cannot find."""
    name_only: bool = False
    """A search can find nothing of it but its name."""
    matched: bool = False
    """Some search has found it."""
    error: str | None = None
    earlier_run: str | None = None
    """Its run for the question that this one follows."""


class Lead(BaseModel):
    """A video that a search found, and its best moments in words."""

    number: int
    score: float
    moments: list[str]


class Investigation(BaseModel):
    """One video's ordinary run. Its id is checkpointed before it starts, so a resume finds it again."""

    number: int
    question: str
    run_id: str
    hints: int = 0
    """How many hints had been given when it was chosen."""
    has_begun: bool = False
    steps: int = 0
    usage: Usage = Usage()
    result: StoredResult | None = None
    error: str | None = None

    @property
    def has_ended(self) -> bool:
        return bool(self.result or self.error)

    @property
    def evidence(self) -> list[Evidence]:
        """Only what its run really saw or heard."""
        return [cited for cited in self.result.evidence if cited.seen] if self.result else []

    @property
    def contradicting(self) -> list[Evidence]:
        """The citations for which its answer was withdrawn."""
        return [lead for lead in self.result.leads if lead.support == "contradicts"] if self.result else []


class Findings(BaseModel):
    """What a question about a folder has come to so far."""

    settings: Settings
    listing: list[Listed] = []
    ranking: list[Lead] = []
    """From the search for the question itself, best first."""
    investigations: list[Investigation] = []
    """In the order in which they were chosen."""
    history: list[Step] = []
    """The folder's own steps. They are numbered together with those of the investigations."""
    own_usage: Usage = Usage()
    overlap: float = 0
    """The seconds that would be counted more than once, because investigations ran side by side."""
    hint_texts: list[str] = []
    """The hints as they were typed, which each video's run is given."""

    @property
    def ended(self) -> list[Investigation]:
        return [one for one in self.investigations if one.has_ended]

    @property
    def waiting(self) -> list[Investigation]:
        return [one for one in self.investigations if not one.has_ended]

    @property
    def steps(self) -> int:
        return len(self.history) + sum(one.steps for one in self.investigations)

    @property
    def usage(self) -> Usage:
        total = self.own_usage
        for spent in (one.usage for one in self.investigations):
            total = total.at(total.seconds + spent.seconds)
            for role, spend in spent.roles.items():
                total = total.with_call(role, spend)
        return total.at(total.seconds - self.overlap)

    def video(self, number: int) -> Listed:
        return self.listing[number - 1]

    def unopened(self) -> list[Listed]:
        opened = {one.number for one in self.ended}
        return [one for number, one in enumerate(self.listing, 1) if number not in opened and not one.error]

    def unindexed(self) -> str:
        """A sentence on what a search cannot find, if there is any such thing."""
        counts = Counter(source for one in self.listing if not one.error for source in one.unindexed)
        gaps = [f"{PART_NAMES[source]} of {plural(count, 'video')}" for source, count in counts.items()]
        return f"Not indexed: {', '.join(gaps)}." if gaps else ""

    def title(self, number: int) -> str:
        return f"[{number}] {excerpt(one_line(self.video(number).name), 200)}"


@dataclass(frozen=True)
class FolderInput:
    question: Question
    findings: Findings
    offered: Sequence[type[Action]]
    spent: Sequence[str] = ()
    """A sentence on each limit that is set."""
    notice: str = ""
    """Why the answer is forced or was refused."""


class FolderPolicy(Protocol):
    def decide(self, given: FolderInput, /) -> Action: ...


def videos_affordable(steps: int) -> int:
    return max(1, steps // FEWEST_STEPS)


def describe_leads(leads: Sequence[Lead], findings: Findings) -> str:
    lines = [f"{plural(len(leads), 'video')} matched."] if leads[LEADS_SHOWN:] else []
    for lead in leads[:LEADS_SHOWN]:
        lines += [findings.title(lead.number), *(f"- {moment}" for moment in lead.moments[:MOMENTS_SHOWN])]
    if rest := leads[LEADS_SHOWN:]:
        more = f", and {len(rest) - LISTED:,} more that are not listed" if rest[LISTED:] else ""
        lines.append(f"Weaker matches in: {', '.join(str(lead.number) for lead in rest[:LISTED])}{more}.")
    return "\n".join(lines) or "Nothing matched."
