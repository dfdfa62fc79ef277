"""Words, said or written: which passages bear on the question, and the answer that one of them backs."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest

from videoloop.embedded import calibration
from videoloop.embedded.english import WRITTEN, has, lacks_amount, without_fillers
from videoloop.embedded.findings import FOUND, Finding
from videoloop.embedded.plan import Kind, Plan, means_any_speech
from videoloop.embedded.scorer import Scorer
from videoloop.embedded.search import CONTEXT_SECONDS, queries
from videoloop.media.cues import Cue
from videoloop.memory.steps import SearchHit, SearchResults
from videoloop.utils.fulltext import TextIndex
from videoloop.utils.terms import query_terms
from videoloop.utils.text import Span, excerpt, one_line

OUTLINE_PARTS = 8
PASSAGE_CHARACTERS, QUOTE_CHARACTERS = 1500, 300

_MOST_RANKED, _MOST_LISTED = 10, 20
_PAUSE_SECONDS, _QUOTED_SECONDS, _RANKED_SECONDS, _REACH_SECONDS = 4, 3, 5, 15
_SHORTEST_TERM = 5


def rank_speech(results: SearchResults, plan: Plan, scorer: Scorer) -> list[Finding]:
    """The passages that were found, with an answer from the best one if its readers agree."""
    said = [hit for hit in results.moments if hit.source == "speech"]
    if plan.counted and said and not said[0].query:
        count = str(len(said))
        return [_said(hit.start, hit.end, hit.text, (FOUND,), reply=count) for hit in said[:_MOST_LISTED]]
    is_read = plan.kind in (Kind.DETAIL, Kind.NEIGHBOUR)
    is_on_screen = (plan.pointer and plan.spoken is False) or has(WRITTEN, plan.question)
    stretches: list[tuple[float, float, SearchHit]] = []
    for hit in _apart(said)[: _MOST_RANKED if is_read else None]:
        if cues := _stretch(results.cues, hit, _RANKED_SECONDS):
            relevance = scorer.relevance(asked(plan), _plain(cues)) if is_read else 0
            stretches.append((merit(relevance, hit.score), relevance, hit))
    findings: list[Finding] = []
    for worth, relevance, hit in sorted(stretches, key=lambda stretch: -stretch[0]):
        # Wider than what was ranked, whose edge may cut "seventy five" to "five".
        cues = _stretch(results.cues, hit, CONTEXT_SECONDS)
        passage, reply = _by_turns(cues) if is_read else "", ""
        if not findings and plan.takes_phrase and not is_on_screen:
            reply = backed_reply(plan.question, _plain(cues), passage, relevance, scorer)
        quoted = _quoted(cues, reply, asked(plan) if is_read else hit.query)
        shown = _near(cues, (hit.start, hit.end), 0) or cues if is_read and not reply else quoted
        scores = (worth,) if plan.kind is Kind.DETAIL else _scores(_plain(shown), plan)
        end = max(cue.end for cue in shown)
        findings.append(_said(shown[0].start, end, _by_turns(quoted), scores, passage, reply))
    return findings


def rank_cues(cues: Sequence[Cue], plan: Plan, scorer: Scorer) -> list[Finding]:
    """As `rank_speech`, for words that no search has been through."""
    if plan.kind is Kind.OUTLINE:
        return [_said(cue.start, cue.end, cue.text, (FOUND,)) for cue in _typical_lines(cues)]
    index, wanted, hits = TextIndex(cue.text for cue in cues), queries(plan, "speech"), []
    spread = range(0, len(cues), len(cues) // _MOST_RANKED + 1)
    for rank in zip_longest(*(index.search(query, _MOST_RANKED) or spread for query in wanted)):
        for query, cue in (
            (query, cues[at]) for query, at in zip(wanted, rank, strict=True) if at is not None
        ):
            reach = {"start": cue.start - _REACH_SECONDS, "end": cue.end + _REACH_SECONDS, "time": cue.start}
            hits.append(
                SearchHit(**reach, score=share_in(cue.text, query), source="speech", text="", query=query)
            )
    return rank_speech(SearchResults(moments=hits, cues=list(cues)), plan, scorer)


def asked(plan: Plan) -> str:
    return f"{plan.pointer} {plan.question}".strip()


def merit(relevance: float, search_score: float) -> float:
    """A passage's score, on which FOUND means that it outranks any frame."""
    return round(FOUND + relevance + calibration.SEARCH_WEIGHT * search_score - calibration.RELEVANT, 1)


def backed_reply(question: str, words: str, passage: str, relevance: float, scorer: Scorer) -> str:
    """The writer's answer, if it is in the words and a second model supports it.

    `passage` is the same words with their speakers' labels, which are never an answer.
    """
    span = scorer.extract(question, words)
    has_span, is_relevant = span.score + relevance >= calibration.LEAST_STRENGTH, relevance > 0
    # Both readers would take the only colour in a passage for that of a thing which it never names.
    if not (is_relevant or (has_span and share_in(words, question))):
        return ""
    reply, likelihood = scorer.read(question, passage)
    if share_in(words, reply) < 1 or share_in(question, reply) == 1 or has("^(?:yes|yeah|no|oui|ja)$", reply):
        return ""
    if lacks_amount(question, reply):
        return ""
    is_sure = is_relevant and math.exp(likelihood) >= calibration.SURE_OF_WORDS
    return reply if is_sure or (has_span and agree(reply, span.text)) else ""


def agree(one: str, other: str) -> bool:
    """Whether either answer holds all the words of the other."""
    return 1 in (share_in(one, other), share_in(other, one))


def share_in(text: str, wanted: str) -> float:
    """The fraction of the uncommon words of `wanted` that the text holds, in any inflection."""
    index = TextIndex([text])
    words = query_terms(wanted)
    return sum(bool(index.search(word)) for word in words) / max(len(words), 1)


def shared_score(text: str, target: str) -> float:
    """Positive if the text holds most of the target's words."""
    return round(6 * FOUND * (share_in(text, target) - 0.5), 1)


def _scores(text: str, plan: Plan) -> tuple[float, ...]:
    return tuple(3 * FOUND if means_any_speech(one) else shared_score(text, one) for one in plan.targets)


def _said(
    start: float, end: float, text: str, scores: tuple[float, ...], passage: str = "", reply: str = ""
) -> Finding:
    text = excerpt(one_line(text), QUOTE_CHARACTERS)
    return Finding(
        start=start, end=end, source="speech", scores=scores, text=text, passage=passage, reply=reply
    )


def _apart(hits: Sequence[SearchHit]) -> list[SearchHit]:
    """Several queries find the same words."""
    kept: list[SearchHit] = []
    for hit in sorted(hits, key=lambda hit: -hit.score):
        if not any(one.start <= hit.time < one.end and hit.start <= one.time < hit.end for one in kept):
            kept.append(hit)
    return kept


def _stretch(cues: Sequence[Cue], hit: SearchHit, seconds: float) -> list[Cue]:
    """The speech around a hit's best line, up to a pause on either side."""
    stretch: list[Cue] = []
    for cue in _near(cues, (hit.start, hit.end), seconds):
        if stretch and cue.start - max(said.end for said in stretch) > _PAUSE_SECONDS:
            if cue.start > hit.time:
                break
            stretch = []
        stretch.append(cue)
    return [cue for cue in stretch if without_fillers(cue.words).strip()]


def _quoted(cues: Sequence[Cue], reply: str, question: str) -> list[Cue]:
    """The line with most of the reply, and then of the question, between its neighbours."""
    replied, wanted = set(query_terms(reply)), set(query_terms(question))

    def held(cue: Cue) -> tuple[int, int]:
        around = query_terms(_plain(_near(cues, (cue.start, cue.end), _QUOTED_SECONDS)))
        own = query_terms(cue.words)
        return len(replied.intersection(own)), len(wanted.intersection(around)) + len(
            wanted.intersection(own)
        )

    best = max(cues, key=held)
    at, near = cues.index(best), _near(cues, (best.start, best.end), _QUOTED_SECONDS)
    before = [cue for cue in cues[max(at - 1, 0) : at] if len(cue.text + best.text) < QUOTE_CHARACTERS]
    return [cue for cue in [*before, *cues[at : at + 2]] if cue in near]


def _near(cues: Sequence[Cue], span: Span, seconds: float) -> list[Cue]:
    return [cue for cue in cues if cue.end > span[0] - seconds and cue.start < span[1] + seconds]


def _plain(cues: Sequence[Cue]) -> str:
    return excerpt(one_line(" ".join(without_fillers(cue.words) for cue in cues)), PASSAGE_CHARACTERS)


def _by_turns(cues: Sequence[Cue]) -> str:
    """A speaker is named once a turn."""
    lines = [cues[0].text, *(b.words if a.speaker == b.speaker else b.text for a, b in pairwise(cues))]
    return excerpt(one_line(" ".join(map(without_fillers, lines))), PASSAGE_CHARACTERS)


def _typical_lines(cues: Sequence[Cue]) -> Iterator[Cue]:
    """From each part, the two lines with most of the words that recur there and are rare in the others."""

    def terms(cue: Cue) -> list[str]:
        return [term for term in query_terms(cue.words) if len(term) >= _SHORTEST_TERM]

    size = math.ceil(len(cues) / OUTLINE_PARTS) or 1
    parts = [cues[first : first + size] for first in range(0, len(cues), size)]
    counts = [Counter(term for cue in part for term in terms(cue)) for part in parts]
    spread = Counter(term for count in counts for term in count)
    for part, count in zip(parts, counts, strict=True):
        weights = {term: math.log(count[term]) * math.log((len(parts) + 1) / spread[term]) for term in count}
        runs = (part[at : at + 2] for at in range(len(part)))
        quotes = (Cue(run[0].start, run[-1].end, _plain(run)) for run in runs)
        yield max(quotes, key=lambda quote: sum(weights.get(term, 0) for term in terms(quote)))
