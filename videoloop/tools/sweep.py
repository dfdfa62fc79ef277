"""A scan's calls to the analyst: a slice of the frames in each, several at once, and none paid for twice."""

import hashlib
import itertools
import math
from collections.abc import Iterator, Sequence
from concurrent import futures
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from pydantic import BaseModel, Field

from videoloop.control import POLL_SECONDS, Control
from videoloop.errors import VideoLoopError
from videoloop.events import Scanned
from videoloop.media.frames.sheets import contact_sheets
from videoloop.media.frames.stills import Still, stills_at
from videoloop.tools.base import Arguments, Image, Seconds, ToolContext
from videoloop.utils.files import read_file, write_atomically
from videoloop.utils.text import seconds
from videoloop.utils.threads import in_background

TILES = 9
"""With 16 to a sheet, a butterfly at rest is a speck, and small print cannot be read."""
FEWEST_TILES = 4
SHEETS_A_CALL = 8
FAILURES_IN_A_ROW = 3
"""When so many neighbouring slices fail, the fault is not in their frames."""
_ROUNDING_SECONDS = 0.5


class Hit(Arguments):
    start: Seconds = Field(description="The time of the first tile that shows it.")
    end: Seconds = Field(description="The time of the last.")
    note: str = Field("", description="What is seen, and where in the frame, in a few words.")
    sure: bool = Field(True, description="false if it is too small, blurred or hidden to be certain.")


class Report(BaseModel):
    hits: list[Hit] = []
    failure: str = ""
    """Why the slice was not looked at."""


@runtime_checkable
class Scanner(Protocol):
    """An analyst that can read contact sheets."""

    @property
    def calls_at_once(self) -> int: ...

    def scan(
        self, query: str, sheets: Sequence[Image], question_images: Sequence[Image], control: Control
    ) -> Report: ...


@dataclass(frozen=True)
class Slice:
    stills: list[Still]
    report: Report

    @property
    def times(self) -> list[float]:
        return [time for still in self.stills for time in still.times]

    def times_of(self, hit: Hit) -> list[float]:
        """Those of the tiles that it names, and of their repeats. There are none outside this slice."""
        start, end = sorted((hit.start, hit.end))
        named = [one for one in self.stills if one.times[0] <= end and start <= one.times[-1]]
        if not named and self.times[0] - _ROUNDING_SECONDS <= start <= self.times[-1] + _ROUNDING_SECONDS:
            named = [min(self.stills, key=lambda one: abs(one.frame.time - start))]
        return [time for still in named for time in still.times]


class Sweep:
    def __init__(self, query: str, times: Sequence[float], scanner: Scanner, context: ToolContext) -> None:
        self._query, self._times, self._scanner, self._context = query, times, scanner, context
        self._control = context.control.part(context.control.listen)
        self._sheets = max(1, min(SHEETS_A_CALL, context.budget.look_images - len(context.question.images)))
        self._running: dict[futures.Future[Report], tuple[int, list[Still]]] = {}
        self._spent_before = context.spent()
        self._decoded = self._paid = 0
        self._errors: dict[int, VideoLoopError] = {}
        self.slices: list[Slice] = []
        self.limit: str | None = None
        """The limit that ended it early."""

    def run(self) -> None:
        stills = stills_at(self._context.video, self._times, self._on_decoded)
        try:
            while not self.limit and (batch := list(itertools.islice(stills, TILES * self._sheets))):
                self._send(batch)
            while self._running:
                self._collect(POLL_SECONDS)
        finally:
            self._control.stop()
            futures.wait(self._running)  # They file the replies that come in time.
        if self._errors and len(self._errors) == len(self.slices):
            raise self._errors[0]
        self.slices.sort(key=lambda one: one.times[0])

    def _send(self, stills: list[Still]) -> None:
        key = self._query, [still.times for still in stills]
        name = f"{self._context.step:03}-{hashlib.sha256(ascii(key).encode()).hexdigest()[:16]}.json"
        kept = self._context.filesystem.root / "scans" / name
        if kept.exists():
            list(self._filed_sheets(stills))
            self._add(Slice(stills, read_file(kept, Report.model_validate_json, "Delete it to go on.")))
            return
        while self._running and not self._has_room():
            self._collect(POLL_SECONDS)
        self.limit = next((name for name, share in self._context.spent().items() if share >= 1), None)
        if self.limit:
            return

        def ask() -> Report:
            sheets, images = list(self._filed_sheets(stills)), self._context.question.images
            report = self._scanner.scan(self._query, sheets, images, self._control)
            write_atomically(kept, report.model_dump_json())
            return report

        self._running[in_background(ask)] = len(self.slices) + len(self._running), stills

    def _has_room(self) -> bool:
        """Under a limit, the calls under way count as spent. The first goes alone, to learn its cost."""
        spent, running = self._context.spent(), len(self._running)
        if running >= self._scanner.calls_at_once or (spent and not self._paid):
            return False
        return all(
            share + running * (share - self._spent_before[name]) / self._paid < 1
            for name, share in spent.items()
        )

    def _filed_sheets(self, stills: list[Still]) -> Iterator[Image]:
        tiles = max(FEWEST_TILES, math.ceil(len(stills) / self._sheets))
        for sheet in contact_sheets([still.frame for still in stills], tiles):
            path = self._context.folder.write_sheet(sheet.times[0], sheet.jpeg)
            yield Image(sheet.jpeg, path, f"Sheet of {', '.join(map(seconds, sheet.times))} s")

    def _on_decoded(self, count: int) -> None:
        self._decoded = count
        self._collect(0)
        self._show_progress()

    def _collect(self, wait: float) -> None:
        self._control.check()
        for call in futures.wait(self._running, wait, futures.FIRST_COMPLETED).done:
            number, stills = self._running.pop(call)
            try:
                report = call.result()
                self._paid += 1
            except VideoLoopError as error:
                self._errors[number] = error
                if any(self._errors.keys() >= set(range(n, n + FAILURES_IN_A_ROW)) for n in self._errors):
                    raise
                report = Report(failure=str(error))
            self._add(Slice(stills, report))

    def _add(self, done: Slice) -> None:
        self.slices.append(done)
        if not done.report.failure:
            hits = [(times[0], times[-1]) for times in map(done.times_of, done.report.hits) if times]
            self._control.listen(Scanned(done.times[0], done.times[-1], hits))
        self._show_progress()

    def _show_progress(self) -> None:
        reported = sum(len(one.times) for one in self.slices)
        self._context.progress("Scanning", (self._decoded + reported) / (2 * len(self._times)))
