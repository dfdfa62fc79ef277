"""ANSWER: check the letter against the options, and each cited span against what was seen."""

import re
from collections import Counter
from collections.abc import Sequence

from videoloop.memory.coverage import Coverage
from videoloop.models.actions import Answer, Citation
from videoloop.models.roles import option_letter, without_letters
from videoloop.result import Evidence
from videoloop.tools.base import Observation, ToolContext, ToolError, Verdict
from videoloop.utils.text import excerpt, one_line

GROUNDWORK_STEPS = 6
GROUNDWORK_LOOKS = 3

_LETTER = re.compile(
    r"(?:(?:the )?(?:final |correct )?(?:answer|option|choice)(?: is)?:? )?\(?([a-z]{1,3})(?:[.):]+ ?(.*))?",
    re.IGNORECASE,
)


def answer(action: Answer, context: ToolContext) -> Observation:
    verdict = judge(action, context.question.given_options, context.coverage, context.video.duration)
    summary = f"answer: {excerpt(one_line(verdict.answer), 100)}"
    return Observation("The answer is accepted.", summary, verdict=verdict)


def judge(action: Answer, options: Sequence[str], coverage: Coverage, duration: float) -> Verdict:
    evidence = [_checked(citation, coverage, duration) for citation in action.evidence]
    if options:
        index = _chosen(action.answer, without_letters(options))
        return Verdict(options[index], option_letter(index), evidence)
    if not action.answer.strip():
        raise ToolError("The answer is empty.")
    return Verdict(action.answer.strip(), None, evidence)


def check_groundwork(tools_used: Counter[str], context: ToolContext) -> None:
    """The paper's rule against answering early."""
    lacking = {
        "read the transcript": context.transcript and not tools_used["transcribe"],
        f"use analyze {GROUNDWORK_LOOKS} times": context.video.picture
        and tools_used["analyze"] < GROUNDWORK_LOOKS,
        f"take {GROUNDWORK_STEPS} steps": tools_used.total() < GROUNDWORK_STEPS,
    }
    if any(lacking.values()):
        raise ToolError(f"Too early to answer. First {' and '.join(filter(lacking.get, lacking))}.")


def _chosen(given: str, options: Sequence[str]) -> int:
    """Takes a letter, an option's own text, or both when they agree. Anything looser could be misread."""
    letters = [option_letter(index) for index in range(len(options))]
    texts = [_plain(option) for option in options]
    text = one_line(given).strip("*`'\" ")
    if (match := _LETTER.fullmatch(text)) and match[1].upper() in letters:
        index = letters.index(match[1].upper())
        if _plain(match[2] or "") in ("", texts[index]):
            return index
    if texts.count(_plain(text)) == 1:
        return texts.index(_plain(text))
    raise ToolError(f"{excerpt(text, 100)!r} is not an option. Give one letter, from A to {letters[-1]}.")


def _plain(text: str) -> str:
    return text.strip("*`'\". ").casefold()


def _checked(citation: Citation, coverage: Coverage, duration: float) -> Evidence:
    start, end = sorted((citation.start, citation.end))
    if start > duration:
        return Evidence(start=start, end=end, note=citation.note, seen=False)
    end = min(end, duration)
    return Evidence(start=start, end=end, note=citation.note, seen=coverage.supports(start, end))
