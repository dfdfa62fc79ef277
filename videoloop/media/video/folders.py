"""Finds the videos and sound files in a folder, and says what it had to leave out."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from PIL import Image

from videoloop.errors import InputError
from videoloop.media.video.container import read_regular_file
from videoloop.utils.left_out import MOST_NAMED, ListWithWarnings

# Source code has these too: TypeScript, Go, Squirrel, device trees and others.
_UNLESS_TEXT = (".ts", ".mts", ".tp", ".dts", ".nut", ".au", ".ape", ".rm", ".ra", ".dv", ".asf")
# Camcorders and Video CDs use these, and so do many programs for their own data.
_ONLY_IF_MPEG = (".mod", ".dat")
MEDIA_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3gpp", ".3g2", ".f4v", ".insv", ".360", ".mkv", ".mk3d"),
    *(".webm", ".avi", ".divx", ".m2ts", ".m2t", ".tod", ".trp", ".mpg", ".mpeg", ".mpe", ".m2p", ".vob"),
    *(".vro", ".flv", ".wmv", ".wtv", ".dvr-ms", ".ogv", ".ogm", ".mxf", ".rmvb", ".ivf", ".y4m", ".gif"),
    *(".mp3", ".mp2", ".mpga", ".m4a", ".m4b", ".m4r", ".f4a", ".3ga", ".aac", ".wav", ".bwf", ".rf64"),
    *(".w64", ".flac", ".ogg", ".oga", ".opus", ".spx", ".mka", ".weba", ".wma", ".aiff", ".aif", ".aifc"),
    *(".caf", ".ac3", ".eac3", ".ec3", ".amr", ".awb", ".wv"),
    *_UNLESS_TEXT,
    *_ONLY_IF_MPEG,
)
_UNREADABLE = (
    *(".h264", ".264", ".h265", ".265", ".hevc", ".m1v", ".m2v", ".mjpeg", ".mjpg", ".dav", ".braw"),
    *(".r3d", ".iso", ".swf", ".arf", ".wrf", ".trec", ".camrec", ".zoom", ".m4p", ".aax", ".dss", ".ds2"),
)
# Trash, snapshots, previews and installed packages. The case matters: a person's `Recycler` is kept.
_NOT_THE_USERS = frozenset(
    {
        *("$RECYCLE.BIN", "$Recycle.Bin", "RECYCLER", "RECYCLED", "System Volume Information", "lost+found"),
        *("__MACOSX", "Network Trash Folder", "Temporary Items", "Backups.backupdb", "#recycle", "#snapshot"),
        *("@eaDir", "@tmp", "@sharesnap", "@Recycle", "@Recently-Snapshot", "@Transcode", "@__thumb"),
        *("~snapshot", "Adobe Premiere Pro Video Previews", "Adobe Premiere Pro Audio Previews", "CacheClip"),
        *("Plex Versions", "node_modules", "bower_components", "site-packages", "__pycache__"),
    }
)
_STILL_TO_COME = re.compile(r"(.+)\.(?:icloud|part|partial|crdownload)")
_MPEG_STARTS = (b"\0\0\1\xba", b"CDXA")
_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff")
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_DIGITS = re.compile("[0-9]+")
_OPENING_BYTES = 1024

MayEnter = Callable[[Path], object]
"""Raises InputError for a link to a folder that must not be read."""


def list_media(top: Path, may_enter: MayEnter) -> ListWithWarnings[Path]:
    warnings: list[str] = []
    files = list(media_files(top, may_enter, warnings.append))
    return ListWithWarnings(files, warnings)


def media_files(
    top: Path, may_enter: MayEnter = lambda link: None, warn: Callable[[str], None] = lambda text: None
) -> Iterator[Path]:
    """At any depth, in order of name, and then those in linked folders. Each folder is read once."""

    def unreadable(error: OSError) -> None:
        warn(f"The folder {error.filename} is left out: {error.strerror}.")

    starts, seen = [top], set[str]()
    for start in starts:
        for folder, subfolders, names in os.walk(start, onerror=unreadable):
            if (real := os.path.realpath(folder)) in seen:
                subfolders.clear()
                continue
            seen.add(real)
            subfolders[:] = sorted(
                (name for name in subfolders if name[0] != "." and name not in _NOT_THE_USERS),
                key=_as_people_count,
            )
            for link in filter(os.path.islink, (Path(folder, name) for name in subfolders)):
                if reason := _why_not_followed(link, top, may_enter):
                    warn(f"The link {link} is not followed: {reason}.")
                else:
                    starts.append(link)
            for name in sorted(names, key=_as_people_count):
                if name[0] != "." and name.lower().endswith(MEDIA_SUFFIXES):
                    yield from filter(_may_be_media, [Path(folder, name)])
                elif reason := _why_left_out(folder, name):
                    warn(f"{Path(folder, name)} is left out: {reason}.")


def nothing_in(place: object, warnings: Sequence[str]) -> str:
    return " ".join([f"There is no video or sound file in {place}.", *warnings[:MOST_NAMED]])


def _as_people_count(name: str) -> tuple[str, str]:
    """part2 comes before part10."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), name), name


def _may_be_media(path: Path) -> bool:
    """A file that cannot be read counts, so that whoever opens it reports the cause."""
    if (suffix := path.suffix.lower()) not in (*_UNLESS_TEXT, *_ONLY_IF_MPEG, ".gif"):
        return True
    try:
        opening = read_regular_file(path, _OPENING_BYTES)
    except InputError:
        return not (os.path.isfile(path) and path.stat().st_size == 0)  # noqa: PTH113  (Path's version raises)
    if suffix == ".gif":
        return _is_animated(path)
    if suffix in _ONLY_IF_MPEG:
        return any(start in opening[:12] for start in _MPEG_STARTS)
    return not opening.startswith(_BYTE_ORDER_MARKS) and bool(_CONTROL_BYTE.search(opening))


def _is_animated(path: Path) -> bool:
    try:
        with Image.open(path, formats=["GIF"]) as image:
            return bool(getattr(image, "is_animated", False))
    except (OSError, ValueError, IndexError, Image.DecompressionBombError):
        return False


def _why_not_followed(link: Path, top: Path, may_enter: MayEnter) -> str | None:
    try:
        may_enter(link)
    except InputError:
        return "it leads out of the folders that may be read"
    return "it leads to a folder above this one" if link.resolve() in top.resolve().parents else None


def _why_left_out(folder: str, name: str) -> str | None:
    """Only for what a person would take for a recording, or for a folder of them."""
    if (awaited := _STILL_TO_COME.fullmatch(name.lower())) and awaited[1].endswith(MEDIA_SUFFIXES):
        return "it is not fully downloaded"
    if name[0] != "." and name.lower().endswith(_UNREADABLE):
        return "its format cannot be read. Convert it to MP4"
    if "." not in name and os.path.islink(path := Path(folder, name)) and not os.path.exists(path):  # noqa: PTH110, PTH114
        return "it is a link to something that is not there"
    return None
