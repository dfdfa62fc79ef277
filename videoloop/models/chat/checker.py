"""The checker: whether each cited moment supports an answer."""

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


class Finding(Arguments):
    citation: int
    reason: str = Field("", description="One sentence: what it shows or says.")
    support: Support


class Verdicts(Arguments):
    """Judge every citation."""

    verdicts: list[Finding]


@dataclass(frozen=True)
class ChatChecker:
    client: ChatClient

    def check(self, cited: Sequence[Cited], detail: Detail) -> list[Judgement | None]:
        try:
            return self._ask(cited, detail)
        except (Blocked, ImagesRefused):
            if not (any(one.frames for one in cited) and all(one.speech for one in cited)):
                raise
        # Words alone can settle a claim. Where they do not, the frames might have.
        by_words = self._ask([replace(one, frames=[]) for one in cited], detail)
        return [None if one and one.support == "unclear" else one for one in by_words]

    def _ask(self, cited: Sequence[Cited], detail: Detail) -> list[Judgement | None]:
        prompt = Prompt(instructions("checker"), _parts(cited), detail)
        judgements = {
            one.citation: Judgement(
                support=one.support, reason=excerpt(one_line(one.reason), REASON_CHARACTERS)
            )
            for one in ask_for_call(self.client, prompt, {"verdicts": Verdicts}).verdicts
        }
        return [judgements.get(number) for number in range(1, len(cited) + 1)]


def _parts(cited: Sequence[Cited]) -> list[Part]:
    parts: list[Part] = []
    claims = itertools.groupby(enumerate(cited, 1), lambda pair: (pair[1].question, pair[1].answer))
    for (question, answer), moments in claims:
        parts += [*question_text(question), *labelled(question.images), *tagged("answer", answer)]
        for number, one in moments:
            parts.append(f"Citation {number}, {span(one.start, one.end)}")
            parts += [*tagged("speech", write_cues(one.speech)), *labelled(one.frames)]
    return parts
