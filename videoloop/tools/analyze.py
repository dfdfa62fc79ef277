"""ANALYZE: fetch frames or a clip, file them, and have the analyst answer a question about them."""

import bisect
import math
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Self

from pydantic import Field, model_validator

from videoloop.errors import InputError
from videoloop.index import has_encoders
from videoloop.media.cues import Cue
from videoloop.media.frames.extract import Frame, Frames, frames_at
from videoloop.media.frames.images import Crop, load_image
from videoloop.media.frames.sampling import Sampling, frames_in
from videoloop.memory.coverage import Coverage
from videoloop.memory.steps import cut_remark
from videoloop.settings import Detail
from videoloop.tools.annotations import annotated
from videoloop.tools.base import (
    MAX_TELLING_FRAMES,
    Action,
    AnalystInput,
    Image,
    Observation,
    Seconds,
    Tool,
    ToolContext,
    ToolError,
    VideoContext,
    with_notes,
)
from videoloop.tools.footage import LONGEST_CLIP, short_clip
from videoloop.tools.transcribe import Page, pinned_cues
from videoloop.utils.text import excerpt, one_line, plural, seconds, span
from videoloop.utils.threads import shared_pool

MAX_FRAMES = 32
DEFAULT_COUNT = 16
# Few frames usually mean a close look, and many a survey.
HIGH_DETAIL_UP_TO = 8
LONGEST_SIDE: dict[Detail, int] = {"low": 768, "high": 1280}
# The frames of one look share these seconds of speech, so a survey does not resend much of the transcript.
SPEECH_SECONDS_A_LOOK = 480
MOST_SPEECH_SECONDS_A_FRAME = 30
WRITERS = 8
_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png")


class Analyze(Action):
    """Have an analyst look at up to 32 frames. Give one of: timestamps; start, end and count; files."""

    tool = "analyze"

    question: str = Field(description="What to look for and report. The analyst knows nothing else.")
    timestamps: list[Seconds] = Field([], max_length=MAX_FRAMES, description="The frame on screen at each.")
    start: Seconds | None = None
    end: Seconds | None = None
    count: int | None = Field(None, ge=1, le=MAX_FRAMES)
    sampling: Sampling = Field(
        "even", description="distinct picks frames unlike each other and unlike those already seen."
    )
    files: list[str] = Field([], max_length=MAX_FRAMES, description="Images in the execute workspace.")
    detail: Detail | None = Field(
        None, description="low costs a quarter; use high for text and small things."
    )
    crop: list[float] = Field([], description="Zoom in: left, top, right, bottom, each from 0 to 1.")
    clip: bool = Field(
        False,
        description=f"Play start to end (up to {LONGEST_CLIP} s) with its sound, for what stills and "
        "words miss: motion, speed, tone of voice, music, noises. Shorter clips show quicker motion.",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.timestamps and self.files:
            raise ValueError("give timestamps or files, not both")
        if self.clip and (self.timestamps or self.files):
            raise ValueError("a clip takes start and end, not timestamps or files")
        if self.crop:
            left, top, right, bottom = self.crop if len(self.crop) == 4 else (0, 0, 0, 0)
            if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
                raise ValueError("crop is [left, top, right, bottom], as fractions from 0 to 1")
        return self


def analyze(action: Analyze, context: ToolContext) -> Observation:
    is_sound = _offers_clips(context) and not (context.video.picture or action.files or action.timestamps)
    return _play(action, context) if action.clip or is_sound else _look(action, context)


def _look(action: Analyze, context: ToolContext) -> Observation:
    count = len(action.timestamps or action.files) or action.count or DEFAULT_COUNT
    usual = "low" if count > HIGH_DETAIL_UP_TO else "high" if action.files else close_detail(context)
    detail = context.settings.detail or action.detail or usual
    if action.files:
        images, notes = _workspace_images(action, context, LONGEST_SIDE[detail])
    else:
        fetched = _video_frames(action, context, count, LONGEST_SIDE[detail])
        images, notes = file_frames(fetched, context), list(fetched.problems)
    if not images:
        raise ToolError(" ".join(["There is nothing to look at.", *notes]))

    speech = _nearby_speech(_times(images), context)
    request = cut_remark(action.question, context.budget.page_tokens)
    # Only a model that plans reads the annotations.
    annotates = context.settings.model_plans and context.settings.has_extras
    cuts = annotates and _is_survey(action)
    text = annotates and (cuts or action.detail == "high") and has_encoders()
    with annotated(images, context, cuts=cuts, text=text) as by_frame:
        analysis = context.analyst().describe(
            AnalystInput(request, images, speech, detail, context.question.images, action.meta)
        )
    seen = _times([image for image in images if image not in analysis.unseen])
    heard = [(cue.start, cue.end) for cue in speech] if seen and analysis.read_speech else []

    looked_at = _describe(images, action, detail)
    which = "" if cuts else _which(images, action)
    return Observation(
        text=with_notes([f"Looked at {looked_at}{which}.", analysis.text, *by_frame], notes),
        summary=f"analyze {looked_at}: {excerpt(one_line(action.question), 100)}",
        times=(min(seen), max(seen)) if seen else None,
        coverage=Coverage(frames=seen, heard=heard),
        data=analysis.notes,
        telling=analysis.telling[:MAX_TELLING_FRAMES],
    )


def _play(action: Analyze, context: ToolContext) -> Observation:
    if not _offers_clips(context):
        raise ToolError("Clips cannot be played in this run. Leave out `clip`.")
    asked, detail = context.range(action.start, action.end), context.settings.detail or action.detail or "low"
    max_side, crop = LONGEST_SIDE[detail], _crop(action)
    clip, coverage, notes = short_clip(context, asked, max_side, crop)
    speech = pinned_cues(context.transcript, context.coverage, context.settings)
    if context.transcript and not speech:
        speech = Page(context.budget.page_tokens).filled(context.transcript.known(*asked))
    request = cut_remark(action.question, context.budget.page_tokens)
    analysis = context.analyst().describe(
        AnalystInput(request, [], speech, detail, context.question.images, clip=clip)
    )

    sound = "with sound" if clip.has_sound else "no sound"
    manner = f"{clip.fps} fps, {detail} detail{', cropped' if crop else ''}, {sound}" if clip.fps else "sound"
    played = f"clip {span(*asked)} ({manner})"
    summary = f"analyze {played}: {excerpt(one_line(action.question), 100)}"
    if analysis.telling_times is None:
        return Observation(analysis.text, summary)
    stills = frames_at(context.video, analysis.telling_times, max_side=max_side, crop=crop)
    return Observation(
        text=with_notes([f"Played {played}.", analysis.text], notes),
        summary=summary,
        times=asked,
        coverage=coverage | Coverage(heard=[(cue.start, cue.end) for cue in speech]),
        telling=file_frames(stills, context),
    )


def close_detail(context: VideoContext) -> Detail:
    """High detail costs four times as much, and adds little to a picture that low detail holds whole."""
    picture = context.video.picture
    is_large = picture and max(picture.width, picture.height) > LONGEST_SIDE["low"]
    return context.settings.detail or ("high" if is_large else "low")


def file_frames(fetched: Frames, context: VideoContext) -> list[Image]:
    def file(frame: Frame) -> Image:
        return Image(
            frame.jpeg, context.folder.write_frame(frame.time, frame.jpeg), span(frame.time), frame.time
        )

    # Side by side, the writes share their waits for the disk.
    return list(shared_pool("write", WRITERS).map(file, fetched.frames))


def _video_frames(action: Analyze, context: ToolContext, count: int, max_side: int) -> Frames:
    video, crop = context.video, _crop(action)
    if action.timestamps:
        return _frames_within_bounds(action.timestamps, context, max_side, crop)
    return frames_in(
        video,
        context.range(action.start, action.end),
        count,
        action.sampling,
        seen=context.own_frames,  # Earlier questions looked for other things.
        bounds=context.question.bounds,
        max_side=max_side,
        crop=crop,
        progress=context.progress,
    )


def _frames_within_bounds(
    times: list[float], context: ToolContext, max_side: int, crop: Crop | None
) -> Frames:
    first, last = context.question.bounds or (-math.inf, math.inf)
    inside = [time for time in times if first <= time <= last]
    fetched = frames_at(context.video, inside, max_side=max_side, crop=crop)
    if inside == times:
        return fetched
    note = f"Times outside the range that the question is about, {span(first, last)}, are not shown."
    return Frames(fetched.frames, [*fetched.problems, note])


def _is_survey(action: Analyze) -> bool:
    return action.sampling == "distinct" and not (action.timestamps or action.files)


def _workspace_images(action: Analyze, context: ToolContext, max_side: int) -> tuple[list[Image], list[str]]:
    images, notes = [], []
    for number, name in enumerate(action.files, 1):
        artifact = context.workspace.get(PurePosixPath(name).as_posix())
        if artifact is None:
            notes.append(f"The workspace has no file {name!r}. Paths are relative to it.")
            continue
        try:
            jpeg = load_image(context.filesystem.locate(artifact), max_side=max_side, crop=_crop(action))
        except InputError:
            notes.append(f"{name!r} is not a JPEG or PNG image within the size limits.")
        else:
            images.append(Image(jpeg, context.folder.write(f"image-{number}.jpg", jpeg), one_line(name)))
    return images, notes


def _crop(action: Analyze) -> Crop | None:
    if not action.crop:
        return None
    left, top, right, bottom = action.crop
    return left, top, right, bottom


def _times(images: Sequence[Image]) -> list[float]:
    return [round(image.time, 2) for image in images if image.time is not None]


def _nearby_speech(times: list[float], context: ToolContext) -> list[Cue]:
    if pinned := pinned_cues(context.transcript, context.coverage, context.settings):
        return pinned
    if not (times and context.transcript):
        return []
    reach = min(MOST_SPEECH_SECONDS_A_FRAME, SPEECH_SECONDS_A_LOOK / len(times)) / 2
    known = context.transcript.known(min(times) - reach, max(times) + reach)
    in_order = sorted(times)
    near = [(distance, cue) for cue in known if (distance := _distance(cue, in_order)) <= reach]
    return Page(context.budget.page_tokens).filled(cue for _, cue in sorted(near))


def _distance(cue: Cue, sorted_times: list[float]) -> float:
    after = bisect.bisect_left(sorted_times, cue.start)
    neighbours = sorted_times[max(after - 1, 0) : after + 1]
    return min(max(cue.start - time, time - cue.end, 0) for time in neighbours)


def _describe(images: Sequence[Image], action: Analyze, detail: Detail) -> str:
    manner = f"{detail} detail" + (", cropped" if action.crop else "")
    if action.files:
        return f"{plural(len(images), 'workspace image')} ({manner})"
    times = _times(images)
    noun = "distinct frame" if _is_survey(action) else "frame"
    return f"{plural(len(images), noun)} in {span(min(times), max(times))} ({manner})"


def _which(images: Sequence[Image], action: Analyze) -> str:
    """Only what the policy cannot tell from its own action."""
    times = _times(images)
    if action.files or action.timestamps or len(times) == 1:
        return ""
    if action.sampling == "even":
        return f", about {span(round((times[-1] - times[0]) / (len(times) - 1), 1))} apart"
    return f": {', '.join(map(seconds, times))} s"


def _offers_clips(context: ToolContext) -> bool:
    return context.video_limits is not None and context.settings.has_extras


def _has_images(context: ToolContext) -> bool:
    return any(name.lower().endswith(_IMAGE_SUFFIXES) for name in context.workspace)


def _available(context: ToolContext) -> bool:
    return context.video.picture is not None or _offers_clips(context) or _has_images(context)


def _withheld(context: ToolContext) -> set[str]:
    withheld = set() if _offers_clips(context) else {"clip"}
    if context.video.picture is None:
        withheld |= {"timestamps", "count", "sampling"}
        withheld |= set() if _offers_clips(context) else {"start", "end"}
        withheld |= set() if _has_images(context) else {"files", "detail", "crop"}
    return withheld


ANALYZE = Tool(
    Analyze,
    analyze,
    available=_available,
    withheld=_withheld,
    without_picture="Ask an analyst about what the words do not tell. This file has sound only.",
    is_basic=True,
)
