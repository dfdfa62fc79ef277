"""SCAN: sweep a range for one thing, and list its occurrences."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from pydantic import Field

from videoloop.media.frames.extract import frames_at
from videoloop.media.frames.sampling import regular_times
from videoloop.memory.coverage import Coverage
from videoloop.memory.filesystem import OBSERVATION
from videoloop.memory.steps import Occurrence, ScanResults, cut_remark
from videoloop.tools.analyze import file_frames
from videoloop.tools.base import (
    MAX_TELLING_FRAMES,
    Action,
    Observation,
    Seconds,
    Tool,
    ToolContext,
    ToolError,
    with_notes,
)
from videoloop.tools.sweep import Hit, Scanner, Slice, Sweep
from videoloop.utils.left_out import some_of
from videoloop.utils.text import Span, excerpt, one_line, plural, span

MAX_FRAMES = 3600
FRAMES_FILED = 32
NOTE_CHARACTERS = 200


class Scan(Action):
    """List every time that something is visible, from up to 3600 small frames."""

    tool = "scan"

    query: str = Field(description="What to find. The analyst knows nothing else.")
    start: Seconds | None = None
    end: Seconds | None = None
    every: float = Field(2, ge=0.04, description="Seconds between frames; 2 by default.")


def scan(action: Scan, context: ToolContext) -> Observation:
    scanner, asked = context.analyst(), context.range(action.start, action.end)
    assert isinstance(scanner, Scanner)
    times, notes = regular_times(context.video, *asked, action.every)
    if len(times) > MAX_FRAMES:
        raise ToolError(
            f"That is {len(times)} frames, and a scan takes {MAX_FRAMES}. "
            f"Scan {span(MAX_FRAMES * action.every)} at a time, or raise `every`."
        )
    if not times:
        raise ToolError(" ".join(["There is nothing to scan.", *notes]))
    sweep = Sweep(cut_remark(action.query, context.budget.page_tokens), times, scanner, context)
    sweep.run()

    slices = [one for one in sweep.slices if not one.report.failure]
    seen = [time for one in slices for time in one.times]
    gaps = _gaps(times, sweep)
    left_out = [f"{some_of([span(*gap) for gap in spans])}. {why}" for why, spans in gaps.items()]
    found = list(_occurrences(slices, action.every))
    if strays := sum(not one.times_of(hit) for one in slices for hit in one.report.hits):
        notes.append(f"The analyst gave {plural(strays, 'hit')} at times that it was not shown. Ignored.")

    repeats = len(seen) - sum(len(one.stills) for one in slices)
    manner = f"{span(*asked)} every {span(action.every)}{', in part' if gaps else ''}"
    total, query = plural(len(found), "occurrence"), excerpt(one_line(action.query), 100)
    lines = [
        f"Scanned {manner} ({plural(len(seen), 'frame')}, {repeats} of them unchanged): {total}.",
        *(f"Not scanned: {gap}" for gap in left_out),
        *(f"{number}. {_describe(one)}" for number, one in enumerate(found, 1)),
    ]
    surest = sorted(found, key=lambda one: not one.sure)[:FRAMES_FILED]
    filed = file_frames(frames_at(context.video, [one.time for one in surest]), context)
    unswept = sorted(itertools.chain(*gaps.values()))
    return Observation(
        text=with_notes(lines, notes),
        summary=f"scan {manner}: {total} of {query!r}",
        times=(seen[0], seen[-1]) if seen else None,
        coverage=Coverage(frames=seen),
        data=ScanResults(every=action.every, occurrences=found, unswept=unswept),
        telling=filed[:MAX_TELLING_FRAMES],
        warnings=[f"The scan for {query!r} left out {gap}" for gap in left_out],
    )


def _gaps(times: Sequence[float], sweep: Sweep) -> dict[str, list[Span]]:
    """What was not looked at, by the reason why."""
    failures = {time: one.report.failure for one in sweep.slices for time in one.times}
    reached = max(failures, default=-1)

    def why(time: float) -> str:
        if sweep.limit and time > reached:
            return f"The {sweep.limit} limit was reached."
        return failures.get(time, "Its frames could not be decoded.")

    gaps: dict[str, list[Span]] = {}
    for reason, group in itertools.groupby(times, why):
        if reason and (run := list(group)):
            gaps.setdefault(reason, []).append((run[0], run[-1]))
    return gaps


def _occurrences(slices: Sequence[Slice], every: float) -> Iterator[Occurrence]:
    """Frames in a row that show it are one occurrence, whichever calls they were in."""
    hits: dict[float, list[Hit]] = {time: [] for one in slices for time in one.times}
    for one in slices:
        for hit in one.report.hits:
            for time in one.times_of(hit):
                hits[time].append(hit)
    for stretch in _runs(list(hits), every):
        before = dict(zip(stretch[1:], stretch, strict=False))
        after = dict(itertools.pairwise(stretch))
        for run in _runs([time for time in stretch if hits[time]], every):
            yield _occurrence(
                {time: hits[time] for time in run}, before.get(run[0]), after.get(run[-1]), every
            )


def _occurrence(
    hits: Mapping[float, list[Hit]], before: float | None, after: float | None, every: float
) -> Occurrence:
    doubted = [time for time in hits if not any(hit.sure for hit in hits[time])]
    best = sorted(hits.keys() - doubted) or doubted
    notes = dict.fromkeys(one_line(hit.note) for hit in itertools.chain(*hits.values()) if hit.note)
    return Occurrence(
        start=min(hits),
        end=max(hits),
        time=best[len(best) // 2],
        before=before,
        after=after,
        note=excerpt("; ".join(notes), NOTE_CHARACTERS),
        sure=len(doubted) < len(hits),
        doubts=[(run[0], run[-1]) for run in _runs(doubted, every)],
    )


def _runs(times: Sequence[float], every: float) -> list[list[float]]:
    runs: list[list[float]] = []
    for time in times:
        if not runs or time - runs[-1][-1] > 1.5 * every:
            runs.append([])
        runs[-1].append(time)
    return runs


def _describe(found: Occurrence) -> str:
    doubts = f"unsure at {some_of([span(*doubt) for doubt in found.doubts])}" if found.sure else "unsure"
    remarks = [
        "may start earlier" if found.before is None else f"not at {span(found.before)}",
        "may go on" if found.after is None else f"gone at {span(found.after)}",
        *([doubts] if found.doubts else []),
    ]
    return f"{span(found.start, found.end)} ({'; '.join(remarks)}): {found.note}"


def left_unswept(context: ToolContext) -> list[Span] | None:
    """What the run's scans left out, and no later one came back to. None if it has made none."""
    left: list[Span] | None = None
    for folder, action in context.filesystem.actions:
        found = context.filesystem.read_data(f"{folder}/{OBSERVATION}") if action.tool == Scan.tool else None
        if isinstance(found, ScanResults) and action.coverage:
            left = [gap for gap in left or () if not action.coverage.basis(*gap)] + found.unswept
    return left


SCAN = Tool(
    Scan,
    scan,
    available=lambda context: context.video.picture is not None and context.settings.model_plans,
    guidance="For every, never, first or a count of something shown, `scan`; `analyze` what it is unsure of.",
)
