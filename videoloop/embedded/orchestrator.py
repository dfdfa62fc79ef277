"""The orchestrator: memory keeps the best findings, pins their frames, and drops the rest."""

from collections.abc import Iterator, Sequence

from videoloop.embedded.findings import Finding, Task, distinct, in_entry, in_observation, ranked, sightings
from videoloop.embedded.plan import Kind, Plan, plan_for
from videoloop.embedded.scorer import Scorer
from videoloop.embedded.words import rank_cues, rank_speech
from videoloop.memory.document import MAX_KEYFRAMES, Memory
from videoloop.memory.edits import UNPIN, Edit
from videoloop.memory.steps import ObservationData, SearchResults, TranscriptPage
from videoloop.models.roles import OrchestratorInput
from videoloop.tools.execute import Execute
from videoloop.tools.search import Search
from videoloop.utils.text import excerpt, one_line, seconds

FOREIGN_CHARACTERS = 1200
_KEPT = 4
"""Of frames, and of passages."""


class EmbeddedOrchestrator:
    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer

    def revise(self, revision: OrchestratorInput) -> list[Edit]:
        if revision.rejected:
            return []
        task, memory = Task.of(revision.step), revision.memory
        plan = task.plan if task else plan_for(revision.question, 0)
        held = [found for entry in memory.evidence if (found := in_entry(entry, plan))]
        if revision.excess:  # The weaker half goes. Eviction does whatever more is needed.
            kept = _by_importance(plan, held)[: max(len(plan.targets), len(held) // 2)]
            return list(_edits(memory, plan, kept))
        data = revision.data_of(revision.step)
        new = in_observation(data) if task else []
        new += in_speech(data, plan, self._scorer)
        # A search starts afresh after a hint, and the old scores were for something else.
        if task and revision.step.tool == Search.tool:
            held = []
        elif not new:
            return _file_as_it_is(revision)
        return list(_edits(memory, plan, _worth_keeping(plan, distinct([*held, *new]))))


def in_speech(data: ObservationData | None, plan: Plan, scorer: Scorer) -> list[Finding]:
    if isinstance(data, SearchResults):
        return rank_speech(data, plan, scorer)
    return rank_cues(data.cues, plan, scorer) if isinstance(data, TranscriptPage) else []


def _worth_keeping(plan: Plan, findings: Sequence[Finding]) -> list[Finding]:
    if plan.kind in (Kind.OUTLINE, Kind.NEIGHBOUR):
        return list(findings)
    kept = [finding for finding in findings if finding.reply or finding.votes]
    for target in range(len(plan.targets)):
        kept += sightings(findings, target, plan.spoken)
        for spoken in (False, True):
            alike = [finding for finding in findings if finding.spoken == spoken]
            kept += ranked(alike, target)[: max(1, _KEPT // len(plan.targets))]
    return distinct(kept)


def _by_importance(plan: Plan, findings: Sequence[Finding]) -> list[Finding]:
    bests = [best for target in range(len(plan.targets)) for best in ranked(findings, target)[:1]]
    rest = sorted(findings, key=lambda finding: -max(finding.scores))
    return list(dict.fromkeys([*(finding for finding in rest if finding.reply), *bests, *rest]))


def _edits(memory: Memory, plan: Plan, kept: Sequence[Finding]) -> Iterator[Edit]:
    pinned = [finding for finding in _by_importance(plan, kept) if not finding.spoken][:MAX_KEYFRAMES]
    frames = {finding: seconds(finding.start) for finding in pinned}
    held = [in_entry(entry, plan) for entry in memory.evidence]
    for entry, finding in zip(memory.evidence, held, strict=True):
        if entry.question:  # An earlier question's keyframes would crowd out this one's.
            if entry.frame:
                yield Edit(op="UPDATE", section="evidence", id=entry.id, frame=UNPIN)
        elif entry.meta is not None and finding not in kept:
            yield Edit(op="DELETE", section="evidence", id=entry.id)
        elif finding and (finding in frames) != bool(entry.frame):
            yield Edit(op="UPDATE", section="evidence", id=entry.id, frame=frames.get(finding, UNPIN))
    for finding in kept:
        if finding not in held:
            yield Edit(
                op="APPEND",
                section="evidence",
                text=finding.render(),
                meta=finding.model_dump(mode="json"),
                start=finding.start,
                end=finding.end,
                frame=frames.get(finding),
            )


def _file_as_it_is(revision: OrchestratorInput) -> list[Edit]:
    """What a chat model saw or computed is kept in its own words, which are better than this model's."""
    if revision.step.meta or not (revision.frames or revision.step.tool == Execute.tool):
        return []
    kept = excerpt(one_line(revision.step.observation), FOREIGN_CHARACTERS)
    frame, start = (revision.frames[0].path, revision.frames[0].time) if revision.frames else (None, None)
    return [Edit(op="APPEND", section="evidence", text=kept, frame=frame, start=start)]
