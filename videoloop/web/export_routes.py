"""Downloads of an answer or of a search's moments, as `report` and `export` write them."""

import json
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from anyio import from_thread
from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from videoloop.errors import InputError
from videoloop.exports.writing import CLIPS, FORMS, Export, Source
from videoloop.report.page import write_report
from videoloop.report.source import file_word
from videoloop.utils.text import excerpt
from videoloop.web.replies import attachment, site_of
from videoloop.web.run_routes import source_of
from videoloop.web.search_routes import found

MOST_WARNINGS = 8


def report(request: Request) -> Response:
    source = source_of(request)
    return _sent(source.file_stem, lambda stem: write_report(source, Path(f"{stem}.html")))


def answer(request: Request) -> Response:
    source = source_of(request)
    if source.status.result is None:
        raise InputError("This question has no answer yet.")
    return _exported(request, source.status.result, source.file_stem)


def search(request: Request) -> Response:
    words = request.query_params.get("words", "")
    return _exported(request, found(request), file_word(words) or "moments", words)


def _exported(request: Request, source: Source, name: str, title: str = "") -> Response:
    if (form := request.query_params.get("form")) not in FORMS:
        raise InputError(f"The form must be one of {', '.join(FORMS)}.")

    def progress(activity: str, fraction: float) -> None:
        if from_thread.run(request.is_disconnected):
            raise ClientDisconnect

    def write(stem: Path) -> list[str]:
        export = replace(Export.checked(f"{stem}{form}", site_of(request).library), is_for_download=True)
        return export.write(source, progress, title=title).warnings

    return _sent(f"{name}-clips" if form == CLIPS else name, write)


def _sent(name: str, write: Callable[[Path], list[str]]) -> Response:
    """`write` is given a path with no ending, and returns warnings. Several files are sent as one ZIP."""
    scratch = tempfile.TemporaryDirectory()  # If the reply is never sent, this goes when it is collected.
    (folder := Path(scratch.name, "files")).mkdir()
    # The last are the export's own. The answer's caveats come first, and are on the page already.
    warnings = [excerpt(one, 500) for one in write(folder / name)[-MOST_WARNINGS:]]
    if not (files := list(filter(Path.is_file, folder.rglob("*")))):
        raise InputError(" ".join(["Nothing could be exported.", *warnings]))
    file = Path(shutil.make_archive(str(folder.parent / name), "zip", folder)) if files[1:] else files[0]
    headers = {**attachment(file.name), "X-Warnings": json.dumps(warnings)}
    return FileResponse(file, headers=headers, background=BackgroundTask(scratch.cleanup))


ROUTES = [
    Route("/runs/{id}/report", report),
    Route("/runs/{id}/export", answer),
    Route("/search/export", search),
]
