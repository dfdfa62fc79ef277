"""The checker: whether each cited moment supports an answer."""

import contextlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import Field

from videoloop.media.transcript import write_cues
from videoloop.models.chat.client import Blocked, ChatClient, ImagesRefused, Prompt
from videoloop.models.chat.prompting import Part, instructions, labelled, question_text, tagged
from videoloop.models.chat.replies import ask_for_call
from videoloop.outcome import Support
from videoloop.settings import Detail
from videoloop.tools.base import Arguments, Cited, Judgement
from videoloop.utils.text import excerpt, one_line, span

REASON_CHARACTERS = 400
_BEST_FIRST = ("supports", "unclear", "contradicts")
_NOTHING = Judgement(support="unclear", reason="It has no frame, and no words that are known.", basis=[])
# Neither the video's words nor the answer may pass for another of these.
_SECTIONS = ("question", "answer", "speech")


class Finding(Arguments):
    citation: int = Field(ge=1)  # Counted from 0, each verdict would land on its neighbour.
    reason: str = Field("", description="One sentence: what it shows or says.")
    support: Support


class Verdicts(Arguments):
    """Judge every citation."""

    verdicts: list[Finding]


@dataclass(frozen=True)
class ChatChecker:
    clients: Sequence[ChatClient]
    """The main model's and then, in case that takes no images, the analyst's."""

    def check(self, cited: Sequence[Cited]) -> list[Judgement | None]:
        *first_tries, last_try = self.clients
        try:
            for client in first_tries:
                with contextlib.suppress(ImagesRefused):
                    return _ask(client, cited)
            return _ask(last_try, cited)
        except (Blocked, ImagesRefused):
            if not (any(one.frames for one in cited) and any(one.speech for one in cited)):
                raise
        # Words alone can settle a claim. Where they do not, the frames might have.
        by_words = _ask(self.clients[0], [replace(one, frames=[]) for one in cited])
        return [None if one and one.support == "unclear" else one for one in by_words]


def _ask(client: ChatClient, cited: Sequence[Cited]) -> list[Judgement | None]:
    """A citation that gets several verdicts keeps the worst."""
    shown = {number: one for number, one in enumerate(cited, 1) if one.basis}
    if not shown:
        return [_NOTHING] * len(cited)
    detail: Detail = "high" if any(one.detail == "high" for one in cited) else "low"
    prompt = Prompt(instructions("checker"), _parts(shown), detail)
    findings = ask_for_call(client, prompt, {"verdicts": Verdicts}).verdicts
    judgements = {
        one.citation: Judgement(
            support=one.support,
            reason=excerpt(one_line(one.reason), REASON_CHARACTERS),
            basis=shown[one.citation].basis,
        )
        for one in sorted(findings, key=lambda one: _BEST_FIRST.index(one.support))
        if one.citation in shown
    }
    return [judgements.get(number) if one.basis else _NOTHING for number, one in enumerate(cited, 1)]


def _parts(shown: dict[int, Cited]) -> list[Part]:
    parts: list[Part] = []
    claims = itertools.groupby(shown.items(), lambda pair: (pair[1].question, pair[1].answer))
    for (question, answer), moments in claims:
        parts += [*question_text(question), *labelled(question.images), *tagged("answer", answer, _SECTIONS)]
        for number, one in moments:
            parts.append(f"Citation {number}, {span(*one.span)}")
            parts += [*tagged("speech", write_cues(one.speech), _SECTIONS), *labelled(one.frames)]
    return parts
