"""Reads JSON Lines, JSON, Parquet or CSV into a table. The content decides which."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from videoloop.errors import InputError
from videoloop.media.video.container import read_regular_file
from videoloop.utils.files import decode_text
from videoloop.utils.text import excerpt, one_line

MAX_ROWS = 100_000
MAX_COLUMNS = 200
MAX_TEXT_BYTES = 50_000_000
MAX_PARQUET_BYTES = 2_000_000_000
MAX_TITLE_LINES = 50

_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DELIMITERS = ",;\t|"
_LINES_IN_A_HEADER = 20
_FEWEST_FIELDS = 3


@dataclass(frozen=True)
class Row:
    file: Path
    number: int
    cells: dict[str, Any]
    """By `column_name`."""
    fault: str | None = None
    """Why the cells cannot be trusted."""
    counted_in: str = "line"
    delimiter: str | None = None

    @property
    def place(self) -> str:
        return f"{self.counted_in} {self.number}"


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    warnings: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row.cells))


def column_name(heading: str) -> str:
    """`Pass rate`, `pass-rate` and `PASS_RATE:` are one column."""
    return "_".join(re.findall(r"[^\W_]+", heading.casefold())) or heading.strip()


def quoted(value: object) -> str:
    return repr(excerpt(one_line(str(value)), 60))


def read_table(path: Path, key_columns: frozenset[str]) -> Table:
    """A sheet's header is the first row that has one of `key_columns`."""
    head = read_regular_file(path, 64)
    if head.startswith(_WORKBOOK_MARKS):
        raise InputError(f"{path} is a workbook or an archive. Save the sheet as CSV, or unpack it.")
    if head.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is only a Git LFS pointer. Download the file itself.")
    warnings = []
    if head.startswith(b"PAR1"):
        found = _parquet_rows(path)
    else:
        text, encoding = _decoded(path)
        if encoding:
            warnings.append(f"{path.name} was read as {encoding}. If that is wrong, save it as UTF-8.")
        is_json = re.match(r'\s*(\[\s*)?\{\s*["}]', text) or path.suffix.lower() in (".json", ".jsonl")
        found = _json_rows(path, text) if is_json else _sheet_rows(path, text, key_columns)
    table = Table(list(islice(found, MAX_ROWS + 1)), warnings)
    if not table.rows:
        raise InputError(f"{path} has no rows.")
    if len(table.rows) > MAX_ROWS or len(table.columns) > MAX_COLUMNS:
        raise _too_large(path, f"{MAX_ROWS:,} rows or {MAX_COLUMNS} columns")
    return table


def _too_large(path: Path, limit: str) -> InputError:
    return InputError(f"{path} is past the limit of {limit}. Split it.")


def _decoded(path: Path) -> tuple[str, str | None]:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise _too_large(path, f"{MAX_TEXT_BYTES // 10**6} MB")
    try:
        return decode_text(read_regular_file(path, MAX_TEXT_BYTES), errors="strict")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not text in any one encoding. Save it as UTF-8.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if fields.setdefault(name, value) != value:
            raise ValueError(f"{quoted(name)} is given twice")
    return fields


# Numbers stay as they were typed, as in a sheet: an option 1.50 is not 1.5.
_JSON = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, object_pairs_hook=_without_repeats
)


def _json_rows(path: Path, text: str) -> Iterator[Row]:
    if re.match(r"\s*(\[|\{\s*\n)", text):
        yield from _laid_out_rows(path, text)
        return
    for number, line in enumerate(io.StringIO(text), 1):
        if (line := line.strip().removesuffix(",")) and not line.startswith(("#", "//", "```")):
            try:
                yield _row(path, number, _JSON.decode(line))
            except (ValueError, RecursionError) as error:
                cause = str(error).replace("line 1 ", "").partition(" (char")[0]
                yield Row(path, number, {}, f"It is not valid JSON ({cause}).")


def _laid_out_rows(path: Path, text: str) -> Iterator[Row]:
    """An array, or objects that take several lines each."""
    between = re.compile(r"[\s,]*")
    text = text.rstrip()
    position = counted = 0
    number = 1
    if text.lstrip().startswith("["):
        if not text.endswith("]"):
            raise InputError(f"{path} is not valid JSON: its list is never closed.")
        position, text = text.index("[") + 1, text[:-1]
    while (gap := between.match(text, position)) and (start := gap.end()) < len(text):
        number, counted = number + text.count("\n", counted, start), start
        try:
            value, position = _JSON.raw_decode(text, start)
            yield _row(path, number, value)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not valid JSON from line {number} on ({error}).") from None


def _row(path: Path, number: int, value: object, counted_in: str = "line") -> Row:
    if not isinstance(value, dict):
        return Row(path, number, {}, 'It is not an object such as {"id": 1, "question": "…"}.')
    cells = _without_repeats([(column_name(name), cell) for name, cell in value.items()])
    return Row(path, number, cells, counted_in=counted_in)


def _parquet_rows(path: Path) -> Iterator[Row]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError(f'Reading {path.name} needs pyarrow: pip install ".[eval]"') from None
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            if (
                file.metadata.num_rows > MAX_ROWS
                or sum(g.total_byte_size for g in groups) > MAX_PARQUET_BYTES
            ):
                raise _too_large(path, f"{MAX_ROWS:,} rows or {MAX_PARQUET_BYTES // 10**9} GB")
            records = (record for batch in file.iter_batches(64) for record in batch.to_pylist())
            for number, record in enumerate(records, 1):
                yield _row(path, number, record, "row")
    except InputError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{path} is not a usable Parquet file ({error}). Download it again.") from error


def _sheet_rows(path: Path, text: str, key_columns: frozenset[str]) -> Iterator[Row]:
    """CSV as people and spreadsheets save it: any delimiter, and a title above the header."""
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
        return names if any(name.replace("_", "") in key_columns for name in names) else []

    found = [
        (skipped, delimiter, len(names))
        for skipped in range(min(len(lines), MAX_TITLE_LINES + 1))
        for delimiter in _DELIMITERS
        if (names := headings(skipped, delimiter))
    ]
    if not found:
        raise InputError(
            f"{path} has no header row. Its first {MAX_TITLE_LINES} lines need one that names the columns, "
            f"such as {min(key_columns)!r}."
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
