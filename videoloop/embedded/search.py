"""The embedded model's `search`, which returns weak hits too, and the choice of frames from them."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, zip_longest

from videoloop.embedded.english import descriptions, plural_of
from videoloop.embedded.plan import Kind, Plan, plan_for, refers_to_picture
from videoloop.embedded.times import gap
from videoloop.index import SOURCES, Gaps, Query, Source, build_sources, search_video
from videoloop.index.scripts import unread_scripts
from videoloop.media.cues import Cue
from videoloop.memory.coverage import Coverage, merge
from videoloop.memory.steps import SearchHit, SearchResults
from videoloop.tools.base import Observation, ToolContext, with_notes
from videoloop.tools.search import SEARCH, Search, describe_hit, search_hit
from videoloop.utils.text import plural, span

CONTEXT_SECONDS = 11
"""The speech on either side of a hit is returned with it, since an answer may go on there."""
CLOSE_LOOKS, GLANCES = 3, 12

_MOMENTS = 8
_CLEAR, _SOME_WORDS = 0.64, 0.3
"""The index's scores from which a thing is very likely there, and from which text is worth reading."""
_RIVAL = 0.12
"""A moment that scores this much less than the best is not worth a look."""
_SAME_MOMENT_SECONDS = 4


def _search(action: Search, context: ToolContext) -> Observation:
    """Looks for all that the question needs, in each source apart, so that none crowds out another."""
    video, transcript, progress, gaps = context.video, context.transcript, context.progress, Gaps()
    plan, (start, end) = plan_for(context.question, video.duration), context.range(action.start, action.end)
    build_sources(video, transcript, SOURCES, start=start, end=end, progress=progress, gaps=gaps)
    hits = []
    for source in SOURCES:
        for text in queries(plan, source):
            pictured = source == "picture" and context.question.images and refers_to_picture(text)
            query = (
                Query("", context.question.images[0].jpeg, progress)
                if pictured
                else Query(text, None, progress)
            )
            moments = search_video(
                video,
                transcript,
                query,
                sources=[source],
                start=start,
                end=end,
                limit=_MOMENTS,
                build=False,
                strict=False,
                progress=progress,
                gaps=gaps,
            )
            hits += [search_hit(moment, text) for moment in moments]
    gaps.problems += unread_scripts(plan.question) if video.picture else []
    cues = transcript.known(start, end) if transcript else []
    is_silent = transcript and not cues and not transcript.pending(start, end)  # So nothing is left unread.
    if plan.counted and (said := list(_occurrences(plan.counted, cues))):
        hits = said
    elif plan.pointer and plan.spoken:  # What is said at a moment need share no word with the question.
        shown = [hit for hit in hits if hit.source != "speech" and hit.score > 0.5]
        hits += [hit.model_copy(update={"source": "speech", "score": 1}) for hit in _best(shown)[:1]]
    heard = [(hit.start, hit.end) for hit in hits if hit.source == "speech"]
    cues = [cue for cue in cues if any(gap((cue.start, cue.end), part) < CONTEXT_SECONDS for part in heard)]
    found = f"{span(start, end)}: {plural(len(hits), 'moment')}"
    best = {(hit.source, hit.query): hit for hit in reversed(hits)}
    return Observation(
        text=with_notes([f"Searched {found}.", *map(describe_hit, reversed(best.values()))], gaps.describe()),
        summary=f"search {found}",
        times=(start, end),
        coverage=Coverage(
            heard=merge((cue.start, cue.end) for cue in cues), read=[(start, end)] if is_silent else []
        ),
        data=SearchResults(moments=hits, cues=cues),
        warnings=gaps.describe(),
    )


WIDE_SEARCH = replace(SEARCH, run=_search)


def queries(plan: Plan, source: Source) -> list[str]:
    if source == "picture":
        is_asked = plan.kind is Kind.DETAIL and not plan.pointer
        return list(dict.fromkeys(descriptions(plan.question, plan.options) if is_asked else plan.targets))
    asked = [f"{plan.pointer} {plan.question}".strip()] if plan.kind in (Kind.DETAIL, Kind.NEIGHBOUR) else []
    with_options = [" ".join([*asked, *plan.options])] if asked else []
    return list(dict.fromkeys([*plan.targets, *asked, *with_options]))


def _occurrences(words: str, cues: Sequence[Cue]) -> Iterator[SearchHit]:
    """A hit for each time that the words are said, even twice in a line or across two. It has no query."""
    ends = list(accumulate(len(cue.words) + 1 for cue in cues))
    pattern = "|".join(r"[\W_]+".join(map(re.escape, form.split())) for form in (words, plural_of(words)))
    for found in re.finditer(rf"(?<!\w)(?:{pattern})(?!\w)", " ".join(cue.words for cue in cues), re.I):
        lines = cues[bisect_right(ends, found.start()) : bisect_right(ends, found.end() - 1) + 1]
        start, text = lines[0].start, " ".join(cue.text for cue in lines)
        yield SearchHit(start=start, end=lines[-1].end, time=start, score=1, source="speech", text=text)


def best_moments(hits: Sequence[SearchHit], source: Source, least: float = 0) -> list[SearchHit]:
    """Best first. Hits that touch are one, so that a long scene is one occurrence."""
    kept, passed = [], list[SearchHit]()
    for hit in _best(hit for hit in hits if hit.source == source and hit.score >= least):
        if all(gap((hit.start, hit.end), (one.start, one.end)) > _SAME_MOMENT_SECONDS for one in passed):
            kept.append(hit)
        passed.append(hit)
    return kept


def times_to_look(plan: Plan, hits: Sequence[SearchHit]) -> list[float]:
    def of(target: str) -> list[SearchHit]:
        return [hit for hit in hits if hit.query == target]

    if plan.kind is not Kind.DETAIL:
        each = [[*best_moments(of(one), "text", _CLEAR), *_rivals(of(one))] for one in plan.targets]
        times = dict.fromkeys(hit.time for hit in chain(*zip_longest(*each)) if hit)
        return list(times)[: CLOSE_LOOKS if plan.kind in (Kind.WHEN, Kind.PRESENT) else GLANCES]
    if plan.spoken is False and (said := best_moments(of(plan.pointer), "speech", _CLEAR)):
        return [said[0].time + 1]
    seen = _rivals(hits)
    # The frame that is most like the question need not be the one of its moment that answers.
    offsets = [(max((hit.end - hit.time) / 2, 1), -max((hit.time - hit.start) / 2, 1)) for hit in seen[:1]]
    others = [seen[0].time + round(by) for pair in offsets for by in sorted(pair, key=abs, reverse=True)]
    pictured = list(dict.fromkeys([*(hit.time for hit in seen), *others]))[:CLOSE_LOOKS]
    written = _best(hit for hit in hits if hit.source == "text" and hit.score >= _SOME_WORDS)
    return list(dict.fromkeys([*list(dict.fromkeys(hit.time for hit in written))[:2], *pictured]))


def _rivals(hits: Sequence[SearchHit]) -> list[SearchHit]:
    seen = best_moments(hits, "picture")
    return [hit for hit in seen if hit.score >= seen[0].score - _RIVAL]


def _best(hits: Iterable[SearchHit]) -> list[SearchHit]:
    return sorted(hits, key=lambda hit: -hit.score)
