"""Searches one video's sources, and ranks their moments together."""

import math
from collections.abc import Collection, Iterable

from videoloop.errors import InputError
from videoloop.index import encoders
from videoloop.index.build import available, build_meaning, build_sources, heard_cues
from videoloop.index.encoders import Vectors
from videoloop.index.moments import SOURCES, Moment, Scope, Source
from videoloop.index.pictures import BY_IMAGE, BY_TEXT, find_pictures, picture_store
from videoloop.index.screens import find_text, screen_store
from videoloop.index.speech import RERANKED, find_speech, reranked
from videoloop.media.transcript import Transcript
from videoloop.media.video.info import Video
from videoloop.utils.progress import Progress, silent
from videoloop.utils.text import one_line, well_formed
from videoloop.utils.threads import cached_property

MAX_QUERY_CHARACTERS = 2000
"""The rest is ignored. No encoder reads that far."""


class Query:
    """Words, a JPEG to find the like of, or both. Each is encoded once, however many videos are searched."""

    def __init__(self, text: str = "", image: bytes | None = None, progress: Progress = silent) -> None:
        self.text, self.image = one_line(well_formed(text))[:MAX_QUERY_CHARACTERS], image
        self.progress = progress
        if not self.text and not image:
            raise InputError("Give words or an image to search for.")

    @cached_property
    def described(self) -> Vectors:
        with encoders.PICTURES.loaded(self.progress) as encoder:
            return encoder.texts([self.text]).ravel()

    @cached_property
    def shown(self) -> Vectors:
        with encoders.PICTURES.loaded(self.progress) as encoder:
            return encoder.images([self.image or b""]).ravel()

    @cached_property
    def meaning(self) -> Vectors:
        with encoders.MEANING.loaded(self.progress) as encoder:
            return encoder.texts([self.text]).ravel()


def search_video(
    video: Video,
    transcript: Transcript | None,
    query: str | Query,
    *,
    sources: Collection[Source] = SOURCES,
    start: float = 0,
    end: float = math.inf,
    limit: int = 10,
    build: bool = True,
    strict: bool = True,
    progress: Progress = silent,
) -> list[Moment]:
    """The best moments first, from those of `sources` that are available.

    Without `build`, only what is indexed already is searched, and the words of subtitles always are.
    Without `strict`, the nearest moments come back even if they match too weakly to be there.
    """
    asked = Query(query, progress=progress) if isinstance(query, str) else query
    found = candidates(video, transcript, asked, sources, Scope(start, end, limit, strict), build)
    return best_first(found, asked, limit, may_download=build)


def candidates(
    video: Video,
    transcript: Transcript | None,
    query: Query,
    sources: Collection[Source],
    scope: Scope,
    build: bool,
) -> list[Moment]:
    """Each source's best, for `best_first` to rank among those of any number of videos."""
    sources = [
        source for source in available(video, transcript, sources) if query.text or source == "picture"
    ]
    scope = scope._replace(start=max(scope.start, 0.0), end=min(scope.end, video.duration))
    start, end, progress = scope.start, scope.end, query.progress
    found: list[Moment] = []
    if start >= end:
        return found
    if transcript and "speech" in sources:
        if build:
            cues = heard_cues(video, transcript, start, end, progress)
            build_meaning(video, cues, start, end, progress)
        else:
            cues = transcript.known(0, video.duration)
        meaning = (lambda: query.meaning) if encoders.has_encoders() else None
        found += find_speech(
            video, cues, query.text, meaning, scope._replace(limit=max(scope.limit, RERANKED))
        )
    if build:
        build_sources(video, None, sources, start=start, end=end, progress=progress)
    if "picture" in sources and (stored := picture_store(video).read()):
        if query.text:
            found += find_pictures(video, stored, query.described, BY_TEXT, scope)
        if query.image:
            found += find_pictures(video, stored, query.shown, BY_IMAGE, scope)
    if "text" in sources:
        found += find_text(video, screen_store(video).read(), query.text, scope)
    return found


def best_first(
    found: Iterable[Moment], query: Query, limit: int, *, may_download: bool = True
) -> list[Moment]:
    moments = sorted(found, key=lambda moment: -moment.score)
    spoken = [moment for moment in moments if moment.source == "speech"]
    if (
        spoken[1:]
        and encoders.has_encoders()
        and (may_download or not encoders.RERANKER.seconds_to_download())
    ):
        others = [moment for moment in moments if moment.source != "speech"]
        moments = sorted(
            reranked(spoken, query.text, query.progress) + others, key=lambda moment: -moment.score
        )
    return moments[:limit]
