"""Takes single videos out of the cache: their words, voices and index, and their uploads to Gemini."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from videoloop.errors import InputError
from videoloop.index.shortlist import forget_library
from videoloop.media.download.fetch import download_folder, is_url
from videoloop.media.video.cache import Cache, Place, fingerprint, forget_fingerprints, places_of
from videoloop.models.chat.uploads import delete_uploads
from videoloop.runs.layout import own_entries
from videoloop.runs.store import Home, RunRecord, remove_from_cache


@dataclass(frozen=True)
class CachedVideo:
    fingerprint: str
    places: list[Place]
    """Where files with this content have been opened. Empty if that was never noted."""
    runs: list[str]


def cached_videos(home: Home) -> list[CachedVideo]:
    runs: dict[str, dict[str, RunRecord]] = {}
    for run in home.runs():
        with suppress(InputError, OSError):
            record = run.record()
            runs.setdefault(record.fingerprint, {})[run.id] = record
    videos = []
    for folder in filter(Path.is_dir, own_entries(home.path, "cache/videos")):
        records = runs.get(folder.name, {})
        asked_about = [Place.of(record.video) for record in records.values()]
        videos.append(CachedVideo(folder.name, places_of(Cache(folder)) or asked_about, list(records)))
    return videos


def videos_at(home: Home, videos: Collection[CachedVideo], given: str) -> list[CachedVideo]:
    """Those of a file, a folder or a URL, whether it still exists or not."""
    path = Path(os.path.realpath(download_folder(given, home.cache) if is_url(given) else _expanded(given)))
    content = fingerprint(path, home.cache) if path.is_file() else None
    return [
        video
        for video in videos
        if video.fingerprint == content or any(place.path.is_relative_to(path) for place in video.places)
    ]


def is_gone(home: Home, video: CachedVideo) -> bool:
    """Whether each of its files has been deleted or changed, in a folder that can still be seen."""
    with suppress(OSError):
        return bool(video.places) and all(
            place.is_in_reach()
            and not (place.path.is_file() and fingerprint(place.path, home.cache) == video.fingerprint)
            for place in video.places
        )
    return False


def drop(home: Home, videos: Collection[CachedVideo]) -> list[str]:
    """Returns why any upload to Gemini is still there."""
    fingerprints = {video.fingerprint for video in videos}
    _, problems = delete_uploads(home.cache, fingerprints)
    for folder in _folders(home, videos):
        remove_from_cache(folder)
    forget_fingerprints(fingerprints, home.cache)
    if videos:
        forget_library(home.cache)
    return problems


def _folders(home: Home, videos: Collection[CachedVideo]) -> Iterator[Path]:
    yield from (home.cache / "videos" / video.fingerprint for video in videos)
    holders = {folder for video in videos for place in video.places for folder in place.path.parents}
    yield from (one for one in own_entries(home.path, "cache/downloads") if one.resolve() in holders)


def _expanded(given: str) -> str:
    if not given:  # An unset variable in a script must not stand for the working folder.
        raise InputError("Give the path of a video or a folder.")
    return os.path.expanduser(given)  # noqa: PTH111  (Path's version raises on ~name)
