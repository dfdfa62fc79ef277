"""A result's answer and evidence frames, as a fragment for a notebook."""

from videoloop.errors import VideoLoopError
from videoloop.outcome import StoredResult
from videoloop.report.assets import InlinePicture, fill_pictures
from videoloop.report.moments import moments
from videoloop.report.source import ReportSource
from videoloop.report.templating import render
from videoloop.runs.store import Home, Run

MAX_FRAMES = 12
FRAME_SIDE = 480
FRAMES_BYTES = 400_000


def evidence_html(result: StoredResult) -> str:
    output = result.model_dump(mode="json", include={"output"})["output"]  # It may be the caller's class.
    return render("notebook.html", result=result, output=output, frames=_frames(result))


def _frames(result: StoredResult) -> dict[int, str]:
    """By the moment's number. A result outlives its run's folder and its video."""
    try:
        source = ReportSource.open(Run(result.run_id, result.run_dir), Home(result.run_dir.parent.parent))
        # The run's own result may be that of a later fork.
        cited = moments(source, result.evidence[:MAX_FRAMES] or result.leads)
    except (VideoLoopError, OSError, ValueError):
        return {}
    pictures = [InlinePicture(original=moment.frame) for moment in cited]
    fill_pictures(pictures, FRAME_SIDE, FRAMES_BYTES)
    return {number: picture.uri for number, picture in enumerate(pictures, 1) if picture.uri}
