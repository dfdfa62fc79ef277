"""SEARCH: the moments of the video's index that best match some words."""

import itertools
from collections.abc import Sequence

from pydantic import Field

from videoloop.index import (
    NEEDS_LOCAL,
    PART_NAMES,
    SOURCES,
    Gaps,
    Moment,
    Query,
    Source,
    build_sources,
    has_encoders,
    search_video,
    seconds_to_build,
)
from videoloop.index.scripts import unread_scripts
from videoloop.media.cues import Cue, cues_within
from videoloop.media.transcript import write_cues
from videoloop.memory.coverage import Coverage, merge
from videoloop.memory.steps import SearchHit, SearchResults
from videoloop.tools.base import Action, Observation, Seconds, Tool, ToolContext, ToolError, with_notes
from videoloop.tools.transcribe import SpeakerLabel, by, chosen_labels, without_speakers
from videoloop.utils.text import Span, excerpt, one_line, plural, span

MOMENTS = 8
_NAMES: dict[Source, str] = {"picture": "the picture", "speech": "speech", "text": "text on screen"}
_INDEX_FIRST = "Run `videoloop index` on the video first, or raise --index-wait."
_WORDS_ONLY = (
    "Find moments by what is said, in these words or others, for one thing a call. A hit is only a lead: "
    "read around it with transcribe. No hit does not prove absence."
)


class Search(Action):
    """Find moments by what is shown, said or written on screen. Try it before a survey, for one thing a call.
    A hit is only a lead: look at it with analyze before you trust or cite it. It misses small things and
    motion, so no hit does not prove absence.
    """

    tool = "search"

    query: str = Field(description="A short description, or words.")
    start: Seconds | None = None
    end: Seconds | None = None
    speaker: SpeakerLabel = None


def search(action: Search, context: ToolContext) -> Observation:
    if not action.query.strip():
        raise ToolError("The query is empty.")
    video, transcript = context.video, context.transcript
    start, end = context.range(action.start, action.end)
    labels = chosen_labels(action.speaker, context)
    sources: Sequence[Source] = ["speech"] if labels else SOURCES
    to_build, too_slow = _within_wait(context, (start, end), sources)
    gaps = Gaps()
    build_sources(video, transcript, to_build, start=start, end=end, progress=context.progress, gaps=gaps)
    moments = search_video(
        video,
        transcript,
        Query(action.query, progress=context.progress),
        start=start,
        end=end,
        limit=MOMENTS,
        build=False,
        speakers=labels,
        progress=context.progress,
        gaps=gaps,
    )
    gaps.problems += unread_scripts(action.query) if video.picture and "text" in sources else []
    hits = list(map(search_hit, moments))
    found = f"{plural(len(hits), 'moment')}{by(labels)} for {excerpt(one_line(action.query), 100)!r}"
    said = [hit for hit in hits if hit.source == "speech"]
    cues = {cue for hit in said if transcript for cue in transcript.known(hit.start, hit.end)}
    cues = {cue for cue in cues if not labels or cue.speaker in labels}
    more = " There may be more." * (len(hits) == MOMENTS)
    lines = [
        f"Searched {span(start, end)}: {found}{', best first' if hits else ''}.{more}",
        *(describe_hit(hit, sorted(cues)) for hit in hits),
    ]
    quoted = [(cue.start, cue.end) for cue in cues] if labels else [(hit.start, hit.end) for hit in said]
    return Observation(
        text=with_notes(
            lines, [*_gaps(context, (start, end), sources, to_build, too_slow), *gaps.describe()]
        ),
        summary=f"search {span(start, end)}: {found}",
        times=(start, end),
        # Words that are quoted have been read. No frame has been seen.
        coverage=Coverage(heard=merge(quoted)),
        data=SearchResults(moments=hits, cues=sorted(cues)),
        warnings=[*_left_out(too_slow), *gaps.describe()],
    )


def search_hit(found: Moment, query: str = "") -> SearchHit:
    what = {"score": found.score, "source": found.source, "text": found.text, "query": query}
    return SearchHit.model_validate({"start": found.start, "end": found.end, "time": found.instant, **what})


def _within_wait(
    context: ToolContext, asked: Span, sources: Sequence[Source] = SOURCES
) -> tuple[list[Source], list[Source]]:
    """The sources that can be ready within `index_wait`, quickest first, and those that cannot."""
    seconds = seconds_to_build(context.video, context.transcript, start=asked[0], end=asked[1])
    quickest = sorted((source for source in seconds if source in sources), key=seconds.__getitem__)
    totals = itertools.accumulate(map(seconds.__getitem__, quickest))
    ready = sum(total <= context.settings.longest_index_wait for total in totals)
    return quickest[:ready], quickest[ready:]


def describe_hit(hit: SearchHit, cues: Sequence[Cue] = ()) -> str:
    """With the `cues` that it covers, each line of a passage has its own time."""
    where = span(round(hit.start, 1), round(hit.end, 1))
    if hit.source == "speech" and (lines := cues_within(cues, hit.start, hit.end))[1:]:
        return f"- {where}, said:\n{write_cues(lines)}"
    if hit.source == "speech":
        return f"- {where}, said: {one_line(hit.text)}"
    what = f"on screen: {excerpt(one_line(hit.text), 300)}" if hit.text else "the picture may show it"
    return f"- {where}, best at {span(round(hit.time, 1))}, {what}"


def _gaps(
    context: ToolContext, asked: Span, sources: Sequence[Source], ready: list[Source], too_slow: list[Source]
) -> list[str]:
    """What the policy must not take for absence."""
    notes = []
    if "speech" in too_slow and context.transcript:
        unheard = context.transcript.pending(*asked)
        notes.append(
            "speech that is not yet transcribed was not searched."
            if unheard
            else "speech was matched by word, not meaning."
        )
    unsearched = [_NAMES[one] for one in sources if one != "speech" and one not in ready]
    if unsearched and context.video.picture:
        notes.append(
            f"not indexed here, and so not searched in full: {' and '.join(unsearched)}. Look with analyze."
        )
    return notes


def _left_out(too_slow: Sequence[Source]) -> list[str]:
    if not has_encoders():
        return [NEEDS_LOCAL]
    names = ", ".join(PART_NAMES[source] for source in SOURCES if source in too_slow)
    return [f"Not indexed, and so not searched in full: {names}. {_INDEX_FIRST}"] if names else []


def index_warnings(context: ToolContext) -> list[str]:
    """For the start of a run whose model could search, if only the video were indexed."""
    settings = context.settings
    if not settings.has_extras or settings.mode_spec.single_pass or _has_something_to_search(context):
        return []
    if not _within_wait(context, context.bounds)[1]:  # An index would hold nothing.
        return []
    return [f"The search tool is withheld, because the video is not indexed. {_INDEX_FIRST}"]


def _has_something_to_search(context: ToolContext) -> bool:
    (start, end), transcript = context.bounds, context.transcript
    has_words = transcript is not None and (
        transcript.pending(start, end) < (end - start) / 2 or bool(transcript.known(start, end))
    )
    return has_words or bool(_within_wait(context, context.bounds)[0])


SEARCH = Tool(
    Search,
    search,
    available=_has_something_to_search,
    withheld=without_speakers,
    without_picture=_WORDS_ONLY,
    returns_speech=True,
)
