"""What native mode shows in its single pass: uniform frames and the transcript."""

from videoloop.media.sampling import frames_spread
from videoloop.memory.coverage import Coverage
from videoloop.memory.filesystem import OBSERVATION
from videoloop.models.actions import Transcribe
from videoloop.models.roles import Image
from videoloop.tools.analyze import LONGEST_SIDE, file_frames
from videoloop.tools.page import PAGE_CHARACTERS
from videoloop.tools.transcribe import transcribe
from videoloop.tools.workbench import Workbench

TRANSCRIPT_PAGES = 10


def overview(bench: Workbench) -> tuple[list[Image], str, Coverage]:
    count = min(bench.settings.native_frames, bench.sizes.other_images - len(bench.question.images))
    max_side = LONGEST_SIDE[bench.settings.detail or "high"]
    fetched = frames_spread(bench.video, 0, bench.video.duration, max(1, count), max_side=max_side)
    coverage = Coverage(frames=[frame.time for frame in fetched.frames])
    if bench.transcript is None:
        return file_frames(fetched, bench), "", coverage
    words = transcribe(Transcribe(), bench, TRANSCRIPT_PAGES * PAGE_CHARACTERS)
    bench.folder.write(OBSERVATION, words.text)
    return file_frames(fetched, bench), words.text, coverage | words.coverage
