"""What native mode shows in its single pass: uniform frames and the transcript."""

from typing import NamedTuple

from videoloop.media.frames.sampling import frames_spread
from videoloop.memory.coverage import Coverage
from videoloop.memory.filesystem import OBSERVATION
from videoloop.memory.steps import PAGE_CHARACTERS
from videoloop.models.actions import Transcribe
from videoloop.models.roles import Image
from videoloop.tools.analyze import LONGEST_SIDE, file_frames
from videoloop.tools.base import Workbench
from videoloop.tools.transcribe import transcribe

TRANSCRIPT_PAGES = 10


class Overview(NamedTuple):
    frames: list[Image]
    transcript: str
    coverage: Coverage
    warnings: list[str]


def overview(bench: Workbench) -> Overview:
    wanted = bench.settings.native_frames
    count = max(1, min(wanted, bench.sizes.other_images - len(bench.question.images)))
    max_side = LONGEST_SIDE[bench.settings.detail or "high"]
    fetched = frames_spread(bench.video, 0, bench.video.duration, count, max_side=max_side)
    coverage = Coverage(frames=[frame.time for frame in fetched.frames])
    warnings = list(fetched.problems) if bench.video.picture else []
    if count < wanted and bench.video.picture:
        warnings.append(f"The model's context or image limit leaves room for {count} of {wanted} frames.")
    if bench.transcript is None:
        return Overview(file_frames(fetched, bench), "", coverage, warnings)
    words = transcribe(Transcribe(), bench, TRANSCRIPT_PAGES * PAGE_CHARACTERS)
    bench.folder.write(OBSERVATION, words.text)
    return Overview(file_frames(fetched, bench), words.text, coverage | words.coverage, warnings)
