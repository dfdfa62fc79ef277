"""All that is left of a run: its plain files, and its video if that can still be found."""

import os
import shlex
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from videoloop.errors import InputError, VideoLoopError
from videoloop.media.clips import Clip, played_track
from videoloop.media.cues import Cue, cues_within
from videoloop.media.transcript import Transcript
from videoloop.media.video.info import Video
from videoloop.media.video.probe import open_video
from videoloop.report.markdown import plain_text
from videoloop.runs.access import PathLike
from videoloop.runs.library import Library
from videoloop.runs.reader import RunReader, StoredStep
from videoloop.runs.sources import stored_subtitles, transcript_of
from videoloop.runs.store import Home, Run
from videoloop.utils.progress import Progress
from videoloop.utils.text import excerpt
from videoloop.utils.threads import cached_property

HEADLINE_CHARACTERS = 150


@dataclass(frozen=True)
class ReportSource(RunReader):
    home: Home
    video: Video | None
    no_video: str = ""
    """Why there is none."""

    @classmethod
    def open(cls, run: Run, home: Home, moved_to: Path | None = None) -> "ReportSource":
        """A video that was asked for by name must be the right one. The stored path may have gone stale."""
        record, status = run.record(), run.status()
        path = moved_to or record.video
        if record.is_folder:
            if moved_to and not moved_to.is_dir():
                raise InputError(f"Run {run.id} is about a folder, and {moved_to} is not one.")
            return cls(run, record.model_copy(update={"video": path}), status, home, None)
        try:
            video = open_video(path, home.cache)
        except (VideoLoopError, OSError):
            if moved_to:
                raise
            kept = "in the cache" if record.url else "where the run found it"
            return cls(run, record, status, home, None, f"{record.title} is no longer {kept}.")
        if video.fingerprint == record.fingerprint:
            return cls(run, record, status, home, video)
        if moved_to:
            raise InputError(f"{moved_to} is not the video of run {run.id}: its content differs.")
        return cls(run, record, status, home, None, f"{path.name} has changed since the run.")

    @classmethod
    def named(
        cls, run_id: str, library: Library, video: PathLike | None, progress: Progress
    ) -> "ReportSource":
        """`video` is where its video or folder is now, or the video's URL."""
        run, home = library.access.permitted_run(run_id, library.home), library.home
        language = run.record().settings.language
        return cls.open(
            run, home, library.access.video_file(video, language, home, progress) if video else None
        )

    @cached_property
    def parts(self) -> list["ReportSource"]:
        """The runs that looked at a video: this one, or those that a folder's run has started.

        Any of them may have been removed or damaged since, and its video moved or changed.
        """
        if not self.record.is_folder:
            return [self]
        parts = []
        for outcome in self.status.videos:
            for place in (self.record.video / self.name(outcome.video), None) if outcome.run_id else ():
                with suppress(VideoLoopError, OSError):
                    parts.append(ReportSource.open(self.home.run(str(outcome.run_id)), self.home, place))
                    break
        return parts

    def name(self, video: Path) -> str:
        """Its path inside a folder. `record` has the folder where it is now, and results where it was."""
        return os.path.relpath(video, self._stored_folder)

    @cached_property
    def _stored_folder(self) -> Path:
        return self.run.record().video

    def accepted(self, step: StoredStep) -> bool | None:
        """Of a step's answer. None for any other step, while it is undecided, or if it found nothing."""
        status = self.status
        if step.action.tool != "answer":
            return None
        if step is not self.steps[-1] or status.pause or status.error:  # Only a refusal lets a run go on.
            return False
        result = status.result
        return result.status == "answered" and (result.found or None) if result else None

    def headline(self, step: StoredStep) -> str:
        """An answer's is its text, without the Markdown. The result has a chosen letter spelled out."""
        result = self.status.result if self.accepted(step) is not False else None
        if step.action.tool != "answer" or not (given := step.action.arguments.get("answer")):
            return step.headline
        return excerpt(plain_text(result.answer if result else str(given)), HEADLINE_CHARACTERS)

    @property
    def file_stem(self) -> str:
        """For a download, such as `talk-Which-chart-follows-the-demo`."""
        return (
            f"{file_word(Path(self.record.title).stem)}-{file_word(self.record.question)}".strip("-")
            or self.run.id
        )

    def command(self, name: str, *flags: str, run_id: str | None = None) -> str:
        """A command about this run that works when pasted into the user's usual shell."""
        # An evaluation's folder is the home of its runs, but only ever for one command.
        is_usual = self.home.path == Home.at().path and not (self.home.path / "evaluation.json").exists()
        home = "" if is_usual else f"VIDEOLOOP_HOME={shlex.quote(str(self.home.path))} "
        return home + shlex.join(["videoloop", name, run_id or self.run.id, *flags])

    def words(self, start: float, end: float) -> list[Cue]:
        """Subtitles, or speech that was recognised before. Nothing is transcribed now."""
        known = self._transcript.known(start, end) if self._transcript else []
        # The cache may have been emptied, or be on another machine.
        return known or cues_within(self.cues, start, end)

    def clip(self, start: float, end: float) -> Clip:
        """With the audio track that the run listened to."""
        assert self.video is not None
        return Clip(self.video, played_track(self.video, self.record.settings), start, end)

    @cached_property
    def _transcript(self) -> Transcript | None:
        record, subtitles = self.record, stored_subtitles(self.record, self.filesystem)
        if not self.video:
            return subtitles
        return transcript_of(self.video, subtitles, record.settings, self.home, record.bounds)


def file_word(text: str) -> str:
    """A short piece of a file's name that any system takes and no shell acts on, in the text's own script."""
    kept = "".join(one if unicodedata.category(one)[0] in "LMN" else " " for one in text)
    return "-".join(kept[:40].split())
