"""ANSWER: accept an answer, or send it back if its coverage or its own evidence does not bear it out."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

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
    SentBack,
    Tool,
    ToolContext,
    ToolError,
)
from videoloop.tools.check import Claim, checked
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


def answer(action: Answer, context: ToolContext) -> Observation:
    if context.settings.require_groundwork:
        _check_groundwork(context)
    if action.found and any(_is_outside(citation, context) for citation in action.evidence):
        what = "the range that the question is about" if context.question.bounds else "times in the video"
        raise ToolError(f"Cite only {what}, {span(*context.bounds)}.")
    return reviewed(action, context, is_last=False)


def reviewed(action: Answer, context: ToolContext, *, is_last: bool) -> Observation:
    """Unless it `is_last`, the answer may be sent back, and the observation then has no verdict."""
    verdict, warnings = _as_given(action, context), []
    gone_back = {one.by for one in context.sent_back}
    if action.complete and context.settings.has_extras:
        lacking = _lacking(action, verdict, context)
        if lacking and not is_last and "coverage" not in gone_back:
            return _sent_back(SentBack(by="coverage", answer=verdict.answer), _INCOMPLETE.format(lacking))
        verdict = verdict.model_copy(update={"complete": not lacking})
        warnings += [f"There may be more: {lacking}."] if lacking else []
    if verdict.found and context.settings.checks:
        [verdict], unchecked = checked([Claim(context.question, verdict)], context)
        if (reasons := _objections(verdict)) and not is_last and "check" not in gone_back:
            return _sent_back(SentBack(by="check", answer=verdict.answer, against=against(verdict)), reasons)
        verdict, warnings = unless_contradicted(verdict, context.sent_back), warnings + unchecked
    summary = f"answer: {excerpt(one_line(verdict.answer), 100)}"
    text = "The answer is accepted." if verdict.found == action.found else "Its evidence contradicts it."
    return Observation(text, summary, verdict=verdict, warnings=warnings)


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


def _sent_back(which: SentBack, reasons: str) -> Observation:
    summary = f"answer sent back by its {which.by}: {excerpt(one_line(which.answer), 100)}"
    return Observation(f"The answer is sent back. {reasons}", summary, sent_back=which)


def _objections(verdict: Verdict) -> str:
    """Empty if the answer may stand. That nothing is there has no moment to cite."""
    if not verdict.evidence:
        return "" if verdict.complete is not None else _UNCITED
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
    is_seen = bool(context.tools_used.get("scan")) and not (is_spoken or any(only_heard))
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
