"""What every front end starts from: a home, the files that may be read, and its owner's settings and models.

`Search(library, ...)` searches its videos, and `Runner(library)` asks about them.
"""

import hashlib
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import BaseModel

from videoloop.errors import InputError, as_input_error
from videoloop.index import Gaps, Source, build_sources
from videoloop.media.cues import Cue, Speaker, labels_meant, listed
from videoloop.media.download.fetch import is_url, public_url
from videoloop.media.subtitles.sidecars import sidecars
from videoloop.media.transcript import SubtitleTranscript, Transcript
from videoloop.media.video.folders import list_media, nothing_in
from videoloop.media.video.info import Video
from videoloop.media.video.probe import open_video
from videoloop.runs.access import FileAccess, PathLike, Paths
from videoloop.runs.sources import STORED_SUBTITLES, subtitles_of, transcript_of
from videoloop.runs.store import Home
from videoloop.settings import Settings
from videoloop.utils.left_out import ListWithWarnings
from videoloop.utils.progress import Progress, silent
from videoloop.utils.text import span, well_formed

if TYPE_CHECKING:  # A search needs no model, and does not wait for LangChain to be imported.
    from langchain_core.language_models import BaseChatModel

NO_SPEAKERS = "No speakers are known here. To tell them apart by voice, add --speakers."
RELEASE = version("videoloop")


@dataclass
class Words:
    """A transcript as it is read out, with speech recognised on the way."""

    transcript: Transcript
    speakers: list[str]
    """The labels of those whose words are wanted. Empty for everyone's."""
    progress: Progress
    _problems: list[str] = field(default_factory=list)

    def between(self, start: float, end: float) -> Iterator[Cue]:
        for part in self.transcript.transcribe(start, end, self.progress):
            self._problems += [part.problem] if part.problem else []
            yield from (cue for cue in part.cues if not self.speakers or cue.speaker in self.speakers)

    @property
    def warnings(self) -> list[str]:
        """About what has been read so far."""
        return [*self.transcript.warnings, *self._problems]


@dataclass(frozen=True)
class Library:
    """Nothing in it may come from a served graph's input or context."""

    home: Home
    access: FileAccess = field(default_factory=FileAccess)
    settings: Settings = field(default_factory=Settings)
    model: "BaseChatModel | None" = None
    memory_model: "BaseChatModel | None" = None
    base_url: str | None = None
    providers: frozenset[str] | None = None
    """Whose models callers may name. None allows any."""
    allow_unsandboxed: bool = False
    output_class: type[BaseModel] | None = None
    """The class that the question's schema came from."""
    subtitles_as_given: bool = False
    """A benchmark's official subtitles are not completed from the speech."""

    @classmethod
    def configured(
        cls,
        settings: Settings | None = None,
        *,
        home: PathLike | None = None,
        model: "BaseChatModel | str | None" = None,
        memory_model: "BaseChatModel | str | None" = None,
        base_url: str | None = None,
        folders: Sequence[PathLike] | None = None,
        allow_unsandboxed: bool = False,
        allow_urls: bool = False,
    ) -> Self:
        """Arguments first, then the environment. A model's name is a setting, and takes that one's place."""
        if base_url:
            from videoloop.models.providers import checked_url  # It imports LangChain.

            base_url = checked_url(base_url)
        models = {"model": model, "memory_model": memory_model}
        with as_input_error():
            named = Settings.model_validate({key: one for key, one in models.items() if isinstance(one, str)})
        return cls(
            home=Home.at(home),
            access=FileAccess.configured(folders, allow_urls),
            settings=Settings.model_validate(settings or {}).overridden_by(named),
            model=None if isinstance(model, str) else model,
            memory_model=None if isinstance(memory_model, str) else memory_model,
            base_url=base_url or None,
            allow_unsandboxed=allow_unsandboxed or os.environ.get("VIDEOLOOP_ALLOW_UNSANDBOXED") == "1",
        )

    @property
    def own_models(self) -> list[str]:
        return [name for name in ("model", "memory_model") if getattr(self, name) is not None]

    def videos(self, given: Paths) -> ListWithWarnings[str]:
        """The files and URLs that are given, and the videos of the folders. None is opened or fetched yet."""
        paths = [given] if isinstance(given, str | os.PathLike) else given
        listings = list(map(self._videos_at, paths))
        return ListWithWarnings(
            dict.fromkeys(name for listing in listings for name in listing),
            dict.fromkeys(warning for listing in listings for warning in listing.warnings),
        )

    def files_at(self, path: Path) -> ListWithWarnings[Path]:
        """A folder's videos, which may be none, or else the one file."""
        return list_media(path, self.access.permitted) if path.is_dir() else ListWithWarnings([path])

    def open(self, given: PathLike, progress: Progress = silent) -> Video:
        path = self.access.video_file(given, self.settings.language, self.home, progress)
        return open_video(path, self.home.cache)

    def transcript(
        self, video: Video, progress: Progress = silent, subtitles: PathLike | None = None
    ) -> Transcript | None:
        """The one that a question about the video would use."""
        if subtitles:
            found = subtitles_of(video, self.access.permitted(subtitles), self.settings, progress)
        else:
            found = self._subtitles(video, progress)
        return transcript_of(video, found, self.settings, self.home, progress=progress)

    def words(
        self, video: Video, progress: Progress, subtitles: PathLike | None = None, speaker: str | None = None
    ) -> Words | None:
        if (transcript := self.transcript(video, progress, subtitles)) is None:
            return None
        labels = speaker_labels(speaker, transcript.speakers(progress)) if speaker else []
        return Words(transcript, labels, progress)

    def index(self, given: PathLike, sources: Collection[Source], progress: Progress, gaps: Gaps) -> bool:
        """Returns whether anything was built. If one source fails, the others are still built."""
        video, transcript = self.for_index(given, progress, gaps, with_words="speech" in sources)
        built = build_sources(video, transcript, sources, progress=progress, gaps=gaps)
        gaps.problems += transcript.warnings if transcript else ()
        return bool(built)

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

    def _videos_at(self, given: PathLike) -> ListWithWarnings[str]:
        if not (name := os.fspath(given)):
            raise InputError("Give the path of a video or a folder.")
        if is_url(name):
            return ListWithWarnings([name])
        if not (found := self.files_at(path := self.access.permitted(name))):
            raise InputError(nothing_in(path, found.warnings))
        return ListWithWarnings(map(str, found), found.warnings)

    def _subtitles(self, video: Video, progress: Progress) -> SubtitleTranscript | None:
        """Parsing would be most of an unchanged video's cost, so it is done only when the files change."""
        chosen = self.settings.language, self.settings.subtitle_track, self.settings.audio_track
        beside = [path for path, _ in sidecars(video.path)]
        if not video.path.is_relative_to(self.home.cache):  # A download's sidecar is ours.
            beside = list(map(self.access.permitted, beside))
        states = [
            (path.name, (stat := path.stat()).st_size, stat.st_ctime_ns, stat.st_mtime_ns) for path in beside
        ]
        key = hashlib.sha256(repr((RELEASE, video.path.name, chosen, states)).encode()).hexdigest()[:32]

        def find() -> bytes:
            return STORED_SUBTITLES.dump_json(subtitles_of(video, None, self.settings, progress))

        return STORED_SUBTITLES.validate_json(video.cache.remember(f"chosen-subtitles-v4/{key}", find))


def shown_name(name: str) -> str:
    return public_url(name) if is_url(name) else well_formed(name)


def speaker_labels(asked: str, speakers: Sequence[Speaker]) -> list[str]:
    if not speakers:
        raise InputError(NO_SPEAKERS)
    if not (labels := labels_meant(asked, speakers)):
        raise InputError(f"No speaker is called {asked!r}. The speakers are: {listed(speakers)}.")
    return labels
