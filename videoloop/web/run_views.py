"""A run as the page is sent it. Only an answer is HTML, and everything else is shown as text."""

import threading
from typing import Any

from videoloop import wording
from videoloop.errors import VideoLoopError
from videoloop.outcome import StoredResult
from videoloop.report.changes import lines_of
from videoloop.report.markdown import render_markdown
from videoloop.report.moments import CitedMoment, moments
from videoloop.report.source import ReportSource
from videoloop.runs.library import Library
from videoloop.runs.reader import standing
from videoloop.runs.store import Run, RunRecord, RunStatus
from videoloop.steering import Pause
from videoloop.utils.text import excerpt, one_line, without_letters
from videoloop.web.catalog import NotFound, named
from videoloop.web.step_views import picture_of, steps_of

Json = dict[str, Any]

# Asking whether a run is running takes its lock, so two who asked at once would each see the other.
_one_look_at_a_time = threading.Lock()


def permitted_run(library: Library, run_id: str) -> Run:
    """A run on another folder's video is refused like one that does not exist."""
    run = library.home.run(run_id)
    if not (run.exists() and library.access.holds(run.record().video)):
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
    record, status, parts = source.record, source.status, source.parts
    result, pause = status.result, status.pause
    return {
        **summary(source.run, record, status),
        "options": without_letters(record.options),
        "bounds": record.bounds,
        "model": record.settings.model,
        "can_follow_up": record.settings.mode_spec.has_memory and status.steps > 0,
        "usage": status.usage.model_dump(include={"input_tokens", "output_tokens", "seconds", "cost"}),
        "steps": steps_of(source),
        "memory": lines_of(parts[-1].memory) if parts else [],
        "read": [
            {"video": named(part.record.video), "start": start, "end": end}
            for part in parts
            for start, end in part.status.coverage.read
        ],
        "videos": wording.videos_tried(status.videos, wording.folder_of(status.videos)),
        "error": status.error,
        "notes": [
            *(wording.caveats(result) if result else []),
            *(part.no_video for part in parts if part.no_video),
        ],
        "words": {
            "not_found": wording.not_found(in_folder=record.is_folder),
            "guess": wording.BEST_GUESS,
            "leads": wording.LEADS,
        },
        "answer": result and _answer(result, source),
        "pause": pause and _pause(pause, source),
    }


def _pause(pause: Pause, source: ReportSource) -> Json:
    held = {"answer": _answer(pause, source)} if pause.code is None else {"code": pause.visible_code}
    return {"step": pause.step, "prompt": pause.prompt, "thought": pause.thought, **held}


def _answer(given: StoredResult | Pause, source: ReportSource) -> Json:
    return {
        "html": render_markdown(given.answer or ""),
        "choice": given.choice,
        "found": given.found is not False,
        "moments": list(map(_moment, moments(source, given.evidence or given.leads or []))),
    }


def _moment(moment: CitedMoment) -> Json:
    cited, part = moment.cited, moment.source
    has_picture = bool(part.video.picture and moment.in_video) if part.video else None
    shown = cited.model_dump(include={"start", "end", "note", "seen", "basis"})
    shown["label"] = wording.label(cited, bool(has_picture))
    if part.record.is_folder and cited.video:  # Its video's run was removed.
        return {**shown, "video": named(cited.video)}
    video = {**named(part.record.video), "fingerprint": part.record.fingerprint, "has_picture": has_picture}
    picture = moment.filed and picture_of(part.run, moment.filed)
    return {**shown, "video": video, "instant": moment.time, "picture": picture}
