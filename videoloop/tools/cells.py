"""Several questions in one run, for a table. The answer's `output` has a cell for each."""

from collections.abc import Sequence
from typing import Any

from videoloop.schema import Json
from videoloop.tools.base import ToolError

_QUESTIONS = "x-videoloop-questions"
_HOW = (
    "Answer every one of these questions about the video. Let each look and each reading serve as many of "
    "them as it can. In `output`, give one cell for each, with its number, its own answer and its own "
    "evidence, and leave the outer `evidence` empty. Keep a cell's answer short enough for a spreadsheet. "
    "Where the video does not show the answer, set only that cell's `found` to false, and give as its "
    "evidence up to three moments that a person should check. Set a cell's `complete` to true if its answer "
    "rests on there being nothing more, as with all, never, first or a count."
)


def asking_for_cells(questions: Sequence[str]) -> tuple[str, Json]:
    """The run's question and its output schema, which also records the questions."""
    text, number, flag = {"type": "string"}, {"type": "number"}, {"type": "boolean"}
    moment = _object({"start": number, "end": number, "note": text})
    cell = _object(
        {"question": {"type": "integer"}, "answer": text, "found": flag, "evidence": _array(moment)},
        optional={"complete": flag},
    )
    numbered = [f"{place}. {question}" for place, question in enumerate(questions, 1)]
    return "\n".join([*numbered, "", _HOW]), _object({"cells": _array(cell)}) | {_QUESTIONS: list(questions)}


def questions_of(schema: Json | None) -> list[str]:
    """Empty unless the run was asked for cells."""
    return list((schema or {}).get(_QUESTIONS, []))


def cells_in_order(output: Any, count: int) -> list[Json]:
    cells = sorted(output["cells"], key=lambda cell: cell["question"])
    if [cell["question"] for cell in cells] != list(range(1, count + 1)):
        raise ToolError(f"`output` needs exactly one cell for each question, from 1 to {count}.")
    return cells


def _object(required: Json, optional: Json | None = None) -> Json:
    return {"type": "object", "properties": required | (optional or {}), "required": list(required)}


def _array(items: Json) -> Json:
    return {"type": "array", "items": items}
