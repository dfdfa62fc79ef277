"""A user's own questions. docs/reference/datasets.md describes the format."""

import difflib
import functools
import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from videoloop.errors import InputError
from videoloop.evaluation.datasets import cells, choices
from videoloop.evaluation.datasets.reading import Row, Table, quoted
from videoloop.evaluation.sample import Sample
from videoloop.runs.request import Request
from videoloop.utils.text import Span, one_line

# Without spaces or underscores. Where a file has two names of one field, the earlier is that field.
_NAMES = {
    "id": "id questionid qid uid no number #",
    "video": "video videopath videofile videofilename videoname file filename path",
    "question": "question questiontext questions",
    "options": "options choices candidates answerchoices answeroptions possibleanswers alternatives",
    "answer": "answer correctanswer rightanswer expectedanswer correctoption groundtruth correct answers",
    "subtitles": "subtitles subtitle subtitlepath subtitlefile captions",
    "images": "images image",
    "tags": "tags tag",
    "span": "span spans timespan timerange",
    "start": "start starttime spanstart starts startseconds",
    "end": "end endtime spanend ends endseconds",
    "difficulty": "difficulty",
    "pass_rate": "passrate",
}
_LIKE_A_TYPO = 0.82

MAX_CATEGORIES = 30
MAX_CATEGORY_CHARACTERS = 60

_REMARKS = re.compile(r"notes?|comments?|remarks?|explanation|rationale|unnamed_\d+|index")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(REF|VALUE|NUM|NULL|DIV/0)!)")

LEVELS = {"easy": 0.0, "medium": 0.5, "hard": 1.0}


def names_of(field: str) -> frozenset[str]:
    return frozenset(_NAMES[field].split())


@functools.lru_cache(maxsize=256)
def field_columns(columns: tuple[str, ...]) -> Mapping[str, str]:
    """The column of each field that the file has."""
    squeezed = {column.replace("_", ""): column for column in reversed(columns)}
    found = {field: [squeezed[n] for n in names.split() if n in squeezed] for field, names in _NAMES.items()}
    return {field: matches[0] for field, matches in found.items() if matches}


def fields_of(row: Row) -> dict[str, Any]:
    return {field: row.cells[column] for field, column in field_columns(tuple(row.cells)).items()}


def row_id(row: Row) -> str:
    return cells.id_of(fields_of(row).get("id"))


def refuse_lookalikes(others: Sequence[str], found: Mapping[str, str]) -> None:
    """A misspelt or second `answer` would otherwise become a tag, and the batch be scored without it."""
    absent = [field for field in _NAMES if field not in found]
    for column in others:
        named = field_columns((column,))
        if "answer" in named:
            both = f"{quoted(found['answer'])} and {quoted(column)}"
            raise InputError(f"Both {both} could hold the right answer. Rename one.")
        if not named and (meant := difflib.get_close_matches(column, absent, 1, _LIKE_A_TYPO)):
            raise InputError(f"The column {quoted(column)} looks like {meant[0]!r}. Rename or remove it.")


class OwnQuestions:
    benchmark = None
    split_tag = "split"
    id = staticmethod(row_id)

    def __init__(self, table: Table) -> None:
        columns = table.columns
        found = field_columns(tuple(columns))
        if columns and (missing := [field for field in ("id", "video", "question") if field not in found]):
            raise InputError(
                f"{table.rows[0].file} has no column for the {' or the '.join(missing)}, and is no known "
                f"benchmark. Its columns are {', '.join(map(quoted, columns[:20]))}."
            )
        self._option_columns = choices.option_columns(columns)
        # Each line of JSON names its own fields.
        layouts = {tuple(row.cells) for row in table.rows}
        used = {column for layout in layouts for column in field_columns(layout).values()}
        others = [column for column in columns if column not in (*used, *self._option_columns)]
        refuse_lookalikes(others, found)
        others = [column for column in others if not _REMARKS.fullmatch(column)]
        if others and not self._option_columns and "options" not in found and _answers_are_letters(table):
            raise InputError(
                f"Every answer in {table.rows[0].file} is a letter, but no column is known to hold options. "
                f"Name that column 'options', or use columns A, B and so on, or remove {quoted(others[0])}."
            )
        self._tag_columns = [column for column in others if _holds_categories(table, column)]
        self._spellings: dict[tuple[str | None, str], str] = {(None, "split"): "split"}
        self._positions_possible = all(map(self._could_give_position, table.rows))
        unused = [quoted(column) for column in others if column not in self._tag_columns]
        self.warnings = [f"These columns are not used: {', '.join(unused)}."] if unused else []
        if doubtful := next(filter(None, map(self._last_placeholder, table.rows)), None):
            self.warnings.append(
                f"{quoted(doubtful)} in an option column is read as an option. "
                "Where a question has fewer options, leave the other cells empty."
            )

    def sample(self, row: Row) -> Sample:
        fields = fields_of(row)
        if not (video := cells.text_of(fields.get("video"), "video")):
            raise InputError("It names no video.")
        question = cells.text_of(fields.get("question"), "question")
        options = Request.checked(
            {"video": video, "question": question, "options": self._options(row)}
        ).options
        subtitles = None if cells.is_blank(fields.get("subtitles")) else fields["subtitles"]
        return Sample(
            id=self.id(row),
            video=_path(video, row),
            question=question,
            options=tuple(options),
            answer=self._answer(cells.text_of(fields.get("answer"), "answer"), options),
            subtitles=_path(cells.text_of(subtitles, "subtitle file"), row) if subtitles else None,
            images=tuple(_path(name, row) for name in _image_names(fields.get("images"), row)),
            tags=self._tags(row, fields),
            spans=_spans(row),
            difficulty=difficulty_of(row),
        )

    def _answer(self, given: str, options: list[str]) -> str | None:
        if _SPREADSHEET_ERROR.fullmatch(given):
            raise InputError(
                f"The answer is the spreadsheet error {given}. Mend it, or leave the cell empty."
            )
        if given and options:
            return choices.letter_of(given, options, positions_possible=self._positions_possible)
        return None if given in ("", "-", "–", "—", "N/A", "n/a") else given

    def _options(self, row: Row) -> list[str]:
        spread = [row.cells.get(column) for column in self._option_columns]
        return choices.options_of(fields_of(row).get("options"), spread)

    def _last_placeholder(self, row: Row) -> str | None:
        with suppress(InputError):
            options = choices.options_of(None, [row.cells.get(column) for column in self._option_columns])
            if options and options[-1].casefold() in choices.PLACEHOLDERS:
                return options[-1]
        return None

    def _could_give_position(self, row: Row) -> bool:
        """One letter or wording among the answers shows that the file does not number its options."""
        with suppress(InputError):
            answer, options = cells.text_of(fields_of(row).get("answer"), "answer"), self._options(row)
            return not (answer and options) or choices.could_be_position(answer, options)
        return True

    def _tags(self, row: Row, fields: dict[str, Any]) -> dict[str, str]:
        tags = {column: row.cells.get(column) for column in self._tag_columns}
        if (level := str(fields.get("difficulty")).strip().casefold()) in LEVELS:
            tags["difficulty"] = level
        if isinstance(given := cells.structure_in(fields.get("tags"), "tags"), dict):
            tags |= given
        else:
            for item in cells.items_of(given, "tags", ",;|"):
                name, *value = re.split(r"=|: ", item, maxsplit=1)
                tags[name] = value[0] if value else "yes"
        texts = {one_line(name): one_line(cells.text_of(value, "tag")) for name, value in tags.items()}
        return {
            self._spelling(name): self._spelling(value, of_tag=self._spelling(name))
            for name, value in texts.items()
            if name and value
        }

    def _spelling(self, text: str, of_tag: str | None = None) -> str:
        """`Sports`, `sports` and `Sports.` are one category, under the spelling that came first."""
        plain = unicodedata.normalize("NFKC", text).casefold().removesuffix(".")
        return self._spellings.setdefault((of_tag, plain), text)


def _answers_are_letters(table: Table) -> bool:
    answers = [str(answer).strip() for row in table.rows if (answer := fields_of(row).get("answer"))]
    return bool(answers) and all(re.fullmatch(r"\(?[A-Ja-j][.)]?", answer) for answer in answers)


def _holds_categories(table: Table, column: str) -> bool:
    values = [row.cells.get(column) for row in table.rows]
    if any(isinstance(value, list | dict | bytes) for value in values):
        return False
    distinct = set(map(str, values))
    return len(distinct) <= MAX_CATEGORIES and max(map(len, distinct)) <= MAX_CATEGORY_CHARACTERS


def _spans(row: Row) -> tuple[Span, ...]:
    span, start, end = map(fields_of(row).get, ("span", "start", "end"))
    if row.delimiter == ";":
        cells.refuse_grouping_points(span, start, end)
    spans = cells.spans_of(span)
    if cells.is_blank(start) and cells.is_blank(end):
        return spans
    return (*spans, cells.span_between(start, end))


def _image_names(cell: Any, row: Row) -> list[str]:
    is_one_file = isinstance(cell, str) and len(cell) < 200 and _path(cell.strip(), row).is_file()
    return [cell.strip()] if is_one_file else cells.items_of(cell, "images", ",;|")


def _path(name: str, row: Row) -> Path:
    if re.match(r"https?://", name):
        raise InputError(f"{quoted(name)} is an address. Download it, and give the file's path.")
    if "\0" in name:
        raise InputError(f"{quoted(name)} is not a path.")
    path = row.file.parent / name
    if path.exists():
        return path
    # As Windows copies a path, or as a shell takes one.
    name = name.strip('"').replace("\\", "/")
    return Path.home() / name[2:] if name.startswith("~/") else row.file.parent / name


def difficulty_of(row: Row) -> float | None:
    """`difficulty`, or else the share of attempts that fail."""
    fields = fields_of(row)
    if row.delimiter == ";":
        cells.refuse_grouping_points(fields.get("difficulty"))
    if not cells.is_blank(fields.get("difficulty")):
        text = cells.text_of(fields["difficulty"], "difficulty").casefold()
        return LEVELS[text] if text in LEVELS else _amount(text, "difficulty")
    if cells.is_blank(fields.get("pass_rate")):
        return None
    text = cells.text_of(fields["pass_rate"], "pass rate")
    if not 0 <= (rate := _amount(text, "pass rate")) <= 1:
        raise InputError(f"The pass rate {quoted(text)} is not from 0 to 1. Write a percentage as 75%.")
    return round(1 - rate, 12)


def _amount(text: str, column: str) -> float:
    return cells.number_of(text[:-1], column) / 100 if text.endswith("%") else cells.number_of(text, column)
