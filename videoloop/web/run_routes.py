"""Runs, read from their folders. Those that the command line started are here too."""

import tempfile
from contextlib import suppress
from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from videoloop.errors import VideoLoopError
from videoloop.report.page import write_report
from videoloop.report.source import ReportSource
from videoloop.runs.store import Run
from videoloop.web.catalog import NotFound
from videoloop.web.replies import reply, site_of
from videoloop.web.run_views import in_full, permitted_run, summary


def runs(request: Request) -> Response:
    """Newest first. A video's run for a question about its folder is shown inside that one."""
    library, found = site_of(request).library, []
    for run in library.home.runs():
        with suppress(VideoLoopError, OSError):  # With no readable record, it is not known to be ours.
            if library.access.holds((record := run.record()).video) and not record.parent:
                found.append((record.created, summary(run, record)))
    return reply({"runs": [shown for _, shown in sorted(found, key=lambda pair: pair[0], reverse=True)]})


def run(request: Request) -> Response:
    return reply(in_full(_source(request)))


def picture(request: Request) -> Response:
    folder = _run(request).path.resolve()
    with suppress(OSError, ValueError):
        path = (folder / request.path_params["name"]).resolve()
        if path.suffix == ".jpg" and path.is_relative_to(folder) and path.is_file():
            return FileResponse(
                path, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"}
            )
    raise NotFound("The run has no such picture.")


def report(request: Request) -> Response:
    source = _source(request)
    with tempfile.TemporaryDirectory() as scratch:
        write_report(source, path := Path(scratch, "report.html"))
        download = {"Content-Disposition": f'attachment; filename="{source.run.id}.html"'}
        return Response(path.read_bytes(), media_type="text/html", headers=download)


def _run(request: Request) -> Run:
    return permitted_run(site_of(request).library, request.path_params["id"])


def _source(request: Request) -> ReportSource:
    return ReportSource.open(_run(request), site_of(request).library.home)


ROUTES = [
    Route("/runs", runs),
    Route("/runs/{id}", run),
    Route("/runs/{id}/pictures/{name:path}", picture),
    Route("/runs/{id}/report", report),
]
