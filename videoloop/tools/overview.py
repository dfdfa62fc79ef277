"""What native mode shows in its single pass: uniform frames and the transcript, or the video itself."""

from typing import NamedTuple

from videoloop.media.frames.sampling import frames_spread
from videoloop.memory.coverage import Coverage
from videoloop.memory.steps import PAGE_CHARACTERS
from videoloop.tools.analyze import LONGEST_SIDE, file_frames
from videoloop.tools.base import Footage, Image, Observation, ToolContext
from videoloop.tools.footage import whole_video
from videoloop.tools.transcribe import Transcribe, transcribe

TRANSCRIPT_PAGES = 10


class Overview(NamedTuple):
    frames: list[Image]
    coverage: Coverage
    warnings: list[str]
    words: Observation | None = None
    footage: Footage | None = None


def overview(context: ToolContext, has_subtitles: bool) -> Overview:
    attaches = context.settings.native_video
    shown = _attached(context, has_subtitles) if attaches else _spread(context)
    # A model that hears the video is given its subtitles, but no speech is recognised for it.
    if context.transcript is None or (attaches and not has_subtitles):
        return shown
    known = context.transcript.warnings  # The run has these already.
    words = transcribe(Transcribe(), context, TRANSCRIPT_PAGES * PAGE_CHARACTERS)
    context.folder.write_observation(words.text, words.data)
    warnings = [*shown.warnings, *(warning for warning in words.warnings if warning not in known)]
    return shown._replace(coverage=shown.coverage | words.coverage, warnings=warnings, words=words)


def _attached(context: ToolContext, has_subtitles: bool) -> Overview:
    detail = context.settings.detail or "low"
    footage, coverage, warnings = whole_video(context, detail, LONGEST_SIDE[detail])
    # Of speech that was played, nothing is left unread.
    coverage |= Coverage(read=[] if has_subtitles else coverage.heard)
    return Overview([], coverage, warnings, footage=footage)


def _spread(context: ToolContext) -> Overview:
    wanted = context.settings.native_frames
    count = max(1, min(wanted, context.budget.other_images - len(context.question.images)))
    max_side = LONGEST_SIDE[context.settings.detail or "high"]
    fetched = frames_spread(context.video, *context.bounds, count, max_side=max_side)
    coverage = Coverage(frames=[frame.time for frame in fetched.frames])
    warnings = list(fetched.problems) if context.video.picture else []
    if count < wanted and context.video.picture:
        warnings.append(f"The model's context or image limit leaves room for {count} of {wanted} frames.")
    return Overview(file_frames(fetched, context), coverage, warnings)
