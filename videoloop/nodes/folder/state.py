"""The folder graph's state: `FolderState` for nodes, and `State`, its plain JSON, for checkpoints."""

from pathlib import Path

from pydantic import Field

from videoloop.memory.filesystem import INPUTS
from videoloop.memory.steps import ToolCall
from videoloop.models.folder import Findings, Investigation
from videoloop.outcome import Verdict, VideoOutcome
from videoloop.runs import migrate
from videoloop.state import State, channels
from videoloop.steering import Pause, Reply
from videoloop.tools.base import SentBack
from videoloop.utils.text import well_formed


class FolderState(Findings):
    """A node changes it in place, so that the run's status is true in the middle of a long one."""

    run_id: str
    format: int = migrate.FORMAT
    artifacts: list[str] = Field([INPUTS])
    hints: list[str] = Field([])
    action: ToolCall | None = None
    """From `decide` to the node that carries it out."""
    pause: Pause | None = None
    reply: Reply | None = None
    """From `await-reply` to `investigate`, with the pause that it answers."""
    verdict: Verdict | None = None
    caveats: list[str] = Field([])
    """The warnings that belong to `verdict`."""
    sent_back: list[SentBack] = Field([])
    limit_reached: str | None = None
    warnings: list[str] = Field([])

    @classmethod
    def load(cls, stored: State) -> "FolderState":
        is_current = stored.get("format") == migrate.FORMAT
        return cls.model_validate(stored if is_current else migrate.folder_state(stored))

    def outcomes(self, folder: Path) -> list[VideoOutcome]:
        begun = [*self.ended, *self.waiting[:1], *(one for one in self.waiting[1:] if one.has_begun)]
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

    def dump(self) -> State:
        stored = self.model_dump(mode="json") | {"steps": self.steps}
        return well_formed(stored | {"usage": self.usage.model_dump(mode="json")})


FolderChannels = channels(FolderState.model_fields)


def _status(investigation: Investigation) -> str:
    if investigation.result:
        return "found" if investigation.result.found else "not_found"
    return "failed" if investigation.error else "opened"
