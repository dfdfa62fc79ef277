"""The briefing: what is at hand before the first step. It waits for no slow work."""

import contextlib
import itertools
import math
from collections.abc import Collection, Iterator, Sequence

from pydantic import ConfigDict, TypeAdapter

from videoloop.errors import VideoLoopError
from videoloop.index import Gaps, Moment, Query, Source, search_video
from videoloop.index.moments import LONGEST
from videoloop.media.frames.sampling import frames_spread
from videoloop.media.frames.sheets import Sheet, contact_sheets
from videoloop.media.languages import language_name
from videoloop.media.video.info import Video
from videoloop.memory.coverage import Coverage
from videoloop.memory.steps import BRIEFING, SearchResults
from videoloop.tools.base import Image, Observation, ToolContext
from videoloop.tools.search import describe_hit, search_hit
from videoloop.tools.transcribe import Page
from videoloop.utils.text import Span, plural, span

SHEETS, TILES, TILE_SIDE = 3, 16, 512
CLOSEST_TILES_SECONDS = 2
# It is sent again with each of the first steps. This is about a quarter of an hour of talk.
SHORT_CHARACTERS = 16_000
PASSAGES, PASSAGES_CHARACTERS = 8, 6000
# The line that matches a question is often the one before its answer.
SECONDS_BEFORE, SECONDS_AFTER = 5, 12
LEADS = 4
_SHEETS = TypeAdapter(list[Sheet], config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))


def briefing(context: ToolContext, *, can_see: bool) -> Observation:
    """Its `telling` images are the sheets."""
    sheets, times = _overview(context) if can_see and context.video.picture else ([], [])
    question = context.question
    leads = [search_hit(found) for found in _found(context, question.text, ["picture", "text"], LEADS)]
    page = Page(context.budget.page_tokens, SHORT_CHARACTERS)
    said, read = _words(page, context)

    lines = []
    if times:
        apart = f", about {span(round((times[-1] - times[0]) / (len(times) - 1)))} apart" if times[1:] else ""
        lines.append(f"The sheets, shown only at step 1, hold {plural(len(times), 'frame')}{apart}.")
    if leads:
        lines += ["The index's likeliest moments, which nobody has looked at:", *map(describe_hit, leads)]
    counts = {"frame": len(times), "line": len(page.cues()), "lead": len(leads)}
    return Observation(
        text="\n".join([*lines, *said, *page.lines()]),
        summary=f"{BRIEFING}: {', '.join(plural(count, noun) for noun, count in counts.items())}",
        times=context.bounds,
        coverage=Coverage(frames=times, heard=page.heard(), read=read),
        data=SearchResults(moments=leads, cues=page.cues()),
        telling=sheets,
    )


def _overview(context: ToolContext) -> tuple[list[Image], list[float]]:
    start, end = context.bounds
    room = min(SHEETS, context.budget.other_images - len(context.question.images))
    count = min(room * TILES, math.ceil((end - start) / CLOSEST_TILES_SECONDS))
    sheets = _sheets(context.video, start, end, count)
    images = [
        Image(one.jpeg, context.folder.write_sheet(one.times[0], one.jpeg), one.label) for one in sheets
    ]
    return images, [round(time, 2) for one in sheets for time in one.times]


def _sheets(video: Video, start: float, end: float, count: int) -> list[Sheet]:
    """Those of the whole video are the same for every question, so they are kept."""
    name, is_whole = f"overview-v1-{count}.json", (start, end) == (0, video.duration)
    if is_whole and (kept := video.cache.get(name)):
        return _SHEETS.validate_json(kept)
    fetched = frames_spread(video, start, end, count, max_side=TILE_SIDE)
    if not (frames := fetched.frames):
        return []
    # Sharing the frames out evenly makes the tiles as large as they can be.
    sheets = contact_sheets(frames, math.ceil(len(frames) / math.ceil(len(frames) / TILES)))
    if is_whole and not fetched.problems:
        with contextlib.suppress(OSError):
            video.cache.put(name, _SHEETS.dump_json(sheets))
    return sheets


def _words(page: Page, context: ToolContext) -> tuple[list[str], list[Span]]:
    """Fills the page. Gives what to say of it, and the ranges that it holds in full."""
    if (transcript := context.transcript) is None:
        return ["There is no sound and there are no subtitles, so there is nothing to transcribe."], []
    cues, pending = transcript.known(*context.bounds), transcript.pending(*context.bounds)
    said = [f"{span(math.ceil(pending))} of sound has yet to be transcribed."] if pending else []
    is_whole = not (pending or transcript.is_damaged(*context.bounds))
    if not cues:
        return (["Nothing is said."], [context.bounds]) if is_whole else (said, [])

    size = f"{plural(len(cues), 'line')}, {plural(sum(len(cue.words) for cue in cues), 'character')}"
    size += f"; {language_name(language)}" if (language := transcript.language) else ""
    about = f"The transcript{'' if is_whole else ' so far'} ({transcript.source}; {size})"
    if page.holds(cues):
        page.filled(cues)
        return [*said, f"{about}, in full:"], [context.bounds] if is_whole else []
    page.characters_left = PASSAGES_CHARACTERS
    page.filled(cue for start, end in _passages(context) for cue in transcript.known(start, end))
    shown = "Only its likeliest passages follow:" if page.cues() else "None of it has the question's words."
    return [*said, f"{about} is too long to show. {shown}"], []


def _passages(context: ToolContext) -> Iterator[Span]:
    """Best first, taking turns with those that a follow-up builds on, which memory may never have held."""
    question = context.question
    earlier = question.earlier[-1] if question.earlier else None
    query = " ".join([question.text, *question.options, earlier.question if earlier else ""])
    found = _found(context, query, ["speech"], PASSAGES)
    cited = [one for one in earlier.evidence if "speech" in one.basis] if earlier else []
    for moment in filter(None, itertools.chain(*itertools.zip_longest(cited, found))):
        yield moment.start - SECONDS_BEFORE, min(moment.end, moment.start + LONGEST) + SECONDS_AFTER


def _found(context: ToolContext, query: str, sources: Collection[Source], limit: int) -> Sequence[Moment]:
    start, end = context.bounds
    return search_video(
        context.video,
        context.transcript,
        Query(query, progress=_give_up),
        sources=sources,
        start=start,
        end=end,
        limit=limit,
        build=False,
        strict=False,
        gaps=Gaps(),  # A part that fails gives no leads. A search would say why.
    )


def _give_up(activity: str, fraction: float) -> None:
    """An index's model reports progress only if it has yet to be downloaded or converted."""
    raise VideoLoopError(activity)
