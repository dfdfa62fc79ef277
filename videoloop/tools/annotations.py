"""What code can add beside each frame of a look: the cuts around it, and the text in it."""

import json
import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from videoloop.errors import VideoLoopError
from videoloop.index.screens import read_screens
from videoloop.media.frames.cuts import Edge, shots_around
from videoloop.media.frames.decoding import Deadline
from videoloop.media.frames.extract import rounded_up
from videoloop.media.video.info import Video
from videoloop.tools.base import Image, ToolContext
from videoloop.utils.allocator import return_freed_memory
from videoloop.utils.text import Span, excerpt, one_line, seconds, span

LEAST_SECONDS, MOST_SECONDS = 8, 60
"""The work goes on for as long as the analyst takes, within these bounds."""
TEXT_CHARACTERS = 4800
"""Shared by the frames of one look."""

log = logging.getLogger(__name__)


@contextmanager
def annotated(
    images: Sequence[Image], context: ToolContext, *, cuts: bool, text: bool
) -> Iterator[list[str]]:
    """Works while the block runs. When it has ended, the list holds the lines for the observation."""
    video, deadline, lines = context.video, Deadline(MOST_SECONDS), list[str]()
    times = [image.time or 0 for image in images]
    # Not a shared pool, in which one run's time would pass while it waited for another's.
    with ThreadPoolExecutor(2, "videoloop-annotate") as pool:
        shots = pool.submit(shots_around, video, times, deadline, context.question.bounds) if cuts else None
        screens = pool.submit(_read, video, images, deadline) if text else None
        try:
            yield lines
        except BaseException:
            deadline.seconds = 0
            raise
        deadline.seconds = LEAST_SECONDS
    if cuts or text:
        return_freed_memory()
    lines += _lines(
        images,
        [_shot(*edges, context.bounds) for edges in shots.result()] if shots else [],
        screens.result() if screens else [],
    )


def _read(video: Video, images: Sequence[Image], deadline: Deadline) -> list[list[str] | None]:
    """OpenCV does not import without libGL, and Tesseract can be broken. The look is of use even so."""
    try:
        return read_screens(video, [image.jpeg for image in images], deadline)
    except (ImportError, VideoLoopError) as error:
        log.warning("Text on screen is not read: %s", error)
        return []


def _lines(images: Sequence[Image], shots: list[str], screens: list[list[str] | None]) -> list[str]:
    """With shots, every frame has a line. `screens` has None for a frame that was not read."""
    texts = [one_line(" / ".join(rows or ())) for rows in screens]
    room = TEXT_CHARACTERS // max(1, len(set(texts) - {""}))
    lines, first_with = [], dict[str, Image]()
    for number, image in enumerate(images):
        facts = shots[number : number + 1]
        if texts and (text := texts[number]):
            first = first_with.setdefault(text, image)
            quoted = json.dumps(excerpt(text, room), ensure_ascii=False)
            facts.append(f"text {quoted}" if first is image else f"same text as {first.label}")
        if facts:
            lines.append(f"- {image.label}: {'; '.join(facts)}")
    if lines:
        lines.insert(0, "By frame" + (" (text is read by OCR, which can misread):" if first_with else ":"))
    if unread := [image.label for image, rows in zip(images, screens, strict=False) if rows is None]:
        lines.append(f"There was no time to read the text at {', '.join(unread)}.")
    return lines


def _shot(start: Edge, end: Edge, bounds: Span) -> str:
    return f"shot from {_edge(start, bounds, 'or earlier')} to {_edge(end, bounds, 'or later')}"


def _edge(edge: Edge, bounds: Span, beyond: str) -> str:
    """Nothing is told of what lies outside the range that the question is about."""
    time, other = (min(max(one, bounds[0]), bounds[1]) for one in (edge.time, edge.next_sample or 0))
    near = f"{seconds(rounded_up(time))} s"
    if time != edge.time:
        return f"{near} {beyond}"
    if edge.kind == "unknown":
        changes = edge.next_sample is not None and other != time
        return f"{near} {beyond}" + (f" (the view differs at {span(rounded_up(other))})" if changes else "")
    return near if edge.kind == "cut" else f"a dissolve near {near}"
