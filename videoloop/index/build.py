"""Builds what a video's index lacks, or says how long that would take."""

import functools
import math
from collections.abc import Callable, Collection

from videoloop.index import encoders
from videoloop.index.moments import SOURCES, Source
from videoloop.index.pictures import PictureIndexer, picture_store
from videoloop.index.screens import ScreenIndexer, screen_store
from videoloop.index.speech import Block, blocks
from videoloop.index.store import Store
from videoloop.media.cues import Cue
from videoloop.media.transcript import Transcript
from videoloop.media.video.info import Video
from videoloop.utils.progress import Progress, silent

# Seconds of work on two cores for a second of busy video, and for a passage.
_PICTURE_COST, _TEXT_COST, _SPEECH_COST, _PASSAGE_COST = 0.1, 0.3, 0.2, 0.06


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
) -> bool:
    """Whether there was anything to build. Work is kept as it goes, so `progress` may raise to stop it."""
    sources, built = available(video, transcript, sources), False
    if transcript and "speech" in sources:
        built |= bool(transcript.pending(start, end))
        built |= build_meaning(
            video, heard_cues(video, transcript, start, end, progress), start, end, progress
        )
    if "picture" in sources:
        indexer = PictureIndexer(video, progress)
        built |= _fill(picture_store(video), indexer, start, end, "Indexing pictures", progress)
    if "text" in sources:
        reader = ScreenIndexer(video, progress)
        built |= _fill(screen_store(video), reader, start, end, "Reading text on screen", progress)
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
    video: Video, transcript: Transcript, start: float, end: float, progress: Progress
) -> list[Cue]:
    """All that is known once this range has been heard. What is heard around damage is never stored."""
    parts = transcript.transcribe(start, end, progress) if transcript.pending(start, end) else ()
    damaged = [cue for part in parts if part.damaged for cue in part.cues]
    known = transcript.known(0, video.duration)
    return sorted({*known, *damaged}) if damaged else known


def build_meaning(video: Video, cues: list[Cue], start: float, end: float, progress: Progress) -> bool:
    lacking = _lacking_blocks(video, cues, start, end)
    for done, block in enumerate(lacking):
        progress("Indexing speech", done / len(lacking))
        video.cache.remember(block.name, functools.partial(block.encode, progress))
    if lacking:
        progress("Indexing speech", 1)
    return bool(lacking)


def _lacking_blocks(video: Video, cues: list[Cue], start: float, end: float) -> list[Block]:
    wanted = blocks(cues, start, end) if encoders.has_encoders() else ()
    return [block for block in wanted if video.cache.get(block.name) is None]


def _fill(
    store: Store,
    build: Callable[[float, float], bytes],
    start: float,
    end: float,
    activity: str,
    progress: Progress,
) -> bool:
    missing = store.missing(start, end)
    for done, part in enumerate(missing):
        progress(activity, done / len(missing))
        store.fill(*part, build)
    if missing:
        store.read()  # Joins the parts, so that the first search need not.
        progress(activity, 1)
    return bool(missing)
