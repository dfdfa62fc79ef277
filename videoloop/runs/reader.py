"""A stored run, read from its plain files. `show`, the report, the page and agents all read it here."""

from dataclasses import dataclass, field
from pathlib import Path

from videoloop.media.cues import Cue
from videoloop.memory.coverage import Coverage
from videoloop.memory.document import Memory
from videoloop.memory.filesystem import (
    ACTION,
    INHERITANCE,
    MEMORY,
    OBSERVATION,
    FiledAction,
    Filesystem,
    frame_time,
    step_number,
)
from videoloop.memory.steps import ObservationData, ScanResults, SearchResults, TranscriptPage
from videoloop.runs import migrate
from videoloop.runs.store import Run, RunRecord, RunStatus
from videoloop.utils.threads import cached_property

OVERVIEW = "overview"
"""Stands for the tool of native mode's single pass, which no policy chose."""


def standing(run: Run, status: RunStatus) -> str:
    """A result's status, or else `running`, `paused`, `failed` or `interrupted`."""
    if status.result:
        return status.result.status
    if status.pause:  # A terminal holds the run's lock while it waits for a reply.
        return "paused"
    if run.is_running():
        return "running"
    return "failed" if status.error else "interrupted"


@dataclass(frozen=True)
class FiledFrame:
    path: Path
    time: float | None
    """None for an image that code made."""


def frames_in(folder: Path) -> list[FiledFrame]:
    frames = (FiledFrame(path, frame_time(path.name)) for path in folder.glob("*.jpg"))
    return sorted(frames, key=lambda frame: (frame.time or 0, len(frame.path.name), frame.path.name))


@dataclass
class StoredStep:
    """Each of its files is read when it is first needed."""

    filesystem: Filesystem
    folder: str
    action: FiledAction
    memory_folder: str | None = None

    @property
    def number(self) -> int:
        """A folder's own steps have gaps, where its videos' steps came between."""
        return 1 if self.action.tool == OVERVIEW else step_number(self.folder)

    @property
    def headline(self) -> str:
        """The summary, without the tool's name in front."""
        return self.action.summary.removeprefix(self.action.tool).lstrip(": ")

    @property
    def coverage(self) -> Coverage:
        return self.action.coverage or Coverage()

    @property
    def touches_video(self) -> bool:
        return self.coverage != Coverage()

    @property
    def listens(self) -> bool:
        """Whether it went for the words, unlike a look that is only given those near its frames."""
        return bool(_cues_of(self.data) or self.clip) or not self.frames

    @cached_property
    def observation(self) -> str:
        path = f"{self.folder}/{OBSERVATION}"
        has_no_words = self.action.tool == OVERVIEW and path not in self.filesystem
        return "" if has_no_words else self.filesystem.read_text(path)

    @cached_property
    def data(self) -> ObservationData | None:
        return self.filesystem.read_data(f"{self.folder}/{OBSERVATION}")

    @cached_property
    def frames(self) -> list[FiledFrame]:
        return frames_in(self.filesystem.root / self.folder)

    @property
    def shown_frames(self) -> list[FiledFrame]:
        """A scan also files hundreds of contact sheets."""
        return [one for one in self.frames if one.time is not None or not isinstance(self.data, ScanResults)]

    @cached_property
    def clip(self) -> Path | None:
        """What the analyst was played. `frames` are then the stills that it pointed to."""
        clips = (self.filesystem.root / self.folder).glob("clip.*")
        return None if self.action.tool == OVERVIEW else next(clips, None)

    @cached_property
    def memory(self) -> Memory | None:
        """None where the step left memory alone."""
        return self.filesystem.read_memory(f"{self.memory_folder}/{MEMORY}") if self.memory_folder else None


@dataclass(frozen=True)
class Inherited:
    """What a follow-up had before its first step. It is empty for any other run."""

    folders: list[str] = field(default_factory=list)
    coverage: Coverage = field(default_factory=Coverage)
    memory: Memory = field(default_factory=Memory)


@dataclass(frozen=True)
class RunReader:
    run: Run
    record: RunRecord
    status: RunStatus
    """Read once, so that a run in progress is seen at one point in time."""

    @cached_property
    def filesystem(self) -> Filesystem:
        return self.run.filesystem(self.record, self.status.artifacts)

    @cached_property
    def steps(self) -> list[StoredStep]:
        steps: list[StoredStep] = []
        for folder in self.filesystem.folders:
            if folder.startswith("steps/"):
                steps.append(StoredStep(self.filesystem, folder, self._action(folder)))
            elif folder.startswith("memory/") and step_number(folder) and steps:
                steps[-1].memory_folder = folder
        return steps

    @cached_property
    def memory(self) -> Memory | None:
        """The latest. A folder's run and some modes have none."""
        return self.filesystem.latest_memory()

    @property
    def duration(self) -> float | None:
        """The video's, as the run stored it."""
        return self.record.duration or (migrate.duration(self.memory) if self.memory else None)

    @cached_property
    def inherited(self) -> Inherited:
        if INHERITANCE not in self.filesystem:
            return Inherited()
        inheritance = self.filesystem.read_inheritance()
        start = next((folder for folder in self.filesystem.folders if folder.startswith("memory/000")), None)
        memory = self.filesystem.read_memory(f"{start}/{MEMORY}") if start else Memory()
        return Inherited(inheritance.folders, inheritance.coverage, memory)

    @cached_property
    def looks(self) -> list[list[FiledFrame]]:
        """The frames of earlier questions, and then those of each step."""
        earlier = [frame for folder in self.inherited.folders for frame in frames_in(self.run.path / folder)]
        return [earlier, *(step.frames for step in self.steps)]

    @cached_property
    def cues(self) -> list[Cue]:
        """All the words that it read, or that the questions before it did."""
        earlier = (self.filesystem.read_data(f"{folder}/{OBSERVATION}") for folder in self.inherited.folders)
        read = (cue for data in (*earlier, *(step.data for step in self.steps)) for cue in _cues_of(data))
        return sorted({(cue.start, cue.text): cue for cue in read}.values())

    def _action(self, folder: str) -> FiledAction:
        if step_number(folder) or f"{folder}/{ACTION}" in self.filesystem:
            return self.filesystem.read_action(folder)
        summary, coverage = "All that the model was shown, in one pass", self.status.coverage
        return FiledAction(thought="", tool=OVERVIEW, arguments={}, summary=summary, coverage=coverage)


def _cues_of(data: ObservationData | None) -> list[Cue]:
    return data.cues if isinstance(data, TranscriptPage | SearchResults) else []
