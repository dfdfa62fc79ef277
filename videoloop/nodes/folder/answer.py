"""The check of an answer about a folder."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from pathlib import Path

from videoloop.memory.coverage import SLACK_SECONDS
from videoloop.models.folder import FolderAnswer, Investigation, VideoCitation
from videoloop.nodes.folder.context import FolderContext
from videoloop.outcome import Evidence, Verdict
from videoloop.tools.answer import MAX_LEADS, bare_verdict, checked_output
from videoloop.tools.base import ToolError
from videoloop.utils.text import span


def check_answer(action: FolderAnswer, context: FolderContext, *, strict: bool) -> Verdict:
    """An answer is found only if some video's was. Without `strict`, unsupported citations are dropped."""
    question, done = context.question, context.state.ended
    found = action.found and any(one.result and one.result.found for one in done)
    evidence: dict[tuple[int, float, float, str], Evidence] = {}
    for citation in action.evidence if found else ():
        if not (supported := _supported(citation, done)) and strict:
            raise ToolError(
                f"No finding cites {span(citation.start, citation.end)} of video {citation.video}. "
                "Cite only the findings' own spans."
            )
        for cited in supported:
            here = {"video": context.path_of(citation.video)}  # The folder may have moved since.
            evidence[citation.video, cited.start, cited.end, cited.note] = cited.model_copy(update=here)
    bare = bare_verdict(action.model_copy(update={"found": found}), question.given_options)
    output = checked_output(action.output, found, question.schema)
    moments = {"evidence": list(evidence.values())} if found else {"leads": _leads(context)}
    return bare.model_copy(update={**moments, "output": output})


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


def _supported(citation: VideoCitation, done: Sequence[Investigation]) -> list[Evidence]:
    """The investigations' own evidence that a citation points to, so that its times and notes are theirs."""
    start, end = sorted((citation.start, citation.end))
    own = [cited for one in done if one.number == citation.video for cited in one.evidence]
    same = [one for one in own if max(abs(one.start - start), abs(one.end - end)) <= SLACK_SECONDS]
    return same or [one for one in own if one.start <= end and start <= one.end]
