"""Where to look and listen next, given what has matched so far."""

from collections.abc import Sequence

import numpy as np

from videoloop.media.frames.shots import ShotIndex
from videoloop.models.embedded.findings import FOUND, Finding
from videoloop.models.embedded.plan import QuestionKind, SearchPlan
from videoloop.models.embedded.ranking import SAME_SCENE_SECONDS, anchor, middle, ranked, witnesses
from videoloop.models.embedded.times import gap
from videoloop.models.roles import PolicyInput
from videoloop.utils.text import Span

CLOSER_FRAMES = 6

# A survey's frame often opens its shot, so more of these lie after it than before.
_AROUND = (2, -2, 3.5)
_ONWARDS = (3, 8, 16, 28, 45)
_ALIKE_LEVELS = 12
_CONTENDING = 0.25


def closer_times(plan: SearchPlan, findings: Sequence[Finding], situation: PolicyInput) -> list[float]:
    seen = [finding.start for finding in findings if not finding.spoken]
    times = [
        round(time, 2) for time in _candidates(plan, findings, situation) if 0 <= time < situation.duration
    ]
    new = [time for time in dict.fromkeys(times) if all(abs(time - other) > 0.5 for other in seen)]
    return sorted(new[:CLOSER_FRAMES])


def span_to_hear(plan: SearchPlan, findings: Sequence[Finding]) -> Span | None:
    """The words at the question's moment, which need not share any with the question."""
    if plan.spoken is False or not (moment := anchor(plan, findings)):
        return None
    if plan.kind is QuestionKind.DURING:
        return None if moment.spoken else (moment.start - 5, moment.end + 15)
    if plan.place > 0:
        return moment.end, moment.end + SAME_SCENE_SECONDS
    return moment.start - SAME_SCENE_SECONDS, moment.start


def _candidates(plan: SearchPlan, findings: Sequence[Finding], situation: PolicyInput) -> list[float]:
    """The most useful first."""
    if moment := anchor(plan, findings):
        if plan.spoken:
            return []
        centre = middle(moment.span)
        if plan.kind is QuestionKind.NEIGHBOUR:
            return [centre + plan.place * offset for offset in _ONWARDS]
        return [centre, centre - 1.5, centre + 1.5]
    if plan.kind is QuestionKind.DIRECT:
        return _around_the_best(witnesses(plan, findings))
    bests = [
        (best, target)
        for target in range(len(plan.targets))
        for best in ranked(findings, target, plan.spoken)[:1]
    ]
    frames = [(best.start, best.scores[target]) for best, target in bests if not best.spoken]
    doubtful = [time + _AROUND[0] for time, score in frames if score < 2 * FOUND]
    if situation.shots is None or plan.kind in (QuestionKind.PRESENT, QuestionKind.MISSING):
        return doubtful
    index = situation.shots()
    each = CLOSER_FRAMES // len(plan.targets) or 1
    return [*doubtful, *(repeat for time, _ in frames for repeat in _repeats(index, time)[:each])]


def _around_the_best(best: Sequence[tuple[Finding, float]]) -> list[float]:
    frames = [finding for finding, share in best if not finding.spoken and share >= _CONTENDING]
    if not frames:
        return []
    first, *others = frames
    elsewhere = [other for other in others if gap(other.span, first.span) > SAME_SCENE_SECONDS]
    return [*(first.start + offset for offset in _AROUND), *(other.start + _AROUND[0] for other in elsewhere)]


def _repeats(index: ShotIndex, time: float) -> list[float]:
    """Other shots that look like this moment, the most alike first. A survey avoids just those."""
    if not len(index.times):
        return []
    look = index.looks[max(0, int(np.searchsorted(index.times, time + 0.01)) - 1)].astype(np.float32)
    distances = np.array([np.sqrt(np.square(other - look).mean()) for other in index.looks])
    taken = [time]
    for sample in np.argsort(distances, kind="stable")[: np.count_nonzero(distances < _ALIKE_LEVELS)]:
        candidate = float(index.times[sample])
        shot = index.shot_at(candidate)
        if all(
            abs(candidate - other) > SAME_SCENE_SECONDS and index.shot_at(other) != shot for other in taken
        ):
            taken.append(candidate)
        if len(taken) > CLOSER_FRAMES:
            break
    return taken[1:]
