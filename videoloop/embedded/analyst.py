"""The analyst: a score and the text on screen for every frame, and an answer from those it reads closely."""

from collections.abc import Sequence

from videoloop.embedded import calibration
from videoloop.embedded.english import descriptions, has, things_in
from videoloop.embedded.findings import FOUND, Finding, Task, ranked
from videoloop.embedded.plan import MAX_TARGETS, Kind, Plan, means_any_speech, refers_to_picture
from videoloop.embedded.reader import ROW_MARK
from videoloop.embedded.scorer import Scorer
from videoloop.embedded.search import CLOSE_LOOKS
from videoloop.embedded.words import (
    PASSAGE_CHARACTERS,
    QUOTE_CHARACTERS,
    agree,
    asked,
    backed_reply,
    merit,
    share_in,
    shared_score,
)
from videoloop.memory.steps import FrameNotes
from videoloop.tools.base import MAX_TELLING_FRAMES, Analysis, AnalystInput, Image
from videoloop.utils.text import excerpt, seconds

VOTE_MARGIN = 3.5
"""A frame that scores this much less than the best has no vote."""

_ASKS_TO_SEE = r"what'?s?|which|where|colou?rs?"
"""The vision model knows only English, and is believed only about these."""
_ASKS_TO_READ = (
    r"whom?|whose|name[ds]?|called|titled?|words?|text|written|says?|year|price|cost|how (?:old|much)"
)


class EmbeddedAnalyst:
    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer

    def describe(self, look: AnalystInput) -> Analysis:
        if look.meta and "phase" in look.meta:
            task = Task.model_validate(look.meta)
        else:  # An earlier release asked for this look, and the policy will start afresh.
            task = Task(phase="", hints=0, plan=Plan(Kind.OUTLINE, (look.question,)))
        examine = read_frames if task.depth == "read" else glance_at
        findings = examine(look.frames, task.plan, look.question_images, self._scorer)
        best = sorted(range(len(findings)), key=lambda at: -max(findings[at].scores))[:MAX_TELLING_FRAMES]
        return Analysis(
            "\n".join(f"[{seconds(one.start)}] {one.render()}" for one in findings),
            [look.frames[at] for at in best],
            notes=FrameNotes(frames=[one.model_dump(mode="json") for one in findings]),
            read_speech=False,
        )


def glance_at(
    frames: Sequence[Image], plan: Plan, pictures: Sequence[Image], scorer: Scorer
) -> list[Finding]:
    """Scores by the index's encoder and the text on screen, which take a fraction of a second."""
    jpegs = [frame.jpeg for frame in frames]
    columns = [
        [0.0] * len(jpegs) if plan.kind is Kind.OUTLINE else _likeness(jpegs, target, plan, pictures, scorer)
        for target in plan.targets
    ]
    findings = []
    for frame, row in zip(frames, zip(*columns, strict=True), strict=True):
        lettering, scores = scorer.lettering(frame.jpeg), []
        for target, score in zip(plan.targets, row, strict=True):
            if plan.kind is not Kind.DETAIL and (shared := shared_score(lettering, target)) > 0:
                score = max(score, 0) + 2 * shared
            scores.append(round(min(score, 0) if means_any_speech(target) else score, 1))
        time, text = round(frame.time or 0, 2), excerpt(lettering, QUOTE_CHARACTERS)
        findings.append(Finding(start=time, end=time, source="picture", scores=tuple(scores), text=text))
    return findings


def read_frames(
    frames: Sequence[Image], plan: Plan, pictures: Sequence[Image], scorer: Scorer
) -> list[Finding]:
    """Puts the question to the frames' text and, unless that answers it, to the likeliest pictures."""
    findings = glance_at(frames, plan, pictures, scorer)
    jpegs = {finding.start: frame.jpeg for finding, frame in zip(findings, frames, strict=True)}
    written = _read_text({one: jpegs[one.start] for one in findings if one.text}, plan, scorer)
    if not any(one.reply for one in written) and (plan.options or plan.takes_picture):
        likeliest = {one: jpegs[one.start] for one in ranked(findings)[:CLOSE_LOOKS]}
        seen = _read_pictures(likeliest, plan, [picture.jpeg for picture in pictures], scorer)
    else:
        seen = []
    # A frame is known by its text only where that is clearly on the subject.
    outranking = [one for one in written if one.reply or one.scores[0] >= FOUND]
    answered = [one for one in seen if one.reply and not plan.options]
    read = {one.start: one for one in [*seen, *outranking, *answered]}
    return [read.get(one.start, one) for one in findings]


def _likeness(
    jpegs: Sequence[bytes], target: str, plan: Plan, pictures: Sequence[Image], scorer: Scorer
) -> list[float]:
    if pictures and refers_to_picture(target):
        return list(map(max, scorer.likeness(jpegs, [pictures[0].jpeg])))
    if target == plan.question:  # A frame is as like a question as it is like the best of its answers.
        closely = bool(plan.options) and len(jpegs) <= 2 * CLOSE_LOOKS
        return list(map(max, scorer.likeness(jpegs, descriptions(target, plan.options), closely=closely)))
    scores = list(map(max, scorer.likeness(jpegs, [target])))
    # The encoder scores a bare noun low, so the vision model is asked about a thing that only just misses.
    best, jpeg = max(zip(scores, jpegs, strict=True))
    is_there = plan.options and -FOUND < best < FOUND and scorer.shows([jpeg], [target])[0][0] > -FOUND
    return [score + FOUND * bool(is_there) for score in scores]


def _read_text(frames: dict[Finding, bytes], plan: Plan, scorer: Scorer) -> list[Finding]:
    findings = []
    for finding, jpeg in frames.items():
        # The readers cannot see a line break, and would give a role to the name in the next row.
        words = excerpt(scorer.lettering(jpeg).replace(ROW_MARK, "; "), PASSAGE_CHARACTERS)
        relevance = scorer.relevance(asked(plan), words)
        scores = (merit(relevance, share_in(words, asked(plan))),)
        findings.append(
            (finding.model_copy(update={"source": "text", "scores": scores, "passage": words}), relevance)
        )
    findings.sort(key=lambda pair: -pair[0].scores[0])
    if findings and plan.takes_phrase:
        best, relevance = findings[0]
        reply = backed_reply(plan.question, best.passage, best.passage, relevance, scorer)
        findings[0] = best.model_copy(update={"reply": reply}), relevance
    return [finding for finding, _ in findings]


def _read_pictures(
    frames: dict[Finding, bytes], plan: Plan, pictures: Sequence[bytes], scorer: Scorer
) -> list[Finding]:
    """Each frame's vote among the options, and the best frame's answer if all that is known supports it."""
    question, needs_text = (
        plan.question,
        has(_ASKS_TO_READ, plan.question) and not has("colou?rs?", plan.question),
    )
    can_answer = any(one.text for one in frames) if needs_text else has(_ASKS_TO_SEE, question)
    if not (plan.options or can_answer):
        return []
    things = things_in(question)[:MAX_TARGETS]
    odds = scorer.shows(list(frames.values()), [question, *things])
    scores = [one.scores[0] + calibration.FITS_WEIGHT * row[0] for one, row in zip(frames, odds, strict=True)]
    findings = []
    for at, ((finding, jpeg), score) in enumerate(zip(frames.items(), scores, strict=True)):
        # Whoever points to a moment has seen it, so it need not resemble the question.
        is_like = finding.scores[0] > -FOUND or bool(plan.pointer)
        shown = min(odds[at][1:], default=max(odds[at][0], 0))
        is_shown = is_like and shown > calibration.SHOWN
        reply, votes = "", []
        if plan.options and score >= max(scores) - VOTE_MARGIN:
            votes = scorer.weigh(question, plan.options, jpeg, pictures)
            reply = plan.options[votes.index(max(votes))] * is_shown
        elif is_shown and at == scores.index(max(scores)):
            others = [other for other in frames.values() if other != jpeg]
            words, likelihood = scorer.reply(question, [jpeg, *others], pictures)
            is_sure = likelihood + calibration.SHOWN_WEIGHT * shown >= calibration.SURE_OF_FRAME
            reply = words if is_sure and share_in(question, words) < 1 else ""
        if needs_text and not agree(reply, scorer.lettering(jpeg)):
            reply = ""
        changes = {
            "scores": (round(score, 1),),
            "reply": reply,
            "votes": tuple(round(one, 2) for one in votes),
        }
        findings.append(finding.model_copy(update=changes))
    return findings
