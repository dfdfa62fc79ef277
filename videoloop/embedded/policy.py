"""The policy: search, look at the best moments unless speech has answered, and answer."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from videoloop.embedded.analyst import glance_at, read_frames
from videoloop.embedded.answering import Answering
from videoloop.embedded.arithmetic import ONWARDS
from videoloop.embedded.findings import Finding, Task, distinct, in_entry, in_observation, ranked
from videoloop.embedded.orchestrator import in_speech
from videoloop.embedded.plan import Kind, means_any_speech, plan_for
from videoloop.embedded.scorer import Scorer
from videoloop.embedded.search import CLOSE_LOOKS, times_to_look
from videoloop.embedded.times import gap
from videoloop.embedded.words import OUTLINE_PARTS, agree, asked, rank_cues
from videoloop.media.cues import Cue
from videoloop.memory.steps import SearchResults, Step, TranscriptPage
from videoloop.models.roles import PolicyInput, Turn
from videoloop.tools.analyze import MAX_FRAMES, Analyze
from videoloop.tools.answer import Answer
from videoloop.tools.base import Action
from videoloop.tools.execute import Execute
from videoloop.tools.search import Search
from videoloop.tools.transcribe import Transcribe
from videoloop.utils.text import clock
from videoloop.utils.threads import cached_property


@dataclass(frozen=True)
class EmbeddedPolicy:
    scorer: Scorer

    def decide(self, given: PolicyInput) -> Action:
        return _Turn(given, self.scorer).action()

    def turn(self, given: PolicyInput) -> Turn:
        return Turn([self.decide(given)])


class _Turn:
    def __init__(self, given: PolicyInput, scorer: Scorer) -> None:
        self._given, self._scorer = given, scorer
        self._plan = plan_for(given.question, given.duration)
        self._last = given.window[-1] if given.window else None

    def action(self) -> Action:
        for phase, propose in [] if self._given.must_answer else self._phases_left():
            if action := propose():
                return self._marked(
                    action.model_copy(update={"thought": f"{phase}: {action.thought}"}), phase
                )
        return self._marked(
            Answering(self._given, self._plan, self._findings, self._scorer).answer(), "Answer"
        )

    def _marked(self, action: Action, phase: str) -> Action:
        reads = phase == "Look" and self._plan.kind is Kind.DETAIL
        hints = len(self._given.question.hints)
        task = Task(phase=phase, hints=hints, plan=self._plan, depth="read" if reads else "glance")
        return action.model_copy(update={"meta": task.model_dump(mode="json")})

    def _is_current(self, step: Step) -> bool:
        """A hint changes what is looked for, and so what a score means."""
        task = Task.of(step)
        return task is not None and task.hints == len(self._given.question.hints)

    def _phases_left(self) -> list[tuple[str, Callable[[], Action | None]]]:
        """A step names its phase, so the newest step alone tells how far the run is."""
        closer = [("Look", self._look), ("Look beside", self._look_beside)]
        phases: list[tuple[str, Callable[[], Action | None]]]
        if self._plan.kind is Kind.OUTLINE:
            phases = [("Glance", lambda: self._glance(OUTLINE_PARTS)), ("Read", self._read)]
        elif any(tool.name == Search.tool for tool in self._given.tools):
            listens = any(map(means_any_speech, self._plan.targets))
            phases = [("Search", self._search), *closer, *[("Read", self._read)] * listens]
        else:
            phases = [("Glance", self._glance), ("Read", self._read), *closer]
        if not (self._last and self._is_current(self._last) and (task := Task.of(self._last))):
            return phases
        page = self._given.data_of(self._last)
        if task.phase == "Read" and isinstance(page, TranscriptPage) and page.next_start is not None:
            rest = Transcribe(thought="the transcript goes on.", start=page.next_start, skip=page.next_skip)
            return [(task.phase, lambda: rest)]
        # The settings can refuse an answer until more work is done.
        more = [("Read again", self._read), ("Glance again", lambda: self._glance(1))]
        for listed in (phases, more):
            if task.phase in (names := [name for name, _ in listed]):
                return listed[names.index(task.phase) + 1 :]
        return more if self._last.tool == Answer.tool else phases

    def _search(self) -> Action:
        start, end = self._plan.within or (None, None)
        thought = f"find {'; '.join(self._plan.targets)}"
        return Search(thought=thought, query=asked(self._plan), start=start, end=end)

    def _look(self) -> Action | None:
        plan = self._plan
        # Without options, what the frames say about order, time or presence would not be stated.
        is_of_use = plan.options or (plan.kind is Kind.DETAIL and plan.takes_phrase)
        said = [one.reply for one in self._findings if one.spoken and one.reply]
        if not is_of_use or any(agree(reply, one) for reply in said for one in plan.options or [reply]):
            return None
        if isinstance(results := self._last and self._given.data_of(self._last), SearchResults):
            return self._look_at(times_to_look(plan, results.moments))
        frames = ranked(one for one in self._findings if not one.spoken) if plan.kind is Kind.DETAIL else []
        return self._look_at([frame.start for frame in frames[:CLOSE_LOOKS]])

    def _look_beside(self) -> Action | None:
        plan = self._plan
        if plan.kind is not Kind.NEIGHBOUR or plan.spoken or not (plan.options and self._findings):
            return None
        moment = ranked(self._findings)[0]
        return None if moment.spoken else self._look_at([moment.start + plan.place * by for by in ONWARDS])

    def _read(self) -> Action | None:
        return Transcribe(thought="go through the transcript.") if self._given.has_words else None

    def _glance(self, count: int = MAX_FRAMES) -> Action | None:
        start, end = self._plan.within or (None, None)
        return self._analyze(
            "score the most varied frames.", count=count, sampling="distinct", start=start, end=end
        )

    def _look_at(self, times: Sequence[float]) -> Action | None:
        first, last = self._given.bounds
        times = sorted(round(time, 2) for time in times if first <= time < last)
        thought = f"the best matches point to {', '.join(map(clock, times))}."
        return self._analyze(thought, timestamps=times) if times else None

    def _analyze(self, thought: str, **frames: object) -> Action | None:
        # One level of detail throughout, so that a frame is the same JPEG and is encoded once.
        asked = {"thought": thought, "question": self._plan.question, "detail": "high"}
        return Analyze.model_validate(asked | frames) if self._given.has_picture else None

    @cached_property
    def _findings(self) -> list[Finding]:
        """Those in the window and memory. What no embedded role has scored yet is scored now."""
        given, plan, scorer = self._given, self._plan, self._scorer
        entries = given.memory.evidence if given.memory else []
        observed = [given.data_of(step) for step in given.window if self._is_current(step)]
        findings = [found for data in observed for found in in_observation(data)]
        findings += filter(None, (in_entry(entry, plan) for entry in entries))

        if given.frames and not findings and not any(entry.question for entry in entries):
            examine = read_frames if plan.kind is Kind.DETAIL else glance_at
            findings += examine(given.frames, plan, given.question.images, scorer)
        if not any(finding.spoken for finding in findings):
            findings += [found for data in observed for found in in_speech(data, plan, scorer)]
            findings += rank_cues(given.cues, plan, scorer)
        if not (findings or observed):  # As a judge, it has only what a chat model read and wrote.
            for step in given.window:
                findings += in_speech(given.data_of(step), plan, scorer)
                findings += rank_cues(_unscored_report(step), plan, scorer)
            notes = [
                Cue(entry.start, entry.end or entry.start + 1, entry.text)
                for entry in entries
                if entry.start is not None and entry.meta is None
            ]
            findings += rank_cues(notes, plan, scorer)
        return [found for found in distinct(findings) if not plan.within or not gap(found.span, plan.within)]


def _unscored_report(step: Step) -> list[Cue]:
    """What a chat model saw or computed, a sentence at a time, placed where its step began to look."""
    if step.tool not in (Analyze.tool, Execute.tool) or step.meta:
        return []
    time = min(step.arguments.get("timestamps") or [step.arguments.get("start") or 0])
    return [
        Cue(time, time + 1, sentence) for sentence in re.split(r"(?<=\.) |\n", step.observation) if sentence
    ]
