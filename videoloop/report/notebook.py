"""A result's answer and evidence frames, as a fragment for a notebook."""

import os
from contextlib import suppress
from urllib.parse import quote

from videoloop.errors import VideoLoopError
from videoloop.outcome import StoredResult
from videoloop.report.assets import inline
from videoloop.report.markdown import render_markdown
from videoloop.report.moments import CitedMoment, mentioned, moments
from videoloop.report.source import ReportSource
from videoloop.report.templating import render
from videoloop.runs.store import Home, Run

MAX_FRAMES = 12
FRAME_SIDE = 480
FRAME_BYTES = 33_000


def evidence_html(result: StoredResult) -> str:
    answer, frames = render_markdown(result.answer), []
    with suppress(VideoLoopError, OSError, ValueError):  # A result outlives its run's folder and its video.
        source = ReportSource.open(Run(result.run_id, result.run_dir), Home(result.run_dir.parent.parent))
        # The run's own result may be that of a later fork.
        cited = moments(source, result.evidence or result.leads)
        frames = list(map(_frame, cited[:MAX_FRAMES]))
        answer = render_markdown(
            result.answer,
            lambda time: _link(mentioned(source, cited, time)),
            lambda time: _frame(mentioned(source, cited, time)),
        )
    output = result.model_dump(mode="json", include={"output"})["output"]  # It may be the caller's class.
    return render("notebook.html", result=result, answer=answer, output=output, frames=frames)


def _frame(moment: CitedMoment | None) -> str | None:
    return inline(moment.frame, FRAME_SIDE, FRAME_BYTES) if moment else None


def _link(moment: CitedMoment | None) -> str | None:
    """A notebook's server finds a file by its path from the notebook."""
    return f"{quote(os.path.relpath(moment.video.path))}#t={moment.time}" if moment and moment.video else None
