"""A folder's table. The page keeps only its questions, one on each line. The answers are ordinary runs."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from videoloop import wording
from videoloop.errors import InputError
from videoloop.report.markdown import render_markdown
from videoloop.report.source import file_word
from videoloop.tables.filling import Logistics, TableJob
from videoloop.tables.rows import Cell, Row, Table
from videoloop.tables.writing import as_csv, as_html
from videoloop.utils.files import write_atomically
from videoloop.utils.redaction import redact
from videoloop.web.catalog import NotFound, id_of, named
from videoloop.web.jobs import Job
from videoloop.web.replies import attachment, body_of, reply, site_of
from videoloop.web.run_views import headings, time_link


def tables(request: Request) -> Response:
    catalog = site_of(request).catalog
    kept = ((folder, catalog.table_questions(folder)) for folder in catalog.all_folders())
    return reply([{**named(folder), "questions": questions} for folder, questions in kept if questions])


def table(request: Request) -> Response:
    stored = _stored(request)
    return reply({**dict(stored), "rows": list(map(_row, stored.rows))})


def _row(row: Row) -> dict[str, Any]:
    cells = [_cell(cell, Path(row.video)) for cell in row.cells]
    return {"video": named(Path(row.video)), "error": row.error, "cost": row.usage.cost, "cells": cells}


def _cell(cell: Cell, video: Path) -> dict[str, Any]:
    moments = [{**dict(one), "label": wording.label(one)} for one in cell.evidence or cell.leads]
    html = cell.answer and render_markdown(cell.answer, lambda time: time_link(video, time))
    words = headings(cell.leads, in_folder=False)
    return {
        **cell.model_dump(exclude={"evidence", "leads"}),
        "html": html,
        "moments": moments,
        "words": words,
    }


def export(request: Request) -> Response:
    stored, is_csv = _stored(request), request.query_params.get("form") == ".csv"
    content = as_csv(stored) if is_csv else as_html(stored, site_of(request).library.home)
    name = f"{file_word(_folder(request).name)}-table.{'csv' if is_csv else 'html'}"
    return Response(content, headers=attachment(name))


class _Asked(BaseModel, extra="forbid", allow_inf_nan=False):
    questions: list[str]
    spending_cap: float | None = None


async def fill(request: Request) -> Response:
    site, asked = site_of(request), await body_of(request, _Asked)
    folder, logistics = await run_in_threadpool(_folder, request), Logistics(spending_cap=asked.spending_cap)
    checked = await run_in_threadpool(TableJob.of, site.library, folder, asked.questions, logistics)
    job = Job(id=f"table-{id_of(folder)}", lane="table", path=folder, spending_cap=asked.spending_cap)
    if (earlier := site.queue.jobs.get(job.id)) and earlier.is_active:
        raise InputError("This table is being filled in. Stop that first.")
    write_atomically(site.catalog.table_file(folder), "\n".join(checked.questions))
    site.queue.add(job)
    return reply({}, 202)


def remove(request: Request) -> Response:
    site_of(request).catalog.table_file(_folder(request)).unlink(missing_ok=True)
    return reply({})


def _folder(request: Request) -> Path:
    if not (path := site_of(request).catalog.path(request.path_params["id"])).is_dir():
        raise NotFound("A table is about a folder.")
    return path


def _stored(request: Request) -> Table:
    """One that this server cannot fill, as for want of a key, still shows its questions, and says why."""
    library, folder, warnings = site_of(request).library, _folder(request), []
    if questions := site_of(request).catalog.table_questions(folder):
        try:
            return TableJob.of(library, folder, questions, Logistics()).stored()
        except InputError as error:
            warnings.append(redact(str(error)))
    rows = [Row.blank(str(video), questions) for video in library.files_at(folder)]
    return Table(questions=questions, rows=rows, warnings=warnings)


ROUTES = [
    Route("/tables", tables),
    Route("/tables/{id}", table),
    Route("/tables/{id}", fill, methods=["POST"]),
    Route("/tables/{id}", remove, methods=["DELETE"]),
    Route("/tables/{id}/export", export),
]
