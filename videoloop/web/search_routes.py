"""Search of what is indexed so far. Unlike `videoloop.search`, it never waits for more to be built."""

from typing import Any

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from videoloop.errors import VideoLoopError
from videoloop.index import SOURCES, Moment, Query, Source, search_video, seconds_to_build
from videoloop.index.query import best_first
from videoloop.media.video.cache import has_fingerprint
from videoloop.media.video.info import Video
from videoloop.web.library import id_of, named
from videoloop.web.replies import query_of, reply, site_of

LIMIT = 24
_QUICK_TO_OPEN_BYTES = 200_000_000
"""A file is read whole the first time that it is opened. A search leaves any more to the index's queue."""


class _Search(BaseModel):
    words: str
    within: str | None = None
    source: Source | None = None


def search(request: Request) -> Response:
    library, asked = site_of(request).library, query_of(request, _Search)
    tops = [library.path(asked.within)] if asked.within else library.folders
    query, sources = Query(asked.words), [asked.source] if asked.source else SOURCES
    found: list[Moment] = []
    videos: dict[object, Video] = {}
    unindexed: list[dict[str, Any]] = []
    problems, may_read = [], _QUICK_TO_OPEN_BYTES
    for path in dict.fromkeys(path for top in tops for path in library.videos_in(top)):
        try:
            size = library.config.access.permitted(path).stat().st_size
            if not has_fingerprint(path, library.home.cache):
                if size > may_read:
                    unindexed.append({"id": id_of(path), "sources": SOURCES, "needs_whisper": True})
                    continue
                may_read -= size
            video = videos[path] = library.open(path)
            transcript = library.transcript(video)
            if lacking := [source for source, work in seconds_to_build(video, transcript).items() if work]:
                unheard = bool(transcript and transcript.pending(0, video.duration))
                unindexed.append({"id": id_of(path), "sources": lacking, "needs_whisper": unheard})
            to_beat = found[-1].score if len(found) == LIMIT else 0
            more = search_video(
                video, transcript, query, sources=sources, limit=LIMIT, to_beat=to_beat, build=False
            )
            found = best_first(found + more, LIMIT)
        except (VideoLoopError, OSError) as error:
            problems.append(f"{path.name} was not searched. {error}")
    moments = [_shown(moment, videos[moment.video]) for moment in found]
    return reply({"moments": moments, "unindexed": unindexed, "problems": problems})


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
