"""A run's steps as the page is sent them, each with its frames and its edits to memory."""

from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import quote

from videoloop.collection.history import folder_steps
from videoloop.memory.filesystem import frame_time
from videoloop.report.changes import versions
from videoloop.report.source import ReportSource
from videoloop.report.steps import StepView
from videoloop.runs.store import Run
from videoloop.utils.text import clock_span, excerpt, one_line, plural
from videoloop.web.library import named

Json = dict[str, Any]

OBSERVATION_CHARACTERS = 4000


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
            "headline": _headline(step),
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
        for step in source.steps
    ]


def _headline(step: StepView) -> str:
    """A step's own summary counts in seconds, as a model does. Beside a player, times read as a clock."""
    times = [frame.time for frame in step.frames if frame.time is not None]
    if times and not step.clip and (question := step.arguments.get("question")):
        looked = f"{plural(len(times), 'frame')}, {clock_span(min(times), max(times), '–')}"
        return f"{looked}: {excerpt(one_line(question), 150)}"
    if step.cues and step.coverage.read and not step.frames:
        read = clock_span(step.coverage.read[0][0], step.coverage.read[-1][1], "–")
        return f"{plural(len(step.cues), 'line')}, {read}"
    return step.headline


def _frame(run: Run, video: Path, path: Path) -> Json:
    return {"picture": picture_of(run, path), "time": frame_time(path.name), "video": named(video)}
