"""Finds the subtitle files that lie beside a video, under the names that people and tools give them."""

import os
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from videoloop.media.languages import language_codes
from videoloop.media.video.folders import MEDIA_SUFFIXES

SHARED_EXTENSIONS = (".json", ".xml")
"""Many files with these were never meant as subtitles."""
_EXTENSIONS = (
    *(".srt", ".vtt", ".ass", ".ssa", ".ttml", ".dfxp", ".sbv", ".smi", ".sami"),
    *(".json3", ".srv3", ".srv2", ".srv1", *SHARED_EXTENSIONS, ".lrc", ".txt"),
)
_FILM_TRACKS = {".mka", ".ac3", ".eac3", ".ec3", ".dts"}
"""film.en.ac3 is the film's own sound in English, and has no claim to film.en.srt."""
_WORDS = r"transcript|transcription|captions?|subtitles?|cc"
# whisper.cpp adds its extension to the name of the sound that it was given.
_HARMLESS_LABEL = re.compile(
    rf"{_WORDS}|sdh|default|auto|und|字幕|[双雙][语語](?:字幕)?|wav|mp3|m4a|flac", re.IGNORECASE
)
_SUFFIX = re.compile(rf"[-_ ]+(?=(?i:{_WORDS})\b|[a-z]{{2}}-[A-Z]{{2}}\b)")
_ZOOM_VIEW = re.compile(r"(GMT\d{8}-\d{6}_.*?)(?:_(?:avo|as|gvo|gallery))?_\d+x\d+")
_MEET_RECORDING = re.compile(r"(.+) [-–] Recording")
_TEAMS_RECORDING = re.compile(r"(.+)-\d{8}_\d{6}(?:UTC)?-[^\d.]+")
_MEET_CHAT = re.compile(r"\(\d{4}-\d\d-\d\d .*GMT.*\)\.sbv$")
"""Google Meet saves a meeting's chat under the recording's name, in a subtitle format."""
_listings: ContextVar[dict[str, list[tuple[str, str]]] | None] = ContextVar("listings", default=None)


def sidecars(video: Path) -> list[tuple[Path, str | None]]:
    """Each file with its language tag, best first: talk.srt and talk.en.sdh.vtt, but not talk.part2.srt."""
    return _sidecars(video, None)


def is_sidecar(path: Path, video: Path) -> bool:
    """Whether the path names subtitles of the video, or would if a file were written there."""
    if os.path.realpath(path.parent) != os.path.realpath(video.parent):
        return False
    return any(found.name == path.name for found, _ in _sidecars(video, video.parent / path.name))


@contextmanager
def listed_once() -> Iterator[None]:
    """Within this block each folder is listed once, however many of its videos ask."""
    token = _listings.set({})
    try:
        yield
    finally:
        _listings.reset(token)


def named_alike(folder: str, name: str) -> list[str]:
    """The names in a video's folder that have a bearing on which subtitles are its own."""
    if (listings := _listings.get()) is None:
        listings = {}
    if folder not in listings:
        listings[folder] = []
        with suppress(OSError):
            listings[folder] = sorted((_composed(one), one) for one in os.listdir(folder))  # noqa: PTH208
    opening = min(_stems(name.rpartition(".")[0] or name, set()), key=len)
    first, stop = (bisect_left(listings[folder], (bound,)) for bound in (opening, f"{opening}\U0010ffff"))
    alike = listings[folder][first:stop]  # talk10.srt has no bearing on talk1.mp4.
    return [one for composed, one in alike if not composed[len(opening) : len(opening) + 1].isalnum()]


def _sidecars(video: Path, planned: Path | None) -> list[tuple[Path, str | None]]:
    names = named_alike(str(video.parent), video.name)
    beside = {*filter(Path.is_file, (video.parent / name for name in names)), *filter(None, [planned])}
    media = {*MEDIA_SUFFIXES} - _FILM_TRACKS | {video.suffix.lower()}
    videos = {_composed(path.stem) for path in beside if path.suffix.lower() in media}
    videos -= {_composed(video.stem), _composed(video.name)}
    files = [
        path for path in beside if path.suffix.lower() in _EXTENSIONS and not _MEET_CHAT.search(path.name)
    ]
    named = (list(_named_after(stem, files, video.suffix, videos)) for stem in _stems(video.stem, videos))
    return next(filter(None, named), [])


def _named_after(
    stem: str, files: list[Path], extension: str, other_videos: set[str]
) -> Iterator[tuple[Path, str | None]]:
    # interview.dan.srt is Danish, unless there is an interview.dan.mp4.
    longer = [other for other in other_videos if len(other) > len(stem)]
    for path in sorted(files, key=_rank):
        name = _composed(path.stem)
        if not name.startswith(stem):
            continue
        rest = name.removeprefix(stem).removeprefix(extension)
        if suffix := _SUFFIX.match(rest):
            rest = f".{rest[suffix.end() :]}"
        unlabelled, *labels = rest.split(".")
        tags = [label for label in labels if not _HARMLESS_LABEL.fullmatch(label)]
        if unlabelled or not all(map(language_codes, tags)) or "forced" in rest.lower():
            continue
        if not any(re.match(rf"(?i){re.escape(other)}(?![^\W_])", name) for other in longer):
            yield path, tags[0] if tags else None


def _stems(name: str, other_videos: set[str]) -> Iterator[str]:
    """The video's name, and the meeting's where a meeting tool has added to it."""
    yield (stem := _composed(name))
    if meeting := _ZOOM_VIEW.fullmatch(stem) or _MEET_RECORDING.fullmatch(stem):
        yield meeting[1]
    # Teams names a transcript after the meeting alone, which does not say which of a series it is from.
    meeting = _TEAMS_RECORDING.fullmatch(stem)
    if meeting and not any(other.startswith(meeting[1]) for other in other_videos):
        yield meeting[1]


def _composed(name: str) -> str:
    """macOS may store `é` as a letter and an accent, so two names that look alike can differ."""
    return unicodedata.normalize("NFC", name)


def _rank(path: Path) -> tuple[int, bool, int, Path]:
    """Zoom's transcript names the speakers, which its captions do not."""
    return _EXTENSIONS.index(path.suffix.lower()), ".cc." in path.name, len(path.name), path
