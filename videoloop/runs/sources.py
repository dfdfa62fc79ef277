"""A stored run's video and words, opened again."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from pydantic import TypeAdapter

from videoloop.errors import InputError
from videoloop.media.languages import chosen_language
from videoloop.media.partial import CompletedTranscript, describe_left_out, holes, with_speech
from videoloop.media.speakers.transcript import LabelledTranscript
from videoloop.media.speakers.voices import Voices
from videoloop.media.speech.recognise import Speech
from videoloop.media.speech.tracks import audio_track
from videoloop.media.subtitles.find import find_subtitles
from videoloop.media.transcript import BoundedTranscript, SubtitleTranscript, Transcript
from videoloop.media.video.cache import fingerprint
from videoloop.media.video.info import Video
from videoloop.media.video.probe import open_video
from videoloop.memory.filesystem import INPUTS, Filesystem
from videoloop.runs.store import Home, RunRecord
from videoloop.settings import Settings
from videoloop.utils.files import read_file
from videoloop.utils.progress import Progress, silent
from videoloop.utils.text import Span

SUBTITLES = "subtitles.json"
STORED_SUBTITLES = TypeAdapter(SubtitleTranscript | None)
# How many runs one process can serve at once before it has to reopen things for every node.
KEPT_OPEN = 64


def reopen_video(record: RunRecord, home: Home) -> Video:
    if not record.video.is_file():
        place = f"its URL, {record.url}" if record.url else "its new path"
        raise InputError(f"The video is no longer at {record.video}. Resume with --video and {place}.")
    if fingerprint(record.video, home.cache) != record.fingerprint:
        raise InputError(
            f"{record.video} is not the video that this run started on: its content has changed. "
            "Resume with --video and the original's path, or ask again."
        )
    return _probed(record.video, home.cache, record.fingerprint)


def stored_subtitles(record: RunRecord, filesystem: Filesystem) -> SubtitleTranscript | None:
    return _parsed(filesystem.locate(f"{INPUTS}/{SUBTITLES}"), record.created)


def subtitles_of(
    video: Video,
    given: Path | None,
    settings: Settings,
    progress: Progress = silent,
    *,
    permit: Callable[[Path], object] | None = None,
    as_given: bool = False,
) -> SubtitleTranscript | None:
    """The subtitles to read and, unless they are taken `as_given`, where they leave out speech."""
    found = find_subtitles(
        video, given, language=settings.language, track=settings.subtitle_track, permit=permit
    )
    if found and not as_given and video.audio and (stretches := holes(found.cues, video.duration)):
        track = audio_track(video, chosen_language(settings.language), settings.audio_track, progress)
        assert track is not None
        return replace(found, left_out=with_speech(video, track, stretches, progress))
    return found


def speech_of(video: Video, settings: Settings, home: Home, progress: Progress = silent) -> Speech | None:
    if not video.audio:
        return None
    return Speech(
        video,
        model=settings.whisper_model,
        language=settings.language,
        track=settings.audio_track,
        models_cache=home.cache / "models",
        glossary=settings.glossary,
        progress=progress,
    )


def transcript_of(
    video: Video,
    subtitles: SubtitleTranscript | None,
    settings: Settings,
    home: Home,
    bounds: Span | None = None,
    progress: Progress = silent,
) -> Transcript | None:
    """The subtitles, and the speech where there are none, with the speakers asked for, within `bounds`."""
    start, end = bounds or (0, math.inf)
    if subtitles and subtitles.left_out:
        left_out = tuple(hole for hole in subtitles.left_out if hole[0] < end and hole[1] > start)
        subtitles = replace(subtitles, cues=tuple(subtitles.known(start, end)), left_out=left_out)
        if left_out and not settings.has_extras:
            warning = f"{describe_left_out(subtitles)} The paper's method reads the subtitles alone."
            subtitles = replace(subtitles.warned(warning), left_out=())
    speech = speech_of(video, settings, home, progress) if not subtitles or subtitles.left_out else None
    if subtitles and settings.glossary and not speech:
        subtitles = subtitles.warned(f"The glossary is not used, as the words come from {subtitles.source}.")
    words = CompletedTranscript(subtitles, speech) if subtitles and speech else subtitles or speech
    if words is None:
        return None
    whole: Transcript = words
    is_named = subtitles and 2 * sum(bool(cue.speaker) for cue in subtitles.cues) >= len(subtitles.cues)
    if settings.speakers and (speech or not is_named):
        if track := audio_track(video, chosen_language(settings.language), settings.audio_track, progress):
            voices = Voices(video, track, (start, end), home.cache / "models")
            whole = LabelledTranscript(words, voices)
        elif subtitles:
            whole = subtitles.warned("The file has no sound, so its speakers cannot be told by voice.")
    return BoundedTranscript(whole, bounds) if bounds else whole


@functools.lru_cache(maxsize=KEPT_OPEN)
def _probed(path: Path, cache_root: Path, content: str) -> Video:
    """Opening a long file takes tens of milliseconds, and most nodes need its facts."""
    return open_video(path, cache_root)


@functools.lru_cache(maxsize=KEPT_OPEN)
def _parsed(path: Path, created: datetime) -> SubtitleTranscript | None:
    """Takes `created` because a removed run's id can be used again."""
    return read_file(path, STORED_SUBTITLES.validate_json)
