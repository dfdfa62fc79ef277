"""What a tool is, the arguments and context that it is given, and what it gives back."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, Literal, Protocol, TypeVar, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import from_json

from videoloop.control import Control
from videoloop.media.cues import Cue
from videoloop.media.transcript import Transcript
from videoloop.media.video.info import Video
from videoloop.memory.budget import ContextBudget
from videoloop.memory.coverage import Coverage
from videoloop.memory.document import Meta
from videoloop.memory.filesystem import Filesystem, Folder
from videoloop.memory.steps import FrameNotes, ObservationData
from videoloop.outcome import Basis, Evidence, Exchange, Receipt, Support, Verdict
from videoloop.sandbox import Sandbox
from videoloop.schema import OutputSchema
from videoloop.settings import Detail, Settings
from videoloop.steering import Pause
from videoloop.utils.progress import Progress
from videoloop.utils.text import LATEST_TIME, Span, from_clock, span, without_letters

MAX_TELLING_FRAMES = 3

Workspace = dict[str, str]
"""Each file of the `execute` workspace, and the artifact that holds its content."""


def _bounded(time: float) -> float:
    """A model may mean "the end" by a huge number, so one is not refused."""
    return float(max(-LATEST_TIME, min(time, LATEST_TIME)))


# Questions give times as `7:13`, and models sometimes pass them on.
Seconds = Annotated[float, BeforeValidator(from_clock), AfterValidator(_bounded)]


def _decoded(text: str) -> Any:
    """What is not JSON is left for validation, whose message names the argument."""
    with suppress(ValueError):
        return from_json(text)
    return text


class Arguments(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)
    may_be_blank: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """Some models fill every optional argument with a blank, or send a list as a JSON string."""
        if not isinstance(given, dict):
            return given
        lists = {name for name, field in cls.model_fields.items() if get_origin(field.annotation) is list}
        return {
            name: _decoded(value) if name in lists and isinstance(value, str) else value
            for name, value in given.items()
            if value not in (None, "", []) or name in cls.may_be_blank
        }


class Action(Arguments):
    # A subclass is also the schema that a chat model is sent, and its docstring the description.
    tool: ClassVar[str]
    """The name that a model calls it by."""

    thought: str = Field("", description="What you know and lack, and why this is next.")
    meta: SkipJsonSchema[Meta | None] = Field(None, exclude=True)

    def arguments(self) -> dict[str, Any]:
        return self.model_dump(exclude={"thought"}, exclude_defaults=True)


Called = TypeVar("Called", bound=Action)


@dataclass(frozen=True)
class Image:
    jpeg: bytes
    path: str
    """Its place among the run's artifacts, which is also how an edit pins it."""
    label: str
    time: float | None = None


@dataclass(frozen=True)
class VideoLimits:
    """What a model that takes video accepts, and what it counts for it."""

    clip_bytes: int
    """For a clip that goes inside a request."""
    upload_bytes: int
    context_tokens: int
    frames: int
    frame_tokens: Mapping[Detail, int]
    sound_tokens_a_second: int
    formats: Mapping[str, tuple[str, set[str], set[str]]]
    """By MIME type, the files that it reads as they are: a container, and its picture and sound codecs."""
    is_agentic: bool = False
    """It can choose for itself which parts of a video to look at."""


@dataclass(frozen=True)
class Footage:
    """A range of the video as moving picture, sound or both."""

    file: Path
    path: str
    """Its place among the run's artifacts, or on the disk if it is not one of them."""
    mime_type: str
    start: float
    end: float
    fps: float | None
    """How many frames of each second the model is shown. None for sound alone."""
    has_sound: bool
    limits: VideoLimits
    upload_as: str | None = None
    """What tells it from other uploads of this video. None if it goes inside the request."""
    uri: str | None = None
    """Where the provider has it, once it is uploaded."""
    is_agentic: bool = False
    """The model chooses what to look at, so `fps` serves only to estimate the most that it may take."""

    @property
    def label(self) -> str:
        kind = "Video" + ("" if self.has_sound else " without sound") if self.fps else "Sound"
        clock = f". Count times from {span(self.start)} at its start, not from 0" if self.start else ""
        return f"{kind}, {span(self.start, self.end)}{clock}"

    @property
    def sound_tokens(self) -> int:
        return round((self.end - self.start) * self.limits.sound_tokens_a_second) if self.has_sound else 0

    def tokens(self, detail: Detail) -> int:
        frames = (self.end - self.start) * (self.fps or 0)
        return self.sound_tokens + round(frames * self.limits.frame_tokens[detail])


@dataclass(frozen=True)
class Question:
    """As tools and models see it."""

    text: str
    given_options: Sequence[str] = ()
    images: Sequence[Image] = ()
    earlier: Sequence[Exchange] = ()
    """The questions that this one follows, oldest first. Memory marks their entries (Q1), (Q2) and so on."""
    hints: Sequence[str] = ()
    """What the person who asked has said at pauses, each after its step and what it refused."""
    bounds: Span | None = None
    """The range that it is about, unless that is the whole video."""
    schema: OutputSchema | None = None
    hint_texts: Sequence[str] = ()
    """The hints as they were typed, for code."""

    @property
    def options(self) -> Sequence[str]:
        """For a model, which is shown each after its letter."""
        return without_letters(self.given_options)


@dataclass(frozen=True)
class AnalystInput:
    """What the analyst is asked."""

    question: str
    frames: Sequence[Image]
    speech: Sequence[Cue]
    detail: Detail
    question_images: Sequence[Image] = ()
    meta: Meta | None = None
    """The action's own."""
    clip: Footage | None = None
    """In place of frames, for a model that takes video."""


@dataclass(frozen=True)
class Analysis:
    text: str
    telling: Sequence[Image] = ()
    """Up to MAX_TELLING_FRAMES of the look's frames, best first."""
    unseen: Sequence[Image] = ()
    """Frames that the provider refused to show to the model."""
    notes: FrameNotes | None = None
    read_speech: bool = True
    """Whether it read the speech that it was given with the frames."""
    telling_times: Sequence[float] | None = None
    """Of a clip, best first. None if the provider refused to show it."""


class Analyst(Protocol):
    """The role that `analyze` shows frames to. `videoloop.models` has the models that play it."""

    def describe(self, given: AnalystInput, /) -> Analysis: ...


@dataclass(frozen=True)
class Cited:
    """One citation, as the checker is shown it."""

    question: Question
    answer: str
    span: Span
    frames: Sequence[Image]
    speech: Sequence[Cue]
    detail: Detail

    @property
    def basis(self) -> list[Basis]:
        shown: dict[Basis, object] = {"picture": self.frames, "speech": self.speech}
        return [basis for basis in shown if shown[basis]]


class Judgement(BaseModel):
    support: Support
    reason: str
    basis: list[Basis]
    """What it was made from."""


class Checker(Protocol):
    """The role that an answer is put to, with its citations."""

    def check(self, cited: Sequence[Cited], /) -> list[Judgement | None]:
        """One for each citation, or None where it gave none."""
        ...


class SentBack(BaseModel):
    """An answer that went back to the policy."""

    by: Literal["coverage", "check"]
    against: dict[str, list[Evidence]]
    """By question and answer, the citations that contradicted it."""


@dataclass(frozen=True)
class VideoContext:
    """A video, and what a run has seen of it."""

    question: Question
    video: Video
    transcript: Transcript | None
    coverage: Coverage
    filesystem: Filesystem
    folder: Folder
    """Where this step's artifacts go."""
    settings: Settings
    budget: ContextBudget

    @property
    def bounds(self) -> Span:
        """All that a tool may show."""
        return self.question.bounds or (0.0, self.video.duration)


@dataclass(frozen=True)
class ToolContext(VideoContext):
    workspace: Workspace
    progress: Progress
    step: int
    """This step's number, from 1."""
    tools_used: Mapping[str, int]
    own_frames: Sequence[float]
    """The frames of `coverage` that were looked at for this question, and not for an earlier one."""
    receipt: Callable[[], Receipt]
    sent_back: Sequence[SentBack]
    analyst: Callable[[], Analyst]
    checker: Callable[[], Checker | None]
    """It gives None in a run that makes no check."""
    sandbox: Sandbox | None
    """None where code cannot be run safely."""
    control: Control
    spent: Callable[[], Mapping[str, float]]
    """For each limit on tokens, cost or time that is set, the fraction that is used by now."""
    video_limits: VideoLimits | None = None
    """None unless the model can be played a clip."""

    def unread(self) -> list[Span]:
        """Where there are words that were not read, or may be."""
        if (words := self.transcript) is None:
            return []
        gaps = self.coverage.unread(self.bounds)
        return [gap for gap in gaps if words.pending(*gap) or words.known(*gap) or words.is_damaged(*gap)]

    def range(self, start: float | None, end: float | None) -> Span:
        """The part of a requested range that may be shown."""
        lowest, highest = self.bounds
        first, last = max(start or 0.0, lowest), highest if end is None else min(end, highest)
        if self.question.bounds and (first >= highest or last < lowest):
            raise ToolError(f"That is outside the range that the question is about, {span(*self.bounds)}.")
        if start is not None and start >= highest:
            raise ToolError(f"{span(start)} is past the end: the video is {span(highest)} long.")
        if last < first:
            raise ToolError("The range ends before it starts.")
        return first, last


@dataclass(frozen=True)
class Observation:
    text: str
    """What the models are shown."""
    summary: str
    """One line for the manifest and the activity log."""
    times: Span | None = None
    """The part of the video that the action touched."""
    coverage: Coverage = field(default_factory=Coverage)
    """What was seen or heard, and so can be cited."""
    data: ObservationData | None = None
    """For code to read, which never parses `text`."""
    telling: Sequence[Image] = ()
    """The frames that the orchestrator is shown."""
    workspace: str | None = None
    """The artifact that lists the workspace's files, after code has run."""
    warnings: Sequence[str] = ()
    """What the tool had to do without. They go into the result."""
    verdict: Verdict | None = None
    """Ends the run."""
    sent_back: SentBack | None = None


class ToolError(Exception):
    """The action cannot be carried out. The policy is told why, and the run goes on."""


@dataclass(frozen=True)
class Approval(Generic[Called]):
    """Lets a person hold an action before it runs."""

    wanted: Callable[[Settings], bool]
    pause: Callable[[Called, ToolContext], Pause | None]
    """What the person is shown. None if the action would come to nothing anyway."""
    subject: str
    """What the person would refuse, as in "refusing code"."""
    refusal: str
    """What the policy is told that the person did."""


@dataclass(frozen=True)
class Tool(Generic[Called]):
    schema: type[Called]
    """Its arguments. The class also gives the tool's name, and its docstring is the description."""
    run: Callable[[Called, ToolContext], Observation]
    available: Callable[[ToolContext], bool] = lambda context: True
    withheld: Callable[[ToolContext], Collection[str]] = lambda context: ()
    """Optional arguments that this run's model is not told of. It may send them even so."""
    without_picture: str = ""
    """Its description for a file that has sound only, if the usual one speaks of frames."""
    approval: Approval[Called] | None = None
    guidance: str = ""
    """A line of advice for the policy's instructions, given while the tool is on offer."""
    returns_speech: bool = False
    """Its observations quote the video's words, so they are left out of a prompt that a provider blocks."""
    is_basic: bool = False
    """It is offered even when the settings turn the extras off."""

    @property
    def name(self) -> str:
        return self.schema.tool

    def is_offered(self, context: ToolContext) -> bool:
        return (self.is_basic or context.settings.has_extras) and self.available(context)


def with_notes(lines: Sequence[str], notes: Sequence[str]) -> str:
    return "\n".join([*lines, *(f"Note: {note}" for note in notes)])
