"""ANSWER: read an answer's letter, citations and output, and put it to review."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field, ValidationError, model_validator
from pydantic.json_schema import SkipJsonSchema

from videoloop.errors import explain
from videoloop.outcome import Evidence, Verdict
from videoloop.schema import InvalidOutput, OutputSchema
from videoloop.steering import Pause
from videoloop.tools.analyze import Analyze
from videoloop.tools.base import (
    Action,
    Approval,
    Arguments,
    Observation,
    Seconds,
    Tool,
    ToolContext,
    ToolError,
)
from videoloop.tools.cells import cells_in_order, questions_of
from videoloop.tools.check import Claim
from videoloop.tools.review import MAX_LEADS, lacking, reviewed
from videoloop.tools.transcribe import Transcribe
from videoloop.utils.text import excerpt, one_line, option_letter, span, without_letters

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
    may_be_blank = ("output",)

    answer: str = Field(description="The letter alone if there are options, else the answer in words.")
    evidence: list[Citation] = Field([], max_length=200)
    found: bool = Field(
        True,
        description="false unless the video shows the answer. With options, still guess. "
        "If false, give as evidence up to three moments that a person should check, best first.",
    )
    complete: bool = Field(
        False, description="true if it rests on there being nothing more: all, never, first, a count."
    )
    spoken: bool = Field(False, description="With complete: true if it is only about what is said.")
    output: SkipJsonSchema[Any] = None
    """Offered in the caller's own schema, when there is one."""


def answer(action: Answer, context: ToolContext, *, is_last: bool = False) -> Observation:
    """One that `is_last` is forced, so it is refused only if it cannot be read."""
    if context.settings.require_groundwork and not is_last:
        _check_groundwork(context)
    claims = [_claim(one, own, is_last) for one, own in _each_question(action, context)]
    return reviewed(claims, context.checker(), lambda cited: context, context.sent_back, is_last=is_last)


def _each_question(action: Answer, context: ToolContext) -> list[tuple[Answer, ToolContext]]:
    """An ordinary run has one. A table's has one for each cell."""
    schema = context.question.schema
    if not (questions := questions_of(schema.json if schema else None)):
        return [(action, context)]
    if action.found or action.output:
        cells = cells_in_order(checked_output(action.output, True, schema), len(questions))
    else:
        cells = [{"answer": action.answer, "found": False}] * len(questions)
    try:
        answers = list(map(Answer.model_validate, cells))
    except ValidationError as error:
        raise ToolError(f"A cell cannot be used. {explain(error)}.") from None
    asked = [replace(context.question, text=text, schema=None) for text in questions]
    return [(one, replace(context, question=own)) for one, own in zip(answers, asked, strict=True)]


def _claim(action: Answer, context: ToolContext, is_last: bool) -> Claim:
    question = context.question
    cited = [_evidence(one, context) for one in action.evidence if not _is_outside(one, context)]
    moments = {"evidence": cited} if action.found else {"leads": cited[:MAX_LEADS]}
    bare = bare_verdict(action, question.given_options)
    output = checked_output(action.output, action.found, question.schema)
    if action.found and len(cited) < len(action.evidence) and not is_last:
        what = "the range that the question is about" if question.bounds else "times in the video"
        raise ToolError(f"Cite only {what}, {span(*context.bounds)}.")
    verdict = bare.model_copy(update={**moments, "output": output})
    if not (action.complete and context.settings.has_extras):
        return Claim(question, verdict)
    gaps = lacking(verdict, context, is_spoken=action.spoken)
    return Claim(question, verdict.model_copy(update={"complete": not gaps}), gaps)


def bare_verdict(action: Answer, options: Sequence[str]) -> Verdict:
    """Without evidence or output."""
    if options:
        index = _chosen(action.answer, without_letters(options))
        return Verdict(answer=options[index], choice=option_letter(index), evidence=[], found=action.found)
    if not action.answer.strip():
        raise ToolError("The answer is empty.")
    return Verdict(answer=action.answer.strip(), choice=None, evidence=[], found=action.found)


def checked_output(output: Any, found: bool, schema: OutputSchema | None) -> Any:
    """Where nothing was found, a model is not made to invent something that fits."""
    if schema is None or (output is None and not found):
        return None
    try:
        return schema.checked(output)
    except InvalidOutput as problems:
        if not found:
            return None
        fault = "is missing." if output is None else f"does not fit <output_schema>. {problems}"
        raise ToolError(f"`output` {fault} Answer again, with all of it.") from None


def _check_groundwork(context: ToolContext) -> None:
    """A rule against answering early."""
    tools_used = Counter(context.tools_used)
    undone = {
        "read the transcript": context.transcript and not tools_used[Transcribe.tool],
        f"use analyze {GROUNDWORK_LOOKS} times": context.video.picture
        and tools_used[Analyze.tool] < GROUNDWORK_LOOKS,
        f"take {GROUNDWORK_STEPS} steps": tools_used.total() < GROUNDWORK_STEPS,
    }
    if any(undone.values()):
        raise ToolError(f"Too early to answer. First {' and '.join(filter(undone.get, undone))}.")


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


def _is_outside(citation: Citation, context: ToolContext) -> bool:
    """Citations are often rounded to whole seconds."""
    (start, end), (first, last) = sorted((citation.start, citation.end)), context.bounds
    return end < math.floor(first) or start > math.ceil(last)


def _evidence(citation: Citation, context: ToolContext) -> Evidence:
    first, last = context.bounds
    start, end = sorted(min(max(time, first), last) for time in (citation.start, citation.end))
    basis = context.coverage.basis(start, end)
    return Evidence(
        start=start, end=end, note=citation.note, seen=bool(basis), basis=basis, video=context.video.path
    )


def _pause(action: Answer, context: ToolContext) -> Pause | None:
    """An answer that would be refused or sent back anyway is not put to the person."""
    if (verdict := answer(action, context).verdict) is None:
        return None
    return Pause(before=action.tool, step=context.step, thought=action.thought, **vars(verdict))


ANSWER = Tool(
    Answer,
    answer,
    is_basic=True,
    withheld=lambda context: [] if context.settings.has_extras else ["found", "complete", "spoken"],
    approval=Approval(
        lambda settings: settings.pause_before_answer,
        _pause,
        subject="an answer",
        refusal="did not accept this answer",
    ),
)
