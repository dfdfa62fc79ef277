"""CSV whose cells a spreadsheet shows, and never runs."""

import csv
import io
import re
from collections.abc import Iterable

FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)\s*[=+\-@＝＋－＠]|[\t\n]")
# All but the tab and the line feed, and with them the marks that reverse the rest of a row.
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff]")


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """With the byte order mark, without which Excel misreads UTF-8."""
    sheet = io.StringIO()
    csv.writer(sheet).writerows(map(_cell, row) for row in rows)
    return sheet.getvalue().encode("utf-8-sig")


def _cell(value: object) -> object:
    """A leading apostrophe makes a spreadsheet show the text, not run it. A negative number needs none."""
    if not isinstance(value, str):
        return value
    text = CONTROL.sub("�", re.sub(r"\r\n?", "\n", value))
    return f"'{text}" if FORMULA.match(text) else text
