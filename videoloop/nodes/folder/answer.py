"""The review of an answer about a folder."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path

from videoloop.memory.coverage import SLACK_SECONDS
from videoloop.models.folder import FEWEST_STEPS, LISTED, FolderAnswer, VideoCitation
from videoloop.nodes.folder.context import FolderContext
from videoloop.nodes.folder.state import FolderState
from videoloop.outcome import Evidence, StoredResult, Verdict
from videoloop.tools.answer import bare_verdict, checked_output
from videoloop.tools.base import Observation, ToolError
from videoloop.tools.check import Claim
from videoloop.tools.review import MAX_LEADS, reviewed, send_back
from videoloop.utils.left_out import some_of
from videoloop.utils.text import span
from videoloop.wording import CLOSE_SECONDS

_INCOMPLETE = (
    "It claims to be complete, but these videos matched a search or could not be searched, and were not "
    "investigated: {}. Investigate any that could bear on it. If none could, or you cannot afford to, "
    "answer again: whoever asked will be told what was left out."
)


def review(action: FolderAnswer, context: FolderContext, *, is_last: bool) -> Observation:
    """An answer is found only if some video's was. It has a check of its own, since its words are new."""
    question, state = context.question, context.state
    found = action.found and any(one.result and one.result.found for one in state.ended)
    evidence = _evidence(action, context, is_last) if found else []
    is_heard = bool(evidence) and all(cited.basis == ["speech"] for cited in evidence)
    lacking = _lacking(state, is_spoken=action.spoken or is_heard) if action.complete else ""
    bare = bare_verdict(action.model_copy(update={"found": found}), question.given_options)
    fields = {
        "evidence": evidence,
        "leads": [] if found else _leads(context),
        "output": checked_output(action.output, found, question.schema),
        "complete": not lacking if action.complete else None,
    }
    claims = [Claim(replace(question, bounds=None), bare.model_copy(update=fields))]

    can_go_on = not is_last and state.settings.max_steps - state.steps > FEWEST_STEPS
    is_first = not any(one.by == "coverage" for one in state.sent_back)
    if lacking and can_go_on and is_first and (matched := _unopened_matches(state)):
        return send_back("coverage", claims, [_INCOMPLETE.format(matched)])
    opened, checker = functools.cache(context.opened), context.models.checker(context.library.model)
    done = reviewed(claims, checker, lambda cited: opened(cited.video), state.sent_back, is_last=is_last)
    gaps = [f"There may be more in videos that were {lacking}."] if lacking else []
    return replace(done, warnings=[*gaps, *done.warnings])


def _evidence(action: FolderAnswer, context: FolderContext, is_last: bool) -> list[Evidence]:
    """A citation that no finding backs is refused or, if the answer `is_last`, dropped."""
    evidence: dict[tuple[int, float, float, str], Evidence] = {}
    for citation in action.evidence:
        own = [one for one in context.state.ended if one.number == citation.video]
        meant = _meant(citation, [cited for one in own for cited in one.evidence])
        meant = meant or _meant(citation, [cited for one in own for cited in one.contradicting])
        if not (meant or is_last):
            raise ToolError(
                f"No finding cites {span(citation.start, citation.end)} of video {citation.video}. "
                "Cite only the findings' own spans."
            )
        for cited in meant:
            # That it supported its video's answer says nothing of this one.
            unchecked = {} if cited.support == "contradicts" else {"support": None, "reason": None}
            here = {"video": context.path_of(citation.video), **unchecked}  # The folder may have moved.
            evidence[citation.video, cited.start, cited.end, cited.note] = cited.model_copy(update=here)
    return list(evidence.values())


def _unopened_matches(state: FolderState) -> str:
    names = {one.name for one in state.unopened() if one.matched or one.name_only}
    return ", ".join([str(n) for n, one in enumerate(state.listing, 1) if one.name in names][:LISTED])


def _lacking(state: FolderState, *, is_spoken: bool) -> str:
    """What was not covered, of that on which a claim to be complete rests."""

    def is_thorough(result: StoredResult | None) -> bool:
        if result is None or result.complete is not None:
            return bool(result and result.complete)
        if result.found:
            return result.status != "forced"
        is_swept = bool(result.coverage and result.coverage.longest_gap <= CLOSE_SECONDS)
        return not result.unread and (is_spoken or is_swept)

    thorough = {one.number for one in state.ended if is_thorough(one.result)}
    unfinished = {one.number for one in state.ended} - thorough
    in_part = [one.name for n, one in enumerate(state.listing, 1) if n in unfinished or one.error]
    # That a search missed a video says nothing of what it could not search.
    unopened = [
        one.name
        for one in state.unopened()
        if one.matched or state.limit_reached or ("speech" in one.unindexed if is_spoken else one.unindexed)
    ]
    gaps = {"not opened": unopened, "not searched in full": in_part}
    return "; ".join(f"{what}: {some_of(names)}" for what, names in gaps.items() if names)


def moved(verdict: Verdict, old: Path | None, new: Path) -> Verdict:
    """The folder may have moved while the answer waited for a person."""

    def here(cited: Evidence) -> Evidence:
        return cited.model_copy(update={"video": cited.video and new / cited.video.relative_to(old or new)})

    moments = {"evidence": list(map(here, verdict.evidence)), "leads": list(map(here, verdict.leads))}
    return verdict.model_copy(update=moments)


def _leads(context: FolderContext) -> list[Evidence]:
    """Each video's best moment comes before any video's second, and those asked after a hint come first."""
    moments = [
        [
            moment.model_copy(update={"video": context.path_of(one.number)})
            for moment in one.evidence or one.result.leads
        ]
        for one in sorted(context.state.ended, key=lambda one: -one.hints)
        if one.result
    ]
    distinct: dict[object, Evidence] = {}
    for moment in filter(None, chain(*zip_longest(*moments))):
        distinct.setdefault((moment.video, moment.start), moment)
    return list(distinct.values())[:MAX_LEADS]


def _meant(citation: VideoCitation, own: Sequence[Evidence]) -> list[Evidence]:
    """The investigations' own evidence that a citation points to, so that its times and notes are theirs."""
    start, end = sorted((citation.start, citation.end))
    same = [one for one in own if max(abs(one.start - start), abs(one.end - end)) <= SLACK_SECONDS]
    return same or [one for one in own if one.start <= end and start <= one.end]
