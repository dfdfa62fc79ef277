"""Search of what is indexed so far. Unlike `videoloop.search`, it never waits for more to be built."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from videoloop.errors import InputError
from videoloop.index import SOURCES, Moment, Query, Source, seconds_to_build
from videoloop.media.video.cache import has_fingerprint
from videoloop.media.video.info import Video
from videoloop.runs.library import Library
from videoloop.runs.search import Search
from videoloop.web.catalog import id_of, named
from videoloop.web.replies import query_of, reply, site_of

LIMIT = 24
_QUICK_TO_OPEN_BYTES = 200_000_000
"""A file is read whole the first time that it is opened. A search leaves any more to the index's queue."""


class _Search(BaseModel):
    words: str
    within: str | None = None
    source: Source | None = None


def search(request: Request) -> Response:
    catalog, asked = site_of(request).catalog, query_of(request, _Search)
    library, tops = catalog.library, [catalog.path(asked.within)] if asked.within else catalog.folders
    listings, sources = list(map(library.files_at, tops)), [asked.source] if asked.source else SOURCES
    search = Search(library, Query(asked.words), sources, limit=LIMIT, build=False)
    videos: dict[Path, Video] = {}
    unindexed: list[dict[str, Any]] = []
    may_read = _QUICK_TO_OPEN_BYTES
    for path in dict.fromkeys(path for listing in listings for path in listing):
        if (size := _bytes_to_open(path, library)) > may_read:
            unindexed.append({"id": id_of(path), "sources": SOURCES, "needs_whisper": True})
            continue
        may_read -= size
        if one := search.add(str(path)):
            video, transcript = videos.setdefault(path, one.video), one.transcript
            if lacking := [source for source, work in seconds_to_build(video, transcript).items() if work]:
                unheard = bool(transcript and transcript.pending(0, video.duration))
                unindexed.append({"id": id_of(path), "sources": lacking, "needs_whisper": unheard})
    found = search.results()
    warnings = [
        *dict.fromkeys(warning for listing in listings for warning in listing.warnings),
        *found.warnings,
    ]
    moments = [_shown(moment, videos[moment.video]) for moment in found]
    return reply({"moments": moments, "unindexed": unindexed, "warnings": warnings})


def _bytes_to_open(path: Path, library: Library) -> int:
    try:
        size = library.access.permitted(path).stat().st_size
        return 0 if has_fingerprint(path, library.home.cache) else size
    except (InputError, OSError):  # The search reports it.
        return 0


def _shown(moment: Moment, video: Video) -> dict[str, Any]:
    return {
        **{name: getattr(moment, name) for name in ("start", "end", "instant", "source", "text")},
        "video": {
            **named(video.path),
            "fingerprint": video.fingerprint,
            "has_picture": video.picture is not None,
        },
    }


ROUTES = [Route("/search", search)]
