"""Which videos a search points to, and how much of the index is built first."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from videoloop.errors import InputError, VideoLoopError
from videoloop.index import SOURCES, Gaps, Moment, Query, Source, build_sources, seconds_to_build
from videoloop.index.names import looked_for, name_score
from videoloop.media.subtitles.sidecars import listed_once
from videoloop.media.transcript import Transcript
from videoloop.media.video.info import Video
from videoloop.models.folder import Lead, Listed
from videoloop.runs.library import Library
from videoloop.runs.search import Search, labelled
from videoloop.utils.left_out import ListWithWarnings, by_warning
from videoloop.utils.progress import Progress
from videoloop.utils.terms import unquoted
from videoloop.utils.text import Span, excerpt, one_line, span, well_formed

WEIGHTS = (1, 1 / 2, 1 / 4)
"""Of a video's best moments. One that returns to a subject is likelier to be about it."""
MOMENT_CHARACTERS = 1200
ENOUGH_TO_CHOOSE: tuple[Source, ...] = ("speech", "picture")

Work = Mapping[Source, float]
"""The seconds that each source of a video would take to index."""


@dataclass(frozen=True)
class FolderIndex:
    """A folder's videos. One that cannot be read is marked in the listing, and passed over from then on."""

    folder: Path
    listing: list[Listed]
    library: Library
    bounds: Span | None
    progress: Progress

    @listed_once()
    def survey(self) -> dict[int, Work]:
        """Opens each video, and notes in the listing what a search cannot find."""
        work = {}
        for number, listed, progress in self._each("Opening the videos"):
            with _noting_failure(listed):
                work[number] = self._survey(listed, progress)
        return work

    @listed_once()
    def build(self, wanted: Mapping[int, Sequence[Source]]) -> list[str]:
        """Returns warnings. A video that cannot be indexed may still be investigated."""
        (start, end), gaps, warned = self._range, Gaps(), list[tuple[str, str]]()
        for number, listed, progress in self._each("Indexing the videos") if any(wanted.values()) else ():
            gaps = gaps.for_next_video()
            with _noting_failure(listed):
                video, words = self._open(listed, progress)
                build_sources(
                    video, words, wanted[number], start=start, end=end, progress=progress, gaps=gaps
                )
                self._survey(listed, progress)
            warned += [(listed.name, warning) for warning in gaps.describe()]
        return by_warning(warned)

    @listed_once()
    def search(self, text: str, image: bytes | None = None) -> ListWithWarnings[Lead]:
        """Best first, and before them any video that the text names. Each is marked in the listing."""
        query = Query(unquoted(looked_for(text)), image, self.progress)
        search = Search(self.library, query, SOURCES, *self._range, limit=len(WEIGHTS), build=False)
        leads, warned = [], []
        for number, listed, progress in self._each("Searching the videos"):
            with _noting_failure(listed):
                found = search.alone(str(self.folder / listed.name), progress)
                warned += [(listed.name, warning) for warning in found.gaps.describe()]
                score = sum(weight * one.score for weight, one in zip(WEIGHTS, found.moments, strict=False))
                if score := score / sum(WEIGHTS) + name_score(listed.name, text):
                    listed.matched = True
                    leads.append(
                        Lead(number=number, score=score, moments=list(map(_describe, found.moments)))
                    )
        return ListWithWarnings(sorted(leads, key=lambda lead: -lead.score), by_warning(warned))

    @property
    def _range(self) -> Span:
        return self.bounds or (0, math.inf)

    def _survey(self, listed: Listed, progress: Progress) -> Work:
        """Words that are known can be searched without an index."""
        (start, end), (video, words) = self._range, self._open(listed, progress)
        if start >= video.duration:
            raise InputError("It ends before the range starts.")
        seconds = seconds_to_build(video, words, start=start, end=end)
        lacks: dict[Source, object] = {
            source: video.picture and seconds.get(source) != 0 for source in SOURCES
        }
        lacks["speech"] = unheard = words.pending(start, end) if words else 0
        listed.duration, listed.unindexed = video.duration, list(filter(lacks.get, SOURCES))
        has_words = words and unheard < (min(end, video.duration) - start) / 2
        listed.name_only = not (has_words or 0 in (seconds.get("picture"), seconds.get("text")))
        return seconds

    def _each(self, activity: str) -> Iterator[tuple[int, Listed, Progress]]:
        for number, listed in enumerate(self.listing, 1):
            self.progress(activity, (number - 1) / len(self.listing))
            if not listed.error:
                yield (
                    number,
                    listed,
                    labelled(f"{listed.name} ({number} of {len(self.listing)})", self.progress),
                )
        self.progress(activity, 1)

    def _open(self, listed: Listed, progress: Progress) -> tuple[Video, Transcript | None]:
        video = self.library.open(self.folder / listed.name, progress)
        return video, self.library.transcript(video, progress)


def sources_within(wait: float, work: Mapping[int, Work]) -> list[Source]:
    """Quickest first. A source is built for all videos or for none, so that their scores compare."""
    seconds = {source: sum(one.get(source, 0) for one in work.values()) for source in SOURCES}
    quickest = sorted(filter(seconds.get, seconds), key=seconds.__getitem__)
    totals = itertools.accumulate(map(seconds.__getitem__, quickest))
    return quickest[: sum(total <= wait for total in totals)]


@contextmanager
def _noting_failure(listed: Listed) -> Iterator[None]:
    try:
        yield
    except (VideoLoopError, OSError) as error:
        listed.error = well_formed(str(error))


def _describe(moment: Moment) -> str:
    kind = {"speech": "said: ", "text": "on screen: ", "picture": "the picture may show it"}[moment.source]
    words = excerpt(one_line(moment.text), MOMENT_CHARACTERS)
    return f"{span(round(moment.start), round(moment.end))}, {kind}{words}"
