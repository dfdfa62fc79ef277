"""Options about order, time, count and presence. The models say where things are, and code compares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

from videoloop.embedded.findings import FOUND, Finding, ranked, score, sightings
from videoloop.embedded.plan import Kind, Plan, listed, phrase
from videoloop.embedded.times import count_in, gap, time_span
from videoloop.models.roles import PolicyInput
from videoloop.utils.text import clock, plural

ONWARDS = (2, 4, 6, 9, 13, 20, 28)
"""The seconds from a moment at which its neighbour is looked for."""
SAME_SCENE_SECONDS = 20
RETURN_SECONDS = 8
"""A thing that is sighted again after this long has come back."""


@dataclass(frozen=True)
class Conclusion:
    answer: str
    """An option's text, if there are options."""
    basis: Sequence[Finding]
    reason: str
    found: bool = True


def work_out(plan: Plan, findings: Sequence[Finding], given: PolicyInput) -> Conclusion | None:
    """None if the question is of another kind, or the findings do not settle it."""
    case = _Case(plan, findings, given)
    solvers: dict[Kind, Callable[[], Conclusion | None]] = {
        Kind.PLACE: case.place,
        Kind.SEQUENCE: case.sequence,
        Kind.PRECEDES: case.precedes,
        Kind.NEIGHBOUR: case.neighbour,
        Kind.MISSING: case.missing,
        Kind.PRESENT: case.present,
        Kind.WHEN: case.when,
        Kind.TIMES: case.times,
    }
    return solvers[plan.kind]() if findings and plan.options and plan.kind in solvers else None


class _Case:
    def __init__(self, plan: Plan, findings: Sequence[Finding], given: PolicyInput) -> None:
        self._plan = plan
        self._findings = findings
        self._given = given
        self._options = plan.options

    def place(self) -> Conclusion | None:
        timeline = self._timeline(-1 if self._plan.place < 0 else 0)
        if len(timeline) <= max(self._plan.place, 0):
            return None
        winner = list(timeline)[self._plan.place]
        return self._naming(
            winner,
            [timeline[winner], *timeline.values()],
            _told(timeline),
            len(timeline) == len(self._plan.targets),
        )

    def sequence(self) -> Conclusion | None:
        if len(timeline := self._timeline()) < 2:
            return None

        def pairs_in_order(option: str) -> int:
            times = [
                timeline[item].start for item in listed(option, self._given.question.text) if item in timeline
            ]
            return sum(earlier < later for earlier, later in combinations(times, 2))

        answer, has_all = max(self._options, key=pairs_in_order), len(timeline) == len(self._plan.targets)
        return Conclusion(answer, list(timeline.values()), _told(timeline), found=has_all)

    def precedes(self) -> Conclusion | None:
        if len(timeline := self._timeline()) < 2:
            return None
        holds = tuple(timeline) == self._plan.targets
        return self._naming("Yes" if holds else "No", list(timeline.values()), _told(timeline))

    def neighbour(self) -> Conclusion | None:
        """The nearest option on the asked side or, if none is found, the one that matches best there."""
        moment, targets = ranked(self._findings)[0], range(1, len(self._plan.targets))
        beside = [one for one in self._findings if (one.start - moment.start) * self._plan.place > 0]
        found = [(one, target) for target in targets for one in self._found(target) if one in beside]
        near = [(one, target) for target in targets for one in beside if not one.spoken]
        near = [pair for pair in near if gap(pair[0].span, moment.span) <= ONWARDS[-1]]
        if moment.spoken or not (found or near):
            return None
        if found:
            finding, target = min(found, key=lambda pair: gap(pair[0].span, moment.span))
        else:
            finding, target = max(near, key=lambda pair: pair[0].scores[pair[1]])
        timeline = {self._plan.targets[target]: finding, self._plan.targets[0]: moment}
        is_found = bool(found) and moment.scores[0] >= FOUND
        return self._naming(self._plan.targets[target], [finding, moment], _told(timeline), is_found)

    def missing(self) -> Conclusion | None:
        targets = range(len(self._plan.targets))
        absent = min(
            targets, key=lambda target: (bool(self._found(target)), self._best(target).scores[target])
        )
        return self._naming(self._plan.targets[absent], [], "This option matches least.", found=False)

    def present(self) -> Conclusion | None:
        if self._found(0):
            return self._naming("Yes", [self._best(0)], f"It is found at {clock(self._best(0).start)}.")
        return self._naming("No", [], "Nothing that was seen or read matches it.", found=False)

    def when(self) -> Conclusion | None:
        groups = _occurrences(sightings(self._findings, 0, self._plan.spoken), SAME_SCENE_SECONDS)
        spans = {option: time_span(option, self._given.bounds) or (0, 0) for option in self._options}
        if max(start for start, _ in spans.values()) > self._given.duration:
            return None  # These are times of day, to be read or heard.
        group = groups[self._plan.place]
        found = group[0].start, group[-1].end
        nearest = min(spans, key=lambda o: (gap(spans[o], found), abs(sum(spans[o]) / 2 - found[0])))
        return Conclusion(nearest, group[:1], f"It is found at {clock(found[0])}.", bool(self._found(0)))

    def times(self) -> Conclusion | None:
        # Once the index's own threshold is passed, all that match about as well count.
        matches = sightings(self._findings, 0, self._plan.spoken) if self._timeline() else []
        basis = [group[0] for group in _occurrences(matches, RETURN_SECONDS)]
        is_counted = bool(basis and basis[0].reply)
        basis, total = (matches, int(basis[0].reply)) if is_counted else (basis, len(basis))
        counts = {option: count for option in self._options if (count := count_in(option)) is not None}
        if not counts:
            return None
        # A missed occurrence is likelier than an imagined one, so a tie goes to the larger count.
        nearest = min(counts, key=lambda option: (abs(counts[option] - total), -counts[option]))
        return Conclusion(
            nearest, basis, f"It is found {plural(total, 'time')}.", counts[nearest] == total > 0
        )

    def _best(self, target: int) -> Finding:
        return ranked(self._findings, target, self._plan.spoken)[0]

    def _found(self, target: int) -> list[Finding]:
        matches = sightings(self._findings, target, self._plan.spoken)
        return [finding for finding in matches if score(finding, target, self._plan.spoken) >= FOUND]

    def _timeline(self, which: int = 0) -> dict[str, Finding]:
        """Each target at its first or last sighting, in the order of time."""
        moments = {
            name: matches[which]
            for target, name in enumerate(self._plan.targets)
            if (matches := sightings(self._findings, target, self._plan.spoken))
            and max(match.scores[target] for match in matches) > 0
        }
        return dict(sorted(moments.items(), key=lambda item: item[1].span))

    def _naming(
        self, answer: str, basis: Sequence[Finding], reason: str, found: bool = True
    ) -> Conclusion | None:
        for option in self._options:
            if phrase(option) == phrase(answer):
                return Conclusion(option, basis, reason, found)
        return None


def _occurrences(matches: Sequence[Finding], apart: float) -> list[list[Finding]]:
    groups: list[list[Finding]] = []
    for finding in matches:
        if groups and gap(groups[-1][-1].span, finding.span) <= apart:
            groups[-1].append(finding)
        else:
            groups.append([finding])
    return groups


def _told(timeline: dict[str, Finding]) -> str:
    return "Found " + ", ".join(f"{name} at {clock(found.start)}" for name, found in timeline.items()) + "."
