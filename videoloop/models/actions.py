"""What the policy can ask for. These classes are also the tool schemas that a chat model is sent."""

import re
from typing import Annotated, Any, ClassVar, Literal, Self, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import from_json

from videoloop.settings import Detail
from videoloop.utils.text import LATEST_TIME

MAX_FRAMES = 32


def _from_clock(given: Any) -> Any:
    """Questions give times as `7:13`, and models sometimes pass them on."""
    if isinstance(given, str) and re.fullmatch(r"(\d+:){1,2}\d+(\.\d+)?", given):
        return sum(float(part) * 60**place for place, part in enumerate(reversed(given.split(":"))))
    return given


def _bounded(time: float) -> float:
    """A model may mean "the end" by a huge number, so one is not refused."""
    return float(max(-LATEST_TIME, min(time, LATEST_TIME)))


Seconds = Annotated[float, BeforeValidator(_from_clock), AfterValidator(_bounded)]


class _Arguments(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """Some models fill every optional argument with a blank, or send a list as a JSON string."""
        if not isinstance(given, dict):
            return given
        lists = {name for name, field in cls.model_fields.items() if get_origin(field.annotation) is list}
        return {
            name: from_json(value) if name in lists and isinstance(value, str) else value
            for name, value in given.items()
            if value not in (None, "", [])
        }


class _Action(_Arguments):
    tool: ClassVar[str]

    thought: str = Field("", description="What you know, what is missing, and why this action is next.")

    def arguments(self) -> dict[str, Any]:
        return self.model_dump(exclude={"thought"}, exclude_defaults=True)


class Analyze(_Action):
    """Have an analyst look at up to 32 frames. Give one of: timestamps; start, end and count; files."""

    tool = "analyze"

    question: str = Field(description="What to look for and report. The analyst knows nothing else.")
    timestamps: list[Seconds] = Field([], max_length=MAX_FRAMES, description="The frame on screen at each.")
    start: Seconds | None = None
    end: Seconds | None = None
    count: int | None = Field(None, ge=1, le=MAX_FRAMES)
    sampling: Literal["even", "distinct"] = Field(
        "even", description="distinct picks frames unlike each other and unlike those already seen."
    )
    files: list[str] = Field([], max_length=MAX_FRAMES, description="Images in the execute workspace.")
    detail: Detail | None = Field(
        None, description="low costs a quarter; use high for text and small things."
    )
    crop: list[float] = Field([], description="Zoom in: left, top, right, bottom, each from 0 to 1.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.timestamps and self.files:
            raise ValueError("give timestamps or files, not both")
        if self.crop:
            left, top, right, bottom = self.crop if len(self.crop) == 4 else (0, 0, 0, 0)
            if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
                raise ValueError("crop is [left, top, right, bottom], as fractions from 0 to 1")
        return self


class Transcribe(_Action):
    """Read what is said, with times: all of it, or a range. An hour fits one page."""

    tool = "transcribe"

    start: Seconds | None = None
    end: Seconds | None = None
    query: str | None = Field(None, description="Keywords: return only the passages that match.")
    skip: int = Field(0, ge=0, description="Lines to pass over, when a note says so.")


class Execute(_Action):
    """Run Python, with no network. os.environ["VIDEO"] is the video and os.environ["ARTIFACTS"] the folder
    of earlier steps, both read-only. Files in the working directory last for the run. ffmpeg, av, moviepy,
    numpy and PIL are installed. You see only what the code prints; look at saved images with analyze.
    """

    tool = "execute"

    code: str


class Citation(_Arguments):
    start: Seconds = Field(ge=0)
    end: Seconds = Field(ge=0)
    note: str = Field("", description="What is seen or said there.")

    @model_validator(mode="before")
    @classmethod
    def _an_instant(cls, given: Any) -> Any:
        return {**given, "end": given.get("end") or given.get("start")} if isinstance(given, dict) else given


class Answer(_Action):
    """Give the final answer, with the moments that prove it."""

    tool = "answer"

    answer: str = Field(description="The letter alone if there are options, else the answer in words.")
    evidence: list[Citation] = Field([], max_length=200)


Action = Analyze | Transcribe | Execute | Answer
ACTIONS: dict[str, type[Action]] = {kind.tool: kind for kind in (Analyze, Transcribe, Execute, Answer)}
