"""A run's steps as a reader is shown them: each with its frames and the memory that it left."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from videoloop.media.transcript import read_cues
from videoloop.memory.coverage import Coverage, merge
from videoloop.memory.document import Memory
from videoloop.memory.filesystem import INPUTS, MEMORY, OBSERVATION, Filesystem, frame_time
from videoloop.memory.inheritance import INHERITANCE, Inheritance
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
    memory: Memory | None = None
    """None where the step left memory alone."""

    @property
    def headline(self) -> str:
        """The summary, without the tool's name in front."""
        return self.summary.removeprefix(self.tool).lstrip(": ")

    @property
    def touches_video(self) -> bool:
        return self.coverage != Coverage()


@dataclass(frozen=True)
class Inherited:
    """What a follow-up had before its first step. It is empty for any other run."""

    frames: list[FiledFrame] = field(default_factory=list)
    observations: list[str] = field(default_factory=list)
    coverage: Coverage = field(default_factory=Coverage)
    memory: Memory = field(default_factory=Memory)


def read_inherited(filesystem: Filesystem) -> Inherited:
    if f"{INPUTS}/{INHERITANCE}" not in filesystem:
        return Inherited()
    inheritance = filesystem.read(f"{INPUTS}/{INHERITANCE}", Inheritance.model_validate_json)
    pages = (f"{folder}/{OBSERVATION}" for folder in inheritance.folders)
    start = next(
        (f"{folder}/{MEMORY}" for folder in filesystem.folders if folder.startswith("memory/000")), None
    )
    return Inherited(
        frames=[frame for folder in inheritance.folders for frame in _frames_in(filesystem.root / folder)],
        observations=[filesystem.read_text(page) for page in pages if page in filesystem],
        coverage=inheritance.coverage,
        memory=Memory.parse(filesystem.read_memory_text(start)) if start else Memory(),
    )


def read_steps(filesystem: Filesystem, status: RunStatus) -> list[StepView]:
    steps: list[StepView] = []
    for folder in filesystem.folders:
        if folder.startswith("steps/"):
            steps.append(_read_step(filesystem, folder, len(steps) + 1, status))
        elif folder.startswith("memory/") and steps:
            steps[-1].memory = Memory.parse(filesystem.read_memory_text(f"{folder}/{MEMORY}"))
    return steps


def _read_step(filesystem: Filesystem, folder: str, number: int, status: RunStatus) -> StepView:
    frames = _frames_in(filesystem.root / folder)
    if folder.startswith("steps/000"):  # Native mode's single pass, which no policy chose.
        page = f"{folder}/{OBSERVATION}"
        words = filesystem.read_text(page) if page in filesystem else ""
        summary = "All that the model was shown, in one pass"
        return StepView(number, "overview", summary, "", {}, words, frames, status.coverage)

    observation = filesystem.read_text(f"{folder}/{OBSERVATION}")
    action = filesystem.read_action(folder)
    coverage = action.coverage or _evident_coverage(action.tool, frames, observation)
    return StepView(
        number, action.tool, action.summary, action.thought, action.arguments, observation, frames, coverage
    )


def _frames_in(folder: Path) -> list[FiledFrame]:
    frames = (FiledFrame(path, frame_time(path.name)) for path in folder.glob("*.jpg"))
    return sorted(frames, key=lambda frame: (frame.time or 0, len(frame.path.name), frame.path.name))


def _evident_coverage(tool: str, frames: list[FiledFrame], observation: str) -> Coverage:
    """For runs stored before each step kept its own."""
    cues = read_cues(observation) if tool == "transcribe" else []
    times = [frame.time for frame in frames if frame.time is not None]
    return Coverage(frames=times, heard=merge((cue.start, cue.end) for cue in cues))
