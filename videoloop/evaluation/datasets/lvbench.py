"""What is particular to LVBench's files: questions nested under videos, and options inside the questions."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from videoloop.errors import InputError
from videoloop.evaluation.datasets.cells import spans_of
from videoloop.evaluation.datasets.table import Row, Table, column_name
from videoloop.utils.text import Span, option_letter

META = "video_info.meta.jsonl"
VIDEO_FOLDERS = ("videos", "video", "all_videos", "video_chunks", "scripts/videos", ".")


def flattened(table: Table) -> Table:
    """The authors give a row for each video. This gives one for each question."""
    if not {"key", "qa"} <= set(table.columns):
        return table
    return replace(table, rows=[question for row in table.rows for question in _questions_in(row)])


def _questions_in(row: Row) -> Iterator[Row]:
    listed = row.cells.get("qa")
    if not (isinstance(listed, list) and all(isinstance(question, dict) for question in listed)):
        yield replace(row, fault=row.fault or "Its qa is not a list of questions.")
        return
    video = {name: cell for name, cell in row.cells.items() if name != "qa"}
    for question in listed:
        yield replace(row, cells=video | {column_name(name): cell for name, cell in question.items()})


def question_and_options(text: str) -> tuple[str, list[str]]:
    """An option starts a line with its letter in brackets, and may run on to the next."""
    marks = list(re.finditer(r"\n[ \t]*\(([A-Z])\)", text))
    # The question's own words may hold such a list too.
    marks = marks[max((place for place, mark in enumerate(marks) if mark[1] == "A"), default=0) :]
    if len(marks) < 2 or any(mark[1] != option_letter(place) for place, mark in enumerate(marks)):
        raise InputError(
            "Its question does not end in options, each on a line that starts (A), (B) and so on."
        )
    ends = [*(mark.start() for mark in marks[1:]), len(text)]
    options = [text[mark.end() : end] for mark, end in zip(marks, ends, strict=True)]
    return text[: marks[0].start()].strip(), options


def reference_spans(cell: object) -> tuple[Span, ...]:
    """None for the few that run backwards or lack an end: which of their times is wrong cannot be told."""
    try:
        # They are in whole seconds, so an instant is the second that starts there.
        return tuple((start, max(end, start + 1)) for start, end in spans_of(cell))
    except InputError:
        return ()


def numbered_videos(table: Path) -> dict[str, Path]:
    """By key. The authors' download script numbers the videos, and writes each one's address beside it."""
    found = {}
    for root in table.parents[:2]:
        for note in (*root.glob("videos/[0-9]*/*.json"), *root.glob("scripts/videos/[0-9]*/*.json")):
            with suppress(OSError, ValueError, LookupError, TypeError):
                found[str(json.loads(note.read_bytes())["url"]).rpartition("v=")[2]] = note.with_suffix(
                    ".mp4"
                )
    return found
