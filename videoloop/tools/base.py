"""What a tool is, what it is given, and what it gives back."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from videoloop.media.transcript import Transcript
from videoloop.media.video.info import Video
from videoloop.memory.budget import ContextBudget
from videoloop.memory.coverage import Coverage
from videoloop.memory.filesystem import Filesystem, Folder
from videoloop.memory.observations import ObservationData
from videoloop.outcome import Verdict
from videoloop.sandbox import Sandbox
from videoloop.settings import Settings
from videoloop.steering import Pause
from videoloop.tools.action import Action
from videoloop.tools.analyst import Analyst
from videoloop.tools.question import Image, Question, VideoLimits
from videoloop.utils.progress import Progress
from videoloop.utils.text import Span, span

Called = TypeVar("Called", bound=Action)

Workspace = dict[str, str]
"""Each file of the `execute` workspace, and the artifact that holds its content."""


@dataclass(frozen=True)
class ToolContext:
    question: Question
    video: Video
    transcript: Transcript | None
    coverage: Coverage
    workspace: Workspace
    filesystem: Filesystem
    folder: Folder
    """Where this step's artifacts go."""
    settings: Settings
    budget: ContextBudget
    progress: Progress
    step: int
    """This step's number, from 1."""
    tools_used: Mapping[str, int]
    own_frames: Sequence[float]
    """The frames of `coverage` that were looked at for this question, and not for an earlier one."""
    analyst: Callable[[], Analyst]
    sandbox: Sandbox | None
    """None where code cannot be run safely."""
    video_limits: VideoLimits | None = None
    """None unless the model can be played a clip."""

    @property
    def bounds(self) -> Span:
        """All that a tool may show."""
        return self.question.bounds or (0.0, self.video.duration)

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


class ToolError(Exception):
    """The action cannot be carried out. The policy is told why, and the run goes on."""


@dataclass(frozen=True)
class Approval(Generic[Called]):
    """Lets a person hold an action before it runs."""

    wanted: Callable[[Settings], bool]
    pause: Callable[[Called, ToolContext], Pause]
    """What the person is shown."""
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
