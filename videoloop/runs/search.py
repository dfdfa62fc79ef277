"""One search of many videos, for the command, the page, other agents and questions about a folder."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from videoloop.errors import InputError, VideoLoopError
from videoloop.index import SOURCES, Gaps, Moment, Query, Source, search_video
from videoloop.index.build import available
from videoloop.index.query import best_first
from videoloop.media.cues import Speaker, labels_meant, listed
from videoloop.media.transcript import Transcript
from videoloop.media.video.cache import kept_in_memory
from videoloop.media.video.info import Video
from videoloop.runs.videos import VideoOpener, shown_name
from videoloop.utils.left_out import ListWithWarnings, by_warning
from videoloop.utils.progress import Progress, silent
from videoloop.utils.text import well_formed

_NO_SPEAKERS = "No speakers are known here. To tell them apart by voice, add --speakers."


@dataclass(frozen=True)
class Searched:
    video: Video
    transcript: Transcript | None
    moments: list[Moment]
    gaps: Gaps


@dataclass
class Search:
    """`add` each video, and then take the `results`. The other fields are as for `search_video`."""

    opener: VideoOpener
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
            video, transcript = self.opener.for_index(name, progress, gaps, with_words=wants_words)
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
        return ListWithWarnings(self._best, [*self.query.warnings, *well_formed(by_warning(self._warned))])

    def _labels(self, transcript: Transcript | None, progress: Progress, gaps: Gaps) -> list[str]:
        if not (self.speaker and transcript):
            return []
        if not (present := transcript.speakers(progress)):
            gaps.problems.append(f"Not searched. {_NO_SPEAKERS}")
        self._speakers += present
        return labels_meant(self.speaker, present)


def speaker_labels(asked: str, speakers: Sequence[Speaker]) -> list[str]:
    if not speakers:
        raise InputError(_NO_SPEAKERS)
    if not (labels := labels_meant(asked, speakers)):
        raise InputError(f"No speaker is called {asked!r}. The speakers are: {listed(speakers)}.")
    return labels
