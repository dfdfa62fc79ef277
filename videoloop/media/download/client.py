"""yt-dlp, held to HTTP, to our limits and to silence, with its failures put plainly."""

import contextvars
import functools
import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote, urlsplit

from yt_dlp import YoutubeDL
from yt_dlp.networking.exceptions import HTTPError, SSLError, TransportError
from yt_dlp.utils import ContentTooShortError, ExtractorError, UnsupportedError

from videoloop.errors import InputError, VideoLoopError
from videoloop.utils.text import excerpt, one_line

SILENCE_SECONDS = 20.0
MAX_DOWNLOAD_HOURS = 3
MAX_PAGE_BYTES = 50_000_000
TALLEST = 1080

# yt-dlp hands the other protocols to outside programs, which none of our limits would reach.
_OVER_HTTP = "[protocol~='^(https?|m3u8|m3u8_native|http_dash_segments)$']"
_SHORTEST_SECRET = 4
_LOCKED = "needs a login, or its link has expired (HTTP {}). Download it, as docs/guides/urls.md shows."
_GONE = "was not found (HTTP {}). Check the URL."
_STATUSES = {401: _LOCKED, 403: _LOCKED, 404: _GONE, 410: _GONE}

# urllib3 logs each request with its query, which would reach the log files of an app that embeds us.
_downloading = contextvars.ContextVar("downloading", default=False)
for _name in ("urllib3.connection", "urllib3.connectionpool"):
    logging.getLogger(_name).addFilter(lambda record: not _downloading.get())


class DownloadRefused(VideoLoopError):
    """Says why, as a clause that follows the URL."""


LIVE = "is a live stream. Ask about its recording once it has ended."


class _Silence:
    def debug(self, message: str) -> None:
        """yt-dlp's messages quote whole URLs."""

    info = warning = error = debug


class Client(YoutubeDL):  # type: ignore[misc]
    """As a library, yt-dlp reads no configuration, cookies or .netrc unless it is told to."""

    def __init__(self) -> None:
        self._deadline = time.monotonic() + MAX_DOWNLOAD_HOURS * 3600
        self.on_bytes: Callable[[dict[str, Any]], None] = lambda state: None
        options = {
            "logger": _Silence(),
            "quiet": True,
            "noprogress": True,
            "color": "never",
            "cachedir": False,
            "updatetime": False,
            "format": f"bv*{_OVER_HTTP}+ba{_OVER_HTTP}/b{_OVER_HTTP}/b*{_OVER_HTTP}",
            "format_sort": [f"res:{TALLEST}", "hdr:sdr", "vcodec:h264"],
            "noplaylist": True,
            "extract_flat": "in_playlist",
            "lazy_playlist": True,
            "playlist_items": "1:2",
            # Some sites are asked for their subtitles only when these are set.
            "writesubtitles": True,
            "writeautomaticsub": True,
            "socket_timeout": SILENCE_SECONDS,
            "retries": 3,
            "fragment_retries": 2,
            "skip_unavailable_fragments": False,
            "progress_hooks": [lambda state: self.on_bytes(state)],
        }
        super().__init__(options)

    def process_subtitles(self, *offered: object) -> None:
        """We choose them ourselves. yt-dlp's own choice fails on a track without a language."""

    def urlopen(self, request: Any) -> Any:
        """Every request passes here, for a page, a manifest, a key or a piece of video."""
        url = request if isinstance(request, str) else request.url
        if urlsplit(url).scheme not in ("http", "https"):
            raise DownloadRefused("points to something that is not an http or https URL.")
        response = super().urlopen(request)
        if any(name.lower().startswith("icy-") for name in response.headers):
            response.close()
            raise DownloadRefused(LIVE)
        response.read = functools.partial(self._read, response.read)
        return response

    def _read(self, read: Callable[[int], bytes], amount: int | None = None) -> bytes:
        if time.monotonic() > self._deadline:
            raise DownloadRefused(
                f"did not arrive in {MAX_DOWNLOAD_HOURS} hours. Download it, and give the file."
            )
        if amount is not None and amount >= 0:
            return read(amount)
        page = bytearray()
        while block := self._read(read, 2**16):
            page += block
            if len(page) > MAX_PAGE_BYTES:
                raise DownloadRefused(
                    f"is a page of over {MAX_PAGE_BYTES // 10**6} MB. Give the video's own URL."
                )
        return bytes(page)


@contextmanager
def connected(url: str, shown: str) -> Iterator[Client]:
    """Failures inside become an `InputError` about `shown`, cut off from causes that quote the URL."""
    token = _downloading.set(True)
    try:
        with Client() as client:
            yield client
    except DownloadRefused as refusal:
        raise InputError(f"{shown} {refusal}") from None
    except VideoLoopError:
        raise
    except Exception as error:
        raise InputError(f"{shown} {_why(error, url)}") from None
    finally:
        _downloading.reset(token)


def http_status(error: BaseException) -> int | None:
    # After its last retry, yt-dlp keeps only the text of what went wrong.
    stated = re.search(r"HTTP Error (\d{3})", str(error))
    found = (int(cause.status) for cause in _causes(error) if isinstance(cause, HTTPError))
    return next(found, int(stated[1]) if stated else None)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        cause = getattr(error, "cause", None)
        error = cause if isinstance(cause, BaseException) else error.__cause__ or error.__context__


def _why(error: Exception, url: str) -> str:
    def caused_by(*kinds: type) -> Any:
        return next((cause for cause in _causes(error) if isinstance(cause, kinds)), None)

    if status := http_status(error):
        return _STATUSES.get(status, "was not served (HTTP {}). Try again later.").format(status)
    if caused_by(UnsupportedError):
        return "shows no video that yt-dlp can find. Give the URL of the video itself."
    if caused_by(SSLError):
        return "has no secure connection that can be trusted. Check the URL and the site's certificate."
    if "timed out" in str(error):
        return f"sent nothing for {SILENCE_SECONDS:.0f} s. Try again later."
    if caused_by(ContentTooShortError) or "Giving up after" in str(error):
        return "broke off before the end. Try again."
    if caused_by(TransportError):
        return "cannot be reached. Check the URL and the connection."
    if (disk := caused_by(OSError)) and disk.strerror:
        return f"cannot be saved: {disk.strerror}."
    said = getattr(caused_by(ExtractorError), "orig_msg", None) or str(error).removeprefix("ERROR: ")
    # What follows is advice on yt-dlp's own flags.
    said = re.split(r"[.;] (?:Use --|please report)", _without_secrets(one_line(said), url))[0]
    return f"cannot be downloaded: {excerpt(said.rstrip('.'), 300)}."


def _without_secrets(text: str, url: str) -> str:
    """Sites quote URLs, and parts of them, in their reasons."""
    text = re.sub(r"\S*(?:://|\?\S+=)\S*", "[URL]", text)
    parts = urlsplit(url)
    values = [pair.rpartition("=")[2] for pair in f"{parts.query}&{parts.fragment}".split("&")]
    # yt-dlp names a video after the end of its path. Short parts are words such as "video".
    values += re.findall(r"[^/.;=]{6,}", parts.path)
    for value in (parts.username or "", parts.password or "", *values):
        if len(value) >= _SHORTEST_SECRET:
            text = text.replace(value, "[hidden]").replace(unquote(value), "[hidden]")
    return text
