"""Searches one video's sources, and ranks their moments together."""

import functools
import math
from collections.abc import Collection, Iterable

from videoloop.errors import InputError
from videoloop.index import encoders
from videoloop.index.build import available, build_meaning, build_sources, heard_cues
from videoloop.index.encoders import Vectors
from videoloop.index.moments import SOURCES, Moment, Scope, Source
from videoloop.index.pictures import BY_IMAGE, BY_TEXT, find_pictures, picture_store
from videoloop.index.screens import find_text, screen_store
from videoloop.index.speech import find_speech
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
        self._progress = progress
        if not self.text and not image:
            raise InputError("Give words or an image to search for.")

    @cached_property
    def described(self) -> Vectors:
        with encoders.PICTURES.loaded(self._progress) as encoder:
            return encoder.texts([self.text]).ravel()

    @cached_property
    def shown(self) -> Vectors:
        with encoders.PICTURES.loaded(self._progress) as encoder:
            return encoder.images([self.image or b""]).ravel()

    @cached_property
    def meaning(self) -> Vectors:
        with encoders.MEANING.loaded(self._progress) as encoder:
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
    to_beat: float = 0,
    speakers: Collection[str] = (),
    progress: Progress = silent,
) -> list[Moment]:
    """The best moments first, from those of `sources` that are available.

    Without `build`, only what is indexed already is searched, and the words of subtitles always are.
    Without `strict`, the nearest moments come back even if they match too weakly to be there.
    `to_beat` is the score of the last moment that other videos have given, once there are enough.
    With `speakers`, which are labels, only what they say is searched.
    """
    asked = Query(query, progress=progress) if isinstance(query, str) else query
    sources = [
        source for source in available(video, transcript, sources) if asked.text or source == "picture"
    ]
    sources = [source for source in sources if source == "speech" or not speakers]
    scope = Scope(max(start, 0.0), min(end, video.duration), limit, strict, to_beat, speakers)
    found: list[Moment] = []
    if scope.start >= scope.end:
        return found
    if transcript and "speech" in sources:
        if build:
            cues = heard_cues(video, transcript, start, end, progress)
            build_meaning(video, cues, start, end, progress)
        else:
            cues = transcript.known(0, video.duration)
        meaning = (lambda: asked.meaning) if encoders.has_encoders() else None
        found += find_speech(video, cues, asked.text, meaning, scope)
    wanted = sources if build else []
    fill = functools.partial(build_sources, video, None, wanted, start=start, end=end, progress=progress)
    if "picture" in sources and (stored := picture_store(video).read(fill)):
        if asked.text:
            found += find_pictures(video, stored, asked.described, BY_TEXT, scope)
        if asked.image:
            found += find_pictures(video, stored, asked.shown, BY_IMAGE, scope)
    if "text" in sources:
        found += find_text(video, screen_store(video).read(fill), asked.text, scope)
    return best_first(found, limit)


def best_first(moments: Iterable[Moment], limit: int) -> list[Moment]:
    return sorted(moments, key=lambda moment: -moment.score)[:limit]
