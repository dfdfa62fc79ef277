"""Which of a user's columns holds what."""

import difflib
import functools
from collections.abc import Mapping, Sequence
from typing import Any

from videoloop.errors import InputError
from videoloop.evaluation.datasets.cells import id_of
from videoloop.evaluation.datasets.table import Row, quoted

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
    return id_of(fields_of(row).get("id"))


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
