"""A folder's policy beside the embedded model, which cannot plan: the index chooses, and code combines."""

from videoloop.errors import VideoLoopError
from videoloop.index.names import name_score
from videoloop.models.folder import (
    Findings,
    FolderAnswer,
    FolderInput,
    Investigate,
    Investigation,
    VideoCitation,
)
from videoloop.tools.base import Action
from videoloop.utils.left_out import some_of

MOST_OPENED = 3
CLOSE = 0.9
"""A video that scores this share of the best one's score is opened with it."""


class EmbeddedFolderPolicy:
    def decide(self, given: FolderInput) -> Action:
        return keyless_action(
            given.findings, given.question.text, must_answer=Investigate not in given.offered
        )


def keyless_action(findings: Findings, question: str, *, must_answer: bool) -> Action:
    """Opens the best leads. If they hold no answer, it opens the next. After a hint, it starts again."""
    ended = [one for one in findings.ended if one.hints == len(findings.hint_texts)]
    if must_answer and not any(one.result for one in ended):
        ended = findings.ended
    answered = [one for one in ended if one.result]
    found = [one for one in answered if one.result and one.result.found]
    tried = {one.number for one in ended}
    untried = [number for number in likeliest(findings) if number not in tried][: MOST_OPENED - len(answered)]
    if untried and not found and not must_answer:
        close = (
            []
            if tried
            else [number for number in untried if number in (_hinted(findings) or _close(findings))]
        )
        thought = "The index ranks these highest."
        return Investigate(thought=thought, videos=close or untried[:1], question=question)
    if not answered:
        causes = " ".join(dict.fromkeys(one.error or "" for one in ended))
        raise VideoLoopError(f"No video could be investigated. {causes}".strip())
    return _combined(found, findings) if found else _could_not_tell(answered, findings)


def likeliest(findings: Findings) -> list[int]:
    numbered = [(number, one) for number, one in enumerate(findings.listing, 1) if not one.error]
    earlier = [number for number, one in numbered if one.earlier_run]
    leads = [lead.number for lead in findings.ranking]
    return list(
        dict.fromkeys([*_hinted(findings), *leads[:1], *earlier, *leads, *(number for number, _ in numbered)])
    )


def _hinted(findings: Findings) -> list[int]:
    """The videos that the latest hint names."""
    hint = "".join(findings.hint_texts[-1:])
    return [
        n
        for n, one in enumerate(findings.listing, 1)
        if hint and not one.error and name_score(one.name, hint)
    ]


def _close(findings: Findings) -> list[int]:
    return [lead.number for lead in findings.ranking if lead.score >= CLOSE * findings.ranking[0].score]


def _combined(chosen: list[Investigation], findings: Findings) -> FolderAnswer:
    """With options, the likeliest video's choice stands. Otherwise each video speaks for itself."""
    results = [(one, one.result) for one in chosen if one.result]
    first = results[0][1]
    results = [(one, result) for one, result in results if result.choice == first.choice]
    named = "\n".join(f"{findings.video(one.number).name}: {result.answer}" for one, result in results)
    return FolderAnswer(
        thought="These are the videos' own answers.",
        answer=first.choice or named,
        evidence=[
            VideoCitation(video=one.number, start=cited.start, end=cited.end)
            for one, _ in results
            for cited in one.evidence
        ],
    )


def _could_not_tell(answered: list[Investigation], findings: Findings) -> FolderAnswer:
    guess = next((one.result.choice for one in answered if one.result), None)
    names = some_of(list(dict.fromkeys(findings.video(one.number).name for one in answered)))
    return FolderAnswer(
        thought="No video that was opened gave an answer.",
        answer=guess or f"The embedded model could not tell from {names}.",
        found=False,
    )
