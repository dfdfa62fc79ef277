"""What is said about a result. Each front end only lays it out."""

import os
from collections.abc import Sequence
from pathlib import Path

from videoloop.outcome import Evidence, Receipt, StoredResult, VideoOutcome
from videoloop.utils.text import clock, clock_span, one_line, plural

BEST_GUESS = "Best guess"
LEADS = "Moments worth checking"
MOST_GAPS, MOST_VIDEOS = 8, 10
CLOSE_SECONDS = 5.0
"""Frames that are no further apart than this count as a sweep."""
_SUPPORT = {"supports": "Checked", "contradicts": "Contradicted", "unclear": "Unclear"}
_OUTCOMES = {
    "found": "Found in",
    "not_found": "No answer from",
    "opened": "Unfinished",
    "failed": "Failed",
    "unopened": "Not opened",
}


def not_found(leads: Sequence[Evidence] = (), *, in_folder: bool = False) -> str:
    """A run sees only part of a video, so it never says that the video lacks the answer."""
    if any(lead.support == "contradicts" for lead in leads):
        return "Not found. The model gave an answer, but its own evidence contradicts it."
    return f"Not found in what was seen and read{' of the videos that were opened' if in_folder else ''}."


def label(cited: Evidence, has_picture: bool = False) -> str:
    """What the check said, or else what the run had to go on. `has_picture`: it is shown with a frame."""
    if cited.support:
        return _SUPPORT[cited.support]
    if not cited.seen:
        return "Unconfirmed"
    if cited.basis == ["speech"]:
        return "Heard, not seen" if has_picture else "Heard"
    return "Seen and heard" if "speech" in cited.basis else "Seen"


def remark(cited: Evidence, has_picture: bool = False) -> str:
    """The label in a line of text, where a moment that was only seen needs none."""
    if not cited.support and "picture" in cited.basis:
        return ""
    why = f": {one_line(cited.reason)}" if cited.reason and cited.support != "supports" else ""
    return f" ({label(cited, has_picture).lower()}{why})"


def receipt(result: StoredResult) -> str:
    """How far the answer was checked, and how much was looked at. It may be empty."""
    said = []
    if result.evidence:
        supporting = sum(cited.support == "supports" for cited in result.evidence)
        moments = plural(len(result.evidence), "moment")
        is_checked = any(cited.support for cited in result.evidence)
        said.append(f"A check confirmed {supporting} of {moments}." if is_checked else "No check was made.")
    looked, asked = result.coverage, result.asked_range
    is_swept = bool(looked and looked.frames and looked.longest_gap <= CLOSE_SECONDS)
    if looked and looked.frames:
        whole = clock(asked.end - asked.start) if asked else "the videos that were opened"
        gap = longest_gap(looked)
        sparse = f"Looked at {plural(looked.frames, 'frame')} of {whole}, with gaps of up to {gap}."
        said.append(f"Looked at a frame every {gap} of {whole}." if is_swept else sparse)
    if result.complete and not (is_swept or result.unread or result.videos):
        said.append("All of the transcript was read.")
    return " ".join(said)


def longest_gap(looked: Receipt) -> str:
    return f"{max(round(looked.longest_gap, 0 if looked.longest_gap > CLOSE_SECONDS + 1 else 1), 0.1):,g} s"


def caveats(result: StoredResult) -> list[str]:
    """All that a reader should know before relying on it."""
    said = []
    if result.status == "forced":
        said.append("A limit ended the search, so this is the best answer so far.")
    if result.found and not result.evidence and not result.complete:
        said.append("The answer cites no moment.")
    supports = {cited.support for cited in result.evidence}
    if "unclear" in supports and "supports" not in supports:
        said.append("The check could not confirm this answer from the moments that it cites.")
    if not all(cited.seen or cited.support for cited in result.evidence):
        said.append("Where a moment is unconfirmed, the run saw no frame and read no words.")
    said += result.warnings
    if gaps := [clock_span(gap.start, gap.end) for gap in result.unread]:
        said.append(f"Searches aside, the transcript was not read for {_listed(gaps, MOST_GAPS)}.")
    if partly := [one_line(one.video.name) for one in result.videos if one.unread]:
        said.append(f"The transcript was not read in full for {_listed(partly, MOST_VIDEOS)}.")
    return said


def videos_tried(videos: Sequence[VideoOutcome], folder: Path | None) -> list[str]:
    """A line for each thing that became of a folder's videos."""
    names = {
        title: [video_name(one.video, folder) for one in videos if one.status == status]
        for status, title in _OUTCOMES.items()
    }
    return [f"{title}: {_listed(names[title], MOST_VIDEOS)}" for title in names if names[title]]


def folder_of(videos: Sequence[VideoOutcome]) -> Path | None:
    return Path(os.path.commonpath([one.video.parent for one in videos])) if videos else None


def video_name(video: Path, folder: Path | None) -> str:
    """Its path inside the folder or, without one, its whole path."""
    return one_line(os.path.relpath(video, folder) if folder else str(video))


def _listed(items: Sequence[str], most: int) -> str:
    distinct = list(dict.fromkeys(items))
    return ", ".join(distinct[:most]) + (f" and {len(distinct) - most:,} more" if distinct[most:] else "")
