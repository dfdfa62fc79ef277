"""The analyst: a caption, the text on screen and a score for every frame."""

from collections.abc import Sequence
from dataclasses import replace

from videoloop.memory.observations import FrameScores, ScoredFrame
from videoloop.models.embedded.findings import FOUND, Finding, rounded
from videoloop.models.embedded.passages import SHARED_WORDS_WEIGHT, share_in
from videoloop.models.embedded.plan import means_any_speech, phrase, refers_to_picture
from videoloop.models.embedded.scorer import LETTERING_CHARACTERS, Scorer
from videoloop.tools.analyst import MAX_TELLING_FRAMES, Analysis, AnalystInput
from videoloop.tools.question import Image
from videoloop.utils.text import excerpt, seconds


class EmbeddedAnalyst:
    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer

    def describe(self, look: AnalystInput) -> Analysis:
        targets = look.targets or [look.question]
        findings = rank_frames(look.frames, targets, look.question_images, self._scorer)
        best = sorted(range(len(findings)), key=lambda at: -max(findings[at].scores))[:MAX_TELLING_FRAMES]
        if targets[0].endswith("?"):
            # In words, the answer outlives the frame: not every mode keeps keyframes.
            reply = self._scorer.reply(targets[0], look.frames[best[0]].jpeg)
            findings[best[0]] = replace(findings[best[0]], reply=reply)
        scored = [ScoredFrame(time=one.start, text=one.text, scores=one.stored_scores) for one in findings]
        text = "\n".join(f"[{seconds(one.time)}] {one.scores.render(one.text)}" for one in scored)
        return Analysis(text, [look.frames[at] for at in best], scores=FrameScores(frames=scored))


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
