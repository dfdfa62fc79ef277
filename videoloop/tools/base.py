"""What every tool is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from videoloop.media.transcript import Transcript
from videoloop.media.video.info import Video
from videoloop.memory.budget import ContextBudget
from videoloop.memory.coverage import Coverage, Span
from videoloop.memory.filesystem import Filesystem, Folder
from videoloop.models.roles import Image, Question
from videoloop.result import Evidence
from videoloop.settings import Settings
from videoloop.utils.progress import Progress
from videoloop.utils.text import span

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

    def range(self, start: float | None, end: float | None) -> Span:
        """The part of a requested range that the video has."""
        duration = self.video.duration
        if start is not None and start >= duration:
            raise ToolError(f"{span(start)} is past the end: the video is {span(duration)} long.")
        first, last = max(start or 0.0, 0.0), duration if end is None else min(end, duration)
        if last < first:
            raise ToolError("The range ends before it starts.")
        return first, last


@dataclass(frozen=True)
class Verdict:
    answer: str
    choice: str | None
    evidence: list[Evidence]


@dataclass(frozen=True)
class Observation:
    text: str
    summary: str
    """One line for the manifest and the activity log."""
    times: Span | None = None
    coverage: Coverage = field(default_factory=Coverage)
    telling: Sequence[Image] = ()
    workspace: str | None = None
    """The artifact that lists the workspace's files, after code has run."""
    verdict: Verdict | None = None


class ToolError(Exception):
    """The action cannot be carried out. The policy is told why, and the run goes on."""


def with_notes(lines: Sequence[str], notes: Sequence[str]) -> str:
    return "\n".join([*lines, *(f"Note: {note}" for note in notes)])
