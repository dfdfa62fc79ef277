"""One search of many videos, for the command, the page, other agents and questions about a folder."""

import math
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from stat import S_ISLNK

from videoloop.errors import InputError, VideoLoopError
from videoloop.index import NEEDS_LOCAL, SOURCES, Gaps, Moment, Query, Source, encoders, search_video
from videoloop.index.build import available
from videoloop.index.query import best_first, searchable
from videoloop.index.scripts import unread_scripts
from videoloop.index.shortlist import Entry, LibraryIndex, Nominees
from videoloop.index.words import PLAIN_MATCH, digest
from videoloop.media.cues import Speaker, labels_meant
from videoloop.media.subtitles.sidecars import listed_once, named_alike
from videoloop.media.transcript import Transcript
from videoloop.media.video.cache import in_use, kept_in_memory
from videoloop.media.video.info import Video
from videoloop.runs.access import FileAccess
from videoloop.runs.library import NO_SPEAKERS, RELEASE, Library, shown_name, speaker_labels
from videoloop.utils.left_out import ListWithWarnings, by_warning
from videoloop.utils.progress import Progress, silent
from videoloop.utils.threads import cached_property

_CHOOSE_WORDS = {
    "language",
    "subtitle_track",
    "audio_track",
    "whisper_model",
    "glossary",
    "speakers",
    "preset",
}


@dataclass(frozen=True)
class Searched:
    video: Video
    transcript: Transcript | None
    moments: list[Moment]
    gaps: Gaps
    lasting: list[str]
    """Those of its warnings that any search of it would give."""


@dataclass
class Search:
    """One search, `among` some videos or of each `alone`. The fields are `search_video`'s."""

    library: Library
    query: Query
    sources: Collection[Source] = SOURCES
    start: float = 0
    end: float = math.inf
    limit: int = 10
    speaker: str | None = None
    build: bool = True
    every: bool = False

    _found: list[Moment] = field(default_factory=list)
    _speakers: list[Speaker] = field(default_factory=list)
    _warned: dict[str, list[str]] = field(default_factory=dict)
    _gaps: Gaps = field(default_factory=Gaps)
    failures: list[Exception] = field(default_factory=list)
    """One for each video of which nothing could be searched."""
    entries: dict[str, Entry] = field(default_factory=dict)
    """What each video's index lacks. It is complete for a search that does not build."""
    videos: dict[Path, Video] = field(default_factory=dict)
    """Those in which something was found."""

    def among(self, names: ListWithWarnings[str], progress: Progress) -> ListWithWarnings[Moment]:
        """It raises if none of them could be searched."""
        if not (encoders.has_encoders() or self._wants_words):
            raise InputError(NEEDS_LOCAL)
        if not names:
            raise InputError("The list of videos is empty.")
        found, lacking = self.through(names, progress), [] if encoders.has_encoders() else [NEEDS_LOCAL]
        if len(self.failures) == len(names):
            raise self.failures[0]
        if self.speaker:
            speaker_labels(self.speaker, self._speakers)
        return ListWithWarnings(found, [*lacking, *names.warnings, *found.warnings])

    def through(
        self, names: Sequence[str], progress: Progress = silent, may_open: Callable[[str], bool] = bool
    ) -> ListWithWarnings[Moment]:
        """Opens the videos that the library's index nominates, and those that it does not know as they are.

        `may_open` can refuse one of the latter.
        """
        self._check()
        index = _library_index(self.library, self._wants_words)
        is_whole = not self.speaker and (self.start, self.end) == (0, math.inf)
        with in_use(self.library.home.cache, "search"), listed_once(), ExitStack() as stack:
            stack.callback(index.save)
            states = _states(names, self.library.access) if is_whole and (names[1:] or not self.build) else {}
            self.entries = index.entries(states) if states else {}
            ready = {name: entry for name, entry in self.entries.items() if not self._must_build(entry)}
            self._warned = {name: entry.warnings for name, entry in ready.items()}
            nominees = self._nominees(index, ready)
            passed = ready.keys() - {name for one in nominees for name in one.first}
            opened = [name for name in names if name not in passed and (name in ready or may_open(name))]
            for name, own_progress in each_labelled(opened, progress):
                if (one := self._add(name, own_progress)) and name in states and name not in ready:
                    state = "" if "speech" in one.gaps.failures else states[name]
                    self.entries[name] = index.note(name, state, one.video, one.transcript, one.lasting)
            for name in dict.fromkeys(name for one in nominees for name in one.reserve if name in passed):
                if not self._has_enough:
                    self._add(name, progress)
        warned = ((shown_name(name), warning) for name in names for warning in self._warned.get(name, ()))
        unread = unread_scripts(self.query.text) if "text" in self._searched else []
        return ListWithWarnings(self._found, [*self.query.warnings, *unread, *by_warning(warned)])

    def alone(self, name: str, progress: Progress = silent) -> Searched:
        """One video's best moments, whatever the others have. It raises if the video cannot be opened."""
        gaps = self._gaps = self._gaps.for_next_video()
        with kept_in_memory() as unsaved:
            video, transcript = self.library.for_index(name, progress, gaps, with_words=self._wants_words)
            lasting = [*gaps.problems, *(transcript.warnings if transcript else ())]
            labels = self._labels(transcript, progress, gaps)
            moments = search_video(
                video,
                transcript,
                self.query,
                sources=() if self.speaker and not labels else self.sources,
                start=self.start,
                end=self.end,
                limit=self.limit,
                build=self.build,
                every=self.every,
                speakers=labels,
                progress=progress,
                gaps=gaps,
            )
        gaps.problems += transcript.warnings if transcript else ()
        for reason in {error.strerror for _, error in unsaved.values()}:
            gaps.problems.append(f"Searched, but the index could not be saved: {reason}.")
        return Searched(video, transcript, moments, gaps, lasting)

    @property
    def _wants_words(self) -> bool:
        return bool(self.query.text) and "speech" in self.sources

    @cached_property
    def _searched(self) -> list[Source]:
        return searchable(self.query, self.sources, self.every or self.query.is_exact)

    def _must_build(self, entry: Entry) -> bool:
        # Speech that has been heard lacks only its meaning.
        is_heard = not entry.is_unheard and (self.every or self.query.is_exact)
        lacking = (source for source in entry.lacking if not (source == "speech" and is_heard))
        return self.build and any(source in self._searched for source in lacking)

    @property
    def _has_enough(self) -> bool:
        """Whether another match of the words would displace nothing that is much weaker."""
        last = self._found[self.limit - 1 :]
        return any(moment.source == "text" or moment.score >= PLAIN_MATCH for moment in last)

    def _nominees(self, index: LibraryIndex, ready: Mapping[str, Entry]) -> list[Nominees]:
        """For each source. They are all the videos if its model cannot be had, and each then says so."""
        choose = partial(index.nominees, ready, self.query, limit=None if self.every else self.limit)
        return [
            self._gaps.attempt("meaning" if source == "speech" else source, partial(choose, source))
            or Nominees(list(ready))
            for source in (self._searched if ready else ())
        ]

    def _add(self, name: str, progress: Progress) -> Searched | None:
        """None if nothing of the video could be searched."""
        try:
            one = self.alone(name, progress)
            usable = set(available(one.video, one.transcript, self._searched)) - one.gaps.failures.keys()
            if one.gaps.failures and not (usable or one.moments):
                raise next(iter(one.gaps.failures.values()))
        except (VideoLoopError, OSError) as error:
            self.failures.append(error)
            self._warned[name] = [f"Not searched. {error}"]
            return None
        self._found += one.moments
        if not self.every:
            self._found = best_first(self._found, self.limit)
        if one.moments:
            self.videos[one.video.path] = one.video
        self._warned[name] = one.gaps.describe()
        return one

    def _check(self) -> None:
        query, sources = self.query, self.sources
        if query.image and "picture" not in sources:
            raise InputError(
                "An image is only looked for in pictures. Add that source, or leave the image out."
            )
        if self.speaker and (query.image or "speech" not in sources):
            raise InputError(
                "A speaker is only looked for in speech. Search that source, with words and no image."
            )
        if self.every and (query.image or "picture" in self._searched):
            raise InputError("Only words can be counted. Search speech or text on screen, with no image.")

    def _labels(self, transcript: Transcript | None, progress: Progress, gaps: Gaps) -> list[str]:
        if not (self.speaker and transcript):
            return []
        if not (present := transcript.speakers(progress)):
            gaps.problems.append(f"Not searched. {NO_SPEAKERS}")
        self._speakers += present
        return labels_meant(self.speaker, present)


def update_library_index(library: Library, names: Sequence[str], *, with_words: bool) -> None:
    """After videos have been indexed, so that the first search of them is as quick as the next."""
    index, states = _library_index(library, with_words), _states(names, library.access)
    known = index.entries(states)
    for name in (name for name in states if name not in known):
        with suppress(VideoLoopError, OSError):
            video, words = library.for_index(name, silent, gaps := Gaps(), with_words=with_words)
            if not gaps.failures:
                index.note(
                    name, states[name], video, words, [*gaps.problems, *(words.warnings if words else ())]
                )
    index.save()


def _library_index(library: Library, with_words: bool) -> LibraryIndex:
    models = [one.folder for one in (encoders.PICTURES, encoders.MEANING, encoders.OCR)]
    settings = library.settings.model_dump(include=_CHOOSE_WORDS) if with_words else None
    return LibraryIndex(library.home.cache, digest([RELEASE, settings, models, encoders.has_encoders()]))


def _states(names: Sequence[str], access: FileAccess) -> dict[str, str]:
    """For each file, a digest of what the file system says of it and of the subtitles that may be its own."""

    @cache
    def state(folder: str, name: str) -> object:
        try:
            if is_link := S_ISLNK((stat := os.lstat(path := f"{folder}{os.sep}{name}")).st_mode):
                stat = os.stat(path)  # noqa: PTH116  (making a Path costs more than the call)
        except (OSError, ValueError):
            return None
        is_allowed = not is_link or access.permits(path)
        return name, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, is_allowed

    permits, states = cache(access.permits), {}
    for path in names:
        folder, name = os.path.split(path)
        if permits(folder) and (own := state(folder, name)):
            states[path] = digest([own, *(state(folder, other) for other in named_alike(folder, name))])
    return states


def each_labelled(names: Sequence[str], progress: Progress) -> Iterator[tuple[str, Progress]]:
    """With progress that says which of several videos it is about."""
    for number, name in enumerate(names, 1):
        label = f"{Path(shown_name(name)).name} ({number} of {len(names)})"
        yield name, labelled(label, progress) if names[1:] else progress


def labelled(label: str, progress: Progress) -> Progress:
    return lambda activity, fraction: progress(f"{label}: {activity}", fraction)
