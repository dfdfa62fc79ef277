"""Files that are dropped on the page. One appears in the library only once it is whole and readable."""

import filecmp
import itertools
import os
import re
import shutil
import tempfile
import threading
import unicodedata
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import anyio
from filelock import FileLock
from starlette.concurrency import run_in_threadpool

from videoloop.errors import InputError, VideoLoopError
from videoloop.media.subtitles.find import read_subtitles
from videoloop.media.subtitles.sidecars import sidecars
from videoloop.media.video.container import open_container
from videoloop.media.video.folders import MEDIA_SUFFIXES, media_files
from videoloop.runs.destination import videos_served_by
from videoloop.utils.text import excerpt

SUBTITLE_SUFFIXES = (".srt", ".vtt", ".ass", ".ssa", ".ttml", ".sbv")
_LONGEST_NAME = 200
_UNSAFE = re.compile(r'[\x00-\x1f\x7f\\/:*?"<>|]')
_SCRATCH_PREFIX, _LOCK = ".upload-", ".lock"
_naming = threading.Lock()


class TooLarge(InputError):
    """The upload is past the limit, or past the room on the disk."""


class NeedsConsent(InputError):
    """Asks a question. The page sends the file again if the answer is yes."""


@dataclass(frozen=True)
class Added:
    path: Path
    video: Path | None = None
    """For subtitles, the one that they went to."""
    warning: str | None = None


@dataclass(frozen=True)
class _Dropped:
    path: Path
    subtitles: set[str] = field(default_factory=set)
    """The names of those that have followed it."""


_latest: dict[Path, _Dropped] = {}
"""The video that was last dropped under each name, oldest first."""


async def receive(
    folder: Path, given: str, size: int, body: AsyncIterator[bytes], limit: int, replace: bool
) -> Added:
    """`size` is what the sender has declared, or 0. `replace` is the answer to `NeedsConsent`."""
    name = _checked_name(given)
    _check_size(name, size, limit)
    if size > shutil.disk_usage(folder).free:
        raise TooLarge(f"There is no room for {name} on the disk of {folder}.")
    with (
        tempfile.TemporaryDirectory(dir=folder, prefix=_SCRATCH_PREFIX) as scratch,
        FileLock(Path(scratch, _LOCK)),
    ):
        partial, size = Path(scratch, name), 0
        async with await anyio.open_file(partial, "wb") as file:
            async for chunk in body:
                _check_size(name, size := size + len(chunk), limit)
                await file.write(chunk)
            await file.flush()
            await run_in_threadpool(os.fsync, file.wrapped.fileno())
        return await run_in_threadpool(_keep, partial, folder, replace)


def remove_abandoned(folder: Path) -> None:
    """What a killed server was receiving. Another server on this home holds the locks of its own uploads."""
    for scratch in folder.glob(f"{_SCRATCH_PREFIX}*"):
        with suppress(OSError):  # A lock's timeout is one.
            with FileLock(scratch / _LOCK, timeout=0):
                pass  # Windows cannot remove a file that is open.
            shutil.rmtree(scratch)


def subtitle_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix.lower() in SUBTITLE_SUFFIXES)


def _checked_name(given: str) -> str:
    name = Path(_UNSAFE.sub("_", given).lstrip(". "))
    if name.suffix.lower() not in (*MEDIA_SUFFIXES, *SUBTITLE_SUFFIXES):
        raise InputError(
            f"{excerpt(given, 80)} is not named like a video, sound or subtitle file. "
            "Add a file such as MP4, MKV, MP3 or SRT."
        )
    return name.stem.encode()[:_LONGEST_NAME].decode(errors="ignore") + name.suffix


def _check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(
            f"{name} is past the limit of {limit / 10**9:g} GB for an upload. "
            "Serve the folder that it is in, or raise --max-upload."
        )


def _keep(partial: Path, folder: Path, replace: bool) -> Added:
    is_subtitles = partial.suffix.lower() in SUBTITLE_SUFFIXES
    try:
        if is_subtitles:
            read_subtitles(partial)
        else:
            open_container(partial).close()
    except VideoLoopError as error:
        raise InputError(str(error).replace(str(partial), partial.name)) from None
    with _naming:
        return _keep_subtitles(partial, folder, replace) if is_subtitles else _keep_video(partial, folder)


def _keep_video(partial: Path, folder: Path) -> Added:
    """It shares its stem with no other, since the stem ties subtitles to a video."""
    present = list(media_files(folder))
    for number in itertools.count(1):
        stem = partial.stem if number == 1 else f"{partial.stem} ({number})"
        namesakes = [path for path in present if _folded(path.stem) == _folded(stem)]
        same = next((path for path in namesakes if filecmp.cmp(path, partial, shallow=False)), None)
        if same or not (namesakes or os.path.lexists(folder / f"{stem}{partial.suffix}")):
            break
    path = same or partial.replace(folder / f"{stem}{partial.suffix}")
    _latest.pop(folder / partial.name, None)
    _latest[folder / partial.name] = _Dropped(path)
    return Added(path)


def _keep_subtitles(partial: Path, folder: Path, replace: bool) -> Added:
    video, path, is_certain = _place_for(partial, folder)
    rivals = _rivals(path, video)
    doubt = "" if is_certain else "Several videos were added under that name. "
    if not replace and not all(filecmp.cmp(rival, partial, shallow=False) for rival in rivals):
        owner = f"{video.name} has" if video else "There are"
        raise NeedsConsent(f"{doubt}{owner} other subtitles already. Replace them with this {partial.name}?")
    if video and doubt and not (replace or rivals):
        raise NeedsConsent(f"{doubt}Give {partial.name} to {video.name}?")
    partial.replace(path)
    for dropped in _latest.values():
        if dropped.path == video:
            dropped.subtitles.add(partial.name)
    for rival in rivals:  # One of another format could be read in its place.
        if not rival.samefile(path):
            rival.unlink()
    if video:
        return Added(path, video)
    return Added(
        path,
        warning=f"{path.name} is not used yet, because no added video has its name. "
        "For a video in one of your folders, put the subtitles beside it.",
    )


def _place_for(partial: Path, folder: Path) -> tuple[Path | None, Path, bool]:
    """The subtitles' video, their path, and whether no other video can be meant.

    They follow the video that was last dropped under their name, which may have been given a number.
    """
    recent = [name for name in reversed(_latest) if name.parent == folder and _latest[name].path.exists()]
    for name in videos_served_by(folder / partial.name, recent)[:1]:
        dropped = _latest[name]
        if partial.name not in dropped.subtitles:
            rest = (
                partial.name.removeprefix(name.stem) if partial.stem.startswith(name.stem) else partial.suffix
            )
            is_renamed = dropped.path.stem != name.stem
            return dropped.path, folder / (dropped.path.stem + rest if is_renamed else partial.name), True
    videos = list(media_files(folder))
    video = next(iter(videos_served_by(folder / partial.name, videos)), None)
    is_certain = not (video and any(other.stem.startswith(f"{video.stem} (") for other in videos))
    return video, folder / partial.name, is_certain


def _rivals(path: Path, video: Path | None) -> list[Path]:
    """The subtitles that this file would replace, or be read in place of."""
    beside = [one for one, _ in sidecars(video)] if video else []
    return [one for one in dict.fromkeys([path, *beside]) if one.stem == path.stem and one.exists()]


def _folded(name: str) -> str:
    """As the file systems of macOS and Windows compare names."""
    return unicodedata.normalize("NFC", name).casefold()
