"""Runs, read from their folders. Those that the command line started are here too."""

from contextlib import suppress
from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from videoloop.errors import InputError, VideoLoopError
from videoloop.report.source import ReportSource
from videoloop.runs.store import Run
from videoloop.web.catalog import NotFound
from videoloop.web.replies import attachment, reply, site_of
from videoloop.web.run_views import conversation_of, in_full, permitted_run, summary


def runs(request: Request) -> Response:
    """Newest first. `beside` keeps the conversations of some runs, which need not exist any more."""
    library, records = site_of(request).library, []
    for run in library.home.runs():
        with suppress(VideoLoopError, OSError):  # With no readable record, it is not known to be ours.
            # A video's run for a question about its folder is shown inside that one.
            if not (record := run.record()).parent:
                records.append((permitted_run(library, run.id), record))
    if beside := {*request.query_params.get("beside", "").split(",")} - {""}:
        wanted = {
            conversation_of(run, record)
            for run, record in records
            if beside & {run.id, *(exchange.run_id for exchange in record.earlier)}
        }
        records = [pair for pair in records if conversation_of(*pair) in wanted]
    records.sort(key=lambda pair: pair[1].created, reverse=True)
    return reply({"runs": [summary(*pair) for pair in records]})


def remove(request: Request) -> Response:
    job = site_of(request).queue.jobs.get((run := _run(request)).id)
    if job and job.is_active:
        raise InputError("This question is being worked on. Stop it first.")
    run.remove()
    return reply({})


def run(request: Request) -> Response:
    return reply(in_full(source_of(request)))


def picture(request: Request) -> Response:
    folder = _run(request).path.resolve()
    with suppress(OSError, ValueError):
        path = (folder / request.path_params["name"]).resolve()
        if path.suffix == ".jpg" and path.is_relative_to(folder) and path.is_file():
            return FileResponse(
                path, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"}
            )
    raise NotFound("The run has no such picture.")


def file(request: Request) -> Response:
    """One that the model's code made. A folder's are in the runs of its videos."""
    source, place = source_of(request), request.path_params["place"]
    files = source.status.result.files if source.status.result else []
    for path in filter(Path.is_file, files[place : place + 1]):
        if any(path.resolve().is_relative_to(part.run.path.resolve()) for part in source.parts):
            return FileResponse(path, headers=attachment(path.name))
    raise NotFound("The run has no such file.")


def _run(request: Request) -> Run:
    return permitted_run(site_of(request).library, request.path_params["id"])


def source_of(request: Request) -> ReportSource:
    return ReportSource.open(_run(request), site_of(request).library.home)


ROUTES = [
    Route("/runs", runs),
    Route("/runs/{id}", run),
    Route("/runs/{id}", remove, methods=["DELETE"]),
    Route("/runs/{id}/pictures/{name:path}", picture),
    Route("/runs/{id}/files/{place:int}", file),
]
