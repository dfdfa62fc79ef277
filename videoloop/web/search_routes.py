"""Search of what is indexed so far. Unlike `videoloop.search`, it never waits for more to be built."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from videoloop.errors import InputError
from videoloop.index import SOURCES, Moment, Query, Source
from videoloop.media.video.cache import has_fingerprint
from videoloop.media.video.info import Video
from videoloop.runs.library import Library
from videoloop.runs.search import Search
from videoloop.utils.left_out import ListWithWarnings, by_warning
from videoloop.web.catalog import id_of, named
from videoloop.web.replies import query_of, reply, site_of

LIMIT = 24
_QUICK_TO_OPEN_BYTES = 200_000_000
"""A file is read whole the first time that it is opened. A search leaves any more to the index's queue."""


class _Search(BaseModel):
    words: str
    within: str | None = None
    source: Source | None = None
    all: bool = False


def search(request: Request) -> Response:
    searched, moments, unopened = _search(request)
    lacking = {name: (entry.lacking, entry.is_unheard) for name, entry in searched.entries.items()}
    unindexed = [
        {"id": id_of(Path(name)), "sources": sources, "needs_whisper": is_unheard}
        for name, (sources, is_unheard) in (lacking | dict.fromkeys(unopened, (SOURCES, True))).items()
        if sources
    ]
    shown = [_shown(moment, searched.videos[moment.video]) for moment in moments]
    count = {"count": len(shown)} if searched.every else {}
    return reply({"moments": shown, **count, "unindexed": unindexed, "warnings": moments.warnings})


def found(request: Request) -> ListWithWarnings[Moment]:
    """For an export, whose warnings must also say which videos are not fully indexed."""
    searched, moments, unopened = _search(request)
    partly = [name for name, entry in searched.entries.items() if {*entry.lacking} & {*searched.sources}]
    warned = by_warning((name, "Not fully indexed, so moments may be missing.") for name in partly + unopened)
    return ListWithWarnings(moments, [*moments.warnings, *warned])


def _search(request: Request) -> tuple[Search, ListWithWarnings[Moment], list[str]]:
    """With the files that were too large to open."""
    catalog, asked = site_of(request).catalog, query_of(request, _Search)
    library, tops = catalog.library, [catalog.path(asked.within)] if asked.within else catalog.folders
    listings, sources = list(map(library.files_at, tops)), [asked.source] if asked.source else SOURCES
    searched = Search(library, Query(asked.words), sources, limit=LIMIT, build=False, every=asked.all)
    unopened: list[str] = []
    may_read = _QUICK_TO_OPEN_BYTES

    def may_open(name: str) -> bool:
        nonlocal may_read
        if (size := _bytes_to_open(Path(name), library)) > may_read:
            unopened.append(name)
            return False
        may_read -= size
        return True

    names = list(dict.fromkeys(str(path) for listing in listings for path in listing))
    moments = searched.through(names, may_open=may_open)
    warnings = [*(warning for listing in listings for warning in listing.warnings), *moments.warnings]
    return searched, ListWithWarnings(moments, warnings), unopened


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
