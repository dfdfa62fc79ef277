"""A table as a spreadsheet, and as a page that shows each cell's evidence."""

import os
from contextlib import suppress
from pathlib import Path

from videoloop import wording
from videoloop.errors import InputError, VideoLoopError
from videoloop.media.download.fetch import is_url
from videoloop.report.assets import InlinePicture, fill_pictures
from videoloop.report.markdown import for_terminal
from videoloop.report.moments import CitedMoment, moments
from videoloop.report.page import MAX_BYTES
from videoloop.report.source import ReportSource
from videoloop.report.templating import render
from videoloop.runs.access import PathLike
from videoloop.runs.destination import Destination, Kind
from videoloop.runs.store import Home
from videoloop.tables.rows import Cell, Table
from videoloop.utils.spreadsheets import csv_bytes
from videoloop.utils.text import clock

FRAME_SIDE = 640
PICTURED_MOMENTS = 6


def destination_for(name: PathLike, home: Home, force: bool) -> Destination:
    destination = Destination.checked(name, Kind.unedited("a table", home), force=force)
    if destination.path.suffix.lower() not in (".csv", ".html") and not destination.is_stdout:
        raise InputError(f"A table is written as .csv or .html, and {destination.path.name} is neither.")
    return destination


def write_table(table: Table, destination: Destination, home: Home) -> bool:
    """Returns whether it did. A table with no answer at all, as after a wrong key, replaces nothing."""
    if destination.would_replace and not any(cell.run_id for row in table.rows for cell in row.cells):
        return False
    destination.write(as_html(table, home) if destination.path.suffix.lower() == ".html" else as_csv(table))
    return True


def as_csv(table: Table) -> bytes:
    headings = [heading for question in table.questions for heading in (question, f"{question} (times)")]
    rows = [
        [
            row.video,
            *(text for cell in row.cells for text in (_answer(cell), _times(cell))),
            row.status,
            " ".join(filter(None, [row.error, *row.warnings])),
        ]
        for row in table.rows
    ]
    return csv_bytes([["video", *headings, "status", "notes"], *rows])


def _answer(cell: Cell) -> str | None:
    """What the model says of an answer that it did not find would pass for one in a column."""
    return cell.answer and (for_terminal(cell.answer) if cell.found else wording.not_found(cell.leads))


def _times(cell: Cell) -> str:
    """Always as ranges, since a spreadsheet takes a lone 25:10 for hours and minutes."""
    spans = (
        f"{clock(one.start)}-{clock(one.end)}{wording.remark(one)}" for one in cell.evidence or cell.leads
    )
    return (f"{wording.LEADS}: " if cell.leads else "") + "; ".join(spans)


def as_html(table: Table, home: Home) -> bytes:
    shown = [[_pictured(cell, home) for cell in row.cells] for row in table.rows]
    pictures = [picture for cells in shown for cell in cells for _, picture in cell]
    fill_pictures(pictures, FRAME_SIDE, MAX_BYTES)
    dropped = sum(picture.squeezed and not picture.uri for picture in pictures)
    files = [Path(row.video) for row in table.rows if not is_url(row.video)]
    folder = Path(os.path.commonpath([file.parent for file in files])) if files else None
    names = [
        wording.video_name(Path(row.video), folder) if not is_url(row.video) else row.video
        for row in table.rows
    ]
    return render("table.html", table=table, shown=shown, names=names, dropped=dropped).encode()


def _pictured(cell: Cell, home: Home) -> list[tuple[CitedMoment, InlinePicture]]:
    """Its first moments. A cell is worth showing without them, if its video or its run has gone."""
    with suppress(VideoLoopError, OSError):
        if cited := (cell.evidence or cell.leads)[:PICTURED_MOMENTS]:
            source = ReportSource.open(home.run(str(cell.run_id)), home, cited[0].video)
            return [(moment, InlinePicture(original=moment.frame)) for moment in moments(source, cited)]
    return []
