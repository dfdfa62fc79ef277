"""What a paused run shows a person, and what the person can say to it."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, StrictBool, model_validator

from videoloop.errors import RunStopped, as_input_error
from videoloop.outcome import Evidence
from videoloop.utils.text import well_formed

MAX_HINT_CHARACTERS = 2000

_WORDS = dict.fromkeys(["approve", "approved", "yes", "y", "ok"], True) | dict.fromkeys(
    ["refuse", "refused", "reject", "no", "n"], False
)


class Pause(BaseModel):
    """The action that waits for a person: code, or an answer."""

    model_config = ConfigDict(frozen=True)

    before: str
    """The tool's name: `execute` or `answer`."""
    step: int
    thought: str
    code: str | None = None
    answer: str | None = None
    choice: str | None = None
    evidence: list[Evidence] | None = None
    found: bool | None = None
    leads: list[Evidence] | None = None
    output: Any = None
    complete: bool | None = None
    video: Path | None = None
    """In a folder's run: the video that the code would run on, or the folder that the answer is about."""

    @property
    def prompt(self) -> str:
        return "Run this code?" if self.code is not None else "Accept this answer?"

    @property
    def visible_code(self) -> str:
        """What is approved must be what is seen, so nothing invisible may reorder or hide it."""
        code = (self.code or "").rstrip("\n")
        return "".join(mark if mark.isprintable() or mark in "\n\t" else ascii(mark)[1:-1] for mark in code)


class Reply(BaseModel):
    """Approve, refuse, or refuse with a hint."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    approve: StrictBool = False
    hint: str | None = Field(default=None, min_length=1, max_length=MAX_HINT_CHARACTERS)

    @classmethod
    def checked(cls, given: object) -> "Reply":
        with as_input_error():
            return cls.model_validate(given)

    @classmethod
    def of(cls, approve: bool | None, hint: str | None) -> "Reply | None":
        if approve is None and hint is None:
            return None
        return cls.checked({"approve": False if approve is None else approve, "hint": hint})

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, given: Any) -> Any:
        """Text that is not plainly a yes or a no is a hint, so a slip of the finger approves nothing."""
        if isinstance(given, str):
            given = _WORDS.get(given.strip().rstrip(".!").casefold(), {"hint": given})
        if isinstance(given, dict) and isinstance(given.get("hint"), str):
            given = {**given, "hint": well_formed(given["hint"])}
        return {"approve": given} if isinstance(given, bool) else given

    @model_validator(mode="after")
    def _check(self) -> "Reply":
        if self.approve and self.hint:
            raise ValueError("A hint takes the place of the action, so it cannot go with an approval.")
        return self


class RunPaused(RunStopped):
    """A run waits for a person. `pause` is what it wants to do, and `resume` takes the reply."""

    def __init__(self, message: str, run_id: str, pause: Pause) -> None:
        super().__init__(message, run_id)
        self.pause = pause
        self.args = (message, run_id, pause)
