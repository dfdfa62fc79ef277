"""The check: a fresh call sees an answer with the frames and words that it cites, and nothing else."""

import contextlib
import functools
import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pydantic import TypeAdapter

from videoloop.errors import VideoLoopError
from videoloop.media.frames.extract import frames_at
from videoloop.memory.coverage import SLACK_SECONDS
from videoloop.outcome import Basis, Evidence, Verdict
from videoloop.settings import Detail
from videoloop.tools.analyze import LONGEST_SIDE, close_detail, file_frames
from videoloop.tools.base import Cited, Image, Judgement, Question, ToolContext
from videoloop.tools.transcribe import Page
from videoloop.utils.files import DamagedFile, read_file, write_atomically
from videoloop.utils.text import lettered, plural, seconds, span
from videoloop.utils.threads import in_background

MOST_CALLS, CITATIONS_A_CALL, FRAMES_A_CALL = 6, 8, 16
FRAMES_A_CITATION, FRAMES_OF_SPEECH = 4, 2
# A sentence that a citation cuts into is shown whole.
SECONDS_OF_CONTEXT = 3
CHARACTERS_A_CITATION = 4000
_JUDGEMENTS = TypeAdapter(list[Judgement | None])


class Claim(NamedTuple):
    question: Question
    verdict: Verdict


def checked(claims: Sequence[Claim], context: ToolContext) -> tuple[list[Verdict], list[str]]:
    """The verdicts with each citation's support, and a warning if some could not be checked."""
    cited = [(claim, one) for claim in claims for one in claim.verdict.evidence]
    if not cited:
        return [claim.verdict for claim in claims], []
    room = max(1, min(FRAMES_A_CALL, context.budget.look_images - len(context.question.images)))
    each_call, detail = min(CITATIONS_A_CALL, room, len(cited)), close_detail(context)
    shown = _shown(cited[: MOST_CALLS * each_call], room // each_call, each_call, detail, context)
    places = [place for place, one in enumerate(shown) if one.frames or one.speech]
    batches = [places[first : first + each_call] for first in range(0, len(places), each_call)]
    calls = [
        in_background(functools.partial(_judged, [shown[place] for place in batch], detail, context))
        for batch in batches
    ]

    evidence, cause = [one for _, one in cited], ""
    for batch, call in zip(batches, calls, strict=True):
        try:
            for place, judgement in zip(batch, call.result(), strict=True):
                evidence[place] = _supported(evidence[place], shown[place], judgement)
        except VideoLoopError as error:
            cause = str(error)
    in_turn = iter(evidence)
    verdicts = [
        verdict.model_copy(update={"evidence": [next(in_turn) for _ in verdict.evidence]})
        for _, verdict in claims
    ]
    unchecked = sum(not one.support for one in evidence)
    what = "The answer" if unchecked == len(evidence) else plural(unchecked, "moment")
    return verdicts, [f"{what} could not be checked. {cause}".strip()] if unchecked else []


def _supported(cited: Evidence, shown: Cited, judgement: Judgement | None) -> Evidence:
    cited = cited.model_copy(update=dict(judgement or {}))
    if cited.seen or cited.support != "supports":
        return cited
    had: dict[Basis, object] = {"picture": shown.frames, "speech": shown.speech}
    return cited.model_copy(update={"seen": True, "basis": [basis for basis in had if had[basis]]})


def _judged(batch: Sequence[Cited], detail: Detail, context: ToolContext) -> list[Judgement | None]:
    """It is kept, so that neither a pause nor the same answer given again pays for a second opinion."""
    asked = [(one.question.text, one.answer, [at.label for at in one.frames], one.speech) for one in batch]
    path = context.filesystem.root / "checks" / f"{hashlib.sha256(ascii(asked).encode()).hexdigest()}.json"
    with contextlib.suppress(DamagedFile, FileNotFoundError):
        return read_file(path, _JUDGEMENTS.validate_json)
    judgements = context.checker().check(batch, detail)
    write_atomically(path, _JUDGEMENTS.dump_json(judgements))
    return judgements


def _shown(
    cited: Sequence[tuple[Claim, Evidence]], frames: int, each_call: int, detail: Detail, context: ToolContext
) -> list[Cited]:
    times = [_times(one, frames, context) for _, one in cited]
    fetched = frames_at(context.video, sorted(set().union(*times)), max_side=LONGEST_SIDE[detail])
    images, zoomed, shown = file_frames(fetched, context), _zoomed(context), []
    for (claim, one), own in zip(cited, times, strict=True):
        said = context.transcript and context.transcript.known(
            one.start - SECONDS_OF_CONTEXT, one.end + SECONDS_OF_CONTEXT
        )
        speech = Page(context.budget.page_tokens // each_call, CHARACTERS_A_CITATION).filled(said or [])
        seen = [image for image in images if image.time in own]
        if frames > 1 and (close := _within(list(zoomed), one)):
            path = zoomed[close[-1]]
            seen[frames - 1 :] = [
                Image(context.filesystem.read_jpeg(path), path, f"{span(close[-1])}, zoomed")
            ]
        question = replace(claim.question, hints=())
        shown.append(Cited(question, _stated(claim.verdict), one.start, one.end, seen, speech))
    return shown


def _times(cited: Evidence, room: int, context: ToolContext) -> set[float]:
    """The frames that the run saw come first, since the claim was made from those."""
    if (picture := context.video.picture) is None:
        return set()
    count = min(room, FRAMES_OF_SPEECH if cited.basis == ["speech"] else FRAMES_A_CITATION)
    first, last = context.bounds
    seen = [time for time in _within(context.coverage.frames, cited) if first <= time <= last]
    middles = (np.arange(count) + 0.5) / count
    times = list(dict.fromkeys(seen[int(share * len(seen))] for share in middles if seen))
    for time in cited.start + middles * (cited.end - cited.start):
        if len(times) < count and all(abs(time - other) >= SLACK_SECONDS for other in times):
            times.append(round(float(time), 2))
    return {min(time, round(picture.end - 0.05, 2)) for time in times}


def _within(times: Sequence[float], cited: Evidence) -> list[float]:
    return [time for time in times if cited.start - SLACK_SECONDS <= time <= cited.end + SLACK_SECONDS]


def _zoomed(context: ToolContext) -> dict[float, str]:
    """The frames that the run cropped, by time. What needed a zoom cannot be checked without it."""
    paths = {
        time: f"{folder}/{seconds(time)}s.jpg"
        for folder, action in context.filesystem.actions()
        if action.arguments.get("crop") and action.coverage
        for time in action.coverage.frames
    }
    return {time: path for time, path in paths.items() if path in context.filesystem}


def _stated(verdict: Verdict) -> str:
    output = [] if verdict.output is None else [json.dumps(verdict.output, ensure_ascii=False)]
    return "\n".join([lettered(verdict.choice, verdict.answer), *output])
