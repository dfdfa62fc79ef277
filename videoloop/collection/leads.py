"""Which videos a search points to, and how much of the index is built first."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath

from videoloop.collection.state import Lead, Listed
from videoloop.errors import InputError, VideoLoopError
from videoloop.index import SOURCES, Moment, Query, Source, build_sources, search_video, seconds_to_build
from videoloop.media.transcript import BoundedTranscript, Transcript
from videoloop.media.video.info import Video
from videoloop.runs.videos import VideoOpener
from videoloop.utils.progress import Progress
from videoloop.utils.text import Span, excerpt, one_line, span, well_formed

WEIGHTS = (1, 1 / 2, 1 / 4)
"""Of a video's best moments. One that returns to a subject is likelier to be about it."""
MOMENT_CHARACTERS = 1200
_SHORTEST_NAME = 4


@dataclass(frozen=True)
class FolderIndex:
    """A folder's videos. One that cannot be read is marked in the listing, and passed over from then on."""

    folder: Path
    listing: list[Listed]
    opener: VideoOpener
    bounds: Span | None
    progress: Progress

    def build(self, wait: float) -> list[str]:
        """Returns warnings. A source is built for all videos or for none, so that their scores compare."""
        (start, end), seconds = self.bounds or (0, math.inf), defaultdict[Source, float](float)
        for _, listed, progress in self._each("Opening the videos"):
            with _noting_failure(listed):
                for source, work in self._survey(listed, progress).items():
                    seconds[source] += work
        quickest = sorted(filter(seconds.get, seconds), key=seconds.__getitem__)
        totals = itertools.accumulate(map(seconds.__getitem__, quickest))
        sources, warnings = quickest[: sum(total <= wait for total in totals)], []
        for _, listed, progress in self._each("Indexing the videos") if sources else ():
            try:  # A video that cannot be indexed may still be investigated.
                build_sources(*self._open(listed, progress), sources, start=start, end=end, progress=progress)
                self._survey(listed, progress)
            except (VideoLoopError, OSError) as error:
                warnings.append(f"{listed.name} was not indexed. {error}")
        return warnings

    def search(self, query: Query) -> list[Lead]:
        """Best first, and before them any video that the query names."""
        (start, end), leads = self.bounds or (0, math.inf), []
        for number, listed, progress in self._each("Searching the videos"):
            with _noting_failure(listed):
                video, transcript = self._open(listed, progress)
                moments = search_video(
                    video, transcript, query, start=start, end=end, limit=len(WEIGHTS), build=False
                )
                score = sum(weight * one.score for weight, one in zip(WEIGHTS, moments, strict=False))
                if score := score / sum(WEIGHTS) + _is_named(listed, query.text):
                    leads.append(Lead(number=number, score=score, moments=list(map(_describe, moments))))
        return sorted(leads, key=lambda lead: -lead.score)

    def _survey(self, listed: Listed, progress: Progress) -> dict[Source, float]:
        """The seconds that each source would take. Words that are known can be searched without an index."""
        (start, end), (video, words) = self.bounds or (0, math.inf), self._open(listed, progress)
        if start >= video.duration:
            raise InputError("It ends before the range starts.")
        seconds = seconds_to_build(video, words, start=start, end=end)
        lacks: dict[Source, object] = {
            source: video.picture and seconds.get(source) != 0 for source in SOURCES
        }
        lacks["speech"] = words and words.pending(start, end)
        listed.duration, listed.unindexed = video.duration, list(filter(lacks.get, SOURCES))
        return seconds

    def _each(self, activity: str) -> Iterator[tuple[int, Listed, Progress]]:
        for number, listed in enumerate(self.listing, 1):
            self.progress(activity, (number - 1) / len(self.listing))
            if not listed.error:
                yield number, listed, self._labelled(f"{listed.name} ({number} of {len(self.listing)})")
        self.progress(activity, 1)

    def _labelled(self, label: str) -> Progress:
        return lambda activity, fraction: self.progress(f"{label}: {activity}", fraction)

    def _open(self, listed: Listed, progress: Progress) -> tuple[Video, Transcript | None]:
        video = self.opener.open(self.folder / listed.name, progress)
        words = self.opener.transcript(video, progress)
        return video, BoundedTranscript(words, self.bounds) if words and self.bounds else words


@contextmanager
def _noting_failure(listed: Listed) -> Iterator[None]:
    try:
        yield
    except (VideoLoopError, OSError) as error:
        listed.error = well_formed(str(error))


def _is_named(listed: Listed, text: str) -> bool:
    name, words = (
        " ".join(re.findall(r"[^\W_]+", one.casefold())) for one in (PurePath(listed.name).stem, text)
    )
    return len(name) >= _SHORTEST_NAME and f" {name} " in f" {words} "


def _describe(moment: Moment) -> str:
    kind = {"speech": "said: ", "text": "on screen: ", "picture": "the picture may show it"}[moment.source]
    words = excerpt(one_line(moment.text), MOMENT_CHARACTERS)
    return f"{span(round(moment.start), round(moment.end))}, {kind}{words}"
