"""From what yt-dlp knows of a URL to one whole video file. No name in it comes from the server."""

import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import imageio_ffmpeg
from yt_dlp.downloader.hls import HlsFD
from yt_dlp.networking import Request

from videoloop.errors import InputError
from videoloop.media.download.client import LIVE, Client, DownloadRefused
from videoloop.media.video.container import open_container
from videoloop.media.video.probe import MAX_HOURS
from videoloop.utils.progress import Progress

MAX_VIDEO_BYTES = 20 * 10**9
MERGE_SECONDS = 1800

Info = dict[str, Any]
"""yt-dlp's description of a video, or of one of its streams."""

_SUFFIXES = {"mov": "mp4", "matroska": "mkv", "mpegts": "ts"}


def describe(client: Client, url: str) -> Info:
    """Refuses whatever can be refused before any video is fetched."""
    info = client.extract_info(url, download=False)
    if len(entries := info.get("entries") or []) == 1:  # Many sites present one video as a list.
        info = client.process_ie_result(entries[0], download=False)
    if "entries" in info:
        raise DownloadRefused(
            "is a playlist, or a page of several videos. Give the URL of one video, or have yt-dlp fill a "
            "folder and give that, as docs/guides/urls.md shows."
        )
    if info.get("is_live") or info.get("live_status") in ("is_live", "is_upcoming"):
        raise DownloadRefused(LIVE)
    _check_duration(info.get("duration") or 0)
    _check_size(sum(stream.get("filesize") or 0 for stream in _streams(info)), MAX_VIDEO_BYTES)
    return dict(info)


def fetch_video(client: Client, info: Info, scratch: Path, progress: Progress) -> Path:
    streams = _streams(info)
    parts: list[Path] = []

    def advance(fraction: float) -> None:
        progress("Downloading", (len(parts) + fraction) / len(streams))

    for stream in streams:
        part = scratch / f"stream-{len(parts)}"
        fetch_stream(client, stream, part, MAX_VIDEO_BYTES, advance, sum(p.stat().st_size for p in parts))
        suffix = _suffix_of(part)  # Also keeps from ffmpeg any file that names other files.
        parts.append(part.rename(part.with_suffix(suffix)))
    in_one_piece = len(streams) == 1 and streams[0]["protocol"] in ("http", "https")
    whole = parts[0] if in_one_piece else _merged(streams, parts, scratch / "merged.mkv")
    with whole.open("rb+") as file:
        os.fsync(file.fileno())
    return whole


def fetch_stream(
    client: Client, stream: Info, path: Path, limit: int, advance: Callable[[float], None], spent: int = 0
) -> None:
    def on_bytes(state: Info) -> None:
        done, total = state.get("downloaded_bytes") or 0, state.get("total_bytes") or 0
        _check_size(spent + max(done, total), limit)
        advance(min(1.0, done / (total or state.get("total_bytes_estimate") or float("inf"))))

    if (stream.get("protocol") or "").startswith("m3u8"):
        stream = _with_playlist(client, stream)
    client.on_bytes = on_bytes
    client.dl(str(path), stream)
    if not path.is_file():  # It gets this name only once it is whole.
        raise DownloadRefused("broke off before the end. Try again.")


def _streams(info: Info) -> list[Info]:
    # Asked for a section, yt-dlp would hand the URL to ffmpeg.
    dropped = ("requested_formats", "section_start", "section_end")
    shared = {name: value for name, value in info.items() if name not in dropped}
    return [{**shared, **stream} for stream in info.get("requested_formats") or [{}]]


def _with_playlist(client: Client, stream: Info) -> Info:
    """Only its playlist says whether HLS has an end. Given the playlist, yt-dlp never calls on ffmpeg."""
    url, playlist = stream["url"], stream.get("hls_media_playlist_data")
    if not playlist:
        with client.urlopen(Request(url, headers=stream.get("http_headers"))) as response:
            url, playlist = response.url, response.read().decode(errors="replace")
    if "#EXT-X-ENDLIST" not in playlist and "#EXT-X-PLAYLIST-TYPE:VOD" not in playlist:
        raise DownloadRefused(LIVE)
    if not HlsFD.can_download(playlist, stream):
        raise DownloadRefused("is copy-protected, and cannot be read.")
    _check_duration(sum(map(float, re.findall(r"#EXTINF:\s*(\d+(?:\.\d+)?)", playlist))))
    return {**stream, "url": url, "protocol": "m3u8_native", "hls_media_playlist_data": playlist}


def _check_duration(seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise DownloadRefused(f"lasts {seconds / 3600:.1f} hours, past the limit of {MAX_HOURS}.")


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise DownloadRefused(
            f"is over the {limit / 10**9:g} GB limit for downloads. Download it, and give the file."
        )


def _suffix_of(path: Path) -> str:
    try:
        with open_container(path) as container:
            name = container.format.name.partition(",")[0]
    except InputError as error:
        raise DownloadRefused(str(error).removeprefix(f"{path} ")) from None
    return f".{_SUFFIXES.get(name, name)}"


def _merged(streams: list[Info], parts: list[Path], target: Path) -> Path:
    """Copies the streams into Matroska, which holds any codec and gives joined pieces an index."""
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-nostdin", "-loglevel", "error"]
    for part in parts:
        command += ["-protocol_whitelist", "file", "-i", f"file:{part}"]
    for number, stream in enumerate(streams):
        for kind in "va":
            if stream.get(f"{kind}codec") != "none":
                command += ["-map", f"{number}:{kind}:0?"]
    # Bit-exact, so that a second download has the same fingerprint and its runs can be resumed.
    command += ["-c", "copy", "-fflags", "+bitexact", f"file:{target}"]
    ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=MERGE_SECONDS)
    if ran.returncode:
        reason = ran.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise DownloadRefused(
            f"came in pieces that ffmpeg cannot join: {reason or f'status {ran.returncode}'}."
        )
    return target
