"""Peak memory of the installed command on ten hours of video against one, with the same script."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import imageio_ffmpeg

from benchmarks.footage import DURATION, hour_of_video
from benchmarks.reference import investigation, write_subtitles
from benchmarks.row import Row
from support.process import BIN
from support.provider import Provider

MOST_MEGABYTES, MOST_GROWTH = 500, 1.3
# A child's peak counts its parent's size at the fork, so a small process starts it and reports.
_PEAK_OF = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def measure(workdir: Path) -> list[Row]:
    hour = hour_of_video(workdir)
    ten_hours = _repeated(hour, 10)
    rows = []
    for sampling in ("even", "distinct"):
        one, ten = (
            _peak_megabytes(hour, DURATION, sampling),
            _peak_megabytes(ten_hours, 10 * DURATION, sampling),
        )
        rows.append(
            Row(
                f"Peak memory, 10 hours against 1, {sampling} sampling",
                f"{ten:.0f} MB against {one:.0f} MB, {ten / one:.2f}×",
                f"{MOST_GROWTH}× and {MOST_MEGABYTES} MB",
                ten <= MOST_GROWTH * one and ten < MOST_MEGABYTES,
            )
        )
    return rows


def _repeated(video: Path, times: int) -> Path:
    path = video.with_stem(f"{video.stem}-x{times}")
    if not path.exists():
        partial = path.with_suffix(".partial.mp4")
        arguments = ["-v", "error", "-y", "-stream_loop", str(times - 1), "-i", video, "-c", "copy", partial]
        subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), *arguments], check=True)
        partial.replace(path)
    return path


def _peak_megabytes(video: Path, seconds: int, sampling: str) -> float:
    with tempfile.TemporaryDirectory() as home, Provider(investigation(seconds, sampling)) as server:
        subtitles = write_subtitles(Path(home) / "words.json", seconds)
        command = [
            BIN / "videoloop",
            "ask",
            video,
            "What happens?",
            "--subtitles",
            subtitles,
            *server.flags(),
        ]
        peak = subprocess.check_output(
            [sys.executable, "-c", _PEAK_OF, *command], env=os.environ | {"VIDEOLOOP_HOME": home}
        )
    return int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6
