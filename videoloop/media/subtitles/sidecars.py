"""Finds the subtitle files that lie beside a video, under the names that people and tools give them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from videoloop.media.languages import language_code

SHARED_EXTENSIONS = (".json", ".xml")
"""Many files with these were never meant as subtitles."""
_EXTENSIONS = (
    *(".srt", ".vtt", ".ass", ".ssa", ".ttml", ".dfxp", ".sbv", ".smi", ".sami"),
    *(".json3", ".srv3", ".srv2", ".srv1", *SHARED_EXTENSIONS, ".lrc", ".txt"),
)
_WORDS = r"transcript|transcription|captions?|subtitles?|cc"
# whisper.cpp adds its extension to the name of the sound that it was given.
_HARMLESS_LABEL = re.compile(rf"{_WORDS}|sdh|default|auto|und|wav|mp3|m4a|flac", re.IGNORECASE)
_SUFFIX = re.compile(rf"[-_ ]+(?=(?i:{_WORDS})\b|[a-z]{{2}}-[A-Z]{{2}}\b)")
_ZOOM_VIEW = re.compile(r"(GMT\d{8}-\d{6}_.*?)(?:_(?:avo|as|gvo|gallery))?_\d+x\d+")
_MEET_RECORDING = re.compile(r"(.+) [-–] Recording")
_TEAMS_RECORDING = re.compile(r"(.+)-\d{8}_\d{6}(?:UTC)?-[^\d.]+")
_MEET_CHAT = re.compile(r"\(\d{4}-\d\d-\d\d .*GMT.*\)\.sbv$")
"""Google Meet saves a meeting's chat under the recording's name, in a subtitle format."""


def sidecars(video: Path) -> list[tuple[Path, str | None]]:
    """Each file with its language tag, best first: talk.srt and talk.en.sdh.vtt, but not talk.part2.srt."""
    # Every video of a large folder asks, and making a path of each name would be most of a search's time.
    opening = min(_stems(video, set()), key=len)
    try:
        beside = [video.parent / name for name in os.listdir(video.parent) if name.startswith(opening)]  # noqa: PTH208
    except OSError:
        return []
    videos = {path.stem for path in beside if path.suffix == video.suffix and path != video}
    files = [
        path for path in beside if path.suffix.lower() in _EXTENSIONS and not _MEET_CHAT.search(path.name)
    ]
    named = (list(_named_after(stem, files, video.suffix, videos)) for stem in _stems(video, videos))
    return next(filter(None, named), [])


def _named_after(
    stem: str, files: list[Path], extension: str, other_videos: set[str]
) -> Iterator[tuple[Path, str | None]]:
    for path in sorted((path for path in files if path.stem.startswith(stem)), key=_rank):
        rest = path.stem.removeprefix(stem).removeprefix(extension)
        if (suffix := _SUFFIX.match(rest)) and path.stem not in other_videos:
            rest = f".{rest[suffix.end() :]}"
        unlabelled, *labels = rest.split(".")
        tags = [label for label in labels if not _HARMLESS_LABEL.fullmatch(label)]
        if not unlabelled and all(map(language_code, tags)) and path.is_file():
            yield path, tags[0] if tags else None


def _stems(video: Path, other_videos: set[str]) -> Iterator[str]:
    """The video's name, and the meeting's where a meeting tool has added to it."""
    yield video.stem
    if meeting := _ZOOM_VIEW.fullmatch(video.stem) or _MEET_RECORDING.fullmatch(video.stem):
        yield meeting[1]
    # Teams names a transcript after the meeting alone, which does not say which of a series it is from.
    meeting = _TEAMS_RECORDING.fullmatch(video.stem)
    if meeting and not any(stem.startswith(meeting[1]) for stem in other_videos):
        yield meeting[1]


def _rank(path: Path) -> tuple[int, bool, int, Path]:
    """Zoom's transcript names the speakers, which its captions do not."""
    return _EXTENSIONS.index(path.suffix.lower()), ".cc." in path.name, len(path.name), path
