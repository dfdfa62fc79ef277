"""The policy: survey, read, search further, look closer, listen closer, answer."""

import json
import re
from collections.abc import Callable, Sequence

from videoloop.media.cues import Cue
from videoloop.memory.observations import TranscriptPage
from videoloop.memory.steps import Meta, Step
from videoloop.models.embedded.analyst import rank_frames
from videoloop.models.embedded.answering import Answering
from videoloop.models.embedded.closer import closer_times, span_to_hear
from videoloop.models.embedded.findings import Finding, distinct, in_entry, in_observation
from videoloop.models.embedded.passages import rank_cues
from videoloop.models.embedded.plan import plan_for
from videoloop.models.embedded.ranking import score
from videoloop.models.embedded.scorer import Scorer
from videoloop.models.roles import PolicyInput
from videoloop.tools.action import Action
from videoloop.tools.analyze import Analyze
from videoloop.tools.answer import Answer
from videoloop.tools.execute import Execute
from videoloop.tools.transcribe import Transcribe
from videoloop.utils.text import clock
from videoloop.utils.threads import cached_property

SURVEY_FRAMES = 26
FURTHER_FRAMES = 6
SECONDS_A_FRAME = 2
"""A short video gets fewer frames."""


class EmbeddedPolicy:
    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer

    def decide(self, situation: PolicyInput) -> Action:
        return _Turn(situation, self._scorer).action()


class _Turn:
    def __init__(self, situation: PolicyInput, scorer: Scorer) -> None:
        self._situation = situation
        self._scorer = scorer
        self._plan = plan_for(situation.question)

    def action(self) -> Action:
        if not self._situation.must_answer:
            for name, stage in self._stages_left():
                if action := stage():
                    meta = Meta(stage=name, targets=list(self._plan.targets))
                    return action.model_copy(update={"thought": f"{name}: {action.thought}", "meta": meta})
        return Answering(self._situation, self._plan, self._findings, self._scorer).answer()

    def _stages_left(self) -> list[tuple[str, Callable[[], Action | None]]]:
        """A step names its stage, so the newest step alone tells how far the run is."""
        opening = [("Survey", self._survey), ("Read", self._read)]
        stages = [
            *(opening[::-1] if self._plan.spoken else opening),
            ("Search further", self._search_further),
            ("Look closer", self._look_closer),
            ("Listen closer", self._listen_closer),
        ]
        if not self._situation.window:
            return stages
        last = self._situation.window[-1]
        if last.tool == Answer.tool:
            # The settings can refuse an answer until more work is done.
            return [(stages[-1][0], lambda: self._distinct(1, "the answer was refused.") or self._read())]
        names = [name for name, _ in stages]
        done, page = last.meta.stage if last.meta else "", self._situation.data_of(last)
        if done == "Read" and isinstance(page, TranscriptPage) and page.next_start is not None:
            more = Transcribe(thought="the transcript goes on.", start=page.next_start, skip=page.next_skip)
            return [(done, lambda: more)]
        return stages[names.index(done) + 1 :] if done in names else stages

    def _survey(self) -> Action | None:
        count = min(SURVEY_FRAMES, 4 + int(self._situation.duration / SECONDS_A_FRAME))
        return self._distinct(count, "score the most varied frames of the whole video.")

    def _read(self) -> Action | None:
        return (
            Transcribe(thought="rank the passages of the transcript.") if self._situation.has_words else None
        )

    def _search_further(self) -> Action | None:
        for number, target in enumerate(self._plan.targets):
            if all(score(finding, number) < 0 for finding in self._findings):
                return self._distinct(FURTHER_FRAMES, f'nothing matches "{target}" yet.')
        return None

    def _look_closer(self) -> Action | None:
        if not self._situation.has_picture or not (
            times := closer_times(self._plan, self._findings, self._situation)
        ):
            return None
        thought = f"the best matches point to {', '.join(map(clock, times))}."
        return Analyze(thought=thought, question=_request(self._plan.targets), timestamps=times, detail="low")

    def _listen_closer(self) -> Action | None:
        if not self._situation.has_words or not (heard := span_to_hear(self._plan, self._findings)):
            return None
        start, end = max(0, heard[0]), min(self._situation.duration, heard[1])
        return Transcribe(thought=f"what is said from {clock(start)} to {clock(end)}?", start=start, end=end)

    def _distinct(self, count: int, thought: str) -> Action | None:
        if not self._situation.has_picture:
            return None
        question, end = _request(self._plan.targets), self._situation.duration
        # One level of detail throughout, so that a frame is the same JPEG and is encoded once.
        return Analyze(
            thought=thought,
            question=question,
            start=0,
            end=end,
            count=count,
            sampling="distinct",
            detail="low",
        )

    @cached_property
    def _findings(self) -> list[Finding]:
        """Those in memory and the window. What no embedded role has scored yet is scored now."""
        situation, plan = self._situation, self._plan
        question, targets = situation.question, len(plan.targets)
        entries = {
            entry: in_entry(entry, targets)
            for entry in (situation.memory.evidence if situation.memory else [])
        }
        observed = list(map(situation.data_of, situation.window))
        findings = [found for data in observed for found in in_observation(data, targets)]
        findings += filter(None, entries.values())

        scored = {finding.start for finding in findings if not finding.spoken}
        if frames := [frame for frame in situation.frames if round(frame.time or 0, 2) not in scored]:
            findings += rank_frames(frames, plan.targets, question.images, self._scorer)
        if not any(finding.spoken for finding in findings):
            read = [data.cues for data in observed if isinstance(data, TranscriptPage)]
            notes = [
                Cue(e.start, e.end or e.start, e.text)
                for e, found in entries.items()
                if not found and e.start is not None
            ]
            for cues in (*(read or [list(situation.cues)]), notes):
                findings += rank_cues(cues, plan, question.options, self._scorer)
        for cues in filter(None, map(_unscored_report, situation.window)):
            findings += sorted(rank_cues(cues, plan, question.options, self._scorer), key=lambda f: f.scores)
        return distinct(findings)


def _request(targets: Sequence[str]) -> str:
    return f"Score each frame for {json.dumps(targets, ensure_ascii=False)}"


def _unscored_report(step: Step) -> list[Cue]:
    """What a chat model saw or computed, a sentence at a time, placed where its step began to look."""
    if step.tool not in (Analyze.tool, Execute.tool) or (step.meta and step.meta.targets):
        return []
    time = min(step.arguments.get("timestamps") or [step.arguments.get("start") or 0])
    return [Cue(time, time, sentence) for sentence in re.split(r"(?<=\.) |\n", step.observation) if sentence]
