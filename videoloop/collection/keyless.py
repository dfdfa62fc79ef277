"""A folder's policy beside the embedded model, which cannot plan: the index chooses, and code combines."""

from videoloop.collection.actions import FolderAnswer, Investigate, VideoCitation
from videoloop.collection.state import FolderState, Investigation
from videoloop.errors import VideoLoopError
from videoloop.tools.action import Action

MOST_OPENED = 3
CLOSE = 0.9
"""A video that scores this share of the best one's score is opened with it."""


def keyless_action(state: FolderState, question: str, *, must_answer: bool) -> Action:
    """Opens the best leads. If they hold no answer, it opens the next."""
    answered = [one for one in state.ended if one.result]
    found = [one for one in answered if one.result and one.result.found]
    tried = {one.number for one in state.ended}
    untried = [number for number in likeliest(state) if number not in tried][: MOST_OPENED - len(answered)]
    if untried and not found and not must_answer:
        close = [] if tried else [number for number in untried if number in _close(state)]
        thought = "The index ranks these highest."
        return Investigate(thought=thought, videos=close or untried[:1], question=question)
    if not answered:
        causes = " ".join(dict.fromkeys(one.error or "" for one in state.ended))
        raise VideoLoopError(f"No video could be investigated. {causes}".strip())
    return _combined(found or answered[:1], state)


def likeliest(state: FolderState) -> list[int]:
    numbered = [(number, one) for number, one in enumerate(state.listing, 1) if not one.error]
    earlier = [number for number, one in numbered if one.earlier_run]
    leads = [lead.number for lead in state.leads]
    return list(dict.fromkeys([*leads[:1], *earlier, *leads, *(number for number, _ in numbered)]))


def _close(state: FolderState) -> list[int]:
    return [lead.number for lead in state.leads if lead.score >= CLOSE * state.leads[0].score]


def _combined(chosen: list[Investigation], state: FolderState) -> FolderAnswer:
    """With options, the likeliest video's choice stands. Otherwise each video speaks for itself."""
    results = [(one, one.result) for one in chosen if one.result]
    first = results[0][1]
    results = [(one, result) for one, result in results if result.choice == first.choice]
    named = "\n".join(f"{state.video(one.number).name}: {result.answer}" for one, result in results)
    return FolderAnswer(
        thought="These are the videos' own answers.",
        answer=first.choice or (named if first.found else first.answer),
        found=first.found,
        evidence=[
            VideoCitation(video=one.number, start=cited.start, end=cited.end)
            for one, _ in results
            for cited in one.evidence
        ],
    )
