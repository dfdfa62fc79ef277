"""Searches one video's sources, and ranks their moments together."""

import functools
import math
from collections.abc import Collection, Iterable

from videoloop.errors import InputError
from videoloop.index import encoders
from videoloop.index.build import Gaps, available, build_meaning, build_sources, heard_cues
from videoloop.index.encoders import Vectors
from videoloop.index.moments import SOURCES, Moment, Scope, Source
from videoloop.index.pictures import BY_IMAGE, BY_TEXT, find_pictures, picture_store
from videoloop.index.screens import find_text, screen_store
from videoloop.index.speech import find_speech
from videoloop.index.store import Store
from videoloop.media.transcript import Transcript
from videoloop.media.video.info import Video
from videoloop.utils.analysis import tokenize
from videoloop.utils.progress import Progress, silent
from videoloop.utils.terms import MAX_QUERY_TERMS, QUOTED, unquoted
from videoloop.utils.text import one_line, well_formed
from videoloop.utils.threads import cached_property

_READ_WHOLE_BYTES = 250
"""About the 64 tokens that the picture model reads, in any script."""


class Query:
    """Words, a JPEG to find the like of, or both. Each is encoded once, however many videos are searched."""

    def __init__(self, text: str = "", image: bytes | None = None, progress: Progress = silent) -> None:
        self.text, self.image, self._progress = one_line(well_formed(text)), image, progress
        if not self.text and not image:
            raise InputError("Give words or an image to search for.")

    @property
    def is_exact(self) -> bool:
        """It quotes a phrase, which neither a picture nor the same meaning can stand for."""
        return bool(QUOTED.search(self.text))

    @property
    def warnings(self) -> list[str]:
        if self.text and not tokenize(self.text):
            return [
                "The query has no words. Emoji and symbols are not looked for in speech or text on screen."
            ]
        if len(self.text.encode()) <= _READ_WHOLE_BYTES:
            return []
        return [
            "The query is long. Pictures and meaning are matched by its first sentences, and words by its "
            f"first {MAX_QUERY_TERMS} different ones. Search for one thing at a time."
        ]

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
    by_meaning: bool = True,
    every: bool = False,
    speakers: Collection[str] = (),
    progress: Progress = silent,
    gaps: Gaps | None = None,
) -> list[Moment]:
    """The best moments first, from those of `sources` that are available.

    Without `build`, only what is indexed already is searched, and the words of subtitles always are.
    Without `strict`, the nearest moments come back even if they match too weakly to be there.
    Without `by_meaning`, speech is matched by its words alone, which loads no model.
    With `every`, each occurrence of the words comes back, in order of time and without a limit.
    With `speakers`, which are labels, only what they say is searched.
    With `gaps`, a source that fails is noted there, and the others are searched.
    """
    asked = Query(query, progress=progress) if isinstance(query, str) else query
    is_literal = every or (strict and asked.is_exact)
    sources = available(video, transcript, searchable(asked, sources, is_literal))
    sources = [source for source in sources if source == "speech" or not speakers]
    scope = Scope(max(start, 0.0), min(end, video.duration), limit, strict, speakers, every)
    found: list[Moment] = []
    if scope.start >= scope.end:
        return found
    gaps, text = gaps or Gaps(raises=True), asked.text if is_literal else unquoted(asked.text)
    if transcript and "speech" in sources:
        by_meaning = by_meaning and not is_literal and encoders.has_encoders()
        if build:
            cues = heard_cues(video, transcript, start, end, progress, gaps)
        else:
            cues = transcript.known(0, video.duration)
        if build and by_meaning:
            build_meaning(video, cues, start, end, progress, gaps)
        meaning = functools.partial(gaps.attempt, "meaning", lambda: asked.meaning) if by_meaning else None
        found += find_speech(video, cues, text, meaning, scope)

    def read(store: Store, source: Source) -> bytes:
        wanted = [source] if build else []
        return store.read(
            lambda: build_sources(video, None, wanted, start=start, end=end, progress=progress, gaps=gaps)
        )

    if "picture" in sources and (stored := read(picture_store(video), "picture")):
        if asked.text and (vector := gaps.attempt("picture", lambda: asked.described)) is not None:
            found += find_pictures(video, stored, vector, BY_TEXT, scope)
        if asked.image and (vector := gaps.attempt("picture", lambda: asked.shown)) is not None:
            found += find_pictures(video, stored, vector, BY_IMAGE, scope)
    if "text" in sources:
        found += find_text(video, read(screen_store(video), "text"), text, scope)
    return sorted(found, key=lambda moment: moment.start) if every else best_first(found, limit)


def searchable(query: Query, sources: Collection[Source], is_literal: bool) -> list[Source]:
    """Those of `sources` that could hold what the query asks for."""
    if not query.text:
        return [source for source in sources if source == "picture"]
    words: list[Source] = [source for source in sources if source != "picture"]
    return words if words and is_literal and not query.image else list(sources)


def best_first(moments: Iterable[Moment], limit: int) -> list[Moment]:
    return sorted(moments, key=lambda moment: -moment.score)[:limit]
