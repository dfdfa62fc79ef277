"""The analyst: a caption, the text on screen and a score for every frame."""

import json
from collections.abc import Sequence
from dataclasses import replace

from videoloop.models.embedded.findings import FOUND, Finding, rounded
from videoloop.models.embedded.passages import SHARED_WORDS_WEIGHT, share_in
from videoloop.models.embedded.plan import means_any_speech, phrase, refers_to_picture
from videoloop.models.embedded.scorer import LETTERING_CHARACTERS, Scorer
from videoloop.models.roles import MAX_TELLING_FRAMES, Analysis, AnalystInput, Image
from videoloop.utils.text import excerpt

REPLY_MARK = " Answer from this frame: "

_REQUEST = "Score each frame for "


def request(targets: Sequence[str]) -> str:
    """The question of an `analyze` action."""
    return _REQUEST + json.dumps(targets, ensure_ascii=False)


def is_request(question: str) -> bool:
    return question.startswith(_REQUEST)


class EmbeddedAnalyst:
    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer

    def describe(self, look: AnalystInput) -> Analysis:
        ours = is_request(look.question)
        targets = json.loads(look.question.removeprefix(_REQUEST)) if ours else [look.question]
        findings = rank_frames(look.frames, targets, look.question_images, self._scorer)
        best = sorted(range(len(findings)), key=lambda at: -max(findings[at].scores))[:MAX_TELLING_FRAMES]
        if targets[0].endswith("?"):
            # In words, the answer outlives the frame: not every mode keeps keyframes.
            reply = self._scorer.reply(targets[0], look.frames[best[0]].jpeg)
            findings[best[0]] = replace(findings[best[0]], text=findings[best[0]].text + REPLY_MARK + reply)
        return Analysis("\n".join(finding.line() for finding in findings), [look.frames[at] for at in best])


def rank_frames(
    frames: Sequence[Image], targets: Sequence[str], pictures: Sequence[Image], scorer: Scorer
) -> list[Finding]:
    jpegs = [frame.jpeg for frame in frames]
    pictured = [phrase(caption) for caption in scorer.captions([picture.jpeg for picture in pictures[:1]])]
    findings = []
    matches = scorer.match(jpegs, [*targets, *pictured])
    for frame, caption, scores in zip(frames, scorer.captions(jpegs), matches, strict=True):
        likeness = scores[len(targets) :]
        adjusted = [_adjust(score, target, likeness) for score, target in zip(scores, targets, strict=False)]
        if lettering := scorer.lettering(frame.jpeg):
            caption += f' Text on screen: "{excerpt(lettering, LETTERING_CHARACTERS)}".'
            adjusted = [
                score + SHARED_WORDS_WEIGHT * share_in(lettering, target)
                for score, target in zip(adjusted, targets, strict=True)
            ]
        time = round(frame.time or 0, 2)
        findings.append(Finding(time, time, False, caption, rounded(adjusted)))
    return findings


def _adjust(score: float, target: str, likeness: Sequence[float]) -> float:
    """`likeness` is how well the frame fits the caption of the question's picture, if there is one."""
    if means_any_speech(target):
        return min(score, FOUND)
    return (score + likeness[0]) / 2 if likeness and refers_to_picture(target) else score
