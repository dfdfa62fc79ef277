"""Rows as a file holds them, and what is wrong with them."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from videoloop.errors import InputError
from videoloop.utils.text import excerpt, one_line, plural

MAX_ROWS = 100_000
MAX_COLUMNS = 200
LISTED_FAULTS = 20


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


class Faults:
    """Gathers every bad row, so that one look at the file can mend them all."""

    def __init__(self, source: Path, id_of: Callable[[Row], str]) -> None:
        self._source = source
        self._id_of = id_of
        self._found: list[tuple[Row, str]] = []

    @contextmanager
    def of(self, row: Row) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._found.append((row, str(error)))
        except OSError as error:
            self._found.append((row, f"{quoted(error.filename)} cannot be used: {error.strerror}."))

    def refuse_any(self) -> None:
        if not self._found:
            return
        found = sorted(self._found, key=lambda fault: (fault[0].file, fault[0].number))
        lines = [f"  {self._where(row)}: {cause}" for row, cause in found[:LISTED_FAULTS]]
        if len(found) > LISTED_FAULTS:
            lines.append(f"  and {len(found) - LISTED_FAULTS:,} more.")
        raise InputError("\n".join([f"{self._source} has {plural(len(found), 'bad row')}:", *lines]))

    def _where(self, row: Row) -> str:
        file = "" if row.file == self._source else f"{row.file.relative_to(self._source)}, "
        with suppress(InputError):
            if id := self._id_of(row):
                return f"{file}{row.place}, id {quoted(id)}"
        return f"{file}{row.place}"
