"""A run's steps as a reader is shown them: each with its frames and the memory that it left."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from videoloop.media.cues import Cue
from videoloop.memory.coverage import Coverage, merge
from videoloop.memory.document import Memory
from videoloop.memory.filesystem import INPUTS, MEMORY, OBSERVATION, Filesystem, frame_time
from videoloop.memory.inheritance import INHERITANCE, read_inheritance
from videoloop.memory.observations import SearchResults, TranscriptPage
from videoloop.memory.stored import read_data, read_memory
from videoloop.runs.store import RunStatus


@dataclass(frozen=True)
class FiledFrame:
    path: Path
    time: float | None
    """None for an image that code made."""


@dataclass
class StepView:
    number: int
    tool: str
    summary: str
    thought: str
    arguments: dict[str, Any]
    observation: str
    frames: list[FiledFrame]
    coverage: Coverage
    cues: list[Cue]
    """The words that it read."""
    memory: Memory | None = None
    """None where the step left memory alone."""
    clip: Path | None = None
    """What the analyst was played. `frames` are then the stills that it pointed to."""

    @property
    def headline(self) -> str:
        """The summary, without the tool's name in front."""
        return self.summary.removeprefix(self.tool).lstrip(": ")

    @property
    def listens(self) -> bool:
        """Whether it went for the words, unlike a look that is only given those near its frames."""
        return bool(self.cues or self.clip) or not self.frames

    @property
    def touches_video(self) -> bool:
        return self.coverage != Coverage()


@dataclass(frozen=True)
class Inherited:
    """What a follow-up had before its first step. It is empty for any other run."""

    frames: list[FiledFrame] = field(default_factory=list)
    cues: list[Cue] = field(default_factory=list)
    coverage: Coverage = field(default_factory=Coverage)
    memory: Memory = field(default_factory=Memory)


def read_inherited(filesystem: Filesystem) -> Inherited:
    if f"{INPUTS}/{INHERITANCE}" not in filesystem:
        return Inherited()
    inheritance = read_inheritance(filesystem)
    pages = (f"{folder}/{OBSERVATION}" for folder in inheritance.folders)
    start = next(
        (f"{folder}/{MEMORY}" for folder in filesystem.folders if folder.startswith("memory/000")), None
    )
    return Inherited(
        frames=[frame for folder in inheritance.folders for frame in _frames_in(filesystem.root / folder)],
        cues=[cue for page in pages for cue in _cues_in(filesystem, page)],
        coverage=inheritance.coverage,
        memory=read_memory(filesystem, start) if start else Memory(),
    )


def read_steps(filesystem: Filesystem, status: RunStatus) -> list[StepView]:
    steps: list[StepView] = []
    for folder in filesystem.folders:
        if folder.startswith("steps/"):
            steps.append(_read_step(filesystem, folder, len(steps) + 1, status))
        elif folder.startswith("memory/") and steps:
            steps[-1].memory = read_memory(filesystem, f"{folder}/{MEMORY}")
    return steps


def _read_step(filesystem: Filesystem, folder: str, number: int, status: RunStatus) -> StepView:
    page = f"{folder}/{OBSERVATION}"
    frames, cues = _frames_in(filesystem.root / folder), _cues_in(filesystem, page)
    if folder.startswith("steps/000"):  # Native mode's single pass, which no policy chose.
        words = filesystem.read_text(page) if page in filesystem else ""
        summary = "All that the model was shown, in one pass"
        return StepView(number, "overview", summary, "", {}, words, frames, status.coverage, cues)

    observation = filesystem.read_text(page)
    action = filesystem.read_action(folder)
    coverage = action.coverage or _evident_coverage(frames, cues)
    return StepView(
        number,
        action.tool,
        action.summary,
        action.thought,
        action.arguments,
        observation,
        frames,
        coverage,
        cues,
        clip=next((filesystem.root / folder).glob("clip.*"), None),
    )


def _frames_in(folder: Path) -> list[FiledFrame]:
    frames = (FiledFrame(path, frame_time(path.name)) for path in folder.glob("*.jpg"))
    return sorted(frames, key=lambda frame: (frame.time or 0, len(frame.path.name), frame.path.name))


def _cues_in(filesystem: Filesystem, observation: str) -> list[Cue]:
    data = read_data(filesystem, observation) if observation in filesystem else None
    return data.cues if isinstance(data, TranscriptPage | SearchResults) else []


def _evident_coverage(frames: list[FiledFrame], cues: list[Cue]) -> Coverage:
    """For runs stored before each step kept its own."""
    times = [frame.time for frame in frames if frame.time is not None]
    return Coverage(frames=times, heard=merge((cue.start, cue.end) for cue in cues))
