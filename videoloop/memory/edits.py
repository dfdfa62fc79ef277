"""UPDATE, APPEND and DELETE. A bad edit is set aside with its reason."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic.json_schema import SkipJsonSchema

from videoloop.errors import explain
from videoloop.memory.document import Entry, Memory, Meta, Section
from videoloop.memory.filesystem import SHEET
from videoloop.utils.text import LATEST_TIME, excerpt, one_line, well_formed

MAX_EDITS = 1000
UNPIN = "none"


class Edit(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

    op: Literal["UPDATE", "APPEND", "DELETE"]
    section: Section
    id: str | None = Field(None, description="The entry to update or delete.")
    text: str | None = None
    start: float | None = Field(None, ge=0, le=LATEST_TIME, description="Seconds.")
    end: float | None = Field(None, ge=0, le=LATEST_TIME)
    source: str | None = Field(None, description="Path of the artifact, if not the newest observation.")
    frame: str | None = Field(None, description=f"Path of a frame to pin to evidence, or '{UNPIN}' to unpin.")
    meta: SkipJsonSchema[Meta | None] = None

    @field_validator("op", mode="before")
    @classmethod
    def _any_case(cls, op: Any) -> Any:
        return op.upper() if isinstance(op, str) else op


class Artifacts(Protocol):
    """What an edit's `source` and `frame` are checked against."""

    def __contains__(self, path: str) -> bool: ...

    def find_frame(self, reference: str) -> str | None: ...


@dataclass
class Edited:
    memory: Memory
    rejected: list[str] = field(default_factory=list)
    removed: list[Entry] = field(default_factory=list)
    """Entries that were deleted or reworded."""


class _BadEdit(Exception):
    pass


def apply_edits(memory: Memory, edits: Sequence[object], artifacts: Artifacts, newest: str | None) -> Edited:
    """`edits` is whatever a model returned. New findings that name no source are credited to `newest`."""
    edited = Edited(memory.editable_copy())
    for given in edits[:MAX_EDITS]:
        try:
            _apply(edited.memory, Edit.model_validate(given), artifacts, newest)
        except (ValidationError, _BadEdit) as error:
            shown = json.dumps(given, ensure_ascii=False, default=repr)
            edited.rejected.append(f"{excerpt(shown, 1000)}: {excerpt(explain(error), 300)}")
    if len(edits) > MAX_EDITS:
        edited.rejected.append(f"Every edit after the first {MAX_EDITS}: too many at once")
    edited.removed = memory.lacking_in(edited.memory)
    return edited


def _apply(memory: Memory, edit: Edit, artifacts: Artifacts, newest: str | None) -> None:
    if edit.op == "DELETE":
        memory.section(edit.section).remove(_addressed(memory, edit))
        return
    changes = _changes(edit, artifacts)
    if edit.op == "UPDATE":
        entry = _addressed(memory, edit).model_copy(update=changes)
    elif "text" not in changes:
        raise _BadEdit("APPEND needs text")
    else:
        source = newest if edit.section == "evidence" and not edit.source else None
        entry = Entry(**{"id": memory.new_id(edit.section), "source": source, **changes})
    if entry.end is not None and (entry.start is None or entry.end < entry.start):
        raise _BadEdit("end needs a start that is not after it")
    memory.put(edit.section, entry)
    # A pinned sheet would go with every later call, and its frames are too small to settle anything.
    if edit.frame and f"/{SHEET}" not in edit.frame:
        memory.put(edit.section, _pinned(entry, edit, artifacts))


def _pinned(entry: Entry, edit: Edit, artifacts: Artifacts) -> Entry:
    """A pin that fails does not cost the finding that it came with."""
    if edit.frame == UNPIN:
        return entry.model_copy(update={"frame": None})
    frame = artifacts.find_frame(edit.frame or "") if edit.section == "evidence" else None
    if frame is None:
        raise _BadEdit(
            f"applied as {entry.id}, but not pinned: only evidence pins, and only a frame looked at"
        )
    return entry.model_copy(update={"frame": frame})


def _addressed(memory: Memory, edit: Edit) -> Entry:
    wanted = (edit.id or "").strip("[] ").casefold()
    for entry in memory.section(edit.section):
        if entry.id.casefold() == wanted:
            return entry
    raise _BadEdit(f"{edit.section} has no entry with the id {edit.id!r}")


def _changes(edit: Edit, artifacts: Artifacts) -> dict[str, Any]:
    """Fields that are absent or empty stay as they are."""
    changes: dict[str, Any] = edit.model_dump(include={"start", "end"}, exclude_none=True)
    if text := one_line(well_formed(edit.text or "")):
        changes |= {"text": text, "meta": edit.meta, "question": None}
    if edit.source and edit.source in artifacts:
        changes["source"] = edit.source
    return changes
