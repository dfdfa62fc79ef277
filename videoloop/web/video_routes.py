"""The library, and each video's facts, pictures, sound and words."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from videoloop.errors import InputError, VideoLoopError
from videoloop.index import Gaps, seconds_to_build
from videoloop.media.clips import played_track
from videoloop.media.frames.extract import frames_at
from videoloop.media.subtitles.export import WRITERS
from videoloop.media.subtitles.sidecars import listed_once, sidecars
from videoloop.media.video.cache import has_fingerprint
from videoloop.media.video.info import Video
from videoloop.memory.coverage import uncovered
from videoloop.runs.cached_videos import cached_videos, drop, is_gone, videos_at
from videoloop.runs.destination import videos_served_by
from videoloop.utils.progress import silent
from videoloop.utils.text import clock_span
from videoloop.web import uploads
from videoloop.web.catalog import NotFound, id_of, named
from videoloop.web.playback import (
    MAX_SIDE,
    MOST_UNITS,
    UNIT_SECONDS,
    direct_type,
    piece,
    piece_type,
)
from videoloop.web.replies import UNCHANGING, attachment, query_of, reply, site_of


def library(request: Request) -> Response:
    site = site_of(request)

    def listed(paths: Iterable[Path], folder: Path) -> list[dict[str, str]]:
        """Each `path` begins with the served folder's title."""
        inside = ((path, path.relative_to(folder).as_posix()) for path in paths if path != folder)
        title = site.catalog.title(folder)
        return [{**named(path), "path": f"{title}/{name}"} for path, name in inside]

    folders = [
        {
            "id": id_of(folder),
            "name": site.catalog.title(folder),
            "path": str(folder),
            "is_uploads": folder == site.catalog.uploads,
            "videos": listed(paths, folder),
            "subfolders": listed({one for path in paths for one in path.parents} - {*folder.parents}, folder),
            "warnings": paths.warnings,
        }
        for folder, paths in site.catalog.scan().items()
    ]
    added = uploads.subtitle_files(site.catalog.uploads)
    unused = [path.name for path in added if not videos_served_by(path)]
    return reply({"folders": folders, "unused_subtitles": unused, "max_upload": site.max_upload})


def folder(request: Request) -> Response:
    """Null if the id is not a folder's."""
    catalog, library = site_of(request).catalog, site_of(request).library
    with suppress(NotFound):
        if (path := _path(request)).is_dir() and (videos := library.files_at(path)):
            first = next(filter(library.access.permits, videos), videos[0])
            return reply({"name": catalog.title(path), "first": id_of(first)})
    return reply(None)


@listed_once()
def indexed(request: Request) -> Response:
    """How many of a folder's videos are. One that was never opened is not, and is not opened for this."""
    library, count = site_of(request).library, 0
    for path in library.files_at(_path(request)):
        with suppress(VideoLoopError, OSError):
            if has_fingerprint(library.access.permitted(path), library.home.cache):
                count += not any(seconds_to_build(*library.for_index(path, silent, Gaps())).values())
    return reply(count)


def facts(request: Request) -> Response:
    """Bad subtitles do not keep a video from playing. `words` reports them."""
    video, transcript = site_of(request).library.for_index(_path(request), silent, Gaps())
    added = uploads.subtitle_files(site_of(request).catalog.uploads)
    return reply(
        {
            **named(video.path),
            "fingerprint": video.fingerprint,
            "duration": video.duration,
            "has_picture": video.picture is not None,
            "added_subtitles": [path.name for path, _ in sidecars(video.path) if path in added],
            "missing": video.missing,
            "damage": _damage(video),
            "seconds_to_index": seconds_to_build(video, transcript),
            "needs_whisper": bool(transcript and transcript.pending(0, video.duration)),
            "direct": direct_type(video),
            "pieces": {"type": piece_type(video), "unit": UNIT_SECONDS, "most": MOST_UNITS},
        }
    )


def _damage(video: Video) -> str | None:
    spans = ", ".join(clock_span(*gap, "–") for gap in video.missing)
    return f"The file is damaged: {spans} cannot be read." if spans else None


def words(request: Request) -> Response:
    """Those known so far. Nothing is transcribed for this."""
    video = _video(request)
    transcript = site_of(request).library.transcript(video)
    cues: list[dict[str, Any]] = [
        {"start": cue.start, "end": cue.end, "text": cue.words, "speaker": cue.speaker}
        for cue in (transcript.known(0, video.duration) if transcript else [])
    ]
    return reply(
        {
            "source": transcript and transcript.source,
            "warnings": transcript.warnings if transcript else [],
            "pending": transcript.pending(0, video.duration) if transcript else 0,
            "cues": cues,
        }
    )


class _Form(BaseModel):
    form: Literal[".txt", ".srt", ".vtt"]


def transcript_file(request: Request) -> Response:
    video, form = _video(request), query_of(request, _Form).form
    transcript = site_of(request).library.transcript(video)
    if transcript is None:
        raise NotFound(f"{video.path.name} has neither subtitles nor sound.")
    name = f"{video.path.stem}{' (incomplete)' if transcript.pending(0, video.duration) else ''}{form}"
    return Response(WRITERS[form[1:]](transcript.known(0, video.duration)), headers=attachment(name))


def remove_subtitles(request: Request) -> Response:
    for path in uploads.subtitle_files(site_of(request).catalog.uploads):
        if path.name == request.query_params.get("name"):
            path.unlink()
            return reply({})
    raise NotFound("No such subtitles were added on this page.")


class _Instant(BaseModel):
    time: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    side: int = Field(default=480, ge=16, le=MAX_SIDE)


def frame(request: Request) -> Response:
    """Without a time, one that stands for the video. The page's URL holds the fingerprint."""
    video, wanted = _video(request), query_of(request, _Instant)
    whole = (0.0, video.duration)
    start, end = max(uncovered(whole, video.missing), key=lambda span: span[1] - span[0], default=whole)
    time, slack = (start + (end - start) / 3, (end - start) / 10) if wanted.time is None else (wanted.time, 0)
    found = frames_at(video, [time], max_side=wanted.side, slack=slack)
    if not found.frames:
        raise NotFound(" ".join(found.problems))
    return Response(found.frames[0].jpeg, media_type="image/jpeg", headers=UNCHANGING)


def file(request: Request) -> Response:
    video = _video(request)
    if (media_type := direct_type(video)) is None:
        raise NotFound("This video is played in pieces.")
    return FileResponse(video.path, media_type=media_type)


class _Units(BaseModel):
    first: int = Field(ge=0, le=10**6)
    count: int = Field(ge=1, le=MOST_UNITS)


async def converted(request: Request) -> Response:
    units = query_of(request, _Units)

    def convert() -> bytes:
        video = _video(request)
        if units.first * UNIT_SECONDS >= video.duration:
            raise NotFound("That is past the end of the video.")
        return piece(video, played_track(video, site_of(request).library.settings), units.first, units.count)

    async with site_of(request).conversions:
        if await request.is_disconnected():  # Dragging along the timeline abandons most of what it asks for.
            return Response(status_code=204)
        return Response(await run_in_threadpool(convert), media_type="video/mp4")


async def upload(request: Request) -> Response:
    site, size = site_of(request), int(request.headers.get("content-length", 0))
    name, replace = request.query_params.get("name", ""), request.query_params.get("replace") == "1"
    added = await uploads.receive(
        site.catalog.uploads, name, size, request.stream(), site.max_upload, replace
    )
    shown = {**named(added.path), "video": added.video and named(added.video), "warning": added.warning}
    return reply(shown, 201)


def remove(request: Request) -> Response:
    site, path = site_of(request), _path(request)
    if path.parent != site.catalog.uploads:
        raise InputError("Only a file that was added on this page can be deleted here.")
    home = site.library.home
    cached = videos_at(home, cached_videos(home), str(path))
    copies = [path, *(place.path for video in cached for place in video.places)]
    jobs = [job for job in list(site.queue.jobs.values()) if job.is_active]
    if any(copy.is_relative_to(job.path) for copy in copies for job in jobs) or any(
        home.run(run_id).is_running() for video in cached for run_id in video.runs
    ):
        raise InputError(f"{path.name} is being worked on. Stop that first.")
    own = {sidecar for sidecar, _ in sidecars(path)}
    path.unlink()
    own -= {sidecar for other in site.library.files_at(path.parent) for sidecar, _ in sidecars(other)}
    for sidecar in own:
        sidecar.unlink()
    site.catalog.scan()
    # A copy elsewhere keeps the index, unless that may hold the words of these subtitles.
    return reply({"warnings": drop(home, [video for video in cached if own or is_gone(home, video)])})


def _path(request: Request) -> Path:
    return site_of(request).catalog.path(request.path_params["id"])


def _video(request: Request) -> Video:
    return site_of(request).library.open(_path(request))


ROUTES = [
    Route("/library", library),
    Route("/folders/{id}", folder),
    Route("/folders/{id}/indexed", indexed),
    Route("/videos/{id}", facts),
    Route("/videos/{id}", remove, methods=["DELETE"]),
    Route("/videos/{id}/words", words),
    Route("/videos/{id}/transcript", transcript_file),
    Route("/subtitles", remove_subtitles, methods=["DELETE"]),
    Route("/videos/{id}/frame", frame),
    Route("/videos/{id}/file", file),
    Route("/videos/{id}/piece", converted),
    # It has a limit of its own, with a message that says what to do.
    Route("/uploads", upload, methods=["POST"], max_body_size=sys.maxsize),
]
