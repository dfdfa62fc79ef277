"""The answer: by arithmetic where the question is about time, else by a vote of the best findings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from videoloop.models.embedded.arithmetic import Conclusion, work_out
from videoloop.models.embedded.findings import Finding
from videoloop.models.embedded.plan import QuestionKind, SearchPlan, asks_when
from videoloop.models.embedded.ranking import witnesses
from videoloop.models.embedded.scorer import Material, Scorer
from videoloop.models.roles import PolicyInput
from videoloop.tools.answer import Answer, Citation
from videoloop.utils.text import clock, option_letter

MAX_CITED_SECONDS = 60
ONE_MOMENT_SECONDS = 4
PRIOR_WEIGHT = 0.5
"""How much of the model's leaning without the video is taken off. With evidence, only part of it remains."""
NOT_FOUND = "Nothing was seen or heard that answers this."


class Answering:
    def __init__(
        self, situation: PolicyInput, plan: SearchPlan, findings: Sequence[Finding], scorer: Scorer
    ) -> None:
        self._situation = situation
        self._question = situation.question
        self._plan = plan
        self._findings = findings
        self._scorer = scorer
        self._pictures = [picture.jpeg for picture in situation.question.images]
        self._keyframes = {round(frame.time or 0, 2): frame.jpeg for frame in situation.frames}

    def answer(self) -> Answer:
        options = self._question.options
        conclusion = work_out(self._plan, self._findings, self._situation)
        conclusion = conclusion or (self._vote() if options else self._reply())
        answer = option_letter(options.index(conclusion.answer)) if options else conclusion.answer
        return Answer(thought=conclusion.reason, answer=answer, evidence=self._cite(conclusion.basis))

    def _vote(self) -> Conclusion:
        text, options = self._question.text, sorted(self._question.options)
        prior = np.array(self._scorer.weigh(text, options, None, self._pictures))
        if not (asked := witnesses(self._plan, self._findings)):
            return Conclusion(
                options[prior.argmax()], [], "Nothing was found, so this is a guess from the wording."
            )
        ballots = [
            self._scorer.weigh(text, options, self._material(finding), self._pictures) for finding, _ in asked
        ]
        votes = (np.array(ballots) - PRIOR_WEIGHT * prior) * np.array([[weight] for _, weight in asked])
        winner = int(votes.sum(axis=0).argmax())
        support = votes[:, winner] - votes.mean(axis=1)
        basis = [
            asked[at][0] for at in np.argsort(-support, kind="stable") if support[at] >= support.max() / 2
        ]
        return Conclusion(options[winner], _joined(basis), f'The best matches favour "{options[winner]}".')

    def _reply(self) -> Conclusion:
        if not (asked := witnesses(self._plan, self._findings)):
            # With a video at hand, a guess would pass for something that was found in it.
            guess = (
                None
                if self._situation.shots
                else self._scorer.reply(self._question.text, None, self._pictures)
            )
            return Conclusion(guess or NOT_FOUND, [], "There is no frame or passage to answer from.")
        best, _ = asked[0]
        if self._plan.kind is QuestionKind.NEIGHBOUR:
            return Conclusion(best.text, [best], "This is the nearest moment that differs.")
        text = self._plan.targets[0] if self._plan.kind is QuestionKind.DURING else self._question.text
        reply = self._scorer.reply(text, self._material(best), self._pictures) or best.text
        # "When is the launch?" may ask for a date that is shown, or for a place in the video.
        where = f" (at {clock(best.start)} in the video)" if asks_when(text) else ""
        return Conclusion(reply + where, [best], "The best match answers it.")

    def _material(self, finding: Finding) -> Material:
        """A frame that is not a keyframe is known only by what was written about it."""
        written = finding.stored_scores.with_reply(finding.text)
        return written if finding.spoken else self._keyframes.get(finding.start, written)

    def _cite(self, basis: Sequence[Finding]) -> list[Citation]:
        citations, left = [], float(MAX_CITED_SECONDS)
        for finding in dict.fromkeys(basis):
            start = finding.start
            end = min(
                max(finding.end, start + 1), start + MAX_CITED_SECONDS, max(start, self._situation.duration)
            )
            if end - start <= left:
                left -= end - start
                citations.append(Citation(start=start, end=round(end, 2), note=finding.text))
        return citations


def _joined(witnesses: Sequence[Finding]) -> list[Finding]:
    """Frames a few seconds apart that support one answer are one moment, in the words of the best."""
    moments: list[Finding] = []
    for finding in witnesses:
        for at, moment in enumerate(moments):
            gap = max(moment.start - finding.end, finding.start - moment.end)
            if gap <= ONE_MOMENT_SECONDS and not (moment.spoken or finding.spoken):
                start, end = min(moment.start, finding.start), max(moment.end, finding.end)
                moments[at] = replace(moment, start=start, end=end)
                break
        else:
            moments.append(finding)
    return moments
