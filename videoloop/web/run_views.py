"""A run as the page is sent it. Only an answer is HTML, and everything else is shown as text."""

import threading
from typing import Any

from videoloop.errors import VideoLoopError
from videoloop.report.changes import lines_of
from videoloop.report.markdown import render_markdown
from videoloop.report.moments import moments
from videoloop.report.source import ReportSource
from videoloop.result import Evidence, Result, not_found
from videoloop.runs.history import standing
from videoloop.runs.store import Run, RunRecord, RunStatus
from videoloop.steering import Pause
from videoloop.utils.text import excerpt, one_line, without_letters
from videoloop.web.library import Library, NotFound, named
from videoloop.web.step_views import picture_of, steps_of

Json = dict[str, Any]

# Asking whether a run is running takes its lock, so two who asked at once would each see the other.
_one_look_at_a_time = threading.Lock()


def permitted_run(library: Library, run_id: str) -> Run:
    """A run on another folder's video is refused like one that does not exist."""
    run = library.home.run(run_id)
    if not (run.exists() and library.holds(run.record().video)):
        raise NotFound(f"There is no run {run_id} on these folders' videos.")
    return run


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
        "earlier": [exchange.run_id for exchange in record.earlier],
        "state": "not-found" if result and not result.found else state,
        "gist": result and one_line(render_markdown(excerpt(result.answer, 300)).striptags()),
    }


def in_full(source: ReportSource) -> Json:
    record, status, home = source.record, source.status, source.home
    result, pause = status.result, status.pause
    opened = (home.run(one.run_id) for one in status.videos if one.run_id)
    # Those that looked at a video: the run itself, or the runs that a folder's has started.
    parts = [ReportSource.open(run, home) for run in opened if run.exists()] if record.is_folder else [source]
    return {
        **summary(source.run, record, status),
        "options": without_letters(record.options),
        "bounds": record.bounds,
        "model": record.settings.model,
        "can_follow_up": record.settings.mode_spec.has_memory and status.steps > 0,
        "usage": status.usage.model_dump(include={"input_tokens", "output_tokens", "seconds", "cost"}),
        "steps": steps_of(source, parts),
        "memory": lines_of(parts[-1].memory) if parts else [],
        "read": [
            {"video": named(part.record.video), "start": start, "end": end}
            for part in parts
            for start, end in part.status.coverage.read
        ],
        "videos": [{"name": one.video.name, "status": one.status} for one in status.videos],
        "error": status.error,
        "notes": [*(part.no_video for part in parts if part.no_video), *(result.warnings if result else [])],
        "is_forced": bool(result and result.status == "forced"),
        "not_found": not_found(in_folder=record.is_folder),
        "answer": result and _answer(result, parts),
        "pause": pause and _pause(pause, parts),
    }


def _pause(pause: Pause, parts: list[ReportSource]) -> Json:
    held = {"answer": _answer(pause, parts)} if pause.code is None else {"code": pause.visible_code}
    return {"step": pause.step, "prompt": pause.prompt, "thought": pause.thought, **held}


def _answer(given: Result | Pause, parts: list[ReportSource]) -> Json:
    return {
        "html": render_markdown(given.answer or ""),
        "choice": given.choice,
        "found": given.found is not False,
        "moments": [_moment(cited, parts) for cited in given.evidence or given.leads or []],
    }


def _moment(cited: Evidence, parts: list[ReportSource]) -> Json:
    shown = cited.model_dump(include={"start", "end", "note", "seen", "basis"})
    part = next((part for part in reversed(parts) if cited.video == part.record.video), None)
    if part is None and cited.video:  # A folder's video has moved since, or its run was removed.
        return {**shown, "video": named(cited.video)}
    part = part or parts[0]
    [moment] = moments(part, [cited])
    has_picture = bool(part.video.picture and moment.in_video) if part.video else None
    video = {**named(part.record.video), "fingerprint": part.record.fingerprint, "has_picture": has_picture}
    picture = moment.filed and picture_of(part.run, moment.filed)
    return {**shown, "video": video, "instant": moment.time, "picture": picture}
