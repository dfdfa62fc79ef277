"""A table's rows. Only runs are stored, and a video's runs are found again by what their answers rest on."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, computed_field

from videoloop import wording
from videoloop.media.download.fetch import is_url
from videoloop.media.subtitles.sidecars import sidecars
from videoloop.media.video.cache import fingerprint
from videoloop.media.video.container import read_regular_file
from videoloop.models.providers import model_name
from videoloop.outcome import Evidence, StoredResult
from videoloop.runs.library import Library, shown_name
from videoloop.runs.store import RunRecord
from videoloop.tools.cells import CellVerdict, questions_of
from videoloop.usage import Spend

_LIMITS = ("max_steps", "max_tokens", "max_cost", "max_seconds")
# These are what a user changes to get past a failure, which is no reason to pay for the other rows again.
_LOGISTICS = ("timeout", "keep_prompts", "force_tool_choice", "max_images", "context_tokens")


class Cell(BaseModel):
    question: str
    answer: str | None = None
    """None until the question has been answered."""
    found: bool = False
    evidence: list[Evidence] = []
    leads: list[Evidence] = []
    warnings: list[str] = []
    """What a reader should know before relying on it."""
    receipt: str = ""
    """How far it was checked, and how much was looked at."""
    run_id: str | None = None


class Row(BaseModel):
    video: str
    status: Literal["answered", "forced", "failed", "unfinished"]
    error: str | None = None
    cells: list[Cell]
    usage: Spend = Spend()
    """Of the runs that its cells come from, whenever they were made."""
    stopped_run: str | None = None
    """The run that failed or was stopped, and that the next attempt continues."""

    @classmethod
    def blank(cls, video: str, questions: Sequence[str], error: str | None = None) -> Self:
        cells = [Cell(question=question) for question in questions]
        return cls(
            video=shown_name(video), status="failed" if error else "unfinished", error=error, cells=cells
        )

    @property
    def missing(self) -> list[str]:
        return [cell.question for cell in self.cells if cell.answer is None]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def warnings(self) -> list[str]:
        """Each once. One that holds for only some of the cells names their questions."""
        places: dict[str, list[str]] = {}
        for place, cell in enumerate(self.cells, 1):
            for warning in dict.fromkeys(cell.warnings):
                places.setdefault(warning, []).append(f"Q{place}")
        return [
            note if len(some) == len(self.cells) else f"{', '.join(some)}: {note}"
            for note, some in places.items()
        ]


class Table(BaseModel):
    questions: list[str]
    rows: list[Row]
    warnings: list[str] = []
    """What was left out of the folders."""
    error: str | None = None
    """Why the work stopped early, if it did."""


@dataclass(frozen=True)
class VideoRuns:
    """The runs that tables have made of one video, with these subtitles, models and settings."""

    library: Library
    video: str
    key: str

    @classmethod
    def of(cls, library: Library, video: str) -> Self:
        content: list[object] = [video]
        if not is_url(video):
            permitted, cache = library.access.permitted, library.home.cache
            read_regular_file(path := permitted(video), 1)  # Refuses a missing file, and an endless pipe.
            content = [
                (fingerprint(permitted(one), cache), tag) for one, tag in [(path, ""), *sidecars(path)]
            ]
        ignored = {*_LIMITS, *_LOGISTICS}
        settings = library.settings.model_dump(mode="json", exclude=ignored, exclude_defaults=True)
        models = {name: model_name(getattr(library, name)) for name in library.own_models}
        asked = json.dumps([content, settings, models], sort_keys=True)
        return cls(library, video, hashlib.sha256(asked.encode()).hexdigest()[:16])

    def new_run_id(self) -> str:
        return f"{self.library.home.new_run().id}-table-{self.key}"

    def row(self, questions: Sequence[str], error: str | None = None) -> Row:
        """From the latest run that answered each question."""
        runs = [(run, run.record(), run.status()) for run in self.library.home.runs(f"*-table-{self.key}")]
        cells = {question: Cell(question=question) for question in questions}
        for _, record, status in runs:
            if (result := status.result) and not (
                result.status == "forced" and self._allows_more_than(record)
            ):
                cells |= {one.question: one for one in self._cells(record, result) if one.question in cells}
        ids = {cell.run_id for cell in cells.values()}
        used = [status.result for run, _, status in runs if status.result and run.id in ids]
        row = Row(
            video=shown_name(self.video),
            status="forced" if any(result.status == "forced" for result in used) else "answered",
            cells=list(cells.values()),
            usage=sum((result.usage for result in used), Spend()),
        )
        for run, record, status in runs:
            # One that failed may have failed on a question which has since been dropped.
            is_wanted = not status.error or set(_asked(record)) <= cells.keys()
            if is_wanted and not status.result and set(_asked(record)) & set(row.missing):
                row.stopped_run, row.error = run.id, status.error
        if row.missing:
            row.error = error or row.error
            row.status = "failed" if row.error else "unfinished"
        return row

    def _allows_more_than(self, record: RunRecord) -> bool:
        limits = [(getattr(record.settings, name), getattr(self.library.settings, name)) for name in _LIMITS]
        return any(then and (now is None or now > then) for then, now in limits)

    def _cells(self, record: RunRecord, result: StoredResult) -> list[Cell]:
        verdicts = map(CellVerdict.model_validate, result.output["cells"]) if record.output_schema else ()
        alone = [
            result.model_copy(update=dict(one, warnings=one.warnings + result.warnings)) for one in verdicts
        ] or [result]
        return [
            Cell(
                question=question,
                answer=one.answer,
                found=one.found,
                evidence=self._placed(one.evidence),
                leads=self._placed(one.leads),
                warnings=wording.caveats(one),
                receipt=wording.receipt(one),
                run_id=one.run_id,
            )
            for question, one in zip(_asked(record), alone, strict=True)
        ]

    def _placed(self, moments: list[Evidence]) -> list[Evidence]:
        """The file may have been moved or copied since."""
        place = {} if is_url(self.video) else {"video": Path(self.video)}
        return [moment.model_copy(update=place) for moment in moments]


def _asked(record: RunRecord) -> list[str]:
    return questions_of(record.output_schema) or [record.question]
