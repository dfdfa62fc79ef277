"""A node's view of a folder's run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from videoloop.control import Control
from videoloop.events import StepFinished
from videoloop.memory.filesystem import Folder
from videoloop.nodes.context import Attempt, Context
from videoloop.nodes.folder.leads import FolderIndex
from videoloop.nodes.folder.state import FolderState
from videoloop.outcome import StoredResult
from videoloop.runs.create import Origin
from videoloop.runs.library import Library
from videoloop.runs.request import Request
from videoloop.runs.sources import reopen_video, stored_subtitles, transcript_of
from videoloop.runs.store import Run, RunStatus
from videoloop.settings import Settings
from videoloop.steering import Reply
from videoloop.tools.base import Observation, VideoContext


@dataclass(frozen=True)
class VideoJob:
    """One video's run, to start or to continue."""

    run: Run
    request: Request
    settings: Settings
    reply: Reply | None
    library: Library
    control: Control
    origin: Origin


RunVideo = Callable[[VideoJob], StoredResult]
"""It raises as a `Runner` does."""


class FolderContext(Context):
    """Its tracker counts only the folder's own calls and seconds."""

    def __init__(self, attempt: Attempt, state: FolderState, run_video: RunVideo) -> None:
        super().__init__(attempt, state, state.own_usage)
        self.state = state
        self.run_video = run_video

    @property
    def index(self) -> FolderIndex:
        # Voices are told apart only in the videos that get investigated.
        library = replace(self.library, settings=self.settings.model_copy(update={"speakers": False}))
        record, listing = self.record, self.state.listing
        return FolderIndex(record.video, listing, library, record.bounds, self.control.progress)

    def path_of(self, number: int) -> Path:
        return self.record.video / self.state.video(number).name

    def opened(self, path: Path | None) -> VideoContext:
        """A video as its last run left it. Frames are filed beside the folder's own checks."""
        last = [one for one in self.state.ended if one.result and self.path_of(one.number) == path][-1]
        run, home = self.library.home.run(last.run_id), self.library.home
        record, status = run.record().model_copy(update={"video": path}), run.status()
        video, filesystem = reopen_video(record, home), run.filesystem(record, status.artifacts)
        subtitles = stored_subtitles(record, filesystem)
        return VideoContext(
            question=replace(self.question, bounds=record.bounds),
            video=video,
            transcript=transcript_of(video, subtitles, record.settings, home, record.bounds),
            coverage=status.coverage,
            filesystem=filesystem,
            folder=Folder(self.run.path, f"checks/{last.number}"),
            settings=self.settings,
            budget=self.budget,
        )

    def finish_step(self, observation: Observation) -> None:
        state, number = self.state, self.state.steps + 1
        assert state.action is not None
        folder = self.filesystem.new_folder("steps", number)
        state.history.append(self.file_step(folder, state.action, observation))
        state.artifacts.append(folder.name)
        state.action, state.own_usage = None, self.tracker.usage
        self.control.listen(StepFinished(number, observation.summary, 0, state.usage))

    def status(self) -> RunStatus:
        state = self.state
        return RunStatus(
            artifacts=state.artifacts,
            steps=state.steps,
            usage=state.usage,
            videos=state.outcomes(self.record.video),
        )
