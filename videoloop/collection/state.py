"""The folder graph's state: `FolderState` for nodes, and `Channels`, its plain JSON, for checkpoints."""

from collections import Counter
from pathlib import Path
from typing import cast

from pydantic import BaseModel

from videoloop.index import PART_NAMES, Source
from videoloop.memory.filesystem import INPUTS
from videoloop.memory.steps import Step, ToolCall
from videoloop.result import Evidence, Result, VideoOutcome
from videoloop.runs import migrate
from videoloop.settings import Settings
from videoloop.state import Json, State
from videoloop.steering import Pause, Reply
from videoloop.tools.base import Verdict
from videoloop.usage import Usage
from videoloop.utils.text import plural, well_formed


class Channels(State, total=False):
    """The input and output are those of the graph for one video."""

    listing: list[Json]
    ranking: list[Json]
    investigations: list[Json]
    history: list[Json]
    own_usage: Json
    pause: Json | None
    reply: Json | None
    verdict: Json | None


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
    steps: int = 0
    usage: Usage = Usage()
    result: Result | None = None
    error: str | None = None

    @property
    def has_ended(self) -> bool:
        return bool(self.result or self.error)

    @property
    def evidence(self) -> list[Evidence]:
        """Only what its run really saw or heard."""
        return [cited for cited in self.result.evidence if cited.seen] if self.result else []


class FolderState(BaseModel):
    """A node changes it in place."""

    run_id: str
    settings: Settings
    format: int = migrate.FORMAT
    listing: list[Listed] = []
    ranking: list[Lead] = []
    """From the search for the question itself, best first."""
    investigations: list[Investigation] = []
    """Those that have ended, then the current one, then those that wait."""
    history: list[Step] = []
    """The folder's own steps. They are numbered together with those of the investigations."""
    artifacts: list[str] = [INPUTS]
    own_usage: Usage = Usage()
    hints: list[str] = []
    hint_texts: list[str] = []
    """The hints as they were typed, which each video's run is given."""
    action: ToolCall | None = None
    """From `decide` to the node that carries it out."""
    pause: Pause | None = None
    reply: Reply | None = None
    """From `await-reply` to `investigate`, with the pause that it answers."""
    verdict: Verdict | None = None
    limit_reached: str | None = None
    warnings: list[str] = []

    @classmethod
    def load(cls, stored: Channels) -> "FolderState":
        return cls.model_validate(stored if "format" in stored else migrate.folder_state(stored))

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
        return total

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

    def outcomes(self, folder: Path) -> list[VideoOutcome]:
        begun = [*self.ended, *self.waiting[:1]]
        numbers = {one.number for one in begun}
        opened = [
            VideoOutcome(
                video=folder / self.video(one.number).name,
                status=_status(one),
                run_id=None if one.error and not one.usage.calls else one.run_id,  # It may never have begun.
                question=one.question,
                answer=one.result and one.result.answer,
                unread=one.result.unread if one.result else [],
                error=one.error,
            )
            for one in begun
        ]
        rest = [
            VideoOutcome(
                video=folder / one.name, status="failed" if one.error else "unopened", error=one.error
            )
            for number, one in enumerate(self.listing, 1)
            if number not in numbers
        ]
        return opened + rest

    def dump(self) -> Channels:
        stored = self.model_dump(mode="json") | {"steps": self.steps}
        return cast(Channels, well_formed(stored | {"usage": self.usage.model_dump(mode="json")}))


def _status(investigation: Investigation) -> str:
    if investigation.result:
        return "found" if investigation.result.found else "not_found"
    return "failed" if investigation.error else "opened"
