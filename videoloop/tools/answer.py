"""ANSWER: check the letter against the options, and each cited span against what was seen."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pydantic import Field, model_validator

from videoloop.memory.coverage import Coverage
from videoloop.result import Evidence
from videoloop.steering import Pause
from videoloop.tools.action import Action, Arguments, Seconds
from videoloop.tools.analyze import Analyze
from videoloop.tools.base import Approval, Observation, Tool, ToolContext, ToolError, Verdict
from videoloop.tools.transcribe import Transcribe
from videoloop.utils.text import excerpt, one_line, option_letter, without_letters

GROUNDWORK_STEPS = 6
GROUNDWORK_LOOKS = 3

_LETTER = re.compile(
    r"(?:(?:the )?(?:final |correct )?(?:answer|option|choice)(?: is)?:? )?\(?([a-z]{1,3})(?:[.):]+ ?(.*))?",
    re.IGNORECASE,
)


class Citation(Arguments):
    start: Seconds = Field(ge=0)
    end: Seconds = Field(ge=0)
    note: str = Field("", description="What is seen or said there.")

    @model_validator(mode="before")
    @classmethod
    def _an_instant(cls, given: Any) -> Any:
        return {**given, "end": given.get("end") or given.get("start")} if isinstance(given, dict) else given


class Answer(Action):
    """Give the final answer, with the moments that prove it."""

    tool = "answer"

    answer: str = Field(description="The letter alone if there are options, else the answer in words.")
    evidence: list[Citation] = Field([], max_length=200)
    found: bool = Field(
        True, description="false unless the video shows the answer. With options, still guess."
    )


def answer(action: Answer, context: ToolContext) -> Observation:
    if context.settings.require_groundwork:
        _check_groundwork(context)
    verdict = check_answer(action, context.question.given_options, context.coverage, context.video.duration)
    summary = f"answer: {excerpt(one_line(verdict.answer), 100)}"
    return Observation("The answer is accepted.", summary, verdict=verdict)


def check_answer(action: Answer, options: Sequence[str], coverage: Coverage, duration: float) -> Verdict:
    evidence = [_checked(citation, coverage, duration) for citation in action.evidence if action.found]
    if options:
        index = _chosen(action.answer, without_letters(options))
        return Verdict(options[index], option_letter(index), evidence, action.found)
    if not action.answer.strip():
        raise ToolError("The answer is empty.")
    return Verdict(action.answer.strip(), None, evidence, action.found)


def _check_groundwork(context: ToolContext) -> None:
    """The paper's rule against answering early."""
    tools_used = Counter(context.tools_used)
    lacking = {
        "read the transcript": context.transcript and not tools_used[Transcribe.tool],
        f"use analyze {GROUNDWORK_LOOKS} times": context.video.picture
        and tools_used[Analyze.tool] < GROUNDWORK_LOOKS,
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


def _pause(action: Answer, context: ToolContext) -> Pause:
    """An answer that would be refused anyway is not put to the person."""
    verdict = answer(action, context).verdict
    return Pause(before=action.tool, step=context.step, thought=action.thought, **vars(verdict))


ANSWER = Tool(
    Answer,
    answer,
    in_paper=True,
    approval=Approval(
        lambda settings: settings.pause_before_answer,
        _pause,
        subject="an answer",
        refusal="did not accept this answer",
    ),
)
