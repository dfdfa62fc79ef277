"""Several questions in one run, for a table. The answer's `output` has a cell for each."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from videoloop.outcome import Verdict
from videoloop.schema import Json
from videoloop.tools.base import ToolError
from videoloop.wording import not_found

_QUESTIONS = "x-videoloop-questions"
_NOT_FOUND = not_found()
_HOW = (
    "The question is a numbered list: answer all of it. Let each look and each reading serve as many of "
    "its questions as it can. Give one cell for each, with its number, its own short answer and its own "
    "evidence, and leave the outer `evidence` empty. `found`, `complete` and `spoken` mean what they do in "
    "`answer`, for that cell alone. So give `output` even if some cells are not found."
)


class CellVerdict(Verdict):
    warnings: list[str] = Field([])
    """Those that the run's other cells do not share."""


def asking_for_cells(questions: Sequence[str]) -> tuple[str, Json]:
    """The run's question and its output schema, which also records the questions."""
    text, number, flag = {"type": "string"}, {"type": "number"}, {"type": "boolean"}
    moment = _object({"start": number, "end": number, "note": text})
    cell = _object(
        {"question": {"type": "integer"}, "answer": text, "found": flag, "evidence": _array(moment)},
        optional={"complete": flag, "spoken": flag},
    )
    schema = {"description": _HOW, **_object({"cells": _array(cell)}), _QUESTIONS: list(questions)}
    return _numbered(questions), schema


def questions_of(schema: Json | None) -> list[str]:
    """Empty unless the run was asked for cells."""
    return list((schema or {}).get(_QUESTIONS, []))


def cells_in_order(output: Any, count: int) -> list[Json]:
    cells = sorted(output["cells"], key=lambda cell: cell["question"])
    if [cell["question"] for cell in cells] != list(range(1, count + 1)):
        raise ToolError(f"`output` needs exactly one cell for each question, from 1 to {count}.")
    return [
        cell if cell["found"] else cell | {"answer": cell["answer"].strip() or _NOT_FOUND} for cell in cells
    ]


def joined(cells: Sequence[CellVerdict]) -> Verdict:
    """The run's own verdict, which keeps the cells' as its `output`."""
    return Verdict(
        answer=_numbered([cell.answer if cell.found else _NOT_FOUND for cell in cells]),
        choice=None,
        found=any(cell.found for cell in cells),
        evidence=[cited for cell in cells for cited in cell.evidence],
        output={"cells": [cell.model_dump(mode="json", exclude_defaults=True) for cell in cells]},
    )


def _numbered(lines: Sequence[str]) -> str:
    return "\n".join(f"{number}. {line}" for number, line in enumerate(lines, 1))


def _object(required: Json, optional: Json | None = None) -> Json:
    return {"type": "object", "properties": required | (optional or {}), "required": list(required)}


def _array(items: Json) -> Json:
    return {"type": "array", "items": items}
