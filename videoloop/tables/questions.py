"""A file of questions, as people type one or save it from a spreadsheet."""

import re
from pathlib import Path

from videoloop.errors import InputError
from videoloop.evaluation.datasets.reading import MAX_TEXT_BYTES, Row, read_table
from videoloop.media.video.container import read_regular_file
from videoloop.utils.files import decode_text

_COLUMNS = ("question", "questions")
_BULLET = re.compile(r"^\s*(?:[-*•]|Q?\d+[.):])\s+")
_HEADING = re.compile(r"#+(\s.*)?|(?i:questions?):?|[\W_]*")


def read_questions(path: Path) -> list[str]:
    """Text has one a line. Any other file is a sheet with a `question` column."""
    if path.suffix.lower() not in ("", ".txt", ".md"):
        return list(map(_question, read_table(path, frozenset(_COLUMNS)).rows))
    text, _ = decode_text(read_regular_file(path, MAX_TEXT_BYTES))
    if re.search(r"^\{\\rtf|[\0\ufffd]", text):
        raise InputError(f"{path} is not plain text. Save it as UTF-8, with one question a line.")
    lines = (_BULLET.sub("", line).strip() for line in text.splitlines())
    return [line for line in lines if not _HEADING.fullmatch(line)]


def _question(row: Row) -> str:
    text = next(filter(None, map(row.cells.get, _COLUMNS)), None)
    if row.fault or not isinstance(text, str):
        raise InputError(f"{row.file}, {row.place}: {row.fault or 'It has nothing under `question`.'}")
    return text
