"""A run's steps as the page is sent them, each with its frames and its edits to memory."""

from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import quote

from videoloop.collection.history import folder_steps
from videoloop.memory.filesystem import OBSERVATION, Filesystem, frame_time
from videoloop.memory.observations import ObservationData, SearchResults, TranscriptPage
from videoloop.memory.stored import read_data
from videoloop.report.changes import versions
from videoloop.report.markdown import render_markdown
from videoloop.report.source import ReportSource
from videoloop.report.steps import StepView
from videoloop.runs.store import Run
from videoloop.utils.text import clock, clock_span, excerpt, one_line, plural
from videoloop.web.library import named

Json = dict[str, Any]

OBSERVATION_CHARACTERS = 4000
HEADLINE_CHARACTERS = 150


def steps_of(source: ReportSource, parts: list[ReportSource]) -> list[Json]:
    """A folder's own steps are numbered with gaps, which its videos' steps fill."""
    if not source.record.is_folder:
        return _own_steps(source)
    inner = (
        {**step, "opens": part.record.video.name if place == 0 else None}
        for part in parts
        for place, step in enumerate(_own_steps(part))
    )
    steps: list[Json] = []
    for filed, step in zip(folder_steps(source.run), _own_steps(source), strict=False):
        steps += [*islice(inner, max(0, filed["step"] - 1 - len(steps))), step]
    return [*steps, *inner]


def frames_under_way(run: Run, video: Path) -> list[Json]:
    """A step files its frames before a model is shown them. Each attempt has a folder of its own."""
    name = f"steps/{run.status().steps + 1:03}"
    attempts = [*run.path.glob(name), *run.path.glob(f"{name}-*")]
    latest = max(attempts, key=lambda folder: (len(folder.name), folder.name), default=None)
    paths = sorted(latest.glob("*.jpg"), key=lambda path: frame_time(path.name) or 0) if latest else []
    return [_frame(run, video, path) for path in paths]


def picture_of(run: Run, path: Path) -> str:
    """Where the API serves it."""
    return f"runs/{run.id}/pictures/{quote(path.relative_to(run.path).as_posix(), errors='replace')}"


def _own_steps(source: ReportSource) -> list[Json]:
    changed = {number: version.changes for number, version in versions(source).items()}
    return [
        {
            "tool": step.tool,
            "headline": _headline(step, data),
            "summary": render_markdown(step.headline).striptags() if step.tool == "answer" else step.headline,
            "thought": step.thought,
            "code": step.arguments.get("code"),
            "observation": excerpt(step.observation, OBSERVATION_CHARACTERS),
            "frames": [_frame(source.run, source.record.video, frame.path) for frame in step.frames],
            "changes": [
                {"kind": change.kind, "section": change.entry.section, "parts": change.parts}
                for change in changed.get(step.number, [])
                if not change.entry.by_code
            ],
        }
        for step, data in zip(source.steps, _data(source.filesystem), strict=True)
    ]


def _headline(step: StepView, data: ObservationData | None) -> str | None:
    """A step's own summary counts in seconds, as a model does. Beside a player, times read as a clock."""
    given, times = step.arguments, [frame.time for frame in step.frames if frame.time is not None]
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


def _asked_range(step: StepView) -> str:
    ends = {"from": step.arguments.get("start"), "to": step.arguments.get("end")}
    return "".join(f" {word} {clock(max(time, 0))}" for word, time in ends.items() if time)


def _quoted(queries: list[str]) -> str:
    return _brief(", ".join(f"“{query}”" for query in dict.fromkeys(queries)))


def _brief(text: str) -> str:
    return excerpt(one_line(text), HEADLINE_CHARACTERS)


def _data(filesystem: Filesystem) -> list[ObservationData | None]:
    """What each step found."""
    pages = (f"{folder}/{OBSERVATION}" for folder in filesystem.folders if folder.startswith("steps/"))
    return [read_data(filesystem, page) if page in filesystem else None for page in pages]


def _frame(run: Run, video: Path, path: Path) -> Json:
    return {"picture": picture_of(run, path), "time": frame_time(path.name), "video": named(video)}
