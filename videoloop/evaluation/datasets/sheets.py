"""CSV as people and spreadsheets save it: any delimiter, and a title above the header."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from videoloop.errors import InputError
from videoloop.evaluation.datasets.table import MAX_ROWS, Row, column_name, quoted

MAX_TITLE_LINES = 50

_DELIMITERS = ",;\t|"
_LINES_IN_A_HEADER = 20
_FEWEST_FIELDS = 3


def sheet_rows(path: Path, text: str, key_columns: frozenset[str]) -> Iterator[Row]:
    skipped, delimiter = _find_header(path, text, key_columns)
    (_, headings), *records = islice(_records(path, text, skipped, delimiter), MAX_ROWS + 2)
    names = [column_name(heading) for heading in headings]
    seen = set()
    for name in filter(None, names):
        if name in seen:
            raise InputError(f"{path} has two columns named {quoted(name)}. Rename or remove one.")
        seen.add(name)
    # Some programs end every row with a delimiter.
    width = max(len(names), min((len(cells) for _, cells in records), default=0))
    for number, cells in records:
        fault = None
        if len(cells) > width or any(cells[len(names) :]):
            fault = (
                f"It has {len(cells)} cells under {len(names)} headings. "
                f"Put quotes around a cell that holds {delimiter!r}."
            )
        named = {name: cell for name, cell in zip(names, cells, strict=False) if name}
        yield Row(path, number, named, fault, delimiter=delimiter)


def _find_header(path: Path, text: str, key_columns: frozenset[str]) -> tuple[int, str]:
    lines = list(islice(io.StringIO(text), MAX_TITLE_LINES + _LINES_IN_A_HEADER))

    def headings(skipped: int, delimiter: str) -> list[str]:
        try:
            cells = next(csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            return []
        names = [name for cell in cells if (name := column_name(cell))]
        return names if len(names) > 1 and any(name.replace("_", "") in key_columns for name in names) else []

    found = [
        (skipped, delimiter, len(names))
        for skipped in range(min(len(lines), MAX_TITLE_LINES + 1))
        for delimiter in _DELIMITERS
        if (names := headings(skipped, delimiter))
    ]
    if not found:
        raise InputError(
            f"{path} has no header row. Its first {MAX_TITLE_LINES} lines need one that names the columns, "
            "such as id, video and question, or id and difficulty."
        )
    # A title may mention a column too, but the header names more.
    return max(found, key=lambda candidate: candidate[2])[:2]


def _records(path: Path, text: str, skipped: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The header and each row, with the line on which it starts."""
    # Unless it is strict, a quote that is never closed silently swallows the rows below.
    reader = csv.reader(
        islice(io.StringIO(text), skipped, None), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    header = None
    number = skipped + 1
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            # A question or an id may start with # too, but its row fills more cells.
            is_short = header is not None and sum(map(bool, cells)) < min(len(header), _FEWEST_FIELDS)
            is_comment = is_short and any(cells) and cells[0].startswith(("# ", "```"))
            if any(cells) and cells != header and not is_comment:
                header = header or cells
                yield number, cells
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path} cannot be read from line {number} on ({error}). "
            'Look for a stray quote there: inside a quoted cell, write it twice ("").'
        ) from None
