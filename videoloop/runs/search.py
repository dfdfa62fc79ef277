"""One search of many videos, for the command, the page, other agents and questions about a folder."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from videoloop.errors import InputError, VideoLoopError
from videoloop.index import NEEDS_LOCAL, SOURCES, Gaps, Moment, Query, Source, encoders, search_video
from videoloop.index.build import available
from videoloop.index.query import best_first
from videoloop.media.cues import Speaker, labels_meant
from videoloop.media.transcript import Transcript
from videoloop.media.video.cache import in_use, kept_in_memory
from videoloop.media.video.info import Video
from videoloop.runs.library import NO_SPEAKERS, Library, shown_name, speaker_labels
from videoloop.utils.left_out import ListWithWarnings, by_warning
from videoloop.utils.progress import Progress, silent


@dataclass(frozen=True)
class Searched:
    video: Video
    transcript: Transcript | None
    moments: list[Moment]
    gaps: Gaps


@dataclass
class Search:
    """Search `among` some videos, or `add` each and take the `results`. The fields are `search_video`'s."""

    library: Library
    query: Query
    sources: Collection[Source] = SOURCES
    start: float = 0
    end: float = math.inf
    limit: int = 10
    speaker: str | None = None
    build: bool = True

    _best: list[Moment] = field(default_factory=list)
    _speakers: list[Speaker] = field(default_factory=list)
    _warned: list[tuple[str, str]] = field(default_factory=list)
    _gaps: Gaps = field(default_factory=Gaps)
    failures: list[Exception] = field(default_factory=list)
    """One for each video of which nothing could be searched."""

    def among(self, names: ListWithWarnings[str], progress: Progress) -> ListWithWarnings[Moment]:
        """It raises if none of them could be searched."""
        self._check()
        if not names:
            raise InputError("The list of videos is empty.")
        with in_use(self.library.home.cache, "search"):
            for name, own_progress in each_labelled(names, progress):
                self.add(name, own_progress)
        if len(self.failures) == len(names):
            raise self.failures[0]
        found, lacking = self.results(), [] if encoders.has_encoders() else [NEEDS_LOCAL]
        return ListWithWarnings(found, [*lacking, *names.warnings, *found.warnings])

    def add(self, name: str, progress: Progress = silent) -> Searched | None:
        """None if nothing of the video could be searched."""
        to_beat = self._best[-1].score if len(self._best) == self.limit else 0
        try:
            one = self.alone(name, progress, to_beat)
            usable = set(available(one.video, one.transcript, self.sources)) - one.gaps.failures.keys()
            if one.gaps.failures and not (usable or one.moments):
                raise next(iter(one.gaps.failures.values()))
        except (VideoLoopError, OSError) as error:
            self.failures.append(error)
            self._warned.append((shown_name(name), f"Not searched. {error}"))
            return None
        self._best = best_first(self._best + one.moments, self.limit)
        self._warned += [(shown_name(name), warning) for warning in one.gaps.describe()]
        return one

    def alone(self, name: str, progress: Progress = silent, to_beat: float = 0) -> Searched:
        """One video's best moments, whatever the others have. It raises if the video cannot be opened."""
        gaps = self._gaps = self._gaps.for_next_video()
        with kept_in_memory() as unsaved:
            wants_words = bool(self.query.text) and "speech" in self.sources
            video, transcript = self.library.for_index(name, progress, gaps, with_words=wants_words)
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
                to_beat=to_beat,
                speakers=labels,
                progress=progress,
                gaps=gaps,
            )
        gaps.problems += transcript.warnings if transcript else ()
        for reason in {error.strerror for _, error in unsaved.values()}:
            gaps.problems.append(f"Searched, but the index could not be saved: {reason}.")
        return Searched(video, transcript, moments, gaps)

    def results(self) -> ListWithWarnings[Moment]:
        """Best first."""
        if self.speaker:
            speaker_labels(self.speaker, self._speakers)
        return ListWithWarnings(self._best, [*self.query.warnings, *by_warning(self._warned)])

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
        if not (encoders.has_encoders() or (query.text and "speech" in sources)):
            raise InputError(NEEDS_LOCAL)

    def _labels(self, transcript: Transcript | None, progress: Progress, gaps: Gaps) -> list[str]:
        if not (self.speaker and transcript):
            return []
        if not (present := transcript.speakers(progress)):
            gaps.problems.append(f"Not searched. {NO_SPEAKERS}")
        self._speakers += present
        return labels_meant(self.speaker, present)


def each_labelled(names: Sequence[str], progress: Progress) -> Iterator[tuple[str, Progress]]:
    """With progress that says which of several videos it is about."""
    for number, name in enumerate(names, 1):
        label = f"{Path(shown_name(name)).name} ({number} of {len(names)})"
        yield name, labelled(label, progress) if names[1:] else progress


def labelled(label: str, progress: Progress) -> Progress:
    return lambda activity, fraction: progress(f"{label}: {activity}", fraction)
