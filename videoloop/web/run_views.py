"""A run and its steps as the page is sent them. Only an answer is HTML, and all else is shown as text."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from videoloop import wording
from videoloop.errors import InputError, VideoLoopError
from videoloop.memory.coverage import merge
from videoloop.memory.steps import ScanResults, SearchResults, TranscriptPage
from videoloop.outcome import Evidence, StoredResult
from videoloop.report.changes import lines_of, versions
from videoloop.report.markdown import plain_text, render_markdown
from videoloop.report.moments import CitedMoment, mentioned, moments
from videoloop.report.source import HEADLINE_CHARACTERS, ReportSource
from videoloop.runs.library import Library
from videoloop.runs.reader import FiledFrame, StoredStep, frames_in, standing
from videoloop.runs.store import Run, RunRecord, RunStatus
from videoloop.steering import Pause
from videoloop.utils.text import Span, clock, clock_span, excerpt, one_line, plural, without_letters
from videoloop.web.catalog import NotFound, id_of, named
from videoloop.web.playback import MAX_SIDE

Json = dict[str, Any]

# Asking whether a run is running takes its lock, so two who asked at once would each see the other.
_one_look_at_a_time = threading.Lock()

OBSERVATION_CHARACTERS = 4000


def permitted_run(library: Library, run_id: str) -> Run:
    try:
        return library.access.permitted_run(run_id, library.home)
    except InputError as error:
        raise NotFound(str(error)) from None


def summary(run: Run, record: RunRecord, status: RunStatus | None = None) -> Json:
    try:
        status = status or run.status()
    except VideoLoopError as damage:
        status = RunStatus(error=str(damage))
    with _one_look_at_a_time:
        state = standing(run, status)
    result = status.result
    return {
        "id": run.id,
        "created": record.created,
        "question": record.question,
        "video": named(record.video),
        "conversation": conversation_of(run, record),
        "state": "not-found" if result and not result.found else state,
        "gist": result and plain_text(result.answer),
    }


def conversation_of(run: Run, record: RunRecord) -> str:
    """The id of its first question's run, which may have been removed."""
    return record.earlier[0].run_id if record.earlier else run.id


def in_full(source: ReportSource) -> Json:
    record, status, parts = source.record, source.status, source.parts
    result, pause = status.result, status.pause
    return {
        **summary(source.run, record, status),
        "options": without_letters(record.options),
        "bounds": record.bounds,
        "model": record.settings.model,
        "can_follow_up": record.settings.mode_spec.has_memory and status.steps > 0,
        "usage": status.usage.model_dump(include={"input_tokens", "output_tokens", "seconds", "cost"}),
        "steps": _steps(source),
        "memory": lines_of(parts[-1].memory) if parts else [],
        "marks": [{"video": named(part.record.video), **_marks(part)} for part in parts],
        "receipt": result and wording.receipt(result),
        "files": [path.name for path in result.files] if result else [],
        "videos": wording.videos_tried(status.videos, wording.folder_of(status.videos)),
        "error": status.error,
        "notes": [
            *(wording.caveats(result) if result else []),
            *(part.no_video for part in parts if part.no_video),
        ],
        "words": headings(result.leads if result else [], in_folder=record.is_folder),
        "answer": result and _answer(result, source),
        "pause": pause and _pause(pause, source),
    }


def headings(leads: Sequence[Evidence], *, in_folder: bool) -> Json:
    not_found = wording.not_found(leads, in_folder=in_folder)
    return {"not_found": not_found, "guess": wording.BEST_GUESS, "leads": wording.LEADS}


def time_link(video: Path, time: float) -> str:
    return f"#/watch/{id_of(video)}?t={time}"


def _marks(source: ReportSource) -> dict[str, list[Span]]:
    """For the timeline. A scan's thousands of frames are joined into stretches."""
    looked, found = list[Span](), list[Span]()
    for step in source.steps:
        reach = 0.0
        if isinstance(scan := step.data, ScanResults):
            reach = scan.every / 2
            found += [(one.start, one.end) for one in scan.occurrences]
        looked += merge((time - reach, time + reach) for time in step.coverage.frames)
    return {"looked": looked, "read": source.status.coverage.read, "occurrences": found}


def _pause(pause: Pause, source: ReportSource) -> Json:
    held = {"answer": _answer(pause, source)} if pause.code is None else {"code": pause.visible_code}
    return {"step": pause.step, "prompt": pause.prompt, "thought": pause.thought, **held}


def _answer(given: StoredResult | Pause, source: ReportSource) -> Json:
    cited = moments(source, given.evidence or given.leads or [])

    def link(time: float) -> str | None:
        moment = mentioned(source, cited, time)
        return time_link(moment.source.record.video, moment.time) if moment else None

    def frame(time: float) -> str | None:
        """The page adds its token. The run's own frame may be too small to read a slide from."""
        if (moment := mentioned(source, cited, time)) and (video := moment.video) and video.picture:
            return (
                f"videos/{id_of(video.path)}/frame?time={moment.time}&side={MAX_SIDE}&of={video.fingerprint}"
            )
        return _picture(moment.source.run, moment.filed) if moment and moment.filed else None

    return {
        "text": given.answer,
        "html": render_markdown(given.answer or "", link, frame),
        "choice": given.choice,
        "found": given.found is not False,
        "moments": list(map(_moment, cited)),
    }


def _moment(moment: CitedMoment) -> Json:
    cited, part = moment.cited, moment.source
    has_picture = bool(part.video.picture and moment.in_video) if part.video else None
    shown = {**dict(cited), "label": wording.label(cited, bool(has_picture))}
    if part.record.is_folder and cited.video:  # Its video's run was removed.
        return {**shown, "video": named(cited.video)}
    video = {**named(part.record.video), "fingerprint": part.record.fingerprint, "has_picture": has_picture}
    picture = moment.filed and _picture(part.run, moment.filed)
    return {**shown, "video": video, "instant": moment.time, "picture": picture}


def _steps(source: ReportSource) -> list[Json]:
    """A folder's own steps are numbered with gaps, which its videos' steps fill."""
    if not source.record.is_folder:
        return _own_steps(source)
    inner = (
        {**step, "opens": named(part.record.video) if place == 0 else None}
        for part in source.parts
        for place, step in enumerate(_own_steps(part))
    )
    steps: list[Json] = []
    for filed, step in zip(source.steps, _own_steps(source), strict=True):
        while sum(one["is_counted"] for one in steps) < filed.number - 1 and (opened := next(inner, None)):
            steps.append(opened)
        steps.append(step)
    return [*steps, *inner]


def frames_under_way(run: Run, video: Path) -> list[Json]:
    """A step files its frames before a model is shown them. Each attempt has a folder of its own."""
    name = f"steps/{run.status().steps + 1:03}"
    attempts = [*run.path.glob(name), *run.path.glob(f"{name}-*")]
    latest = max(attempts, key=lambda folder: (len(folder.name), folder.name), default=None)
    return [_frame(run, video, one) for one in frames_in(latest) if one.time is not None] if latest else []


def _picture(run: Run, path: Path) -> str:
    """Where the API serves it."""
    return f"runs/{run.id}/pictures/{quote(path.relative_to(run.path).as_posix(), errors='replace')}"


def _own_steps(source: ReportSource) -> list[Json]:
    changed = {number: version.changes for number, version in versions(source).items()}
    return [
        {
            "tool": step.action.tool,
            "is_counted": step.number > 0,
            "headline": _headline(step),
            "summary": source.headline(step),
            "accepted": source.accepted(step),
            "thought": step.action.thought,
            "code": step.action.arguments.get("code"),
            "observation": excerpt(step.observation, OBSERVATION_CHARACTERS),
            "frames": [_frame(source.run, source.record.video, frame) for frame in step.shown_frames],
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
    if isinstance(data, ScanResults):
        found = plural(len(data.occurrences), "occurrence") + (", with gaps" if data.unswept else "")
        return f"for {_quoted(given['query'])}{_asked_range(step)}, a frame every {data.every:g} s: {found}"
    if isinstance(data, SearchResults) and step.number:  # The briefing has no query.
        found = plural(len(data.moments), "moment")
        return f"for {_quoted(given.get('query') or '')}{who}{_asked_range(step)}: {found}"
    if isinstance(data, TranscriptPage):
        around = f" around {_quoted(query)}" if (query := given.get("query")) else ""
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


def _quoted(query: str) -> str:
    return f"“{_brief(query)}”"


def _brief(text: str) -> str:
    return excerpt(one_line(text), HEADLINE_CHARACTERS)


def _frame(run: Run, video: Path, frame: FiledFrame) -> Json:
    return {"picture": _picture(run, frame.path), "time": frame.time, "video": named(video)}
