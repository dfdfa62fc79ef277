"""What to search for, and which of the moments that come back to look at."""

from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest

from videoloop.memory.observations import SearchHit
from videoloop.models.embedded.findings import WORDS
from videoloop.models.embedded.plan import QuestionKind, SearchPlan
from videoloop.models.embedded.times import gap

CLOSE_LOOKS = 3
"""The moments of a question that the model reads. Each takes seconds."""
OPTION_LOOKS = 2
GLANCES = 12

_CLEAR = 0.64
"""The index's score from which a thing is very likely there."""
_SOME_WORDS = 0.3
_RIVAL = 0.12
_SAME_MOMENT_SECONDS = 4


def queries_for(plan: SearchPlan, options: Sequence[str]) -> list[str]:
    """A picture of the right option is often easier to find than one of the question."""
    others = [*plan.things, *sorted(options)] if plan.kind is QuestionKind.DIRECT else []
    return list(dict.fromkeys([*plan.targets, *others]))


def doubts(plan: SearchPlan, hits: Sequence[SearchHit]) -> list[str]:
    """What a frame must be seen to show, since the search could not vouch for it."""
    return [*_unfound(plan.things, hits), *[WORDS] * plan.needs_words]


def _unfound(things: Sequence[str], hits: Sequence[SearchHit]) -> list[str]:
    return [thing for thing in things if not any(hit.query == thing and hit.score >= _CLEAR for hit in hits)]


def times_to_look(
    plan: SearchPlan, hits: Sequence[SearchHit], options: Sequence[str], link: str
) -> list[float]:
    def of(source: str, queries: Sequence[str], least: float = 0) -> list[SearchHit]:
        found = (hit for hit in hits if hit.source == source and hit.query in queries and hit.score >= least)
        return sorted(found, key=lambda hit: -hit.score)

    if plan.kind is QuestionKind.DIRECT:
        written = _apart([*of("text", [link])[:1], *of("text", plan.targets, _SOME_WORDS)])[:2]
        spells_one = any(
            hit.start <= time <= hit.end for hit in of("text", options, _CLEAR) for time in written
        )
        if written and (plan.needs_words or spells_one):
            return written
        pictured = _apart(of("picture", plan.targets))[: CLOSE_LOOKS - len(written)]
        if plan.things and _unfound(plan.things, hits) == list(plan.things):
            pictured = pictured[:2]
        return list(dict.fromkeys([*written, *pictured]))

    each = []
    for target in plan.targets[plan.kind is QuestionKind.DURING :]:
        seen = of("picture", [target])
        rivals = [hit for hit in seen if hit.score >= seen[0].score - _RIVAL]
        each.append(_apart([*of("text", [target], _CLEAR), *rivals]))
    times = dict.fromkeys(time for time in chain(*zip_longest(*each)) if time is not None)
    return list(times)[: GLANCES if plan.compares else CLOSE_LOOKS]


def times_of_options(hits: Sequence[SearchHit], options: Sequence[str]) -> list[float]:
    clear = (hit for hit in hits if hit.source == "picture" and hit.query in options and hit.score >= _CLEAR)
    best = {hit.query: hit for hit in sorted(clear, key=lambda hit: hit.score)}
    return _apart(sorted(best.values(), key=lambda hit: -hit.score))[:OPTION_LOOKS]


def _apart(hits: Iterable[SearchHit]) -> list[float]:
    """One time for hits that touch, so that a long scene is one occurrence."""
    times: list[float] = []
    passed: list[SearchHit] = []
    for hit in hits:
        if all(gap((hit.start, hit.end), (one.start, one.end)) > _SAME_MOMENT_SECONDS for one in passed):
            times.append(round(hit.time, 2))
        passed.append(hit)
    return times
