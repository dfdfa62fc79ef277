"""Builds what a video's index lacks, or says how long that would take."""

import functools
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from videoloop.errors import VideoLoopError
from videoloop.index import encoders
from videoloop.index.moments import SOURCES, Source
from videoloop.index.pictures import PictureIndexer, picture_store
from videoloop.index.screens import ScreenIndexer, screen_store
from videoloop.index.speech import Block, blocks
from videoloop.index.store import Store
from videoloop.media.cues import Cue
from videoloop.media.speech.recognise import Heard
from videoloop.media.transcript import Transcript
from videoloop.media.video.info import Video
from videoloop.utils.hub import DownloadFailed
from videoloop.utils.progress import Progress, silent
from videoloop.utils.text import Span

T = TypeVar("T")
Part = Source | Literal["meaning"]
PART_NAMES: dict[Part, str] = {
    "picture": "the pictures",
    "speech": "the speech",
    "meaning": "the meaning of speech",
    "text": "the text on screen",
}

# Seconds of work on two cores for a second of busy video, and for a passage.
_PICTURE_COST, _TEXT_COST, _SPEECH_COST, _PASSAGE_COST = 0.1, 0.3, 0.2, 0.06

Indexer = Callable[[float, float], bytes]
_SEEN: list[tuple[Source, Callable[[Video], Store], Callable[[Video, Progress], Indexer], str]] = [
    ("picture", picture_store, PictureIndexer, "Indexing pictures"),
    ("text", screen_store, ScreenIndexer, "Reading text on screen"),
]


@dataclass
class Gaps:
    """What one video's index had to do without, so that one failing part does not take the others with it."""

    failures: dict[Part, Exception] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    """Sentences about what was read only in part."""
    unavailable: dict[Part, DownloadFailed] = field(default_factory=dict)
    raises: bool = False

    def attempt(self, part: Part, work: Callable[[], T]) -> T | None:
        """None if the work fails."""
        if part in self.unavailable:
            self.failures[part] = self.unavailable[part]
            return None
        try:
            return work()
        except (VideoLoopError, OSError) as error:
            if self.raises:
                raise
            self.failures[part] = error
            if isinstance(error, DownloadFailed):
                self.unavailable[part] = error
        return None

    def for_next_video(self) -> "Gaps":
        """A dead connection is waited for once."""
        return Gaps(unavailable=self.unavailable)

    def describe(self) -> list[str]:
        failed = (f"Not searched: {PART_NAMES[part]}. {error}" for part, error in self.failures.items())
        return [*failed, *self.problems]


def available(video: Video, transcript: Transcript | None, sources: Collection[Source]) -> list[Source]:
    """Those that this video has and this installation can index."""
    can_see = video.picture is not None and encoders.has_encoders()
    return [s for s in SOURCES if s in sources and (transcript is not None if s == "speech" else can_see)]


def build_sources(
    video: Video,
    transcript: Transcript | None,
    sources: Collection[Source] = SOURCES,
    *,
    start: float = 0,
    end: float = math.inf,
    progress: Progress = silent,
    gaps: Gaps | None = None,
) -> bool:
    """Whether there was anything to build. Work is kept as it goes, so `progress` may raise to stop it.

    With `gaps`, a source that fails is noted there, and the others are built.
    """
    sources, built, gaps = available(video, transcript, sources), False, gaps or Gaps(raises=True)
    if transcript and "speech" in sources:
        built |= bool(transcript.pending(start, end))
        cues = heard_cues(video, transcript, start, end, progress, gaps)
        built |= build_meaning(video, cues, start, end, progress, gaps)
    for source, store, indexer, activity in _SEEN:
        if source in sources and (missing := store(video).missing(start, end)):
            fill = functools.partial(
                _fill, store(video), indexer(video, progress), missing, activity, progress
            )
            gaps.attempt(source, fill)
            built = True
    return built


def seconds_to_build(
    video: Video, transcript: Transcript | None, *, start: float = 0, end: float = math.inf
) -> dict[Source, float]:
    """A rough guess for each available source, downloads included. It is 0 exactly when nothing is left."""
    seconds: dict[Source, float] = {}
    if transcript:
        lacking = _lacking_blocks(video, transcript.known(0, video.duration), start, end)
        work = _SPEECH_COST * transcript.pending(start, end) + _PASSAGE_COST * sum(
            len(b.texts) for b in lacking
        )
        seconds["speech"] = work and work + encoders.has_encoders() * encoders.MEANING.seconds_to_download()
    if available(video, None, SOURCES):
        work = _PICTURE_COST * sum(last - first for first, last in picture_store(video).missing(start, end))
        seconds["picture"] = work and work + encoders.PICTURES.seconds_to_download()
        seconds["text"] = _TEXT_COST * sum(
            last - first for first, last in screen_store(video).missing(start, end)
        )
    return seconds


def heard_cues(
    video: Video, transcript: Transcript, start: float, end: float, progress: Progress, gaps: Gaps
) -> list[Cue]:
    """All that is known once this range has been heard. What is heard around damage is never stored."""
    parts: list[Heard] = []
    if transcript.pending(start, end):
        gaps.attempt("speech", lambda: parts.extend(transcript.transcribe(start, end, progress)))
    gaps.problems += [part.problem for part in parts if part.damaged and part.problem]
    damaged = [cue for part in parts if part.damaged for cue in part.cues]
    known = transcript.known(0, video.duration)
    return sorted({*known, *damaged}) if damaged else known


def build_meaning(
    video: Video, cues: list[Cue], start: float, end: float, progress: Progress, gaps: Gaps
) -> bool:
    def encode() -> None:
        for done, block in enumerate(lacking):
            progress("Indexing speech", done / len(lacking))
            video.cache.remember(block.name, functools.partial(block.encode, progress))
        progress("Indexing speech", 1)

    if lacking := _lacking_blocks(video, cues, start, end):
        gaps.attempt("meaning", encode)
    return bool(lacking)


def _lacking_blocks(video: Video, cues: list[Cue], start: float, end: float) -> list[Block]:
    wanted = blocks(cues, start, end) if encoders.has_encoders() else ()
    return [block for block in wanted if video.cache.get(block.name) is None]


def _fill(store: Store, build: Indexer, missing: list[Span], activity: str, progress: Progress) -> None:
    for done, part in enumerate(missing):
        progress(activity, done / len(missing))
        store.fill(*part, build)
    store.read()  # Joins the parts, so that the first search need not.
    progress(activity, 1)
