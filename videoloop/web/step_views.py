"""A run's steps as the page is sent them, each with its frames and its edits to memory."""

from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import quote

from videoloop.memory.steps import SearchResults, TranscriptPage
from videoloop.report.changes import versions
from videoloop.report.markdown import render_markdown
from videoloop.report.source import ReportSource
from videoloop.runs.reader import FiledFrame, StoredStep, frames_in
from videoloop.runs.store import Run
from videoloop.utils.text import clock, clock_span, excerpt, one_line, plural
from videoloop.web.catalog import named

Json = dict[str, Any]

OBSERVATION_CHARACTERS = 4000
HEADLINE_CHARACTERS = 150


def steps_of(source: ReportSource) -> list[Json]:
    """A folder's own steps are numbered with gaps, which its videos' steps fill."""
    if not source.record.is_folder:
        return _own_steps(source)
    inner = (
        {**step, "opens": part.record.video.name if place == 0 else None}
        for part in source.parts
        for place, step in enumerate(_own_steps(part))
    )
    steps: list[Json] = []
    for filed, step in zip(source.steps, _own_steps(source), strict=True):
        steps += [*islice(inner, max(0, filed.number - 1 - len(steps))), step]
    return [*steps, *inner]


def frames_under_way(run: Run, video: Path) -> list[Json]:
    """A step files its frames before a model is shown them. Each attempt has a folder of its own."""
    name = f"steps/{run.status().steps + 1:03}"
    attempts = [*run.path.glob(name), *run.path.glob(f"{name}-*")]
    latest = max(attempts, key=lambda folder: (len(folder.name), folder.name), default=None)
    return [_frame(run, video, frame) for frame in frames_in(latest)] if latest else []


def picture_of(run: Run, path: Path) -> str:
    """Where the API serves it."""
    return f"runs/{run.id}/pictures/{quote(path.relative_to(run.path).as_posix(), errors='replace')}"


def _own_steps(source: ReportSource) -> list[Json]:
    changed = {number: version.changes for number, version in versions(source).items()}
    return [
        {
            "tool": step.action.tool,
            "headline": _headline(step),
            "summary": render_markdown(step.headline).striptags()
            if step.action.tool == "answer"
            else step.headline,
            "thought": step.action.thought,
            "code": step.action.arguments.get("code"),
            "observation": excerpt(step.observation, OBSERVATION_CHARACTERS),
            "frames": [_frame(source.run, source.record.video, frame) for frame in step.frames],
            "changes": [
                {"kind": change.kind, "section": change.entry.section, "parts": change.parts}
                for change in changed.get(step.number, [])
                if not change.entry.by_code
            ],
        }
        for step in source.steps
    ]


def _headline(step: StoredStep) -> str | None:
    """A step's own summary counts in seconds, as a model does. Beside a player, times read as a clock."""
    given, data = step.action.arguments, step.data
    times = [frame.time for frame in step.frames if frame.time is not None]
    who = f" by {one_line(str(speaker))}" if (speaker := given.get("speaker")) else ""
    if isinstance(data, SearchResults):
        queries = [hit.query for hit in data.moments if hit.query] or [given.get("query") or ""]
        return f"for {_quoted(queries)}{who}{_asked_range(step)}: {plural(len(data.moments), 'moment')}"
    if isinstance(data, TranscriptPage):
        around = f" around {_quoted([query])}" if (query := given.get("query")) else ""
        read = step.coverage.read
        where = f", {clock_span(read[0][0], read[-1][1], '–')}" if read else _asked_range(step)
        return f"{plural(len(data.cues), 'line')}{who}{around}{where}"
    question = _brief(given.get("question") or "")
    if step.clip:
        return f"a clip{_asked_range(step)}: {question}"
    if times and question:
        return f"{plural(len(times), 'frame')}, {clock_span(min(times), max(times), '–')}: {question}"
    return None


def _asked_range(step: StoredStep) -> str:
    ends = {"from": step.action.arguments.get("start"), "to": step.action.arguments.get("end")}
    return "".join(f" {word} {clock(max(time, 0))}" for word, time in ends.items() if time)


def _quoted(queries: list[str]) -> str:
    return _brief(", ".join(f"“{query}”" for query in dict.fromkeys(queries)))


def _brief(text: str) -> str:
    return excerpt(one_line(text), HEADLINE_CHARACTERS)


def _frame(run: Run, video: Path, frame: FiledFrame) -> Json:
    return {"picture": picture_of(run, frame.path), "time": frame.time, "video": named(video)}
