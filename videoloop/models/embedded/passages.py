"""Code proposes the passages of a transcript that share words with the question, and the model ranks them."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from videoloop.media.cues import Cue
from videoloop.models.embedded.findings import FOUND, Finding, rounded
from videoloop.models.embedded.plan import SearchPlan, means_any_speech
from videoloop.models.embedded.scorer import Scorer
from videoloop.utils.fulltext import TextIndex
from videoloop.utils.text import excerpt

MAX_PASSAGES = 12
PASSAGE_SECONDS = 25
PASSAGE_CHARACTERS = 600
PAUSE_SECONDS = 4
SHARED_WORDS_WEIGHT = 3

_SHORT_WORD = 3


def rank_cues(cues: Sequence[Cue], plan: SearchPlan, options: Sequence[str], scorer: Scorer) -> list[Finding]:
    passages = _propose(cues, [*plan.targets, *sorted(options)])
    texts = [passage.text for passage in passages]
    findings = []
    for passage, scores in zip(passages, scorer.match(texts, plan.targets), strict=True):
        adjusted = [
            _adjust(score, target, passage.text, options)
            for score, target in zip(scores, plan.targets, strict=True)
        ]
        findings.append(Finding(passage.start, passage.end, True, passage.text, rounded(adjusted)))
    return findings


def _adjust(score: float, target: str, text: str, options: Sequence[str]) -> float:
    """The model is less sure of words than of frames, so the words in common count too."""
    if means_any_speech(target):
        return 3 * FOUND
    shared = share_in(text, target)
    if target.endswith("?"):
        shared = max([shared, *((shared + share_in(text, option)) / 2 for option in options)])
    return score + SHARED_WORDS_WEIGHT * (2 * shared - 1)


def share_in(text: str, wanted: str) -> float:
    """The fraction of the longer words of `wanted` that the text holds, in any inflection."""
    index = TextIndex([text])
    words = re.findall(r"\w+", wanted)
    words = [word for word in words if len(word) > _SHORT_WORD] or words
    return sum(bool(index.search(word)) for word in words) / max(len(words), 1)


def _propose(cues: Sequence[Cue], queries: Sequence[str]) -> list[Cue]:
    """The best match of each query, then the second best, and so on; then cues from all over."""
    index = TextIndex(cue.text for cue in cues)
    rankings = [index.search(query)[:MAX_PASSAGES] for query in [" ".join(queries), *queries]]
    matches = [number for rank in zip_longest(*rankings) for number in rank if number is not None]
    spread = range(0, len(cues), max(1, len(cues) // MAX_PASSAGES))
    passages: list[Cue] = []
    taken: set[int] = set()
    for number in [*matches, *spread]:
        if number not in taken and len(passages) < MAX_PASSAGES:
            around = _around(cues, number)
            taken.update(around)
            text = excerpt(" ".join(cues[at].text for at in around), PASSAGE_CHARACTERS)
            passages.append(Cue(cues[around[0]].start, max(cues[at].end for at in around), text))
    return sorted(passages)


def _around(cues: Sequence[Cue], number: int) -> range:
    """A cue with the one after and the one before, where they are part of the same stretch of speech."""
    first = last = number
    if last + 1 < len(cues) and _joins(cues[first], cues[last], cues[last + 1], cues[last + 1]):
        last += 1
    if first > 0 and _joins(cues[first - 1], cues[first - 1], cues[first], cues[last]):
        first -= 1
    return range(first, last + 1)


def _joins(first: Cue, before: Cue, after: Cue, last: Cue) -> bool:
    return after.start - before.end <= PAUSE_SECONDS and last.end - first.start <= PASSAGE_SECONDS
