"""Chooses the audio to listen to. A microphone may be on any track, and a call may have one for each side."""

import json
import re
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np
from numpy.typing import NDArray

from videoloop.errors import InputError
from videoloop.media.languages import language_code
from videoloop.media.speech.audio import AudioReader, Sides
from videoloop.media.speech.voice import Voice
from videoloop.media.video.info import Track, Video
from videoloop.utils.progress import Progress, silent
from videoloop.utils.text import excerpt, one_line

_ACTIVITY = "Finding the audio track with speech"
_EXCERPT_SECONDS, _ENOUGH_EXCERPTS, _EXCERPTS_FOR_A_LISTENER = 20, 12, 60
_FAR_MORE = 5
"""Another track wins with this many times the voice. A film's commentary has more, but not by as much."""
_CROSSTALK = 0.4
"""Two sides speak at once for under this share of the quieter one's time. A dub or a copy shares most."""
_LEAST_FRAMES = 15
_ALTERNATIVE = re.compile(r"comment|komment|coment|descri|\bdub|\bAD\b|\bDVS\b", re.IGNORECASE)


def audio_track(
    video: Video, language: str | None, number: int | None, progress: Progress = silent
) -> Track | None:
    """Track `number`, from 1. Else the language's or the default one, unless the voice is elsewhere.

    Tracks whose voices take turns with that one's are heard with it.
    """
    if number is not None:
        if not 1 <= number <= len(video.audio):
            raise InputError(f"{video.path.name} has no audio track {number}. It has {len(video.audio)}.")
        return video.audio[number - 1]
    tracks = sorted(video.audio, key=lambda track: not track.default)
    if language and (tagged := [track for track in tracks if language_code(track.language) == language]):
        tracks = tagged + [track for track in tracks if language_code(track.language) is None]
    if len(tracks) < 2:
        return next(iter(tracks), None)
    name = f"voiced-tracks-v2/{'-'.join(str(track.stream) for track in tracks)}"

    def choose() -> bytes:
        return json.dumps(_heard(tracks, _speaking(video, tracks, progress))).encode()

    heard = [tracks[index] for index in json.loads(video.cache.remember(name, choose))]
    return Sides.of(sorted(heard, key=video.audio.index)) if heard[1:] else heard[0]


def describe_tracks(video: Video, tracks: Sequence[Track]) -> str:
    """`track 2 (Mic, eng)`, or `tracks 1, 2`."""
    named = []
    for track in tracks:
        details = excerpt(one_line(", ".join(filter(None, [track.title, track.language]))), 60)
        named.append(f"{video.audio.index(track) + 1}{f' ({details})' if details else ''}")
    return f"track{'s' * (len(named) > 1)} {', '.join(named)}"


def _heard(tracks: list[Track], speaking: NDArray[np.bool_]) -> list[int]:
    frames = speaking.sum(axis=1)
    main = next(index for index, own in enumerate(frames) if own * _FAR_MORE >= frames.max())
    heard = [main]
    for index, track in enumerate(tracks):
        so_far = speaking[heard].any(axis=0)
        takes_turns = (so_far & speaking[index]).sum() < _CROSSTALK * min(so_far.sum(), frames[index])
        if takes_turns and frames[index] >= _LEAST_FRAMES and not _are_alternatives(tracks[main], track):
            heard.append(index)
    return heard


def _are_alternatives(*tracks: Track) -> bool:
    languages = {language_code(track.language) for track in tracks} - {None}
    return len(languages) > 1 or any(_ALTERNATIVE.search(track.title or "") for track in tracks)


def _speaking(video: Video, tracks: list[Track], progress: Progress) -> NDArray[np.bool_]:
    """A row for each track, from excerpts all over the file.

    It takes more of them while a track has no voice, and goes through the whole file while none has.
    """
    starts = range(0, int(video.duration) + 1, _EXCERPT_SECONDS)
    # Counting with the bits reversed visits the start, the middle, the quarters and so on.
    spread = sorted(starts, key=lambda start: f"{start // _EXCERPT_SECONDS:032b}"[::-1])
    speaking = np.zeros((len(tracks), 0), bool)
    with ExitStack() as stack:
        readers = [stack.enter_context(AudioReader(video, track)) for track in tracks]
        for done, start in enumerate(spread):
            voiced = speaking.any(axis=1)
            if voiced.any() and done >= (_ENOUGH_EXCERPTS if voiced.all() else _EXCERPTS_FOR_A_LISTENER):
                break
            progress(_ACTIVITY, done / len(spread))
            sounds = (reader.read(start, start + _EXCERPT_SECONDS) for reader in readers)
            speaking = np.hstack([speaking, [Voice(sound.samples).speaking() for sound in sounds]])
    progress(_ACTIVITY, 1.0)
    return speaking
