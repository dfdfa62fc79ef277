"""Whether an answer stands. It goes back to the policy once for its coverage, and once for its check."""

from collections.abc import Sequence
from typing import Literal

from videoloop.outcome import Evidence, Verdict
from videoloop.tools.analyze import Analyze
from videoloop.tools.base import Checker, Observation, SentBack, ToolContext
from videoloop.tools.cells import CellVerdict, joined
from videoloop.tools.check import Claim, VideoOf, checked
from videoloop.tools.scan import left_unswept
from videoloop.utils.left_out import some_of
from videoloop.utils.text import clock_span, excerpt, one_line, span
from videoloop.wording import CLOSE_SECONDS, longest_gap

MAX_LEADS = 3

_INCOMPLETE = (
    "It claims to be complete, but {}. Cover what it rests on. If it does not rest on that, or you cannot "
    "afford to, answer again: whoever asked will be told what was left out."
)
_UNCITED = "It cites no moment. Cite what it rests on, or set `found` to false."
_UNSUPPORTED = (
    "Look or read there again, and then correct the answer or cite tighter spans. "
    "If nothing bears it out, set `found` to false."
)


def lacking(verdict: Verdict, context: ToolContext, *, is_spoken: bool) -> str:
    """What was not covered, of that on which a claim to be complete rests."""
    only_heard, unswept = [cited.basis == ["speech"] for cited in verdict.evidence], left_unswept(context)
    has_scanned, (first, last) = unswept is not None, context.bounds
    # Where the model does not say what it is after, what it did and cited tells.
    if only_heard and all(only_heard) and not (has_scanned or Analyze.tool in context.tools_used):
        is_spoken = True
    needs_frames = context.video.picture and not (is_spoken and context.transcript)
    needs_words = not (needs_frames and has_scanned) or any(only_heard)

    gaps = []
    if needs_frames and not (looked := context.receipt()).frames:
        gaps.append("no frame was looked at")
    elif needs_frames and looked.longest_gap > CLOSE_SECONDS:
        gaps.append(f"gaps of up to {longest_gap(looked)} were not looked at")
    elif needs_frames and unswept:
        gaps.append("part of a scan was left out")
    elif any(start < last and first < end for start, end in context.video.missing):
        gaps.append("part of the file cannot be read")
    if needs_words and context.unread():
        gaps.append("not all of the transcript was read")
    return ", and ".join(gaps)


def reviewed(
    claims: Sequence[Claim],
    checker: Checker | None,
    video_of: VideoOf,
    sent_back: Sequence[SentBack],
    *,
    is_last: bool,
) -> Observation:
    """Unless it `is_last`, the answer may be sent back, and the observation then has no verdict."""
    chances = set() if is_last else {"coverage", "check"} - {one.by for one in sent_back}
    if "coverage" in chances and any(claim.lacking for claim in claims):
        return send_back(
            "coverage", claims, [one.lacking and _INCOMPLETE.format(one.lacking) for one in claims]
        )
    warnings: list[str] = []
    if checker:
        claims, warnings = checked(claims, checker, video_of)
        if "check" in chances and any(reasons := [_objections(claim.verdict) for claim in claims]):
            return send_back("check", claims, reasons)
    cells = [_settled(claim, sent_back) for claim in claims]
    if cells[1:]:
        return accepted(joined(cells), warnings)
    return accepted(Verdict(**dict(cells[0])), cells[0].warnings + warnings)


def accepted(verdict: Verdict, warnings: Sequence[str] = ()) -> Observation:
    text = "Its evidence contradicts it." if _against(verdict.leads) else "The answer is accepted."
    summary = f"answer: {excerpt(one_line(verdict.answer), 100)}"
    return Observation(text, summary, verdict=verdict, warnings=warnings)


def send_back(
    by: Literal["coverage", "check"], claims: Sequence[Claim], reasons: Sequence[str]
) -> Observation:
    numbered = (f"\nQuestion {number}: {why}" for number, why in enumerate(reasons, 1) if why)
    answers = one_line("; ".join(claim.verdict.answer for claim in claims))
    return Observation(
        text=f"The answer is sent back. {''.join(numbered) if claims[1:] else reasons[0]}",
        summary=f"answer sent back by its {by}: {excerpt(answers, 100)}",
        sent_back=SentBack(by=by, against={_key(one): _against(one.verdict.evidence) for one in claims}),
    )


def _objections(verdict: Verdict) -> str:
    """Empty if the answer may stand. That nothing is there has no moment to cite."""
    if not verdict.evidence:
        return _UNCITED if verdict.found and verdict.complete is None else ""
    supports = {cited.support for cited in verdict.evidence}
    if "contradicts" not in supports and supports != {"unclear"}:
        return ""
    lines = [
        f"- Citation {number}, {span(cited.start, cited.end)}, {cited.support}: {cited.reason}"
        for number, cited in enumerate(verdict.evidence, 1)
        if cited.support in ("contradicts", "unclear")
    ]
    return "\n".join(["A checker was shown only its citations, and said:", *lines, _UNSUPPORTED])


def _settled(claim: Claim, sent_back: Sequence[SentBack]) -> CellVerdict:
    """Dropping the citation that contradicted an answer does not mend it. One that supports it does."""
    evidence, fields = claim.verdict.evidence, dict(claim.verdict)
    dropped = [cited for one in sent_back for cited in one.against.get(_key(claim), [])]
    is_supported = any(cited.support == "supports" for cited in evidence)
    if against := _against(evidence) or ([] if is_supported else dropped):
        leads = [*against, *(cited for cited in evidence if cited not in against)][:MAX_LEADS]
        withdrawn = {"found": False, "evidence": [], "leads": leads, "output": None, "complete": None}
        return CellVerdict(**fields | withdrawn)
    warnings = [f"There may be more: {claim.lacking}."] if claim.lacking else []
    if dropped:
        moments = some_of([clock_span(cited.start, cited.end) for cited in dropped])
        warnings.append(f"An earlier check found that {moments} contradicts this same answer.")
    return CellVerdict(**fields, warnings=warnings)


def _against(moments: Sequence[Evidence]) -> list[Evidence]:
    return [cited for cited in moments if cited.support == "contradicts"]


def _key(claim: Claim) -> str:
    return f"{claim.question.text}\n{claim.stated.strip('*`. ').casefold()}"
