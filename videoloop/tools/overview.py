"""What native mode shows in its single pass: uniform frames and the transcript."""

from typing import NamedTuple

from videoloop.media.frames.sampling import frames_spread
from videoloop.memory.coverage import Coverage
from videoloop.memory.steps import PAGE_CHARACTERS
from videoloop.memory.stored import file_observation
from videoloop.tools.analyze import LONGEST_SIDE, file_frames
from videoloop.tools.base import Observation, ToolContext
from videoloop.tools.question import Image
from videoloop.tools.transcribe import Transcribe, transcribe

TRANSCRIPT_PAGES = 10


class Overview(NamedTuple):
    frames: list[Image]
    coverage: Coverage
    warnings: list[str]
    words: Observation | None = None


def overview(context: ToolContext) -> Overview:
    wanted = context.settings.native_frames
    count = max(1, min(wanted, context.budget.other_images - len(context.question.images)))
    max_side = LONGEST_SIDE[context.settings.detail or "high"]
    fetched = frames_spread(context.video, *context.bounds, count, max_side=max_side)
    coverage = Coverage(frames=[frame.time for frame in fetched.frames])
    warnings = list(fetched.problems) if context.video.picture else []
    if count < wanted and context.video.picture:
        warnings.append(f"The model's context or image limit leaves room for {count} of {wanted} frames.")
    if context.transcript is None:
        return Overview(file_frames(fetched, context), coverage, warnings)
    words = transcribe(Transcribe(), context, TRANSCRIPT_PAGES * PAGE_CHARACTERS)
    file_observation(context.folder, words.text, words.data)
    return Overview(file_frames(fetched, context), coverage | words.coverage, warnings, words)
