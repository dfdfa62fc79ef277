"""SEARCH: the moments of the video's index that best match some words."""

import itertools
from collections.abc import Iterator, Sequence

from pydantic import Field

from videoloop.index import (
    NEEDS_LOCAL,
    PART_NAMES,
    SOURCES,
    Gaps,
    Query,
    Source,
    build_sources,
    has_encoders,
    search_video,
    seconds_to_build,
)
from videoloop.memory.coverage import Coverage, merge
from videoloop.memory.observations import SearchHit, SearchResults
from videoloop.memory.steps import Meta
from videoloop.settings import LOCAL
from videoloop.tools.action import Action, Seconds
from videoloop.tools.base import Observation, Tool, ToolContext, ToolError, with_notes
from videoloop.tools.speakers import SpeakerLabel, by, chosen_labels, without_speakers
from videoloop.utils.text import Span, excerpt, one_line, plural, span

MOMENTS = 8
CONTEXT_SECONDS = 10
"""The embedded model also gets the speech on either side of a hit, where an answer may go on."""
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
    context_seconds = 0
    if action.meta and action.meta.queries:
        context_seconds = CONTEXT_SECONDS
        hits = list(_nearest(action.meta, (start, end), context, gaps))
        found = f"the nearest moments to {plural(len({*action.meta.queries, *action.meta.scenes}), 'phrase')}"
        best = {hit.query: hit for hit in sorted(hits, key=lambda hit: hit.score)}
        lines = [f"Searched {span(start, end)}: {found}."]
        lines += [f"{_line(hit)} ({hit.score:.2f} for {query!r})" for query, hit in reversed(best.items())]
    else:
        hits = _hits(
            Query(action.query, progress=context.progress), (start, end), context, gaps, speakers=labels
        )
        found = f"{plural(len(hits), 'moment')}{by(labels)} for {excerpt(one_line(action.query), 100)!r}"
        lines = [f"Searched {span(start, end)}: {found}{', best first' if hits else ''}.", *map(_line, hits)]
    said = [hit for hit in hits if hit.source == "speech"]
    around = [(max(start, hit.start - context_seconds), min(end, hit.end + context_seconds)) for hit in said]
    cues = {cue for part in around if transcript for cue in transcript.known(*part)}
    cues = {cue for cue in cues if not labels or cue.speaker in labels}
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


def _hits(
    query: Query,
    asked: Span,
    context: ToolContext,
    gaps: Gaps,
    sources: Sequence[Source] = SOURCES,
    strict: bool = True,
    speakers: Sequence[str] = (),
) -> list[SearchHit]:
    moments = search_video(
        context.video,
        context.transcript,
        query,
        sources=sources,
        start=asked[0],
        end=asked[1],
        limit=MOMENTS,
        build=False,
        strict=strict,
        speakers=speakers,
        progress=context.progress,
        gaps=gaps,
    )
    return [
        SearchHit(
            start=one.start, end=one.end, time=one.instant, score=one.score, source=one.source, text=one.text
        )
        for one in moments
    ]


def _nearest(meta: Meta, asked: Span, context: ToolContext, gaps: Gaps) -> Iterator[SearchHit]:
    """For the embedded model, which weighs weak hits itself. No source crowds out another."""
    for text in dict.fromkeys([*meta.queries, *meta.scenes]):
        if text in meta.pictured:
            query = Query(image=context.question.images[0].jpeg, progress=context.progress)
        else:
            query = Query(text, progress=context.progress)
        for source in SOURCES:
            if text in (meta.scenes if source == "picture" else meta.queries):
                for hit in _hits(query, asked, context, gaps, [source], strict=False):
                    yield hit.model_copy(update={"query": text})


def _within_wait(
    context: ToolContext, asked: Span, sources: Sequence[Source] = SOURCES
) -> tuple[list[Source], list[Source]]:
    """The sources that can be ready within `index_wait`, quickest first, and those that cannot."""
    seconds = seconds_to_build(context.video, context.transcript, start=asked[0], end=asked[1])
    quickest = sorted((source for source in seconds if source in sources), key=seconds.__getitem__)
    if context.settings.model == LOCAL:  # It has no other way to find things.
        return quickest, []
    totals = itertools.accumulate(map(seconds.__getitem__, quickest))
    ready = sum(total <= context.settings.index_wait for total in totals)
    return quickest[:ready], quickest[ready:]


def _line(hit: SearchHit) -> str:
    where = span(round(hit.start, 1), round(hit.end, 1))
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
    if settings.preset == "paper" or settings.mode_spec.single_pass or _has_something_to_search(context):
        return []
    if not _within_wait(context, context.bounds)[1]:  # An index would hold nothing.
        return []
    return [f"The search tool is withheld, because the video is not indexed. {_INDEX_FIRST}"]


def _has_something_to_search(context: ToolContext) -> bool:
    (start, end), transcript = context.bounds, context.transcript
    has_words = transcript is not None and transcript.pending(start, end) < (end - start) / 2
    return has_words or bool(_within_wait(context, context.bounds)[0])


SEARCH = Tool(
    Search,
    search,
    available=_has_something_to_search,
    withheld=without_speakers,
    without_picture=_WORDS_ONLY,
    returns_speech=True,
)
