"""ANSWER: accept an answer, or send it back if its coverage or its own evidence does not bear it out."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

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
    Question,
    Seconds,
    SentBack,
    Tool,
    ToolContext,
    ToolError,
)
from videoloop.tools.cells import CellVerdict, cells_in_order, joined, questions_of
from videoloop.tools.check import Claim, checked
from videoloop.tools.scan import Scan
from videoloop.tools.transcribe import Transcribe
from videoloop.utils.text import excerpt, one_line, option_letter, span, without_letters
from videoloop.wording import CLOSE_SECONDS, longest_gap

MAX_LEADS = 3
GROUNDWORK_STEPS = 6
GROUNDWORK_LOOKS = 3

_INCOMPLETE = (
    "It claims to be complete, but {}. Cover what it rests on. If it does not rest on that, or you cannot "
    "afford to, answer again: whoever asked will be told what was left out."
)
_UNCITED = "It cites no moment. Cite what it rests on, or set `found` to false."
_UNSUPPORTED = (
    "Look or read there again, and then correct the answer or cite tighter spans. "
    "If nothing bears it out, set `found` to false."
)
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


@dataclass
class _Part:
    """The answer to one question."""

    action: Answer
    question: Question
    verdict: Verdict
    lacking: str = ""

    @classmethod
    def of(cls, action: Answer, context: ToolContext) -> Self:
        part = cls(action, context.question, _as_given(action, context))
        if action.complete and context.settings.has_extras:
            part.lacking = _lacking(action, part.verdict, context)
            part.verdict = part.verdict.model_copy(update={"complete": not part.lacking})
        return part


def answer(action: Answer, context: ToolContext) -> Observation:
    if context.settings.require_groundwork:
        _check_groundwork(context)
    cited = [one for part in _parts(action, context) if part.action.found for one in part.action.evidence]
    if any(_is_outside(citation, context) for citation in cited):
        what = "the range that the question is about" if context.question.bounds else "times in the video"
        raise ToolError(f"Cite only {what}, {span(*context.bounds)}.")
    return reviewed(action, context, is_last=False)


def reviewed(action: Answer, context: ToolContext, *, is_last: bool) -> Observation:
    """Unless it `is_last`, the answer may be sent back, and the observation then has no verdict."""
    parts, warnings = _parts(action, context), list[str]()
    gone_back = {one.by for one in context.sent_back}
    if any(part.lacking for part in parts) and not is_last and "coverage" not in gone_back:
        return _sent_back("coverage", parts, [p.lacking and _INCOMPLETE.format(p.lacking) for p in parts])
    if context.settings.checks:
        verdicts, warnings = checked([Claim(part.question, part.verdict) for part in parts], context)
        parts = [replace(part, verdict=verdict) for part, verdict in zip(parts, verdicts, strict=True)]
        if (
            any(reasons := [_objections(one) for one in verdicts])
            and not is_last
            and "check" not in gone_back
        ):
            return _sent_back("check", parts, reasons)
        for place, part in enumerate(parts):
            earlier = [one.cells[place] if one.cells else one for one in context.sent_back]
            part.verdict = unless_contradicted(part.verdict, earlier)
    gaps = [[f"There may be more: {part.lacking}."] if part.lacking else [] for part in parts]
    if parts[1:]:
        verdict = joined(
            [CellVerdict(**dict(p.verdict), warnings=own) for p, own in zip(parts, gaps, strict=True)]
        )
    else:
        verdict, warnings = parts[0].verdict, gaps[0] + warnings
    summary = f"answer: {excerpt(one_line(verdict.answer), 100)}"
    stands = all(part.verdict.found == part.action.found for part in parts)
    text = "The answer is accepted." if stands else "Its evidence contradicts it."
    return Observation(text, summary, verdict=verdict, warnings=warnings)


def _parts(action: Answer, context: ToolContext) -> list[_Part]:
    """An ordinary answer is one part. A table's has one for each cell."""
    schema = context.question.schema
    if not (questions := questions_of(schema.json if schema else None)):
        return [_Part.of(action, context)]
    if action.found or action.output:
        cells = cells_in_order(checked_output(action.output, True, schema), len(questions))
    else:
        cells = [{"answer": action.answer, "found": False}] * len(questions)
    try:
        answers = list(map(Answer.model_validate, cells))
    except ValidationError as error:
        raise ToolError(f"A cell cannot be used. {explain(error)}.") from None
    asked = [replace(context.question, text=text, schema=None) for text in questions]
    return [_Part.of(one, replace(context, question=own)) for one, own in zip(answers, asked, strict=True)]


def against(verdict: Verdict) -> list[Evidence]:
    return [cited for cited in verdict.evidence if cited.support == "contradicts"]


def unless_contradicted(verdict: Verdict, sent_back: Sequence[SentBack] = ()) -> Verdict:
    """Dropping the citation that contradicted an answer does not mend it. One that supports it does."""
    contradicting = against(verdict)
    if not any(cited.support == "supports" for cited in verdict.evidence):
        earlier = [one for one in sent_back if _plain(one.answer) == _plain(verdict.answer)]
        contradicting = contradicting or [cited for one in earlier for cited in one.against]
    if not contradicting:
        return verdict
    leads = [*contradicting, *(cited for cited in verdict.evidence if cited not in contradicting)]
    withdrawn = {"found": False, "evidence": [], "leads": leads[:MAX_LEADS], "output": None, "complete": None}
    return verdict.model_copy(update=withdrawn)


def _sent_back(
    by: Literal["coverage", "check"], parts: Sequence[_Part], reasons: Sequence[str]
) -> Observation:
    each = [SentBack(by=by, answer=part.verdict.answer, against=against(part.verdict)) for part in parts]
    which, said = each[0], reasons[0]
    if parts[1:]:
        which = SentBack(by=by, answer="; ".join(one.answer for one in each), cells=each)
        said = "".join(f"\nQuestion {number}: {why}" for number, why in enumerate(reasons, 1) if why)
    summary = f"answer sent back by its {by}: {excerpt(one_line(which.answer), 100)}"
    return Observation(f"The answer is sent back. {said}", summary, sent_back=which)


def _objections(verdict: Verdict) -> str:
    """Empty if the answer may stand. That nothing is there has no moment to cite."""
    if not verdict.evidence:
        return _UNCITED if verdict.found and verdict.complete is None else ""
    supports = {cited.support for cited in verdict.evidence}
    if "contradicts" not in supports and supports != {"unclear"}:
        return ""
    doubted = [cited for cited in verdict.evidence if cited.support in ("contradicts", "unclear")]
    lines = [f"- {span(cited.start, cited.end)}, {cited.support}: {cited.reason}" for cited in doubted]
    return "\n".join(["A checker was shown only its citations, and said:", *lines, _UNSUPPORTED])


def _lacking(action: Answer, verdict: Verdict, context: ToolContext) -> str:
    """What was not covered, of that on which a claim to be complete rests."""
    only_heard = [cited.basis == ["speech"] for cited in verdict.evidence]
    is_spoken = action.spoken or not context.video.picture or (any(only_heard) and all(only_heard))
    # Whoever sweeps the picture, and cites no words, is after something that is seen.
    is_seen = bool(context.tools_used.get(Scan.tool)) and not (is_spoken or any(only_heard))
    lacking = []
    if not (is_spoken and context.transcript) and context.video.picture:
        looked = context.receipt()
        if not looked.frames:
            lacking.append("no frame was looked at")
        elif looked.longest_gap > CLOSE_SECONDS:
            lacking.append(f"gaps of up to {longest_gap(looked)} were not looked at")
    if not is_seen and context.unread():
        lacking.append("not all of the transcript was read")
    return ", and ".join(lacking)


def _as_given(action: Answer, context: ToolContext) -> Verdict:
    cited = [_evidence(one, context) for one in action.evidence if not _is_outside(one, context)]
    bare = bare_verdict(action, context.question.given_options)
    output = checked_output(action.output, action.found, context.question.schema)
    moments = {"evidence": cited} if action.found else {"leads": cited[:MAX_LEADS]}
    return bare.model_copy(update={**moments, "output": output})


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
