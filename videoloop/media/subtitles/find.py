"""Chooses a video's subtitles: the given file, one beside the video, or a track inside it."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from videoloop.errors import InputError
from videoloop.media.cues import Cue
from videoloop.media.languages import (
    chosen_language,
    language_code,
    language_codes,
    language_name,
    written_language,
)
from videoloop.media.subtitles.captions import Malformed, NotSubtitles
from videoloop.media.subtitles.documents import is_timed_text
from videoloop.media.subtitles.formats import parse_captions, read_track
from videoloop.media.subtitles.sidecars import SHARED_EXTENSIONS, sidecars
from videoloop.media.subtitles.spoken import spoken_cues
from videoloop.media.transcript import SubtitleTranscript
from videoloop.media.video.info import Track, Video
from videoloop.utils.files import decode_text
from videoloop.utils.text import plural

MAX_SUBTITLE_BYTES = 50_000_000

_FAULTS_NAMED = 5
_LETTERS_TO_TELL_AN_ENCODING = 20
_OPENING_BYTES = 16_384

_SAMPLED, _CHARACTERS_JUDGED = 200, 1000
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_WORD = re.compile(r"[^\W\d]{2,}")
_STAMP = re.compile(r"\d{1,4}([-./])\w{1,3}\1\d{2,4}|\d:\d\d:\d\d")
_MEASURE = re.compile(
    r"\w[\w.]* ?[:=(] ?(?=[-+]?\d)|(?<=\d) ?(?:km/h|kmh|kph|mph|m/s|ft|kn|m|°\w?)(?!\w)|(?<=\d\.)(?=\d)",
    re.IGNORECASE,
)
"""A reading's name, its unit or its decimal point."""
_CALENDAR_WORDS = 4
"""A day, a month or a heading may change as the recording goes on."""


@dataclass(frozen=True)
class _Candidate:
    place: Path | Track
    tag: str | None


def read_subtitles(path: Path) -> SubtitleTranscript:
    subtitles = _read_file(path)
    if not subtitles.cues:
        raise InputError(f"{path} holds no captions. Give another subtitle file, or none.")
    return subtitles


def find_subtitles(
    video: Video,
    given: Path | None,
    *,
    language: str | None,
    track: int | None,
    permit: Callable[[Path], object] | None = None,
) -> SubtitleTranscript | None:
    """None means that no subtitles suit, and that the words have to come from speech.

    `permit` may refuse a file beside the video before it is read, since an error would quote it.
    """
    if given is not None or track is not None:
        chosen = _fitting(video, read_subtitles(given)) if given else _numbered_track(video, track or 0)
        if is_telemetry(chosen.cues):
            return chosen.warned(f"The {chosen.source} holds a camera's readings, which nobody said.")
        return _checked_language(chosen, None, language)
    for candidate in _ranked(video, language):
        if permit and isinstance(candidate.place, Path):
            permit(candidate.place)
        subtitles = _read_candidate(video, candidate.place)
        if subtitles and subtitles.cues and not is_telemetry(subtitles.cues):
            return _checked_language(_fitting(video, subtitles), candidate.tag, language)
    return None


def _checked_language(
    subtitles: SubtitleTranscript, tag: str | None, language: str | None
) -> SubtitleTranscript:
    """Says so if they are in another language than the one asked for, by their tag or else their words."""
    if tagged := language_codes(tag):
        subtitles = replace(subtitles, language=tagged[0])
    if (asked := chosen_language(language)) is None or asked in tagged:
        return subtitles
    other = tagged[0] if tagged else written_language([cue.words for cue in subtitles.cues], unless=asked)
    if other is None:
        return subtitles
    return subtitles.warned(
        f"The {subtitles.source} seems to be in {language_name(other)}, though {language_name(asked)} was "
        "asked for. It is not translated."
    )


def _read_file(path: Path) -> SubtitleTranscript:
    try:
        if not path.is_file():
            raise InputError(f"There is no subtitle file at {path}. Check the path.")
        if path.stat().st_size > MAX_SUBTITLE_BYTES:
            raise InputError(
                f"{path} is over the {MAX_SUBTITLE_BYTES // 10**6} MB limit for subtitles. "
                "Check that it is the subtitle file, or save it as SRT."
            )
        cues, faults, encoding = _parse(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except Malformed as error:
        raise InputError(f"Cannot read {path}: {error}. Mend it, or give another subtitle file.") from error
    guess = f" (read as {encoding})" if encoding else ""
    subtitles = SubtitleTranscript(f"subtitle file {path.name}{guess}", cues, _left_out(path, faults))
    letters = [one for cue in cues if encoding for one in cue.text if one.isalpha() and not one.isascii()]
    if 0 < len(letters) < _LETTERS_TO_TELL_AN_ENCODING:
        return subtitles.warned(
            f"{path.name} has too few special letters to tell its encoding, and was read as {encoding}. "
            "If they look wrong, save it as UTF-8."
        )
    return subtitles


def _left_out(path: Path, faults: Sequence[str]) -> tuple[str, ...]:
    named = [f"A caption of {path.name} is left out: {fault}." for fault in faults[:_FAULTS_NAMED]]
    if more := len(faults) - len(named):
        named.append(f"{path.name} has {plural(more, 'more caption')} that cannot be read.")
    return tuple(named)


@functools.lru_cache(maxsize=4)
def _parse(content: bytes) -> tuple[tuple[Cue, ...], tuple[str, ...], str | None]:
    """The cues, faults and any guessed encoding. A batch reads a file again for each question and mode."""
    text, encoding = decode_text(content)
    reading = parse_captions(text)
    return spoken_cues(reading.captions), tuple(reading.faults), encoding


def _is_transcript(text_file: Path) -> bool:
    try:
        with text_file.open("rb") as file:
            opening = file.read(_OPENING_BYTES)
    except OSError:
        return False
    return is_timed_text(decode_text(opening)[0])


def _read_candidate(video: Video, place: Path | Track) -> SubtitleTranscript | None:
    if isinstance(place, Track):
        return _embedded(video, place)
    if place.suffix.lower() == ".txt" and not _is_transcript(place):
        return None
    try:
        return _read_file(place)
    except InputError as error:
        if place.suffix.lower() in SHARED_EXTENSIONS and isinstance(error.__cause__, NotSubtitles):
            return None
        raise


def _embedded(video: Video, track: Track) -> SubtitleTranscript:
    details = ", ".join(filter(None, [track.language, "forced" if _is_forced(track) else None]))
    source = f"embedded subtitle track {video.subtitles.index(track) + 1}"
    return SubtitleTranscript(f"{source} ({details})" if details else source, read_track(video, track))


def _numbered_track(video: Video, number: int) -> SubtitleTranscript:
    if not 1 <= number <= len(video.subtitles):
        tracks = ", ".join(f"{n} ({t.language or 'untagged'})" for n, t in enumerate(video.subtitles, 1))
        raise InputError(
            f"{video.path.name} has no text subtitle track {number}. It has: {tracks or 'none'}."
        )
    subtitles = _embedded(video, video.subtitles[number - 1])
    if not subtitles.cues:
        raise InputError(f"Subtitle track {number} of {video.path.name} is empty. Choose another, or none.")
    return subtitles


def _fitting(video: Video, subtitles: SubtitleTranscript) -> SubtitleTranscript:
    if (first := subtitles.cues[0].start) > video.duration:
        raise InputError(
            f"The {subtitles.source} starts at {first:.0f} s, but the video ends at {video.duration:.0f} s. "
            "Give subtitles that are timed for this video."
        )
    return subtitles


def _ranked(video: Video, language: str | None) -> list[_Candidate]:
    """Best first. Those in another language than the one asked for give way to speech, if there is sound."""
    asked = chosen_language(language)
    tracks = [_Candidate(track, track.language) for track in video.subtitles if not _is_forced(track)]
    candidates = [*(_Candidate(path, tag) for path, tag in sidecars(video.path)), *tracks]
    wanted = asked or _spoken_language(video, candidates)

    def rank(candidate: _Candidate) -> tuple[bool, ...]:
        codes, place = language_codes(candidate.tag), candidate.place
        return (
            asked is not None and asked not in codes,
            isinstance(place, Track),
            language is not None and (candidate.tag or "").lower() != language.lower().replace("_", "-"),
            wanted not in codes if wanted else bool(codes),
            bool(codes),
            not (isinstance(place, Track) and place.default),
            "en" not in codes,
        )

    suitable = (c for c in candidates if asked is None or asked in (language_codes(c.tag) or [asked]))
    return sorted(suitable if video.audio else candidates, key=rank)


def _spoken_language(video: Video, candidates: Sequence[_Candidate]) -> str | None:
    """yt-dlp marks it with `-orig` among machine translations. An audio tag is often a mere default."""
    main_audio = max(video.audio, key=lambda track: track.default, default=None)
    tagged = language_code(main_audio.language if main_audio else None)
    originals = [language_code(c.tag) for c in candidates if (c.tag or "").lower().endswith("-orig")]
    return originals[0] if originals and tagged not in originals else tagged


def _is_forced(track: Track) -> bool:
    """Forced subtitles translate a few signs and foreign lines, so they are no transcript."""
    return track.forced or "forced" in (track.title or "").lower()


def is_telemetry(cues: Sequence[Cue]) -> bool:
    """Drones and cameras save readings as subtitles: mostly numbers, among the same few words."""
    texts = [cue.text[:_CHARACTERS_JUDGED] for cue in cues[:: len(cues) // _SAMPLED + 1]]
    readings = list(filter(_is_reading, texts))
    if not readings or len(readings) < 0.8 * len(texts):
        return False
    if len(readings) < 3:
        return all(_STAMP.search(text) and len(_NUMBER.findall(text)) > 4 for text in readings)
    words = [{word for word in _WORD.findall(text) if len(word) > 2} for text in readings]
    return len(set().union(*words)) <= 2 * max(map(len, words)) + _CALENDAR_WORDS


def _is_reading(text: str) -> bool:
    numbers, words = len(_NUMBER.findall(text)), len(_WORD.findall(_MEASURE.sub(" ", text)))
    return bool(_STAMP.search(text) or _MEASURE.search(text)) and words <= 1.5 * (numbers - 1)
