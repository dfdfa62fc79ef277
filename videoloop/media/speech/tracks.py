"""Chooses the audio track to listen to. A screen recording may have its microphone on any of them."""

from contextlib import ExitStack

from videoloop.errors import InputError
from videoloop.media.languages import language_code
from videoloop.media.speech.audio import RATE, AudioReader
from videoloop.media.speech.voice import Voice
from videoloop.media.video.info import Track, Video
from videoloop.utils.progress import Progress, silent
from videoloop.utils.text import excerpt, one_line

_ACTIVITY = "Finding the audio track with speech"
_EXCERPT_SECONDS, _ENOUGH_EXCERPTS = 20, 12
_FAR_MORE = 5
"""Another track wins with this many times the voice. A film's commentary has more, but not by as much."""


def audio_track(
    video: Video, language: str | None, number: int | None, progress: Progress = silent
) -> Track | None:
    """Track `number`, from 1. Else the language's or the default one, unless the voice is elsewhere."""
    if number is not None:
        if not 1 <= number <= len(video.audio):
            raise InputError(f"{video.path.name} has no audio track {number}. It has {len(video.audio)}.")
        return video.audio[number - 1]
    tracks = sorted(video.audio, key=lambda track: not track.default)
    if language and (tagged := [track for track in tracks if language_code(track.language) == language]):
        tracks = tagged + [track for track in tracks if language_code(track.language) is None]
    if len(tracks) < 2:
        return next(iter(tracks), None)
    name = f"voiced-track-v1/{'-'.join(str(track.stream) for track in tracks)}"
    return tracks[int(video.cache.remember(name, lambda: b"%d" % _voiced(video, tracks, progress)))]


def describe_track(video: Video, track: Track) -> str:
    """`2 (Mic, eng)`."""
    details = excerpt(one_line(", ".join(filter(None, [track.title, track.language]))), 60)
    return f"{video.audio.index(track) + 1}{f' ({details})' if details else ''}"


def _voiced(video: Video, tracks: list[Track], progress: Progress) -> int:
    """Compares excerpts from all over the file, and goes on through all of it while none has a voice."""
    starts = range(0, int(video.duration) + 1, _EXCERPT_SECONDS)
    # Counting with the bits reversed visits the start, the middle, the quarters and so on.
    spread = sorted(starts, key=lambda start: f"{start // _EXCERPT_SECONDS:032b}"[::-1])
    seconds = [0.0] * len(tracks)
    with ExitStack() as stack:
        readers = [stack.enter_context(AudioReader(video, track)) for track in tracks]
        for done, start in enumerate(spread):
            if done >= _ENOUGH_EXCERPTS and any(seconds):
                break
            progress(_ACTIVITY, done / len(spread))
            for index, reader in enumerate(readers):
                voice = Voice(reader.read(start, start + _EXCERPT_SECONDS).samples)
                seconds[index] += sum(map(len, voice.passages())) / RATE
    progress(_ACTIVITY, 1.0)
    return next(index for index, own in enumerate(seconds) if own * _FAR_MORE >= max(seconds))
