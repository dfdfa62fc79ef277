"""Turns the URL of a video, or of a page that shows one, into a cached file with its subtitles beside it.

    if is_url(given):
        path = download(given, home.cache, language=settings.language, progress=progress)

- The caller decides first whether URLs are allowed: `download` reaches whatever this machine can.
- The path is under `cache_root / "downloads"`, and `open_video` and `find_subtitles` take it like any other.
  It and its sidecar are ours, so they are outside the folders that a server's callers may name.
- A second call with the same URL and language makes no request, unless a file was damaged since.
- Threads and processes may call at once.
- A URL can hold a password or a token. Store and show only `public_url(given)`.
- Every failure is an `InputError` that is safe to show, and leaves no half file.
- `progress` may raise a `VideoLoopError` to stop the download.
"""

import hashlib
import importlib.util
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock

from videoloop.errors import InputError
from videoloop.media.languages import chosen_language
from videoloop.media.video.cache import Cache, in_use
from videoloop.media.video.folders import MEDIA_SUFFIXES
from videoloop.utils.files import link_or_copy, private_folder
from videoloop.utils.progress import Progress
from videoloop.utils.text import excerpt, well_formed

# A URL that passed through `Path` has lost a slash, and must still not be echoed as a file's name.
_SCHEME = re.compile(r"\s*(?:[a-z][a-z0-9+.-]+://|https?:/)", re.IGNORECASE)
_WORD = r"(?:[A-Za-z][a-z]{0,11}|\d{1,4})"
_PLAIN_WORDS = re.compile(rf"{_WORD}(?:(?:[-_. ]|%20){_WORD})*")
_PLAIN_EXTENSIONS = (*MEDIA_SUFFIXES, ".m3u8", ".mpd", ".srt", ".vtt")
_VIDEO = "video"
# Two listings of a download's files, each with the video first. Subtitles that failed are tried again.
_VIDEO_ALONE, _WITH_SUBTITLES = ".video", ".complete"


def is_url(text: str) -> bool:
    """True for any scheme, so that `download` can say which ones it takes."""
    return bool(_SCHEME.match(text))


def public_url(url: str) -> str:
    """The host, and the file's name if that is plain words. Any other part of a path may be a token."""
    scheme, _, rest = without_login(url).partition("://")
    host, slash, path = rest.partition("/")
    folders, _, name = path.rpartition("/")
    stem, extension = os.path.splitext(name)  # noqa: PTH122
    if not (_PLAIN_WORDS.fullmatch(stem) and extension.lower() in _PLAIN_EXTENSIONS):
        return f"{scheme}://{host}{slash}{'...' if path else ''}"
    return f"{scheme}://{host}/{'.../' if folders else ''}{name}"


def without_login(url: str) -> str:
    """Without the user, password, parameters, query and fragment."""
    scheme, _, rest = url.strip().partition(":")
    # A password pasted with a bare /, ? or # in it looks like a host with a port that is no number.
    if re.match(r"/*[^/?#@\[]*:(?!\d*(?:[/?#]|$))", rest):
        rest = rest.rpartition("@")[2]
    host, slash, path = re.split(r"[?#]", rest.lstrip("/"))[0].partition("/")
    return well_formed(excerpt(f"{scheme}://{host.rpartition('@')[2]}{slash}{path.partition(';')[0]}", 200))


def download(url: str, cache_root: Path, *, language: str | None, progress: Progress) -> Path:
    url = _checked(url)
    chosen_language(language)
    cache = Cache(cache_root.absolute())
    entry = download_folder(url, cache.folder)
    # A folder a language, so that what was asked before never changes which subtitles are found.
    folder = entry / re.sub(r"[^a-z0-9]", "-", (language or "default").lower())
    try:
        if video := _finished(cache, folder):
            return video
        if importlib.util.find_spec("yt_dlp") is None:
            raise InputError('Reading a URL needs yt-dlp. Run: pip install ".[url]"')
        private_folder(folder)
        with in_use(cache.folder, "ask"), FileLock(entry / ".lock"):
            return _finished(cache, folder) or _fetch(url, cache, folder, language, progress)
    except OSError as error:
        raise InputError(f"Cannot save {public_url(url)} in {cache_root}: {error.strerror}.") from None


def download_folder(url: str, cache_root: Path) -> Path:
    return cache_root / "downloads" / hashlib.sha256(_checked(url).encode()).hexdigest()[:32]


def _checked(url: str) -> str:
    url = url.strip()
    if not url.lower().startswith(("http:", "https:")):
        raise InputError("Only http and https URLs can be read. Give one of those, or a file's path.")
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.hostname and parts.port != 0 and url.isprintable():
            return url
    raise InputError("That is not a valid URL. Copy it again from the browser.")


def _finished(cache: Cache, folder: Path) -> Path | None:
    return _intact_video(cache, folder, _WITH_SUBTITLES)


def _intact_video(cache: Cache, folder: Path, listing: str = _VIDEO_ALONE) -> Path | None:
    return next(iter(cache.get_files(_name(cache, folder, listing))), None)


def _name(cache: Cache, folder: Path, listing: str) -> str:
    return (folder / listing).relative_to(cache.folder).as_posix()


def _fetch(url: str, cache: Cache, folder: Path, language: str | None, progress: Progress) -> Path:
    from videoloop.media.download.client import connected
    from videoloop.media.download.streams import describe, fetch_video
    from videoloop.media.download.subtitles import fetch_subtitles

    scratch = folder.parent / ".partial"
    shutil.rmtree(scratch, ignore_errors=True)  # Left by a killed process.
    scratch.mkdir()
    try:
        with connected(url, public_url(url)) as client:
            progress("Downloading", 0.0)
            info = describe(client, url)
            if (video := _intact_video(cache, folder)) is None:
                whole = _linked_from_another_language(cache, scratch) or fetch_video(
                    client, info, scratch, progress
                )
                video = whole.replace(folder / f"{_VIDEO}{whole.suffix}")
                cache.put_files(_name(cache, folder, _VIDEO_ALONE), [video])
            for stale in _beside(video):
                stale.unlink()
            if fetch_subtitles(client, info, language, video, scratch):
                cache.put_files(_name(cache, folder, _WITH_SUBTITLES), [video, *_beside(video)])
        progress("Downloading", 1.0)
        return video
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _beside(video: Path) -> list[Path]:
    return [path for path in video.parent.glob(f"{_VIDEO}.*") if path != video]


def _linked_from_another_language(cache: Cache, scratch: Path) -> Path | None:
    for folder in filter(Path.is_dir, scratch.parent.iterdir()):
        if video := _intact_video(cache, folder):
            link_or_copy(video, scratch / video.name)
            return scratch / video.name
    return None
