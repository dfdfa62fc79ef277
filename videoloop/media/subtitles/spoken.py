"""From captions as they are drawn on screen to the words that were said, each once."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from videoloop.media.cues import Cue
from videoloop.media.subtitles.captions import Caption
from videoloop.media.subtitles.highlights import without_highlights
from videoloop.media.subtitles.turns import with_speakers

_TOUCHING_SECONDS = 0.1
_UNSTATED_LENGTH, _CHARACTERS_A_SECOND = 5.0, 10


def spoken_cues(captions: Iterable[Caption]) -> tuple[Cue, ...]:
    ordered = without_highlights(_closed(sorted(dict.fromkeys(captions), key=lambda caption: caption.start)))
    carried = [0, *(_carried_lines(before, after) for before, after in pairwise(ordered))]
    rolling = _is_rolling(ordered, carried)
    said = [
        replace(caption, start=max(caption.start, 0.0), lines=lines)
        for caption, count in zip(ordered, carried, strict=False)
        if caption.end >= 0 and (lines := caption.lines[count if rolling else 0 :])
    ]
    return tuple(with_speakers(said))


def _closed(captions: Sequence[Caption]) -> list[Caption]:
    """A caption without an end lasts until the next, and the last for as long as it takes to say."""
    ends = [caption.start for caption in captions[1:]]
    for last in captions[-1:]:
        characters = sum(len(line.text) for line in last.lines)
        ends.append(last.start + max(_UNSTATED_LENGTH, characters / _CHARACTERS_A_SECOND))
    return [replace(c, end=end) if c.end == math.inf else c for c, end in zip(captions, ends, strict=True)]


def _carried_lines(before: Caption, after: Caption) -> int:
    """How many lines at the top of a caption have only scrolled up from the one before."""
    if after.start - before.end > _TOUCHING_SECONDS or after.speaker != before.speaker:
        return 0
    # The bottom line of several is new, even when it says the same again.
    most = len(after.lines) if _is_flash(after) else max(len(after.lines) - 1, 1)
    counts = range(min(most, len(after.lines), 4), 0, -1)
    return next((count for count in counts if before.lines[-count:] == after.lines[:count]), 0)


def _is_rolling(captions: Sequence[Caption], carried: Sequence[int]) -> bool:
    """Rolling captions carry lines over as a rule. In any other file a repeat was really said twice."""
    scrolled = [
        count > 0
        for caption, count in zip(captions[1:], carried[1:], strict=True)
        if len(caption.lines) > 1 or (_is_flash(caption) and caption.lines)
    ]
    return sum(scrolled) >= max(2, len(scrolled) / 2)


def _is_flash(caption: Caption) -> bool:
    """Too brief to read: YouTube shows such a caption while a line scrolls."""
    return caption.end - caption.start < 0.05
