"""A run's steps as a reader is shown them: each with its frames and the memory that it left."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from videoloop.errors import InputError, explain
from videoloop.media.transcript import read_cues
from videoloop.memory.coverage import Coverage, merge
from videoloop.memory.filesystem import ACTION, MEMORY, OBSERVATION, Filesystem, frame_time
from videoloop.runs import RunStatus


@dataclass(frozen=True)
class FiledFrame:
    path: Path
    time: float | None
    """None for an image that code made."""


@dataclass
class Step:
    number: int
    tool: str
    summary: str
    thought: str
    arguments: dict[str, Any]
    observation: str
    frames: list[FiledFrame]
    coverage: Coverage
    memory: str | None = None
    """None where the step left memory alone."""

    @property
    def headline(self) -> str:
        """The summary, without the tool's name in front."""
        return self.summary.removeprefix(self.tool).lstrip(": ")

    @property
    def touches_video(self) -> bool:
        return self.coverage != Coverage()


def read_steps(filesystem: Filesystem, status: RunStatus) -> list[Step]:
    steps: list[Step] = []
    for folder in filesystem.folders:
        if folder.startswith("steps/"):
            steps.append(_read_step(filesystem, folder, len(steps) + 1, status))
        elif folder.startswith("memory/") and steps:
            steps[-1].memory = filesystem.read_text(f"{folder}/{MEMORY}")
    return steps


def _read_step(filesystem: Filesystem, folder: str, number: int, status: RunStatus) -> Step:
    frames = [FiledFrame(path, frame_time(path.name)) for path in (filesystem.root / folder).glob("*.jpg")]
    frames.sort(key=lambda frame: (frame.time or 0, len(frame.path.name), frame.path.name))
    if folder.startswith("steps/000"):  # Native mode's single pass, which no policy chose.
        page = f"{folder}/{OBSERVATION}"
        words = filesystem.read_text(page) if page in filesystem else ""
        summary = "All that the model was shown, in one pass"
        return Step(number, "overview", summary, "", {}, words, frames, status.coverage)

    observation = filesystem.read_text(f"{folder}/{OBSERVATION}")
    try:
        action = json.loads(filesystem.read_text(f"{folder}/{ACTION}"))
    except ValueError as error:
        raise InputError(f"{filesystem.root / folder / ACTION} is damaged: {explain(error)}") from None
    tool, summary, thought, arguments = (action[key] for key in ("tool", "summary", "thought", "arguments"))
    stored = action.get("coverage")
    coverage = Coverage(**stored) if stored else _evident_coverage(tool, frames, observation)
    return Step(number, tool, summary, thought, arguments, observation, frames, coverage)


def _evident_coverage(tool: str, frames: list[FiledFrame], observation: str) -> Coverage:
    """For runs stored before each step kept its own."""
    cues = read_cues(observation) if tool == "transcribe" else []
    times = [frame.time for frame in frames if frame.time is not None]
    return Coverage(frames=times, heard=merge((cue.start, cue.end) for cue in cues))
