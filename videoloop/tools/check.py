"""The check: a fresh call sees an answer with the frames and words that it cites, and nothing else."""

import contextlib
import functools
import hashlib
import itertools
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel

from videoloop.errors import VideoLoopError
from videoloop.media.frames.extract import frames_at
from videoloop.memory.budget import ContextBudget
from videoloop.memory.coverage import SLACK_SECONDS
from videoloop.outcome import Evidence, Verdict
from videoloop.tools.analyze import LONGEST_SIDE, close_detail, file_frames
from videoloop.tools.base import Checker, Cited, Image, Judgement, Question, VideoContext
from videoloop.tools.transcribe import Page
from videoloop.utils.files import DamagedFile, read_file, write_atomically
from videoloop.utils.text import lettered, plural, seconds, span
from videoloop.utils.threads import in_background

MOST_CALLS, CITATIONS_A_CALL, FRAMES_A_CALL = 6, 8, 16
FRAMES_A_CITATION, FRAMES_OF_SPEECH = 4, 2
# A sentence that a citation cuts into is shown whole.
SECONDS_OF_CONTEXT = 3
CHARACTERS_A_CITATION = 4000

VideoOf = Callable[[Evidence], VideoContext]


@dataclass(frozen=True)
class Claim:
    """The answer to one question. A table's run has one for each cell."""

    question: Question
    verdict: Verdict
    lacking: str = ""
    """What was not covered, if it claims to be complete."""

    @property
    def stated(self) -> str:
        verdict = self.verdict
        output = [] if verdict.output is None else [json.dumps(verdict.output, ensure_ascii=False)]
        return "\n".join([lettered(verdict.choice, verdict.answer), *output])


class _Reply(BaseModel):
    judgements: list[Judgement | None]
    failure: str = ""


def checked(claims: Sequence[Claim], checker: Checker, video_of: VideoOf) -> tuple[list[Claim], list[str]]:
    """The claims with each citation's support, and a warning if some could not be checked."""
    cited = [(claim, one) for claim in claims for one in claim.verdict.evidence]
    try:
        replies = _replies(cited, checker, video_of) if cited else []
    except VideoLoopError as error:
        replies = [_Reply(judgements=[], failure=str(error))]
    judgements = itertools.chain.from_iterable(reply.judgements for reply in replies)

    def judged(claim: Claim) -> Claim:
        evidence = [_judged(one, next(judgements, None)) for one in claim.verdict.evidence]
        return replace(claim, verdict=claim.verdict.model_copy(update={"evidence": evidence}))

    claims = list(map(judged, claims))
    unchecked = sum(not one.support for claim in claims for one in claim.verdict.evidence)
    what = "The answer" if unchecked == len(cited) else plural(unchecked, "moment")
    cause = next((reply.failure for reply in replies if reply.failure), "")
    return claims, [f"{what} could not be checked. {cause}".strip()] if unchecked else []


def _judged(cited: Evidence, judgement: Judgement | None) -> Evidence:
    if judgement is None:
        return cited
    is_seen_now = judgement.support == "supports" and not cited.seen
    seen = {"seen": True, "basis": judgement.basis} if is_seen_now else {}
    return cited.model_copy(update={"support": judgement.support, "reason": judgement.reason, **seen})


def _replies(cited: Sequence[tuple[Claim, Evidence]], checker: Checker, video_of: VideoOf) -> list[_Reply]:
    """A few citations share a call, and the calls run side by side."""
    claim, context = cited[0][0], video_of(cited[0][1])
    images = min(context.budget.look_images, ContextBudget.of(context.settings).look_images)
    room = max(1, min(FRAMES_A_CALL, images - len(claim.question.images)))
    each_call = min(CITATIONS_A_CALL, room, len(cited))
    frames, tokens = room // each_call, context.budget.page_tokens // each_call
    shown = [_shown(*pair, frames, tokens, video_of(pair[1])) for pair in cited[: MOST_CALLS * each_call]]
    calls = [
        in_background(functools.partial(_reply, shown[first : first + each_call], checker, context))
        for first in range(0, len(shown), each_call)
    ]
    return [call.result() for call in calls]


def _reply(batch: Sequence[Cited], checker: Checker, context: VideoContext) -> _Reply:
    """It is kept, so that neither a pause nor the same answer given again pays for a second opinion."""
    asked = [(one.question.text, one.answer, one.speech, [at.jpeg for at in one.frames]) for one in batch]
    path = context.folder.root / "checks" / f"{hashlib.sha256(ascii(asked).encode()).hexdigest()}.json"
    with contextlib.suppress(DamagedFile, FileNotFoundError):
        return read_file(path, _Reply.model_validate_json)
    try:
        reply = _Reply(judgements=checker.check(batch))
    except VideoLoopError as error:
        reply = _Reply(judgements=[None] * len(batch), failure=str(error))
    write_atomically(path, reply.model_dump_json())
    return reply


def _shown(claim: Claim, cited: Evidence, frames: int, tokens: int, context: VideoContext) -> Cited:
    start, end, words = cited.start, cited.end, context.transcript
    said = words.known(start - SECONDS_OF_CONTEXT, end + SECONDS_OF_CONTEXT) if words else []
    # What earlier answers cited is the investigation's word, and not the video's.
    earlier = [one.model_copy(update={"evidence": []}) for one in claim.question.earlier]
    return Cited(
        question=replace(claim.question, hints=(), earlier=earlier),
        answer=claim.stated,
        span=(start, end),
        frames=_frames(cited, frames, context) if context.video.picture else [],
        speech=Page(tokens, CHARACTERS_A_CITATION).filled(said),
        detail=close_detail(context),
    )


def _frames(cited: Evidence, room: int, context: VideoContext) -> list[Image]:
    """What needed a zoom cannot be checked without it, so the run's last crop there is among them."""
    looked, zoomed = set(context.coverage.frames), dict[float, str]()
    for folder, action in context.filesystem.actions:
        for time in action.coverage.frames if action.coverage else ():
            looked.add(time)
            path = f"{folder}/{seconds(time)}s.jpg"
            if action.arguments.get("crop") and path in context.filesystem:
                zoomed[time] = path
    count = min(room, FRAMES_OF_SPEECH if cited.basis == ["speech"] else FRAMES_A_CITATION)
    times = _times(cited, sorted(looked), count, context)
    fetched = frames_at(context.video, times, max_side=LONGEST_SIDE[close_detail(context)])
    images = list({image.jpeg: image for image in file_frames(fetched, context)}.values())
    if room > 1 and (close := _within(list(zoomed), cited)):
        path = zoomed[close[-1]]
        images[room - 1 :] = [Image(context.filesystem.read_jpeg(path), path, f"{span(close[-1])}, zoomed")]
    return images


def _times(cited: Evidence, looked: Sequence[float], count: int, context: VideoContext) -> list[float]:
    """The frames that the run saw come first, since the claim was made from those."""
    assert context.video.picture is not None
    first, last = context.bounds
    seen = [time for time in _within(looked, cited) if first <= time <= last]
    middles = (np.arange(count) + 0.5) / count
    times = {seen[int(share * len(seen))] for share in middles if seen}
    for time in cited.start + middles * (cited.end - cited.start):
        inside = (other for other in times if cited.start <= other <= cited.end)
        if len(times) < count and all(abs(time - other) >= SLACK_SECONDS for other in inside):
            times.add(round(float(time), 2))
    return sorted({min(time, round(context.video.picture.end - 0.05, 2)) for time in times})


def _within(times: Sequence[float], cited: Evidence) -> list[float]:
    """Citations are often rounded, so where none is inside, the nearest beside it will do."""
    inside = [time for time in times if cited.start <= time <= cited.end]
    away = {max(cited.start - time, time - cited.end): time for time in times}
    return inside or [away[gap] for gap in sorted(away)[:1] if gap <= SLACK_SECONDS]
