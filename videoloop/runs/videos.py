"""The videos that a path stands for, each opened with the words that a question about it would use."""

import hashlib
import os
from dataclasses import dataclass
from importlib.metadata import version

from videoloop.errors import InputError
from videoloop.index import Gaps
from videoloop.media.download.fetch import is_url, public_url
from videoloop.media.subtitles.sidecars import sidecars
from videoloop.media.transcript import SubtitleTranscript, Transcript
from videoloop.media.video.folders import list_media, nothing_in
from videoloop.media.video.info import Video
from videoloop.media.video.probe import open_video
from videoloop.runs.access import FileAccess, PathLike
from videoloop.runs.sources import STORED_SUBTITLES, subtitles_of, transcript_of
from videoloop.runs.store import Home
from videoloop.settings import Settings
from videoloop.utils.left_out import ListWithWarnings
from videoloop.utils.progress import Progress
from videoloop.utils.text import span, well_formed

_RELEASE = version("videoloop")


def shown_name(name: str) -> str:
    return public_url(name) if is_url(name) else well_formed(name)


@dataclass(frozen=True)
class VideoOpener:
    home: Home
    access: FileAccess
    settings: Settings

    def videos_in(self, given: PathLike) -> ListWithWarnings[str]:
        """A folder's files, or else the one file or URL. None is opened or fetched yet."""
        if not (name := os.fspath(given)):
            raise InputError("Give the path of a video or a folder.")
        if is_url(name):
            return ListWithWarnings([name])
        if not (path := self.access.permitted(name)).is_dir():
            return ListWithWarnings([str(path)])
        if not (found := list_media(path, self.access.permitted)):
            raise InputError(nothing_in(path, found.warnings))
        return ListWithWarnings(map(str, found), found.warnings)

    def for_index(
        self, given: PathLike, progress: Progress, gaps: Gaps, *, with_words: bool = True
    ) -> tuple[Video, Transcript | None]:
        """Subtitles that cannot be read leave a gap, and the pictures can still be used."""
        video, transcript = self.open(given, progress), None
        gaps.problems += [f"The file is damaged: {span(*gap)} cannot be read." for gap in video.missing]
        try:
            transcript = self.transcript(video, progress) if with_words else None
        except InputError as error:
            gaps.failures["speech"] = error
        return video, transcript

    def open(self, given: PathLike, progress: Progress) -> Video:
        path = self.access.video_file(given, self.settings.language, self.home, progress)
        return open_video(path, self.home.cache)

    def transcript(
        self, video: Video, progress: Progress, given: PathLike | None = None
    ) -> Transcript | None:
        """`given` is a subtitle file."""
        if given:
            subtitles = subtitles_of(video, self.access.permitted(given), self.settings, progress)
        else:
            subtitles = self._subtitles(video, progress)
        return transcript_of(video, subtitles, self.settings, self.home, progress=progress)

    def _subtitles(self, video: Video, progress: Progress) -> SubtitleTranscript | None:
        """Parsing would be most of an unchanged video's cost, so it is done only when the files change."""
        chosen = self.settings.language, self.settings.subtitle_track, self.settings.audio_track
        beside = [path for path, _ in sidecars(video.path)]
        if not video.path.is_relative_to(self.home.cache):  # A download's sidecar is ours.
            beside = list(map(self.access.permitted, beside))
        states = [
            (path.name, (stat := path.stat()).st_size, stat.st_ctime_ns, stat.st_mtime_ns) for path in beside
        ]
        key = hashlib.sha256(repr((_RELEASE, video.path.name, chosen, states)).encode()).hexdigest()[:32]

        def find() -> bytes:
            return STORED_SUBTITLES.dump_json(subtitles_of(video, None, self.settings, progress))

        return STORED_SUBTITLES.validate_json(video.cache.remember(f"chosen-subtitles-v4/{key}", find))
