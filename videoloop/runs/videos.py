"""The videos that a path stands for, each opened with the words that a question about it would use."""

import hashlib
import os
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from videoloop.errors import InputError
from videoloop.media.download.fetch import is_url
from videoloop.media.subtitles.find import find_subtitles
from videoloop.media.subtitles.sidecars import sidecars
from videoloop.media.transcript import SubtitleTranscript, Transcript
from videoloop.media.video.folders import media_files
from videoloop.media.video.info import Video
from videoloop.media.video.probe import open_video
from videoloop.runs.access import FileAccess, PathLike
from videoloop.runs.sources import STORED_SUBTITLES, transcript_of
from videoloop.runs.store import Home
from videoloop.settings import Settings
from videoloop.utils.progress import Progress

_RELEASE = version("videoloop")


@dataclass(frozen=True)
class VideoOpener:
    home: Home
    access: FileAccess
    settings: Settings

    def videos_in(self, given: PathLike) -> list[str]:
        """A folder's files, or else the one file or URL. None is opened or fetched yet."""
        if not (name := os.fspath(given)):
            raise InputError("Give the path of a video or a folder.")
        if is_url(name):
            return [name]
        if not (path := self.access.permitted(name)).is_dir():
            return [str(path)]
        if not (found := list(map(str, media_files(path)))):
            raise InputError(f"There is no video or sound file in {path}.")
        return found

    def open(self, given: PathLike, progress: Progress) -> Video:
        path = self.access.video_file(given, self.settings.language, self.home, progress)
        return open_video(path, self.home.cache)

    def transcript(
        self, video: Video, progress: Progress, given: PathLike | None = None
    ) -> Transcript | None:
        """`given` is a subtitle file."""
        subtitles = self._found(video, self.access.permitted(given)) if given else self._subtitles(video)
        return transcript_of(video, subtitles, self.settings, self.home, progress=progress)

    def _found(self, video: Video, given: Path | None) -> SubtitleTranscript | None:
        found = find_subtitles(
            video, given, language=self.settings.language, track=self.settings.subtitle_track
        )
        return SubtitleTranscript(found.source, found.cues, found.warnings) if found else None

    def _subtitles(self, video: Video) -> SubtitleTranscript | None:
        """Parsing would be most of an unchanged video's cost, so it is done only when the files change."""
        language, track = self.settings.language, self.settings.subtitle_track
        beside = [path for path, _ in sidecars(video.path)]
        if not video.path.is_relative_to(self.home.cache):  # A download's sidecar is ours.
            beside = list(map(self.access.permitted, beside))
        states = [
            (path.name, (stat := path.stat()).st_size, stat.st_ctime_ns, stat.st_mtime_ns) for path in beside
        ]
        key = hashlib.sha256(repr((_RELEASE, video.path.name, language, track, states)).encode()).hexdigest()[
            :32
        ]

        def find() -> bytes:
            return STORED_SUBTITLES.dump_json(self._found(video, None))

        return STORED_SUBTITLES.validate_json(video.cache.remember(f"chosen-subtitles-v2/{key}", find))
