"""Saves the one set of a page's subtitles that suits best, as a sidecar of its video."""

from collections.abc import Iterator
from pathlib import Path

from yt_dlp.utils import YoutubeDLError

from videoloop.errors import InputError
from videoloop.media.download.client import Client, DownloadRefused, http_status
from videoloop.media.download.streams import Info, fetch_stream
from videoloop.media.languages import language_code
from videoloop.media.subtitles.find import MAX_SUBTITLE_BYTES, read_subtitles
from videoloop.utils.files import write_atomically

MAX_TRIES = 4

# Best first. The last is yt-dlp's word for a URL without a suffix, whose content may be any of them.
_FORMATS = ("vtt", "srt", "ass", "ssa", "ttml", "dfxp", "sbv", "json3", "srv3", "unknown_video")
_SUFFIXES = {"srt": "srt", "ass": "ass", "ssa": "ass"}


def fetch_subtitles(client: Client, info: Info, language: str | None, video: Path, scratch: Path) -> bool:
    """False when the server failed in a way that may pass, so that the next question tries again."""
    for number, (code, track) in enumerate(ranked_tracks(info, language)[:MAX_TRIES]):
        path = scratch / f"subtitles-{number}"
        try:
            if track.get("data") is not None:
                write_atomically(path, track["data"])
            else:
                stream = {"id": "subtitles", "http_headers": info.get("http_headers"), **track}
                fetch_stream(client, stream, path, MAX_SUBTITLE_BYTES, lambda fraction: None)
            read_subtitles(path)
        except (InputError, DownloadRefused):
            continue
        except YoutubeDLError as error:
            if http_status(error) in (401, 403, 404, 410):
                continue
            return False
        name = ".".join(filter(None, [video.stem, code, _SUFFIXES.get(track["ext"], "vtt")]))
        write_atomically(video.with_name(name), path.read_bytes())
        break
    return True


def ranked_tracks(info: Info, language: str | None) -> list[tuple[str | None, Info]]:
    """People's captions, then automatic ones; within each, the language asked for or spoken comes first."""
    asked = language_code(language)
    wanted = asked or language_code(info.get("language"))

    def rank(offer: tuple[bool, str, Info]) -> tuple[bool, ...]:
        automatic, tag, _ = offer
        code = language_code(tag)
        exact = tag.lower() == (language or "").lower().replace("_", "-")
        return automatic, code != wanted, not exact, code is not None, code != "en"

    tracks = [(language_code(tag), track) for _, tag, track in sorted(_offers(info), key=rank)]
    return [(code, track) for code, track in tracks if asked is None or code in (asked, None)]


def _offers(info: Info) -> Iterator[tuple[bool, str, Info]]:
    recognised = info.get("automatic_captions") or {}
    # YouTube marks what it recognised, among its machine translations of that into every language.
    originals = {tag: tracks for tag, tracks in recognised.items() if str(tag).endswith("-orig")}
    for automatic, offered in ((False, info.get("subtitles") or {}), (True, originals or recognised)):
        for tag, tracks in offered.items():
            readable = [t for t in tracks if t["ext"] in _FORMATS and "tlang=" not in t.get("url", "")]
            if readable:
                yield automatic, tag or "", min(readable, key=lambda track: _FORMATS.index(track["ext"]))
