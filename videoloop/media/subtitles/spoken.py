"""From captions as they are drawn on screen to the words that were said, each once."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from videoloop.media.cues import Cue
from videoloop.media.subtitles.captions import Caption, Line
from videoloop.media.subtitles.speakers import with_speakers

_TOUCHING_SECONDS = 0.1
_UNSTATED_LENGTH, _CHARACTERS_A_SECOND = 5.0, 10

_MARKUP = re.compile(r"<[^<>]*>|\{[^{}]*\}")
_WORD_TIME = re.compile(r"<[\d:]+[.,]\d+>")
_LONGEST_PAUSE = 2.0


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


@dataclass
class _Sentence:
    caption: Caption
    drawings: list[str]
    """Its markup at each showing so far."""


def without_highlights(captions: Sequence[Caption]) -> list[Caption]:
    """Joins captions, in order of time, that draw one sentence again and again to highlight or reveal it."""
    joined, highlights = _join_redrawn(captions, whole_too=False)
    # In a file that highlights, so does a mark around a whole caption of one word. Elsewhere that is a style.
    return _join_growing(_join_redrawn(captions, whole_too=True)[0] if highlights else joined)


def _join_redrawn(captions: Sequence[Caption], *, whole_too: bool) -> tuple[list[Caption], bool]:
    """Also says whether a highlight was seen to move."""
    sentences: list[_Sentence] = []
    latest: dict[tuple[str | None, tuple[Line, ...]], _Sentence] = {}
    highlights = False
    for caption in captions:
        said = caption.speaker, caption.lines
        if caption.lines and (sentence := latest.get(said)):
            moved = _is_next_step(sentence, caption, whole_too)
            # Styled subtitles also draw a caption over itself, for its outline or its shadow.
            if moved or (caption.start < sentence.caption.end and caption.end <= sentence.caption.end):
                highlights |= moved
                sentence.caption = replace(sentence.caption, end=max(sentence.caption.end, caption.end))
                sentence.drawings.append(caption.markup)
                continue
        latest[said] = _Sentence(caption, [caption.markup])
        sentences.append(latest[said])
    return [sentence.caption for sentence in sentences], highlights


def _is_next_step(sentence: _Sentence, caption: Caption, whole_too: bool) -> bool:
    if caption.start - sentence.caption.end > _LONGEST_PAUSE or caption.markup == sentence.drawings[-1]:
        return False
    if _WORD_TIME.search(caption.markup + sentence.drawings[-1]):  # The player moves this highlight.
        return False
    # A highlight that starts over means that the sentence was said again. Pauses are drawn without one.
    if caption.markup == next((drawn for drawn in sentence.drawings if _is_partly_marked(drawn)), None):
        return False
    return whole_too or _is_partly_marked(caption.markup) or _is_partly_marked(sentence.drawings[-1])


def _is_partly_marked(markup: str) -> bool:
    pieces = _MARKUP.split(markup)
    return sum(any(map(str.isalnum, piece)) for piece in pieces) > 1


def _join_growing(captions: Sequence[Caption]) -> list[Caption]:
    """As in "We", "We ship", "We ship Friday". That can be chance, so it must be the file's habit."""
    runs: list[list[Caption]] = []
    for caption in captions:
        if runs and _grows(runs[-1][-1], caption):
            runs[-1].append(caption)
        else:
            runs.append([caption])
    if not any(len(run) > 2 for run in runs) or 2 * len(runs) > len(captions) + 1:
        return list(captions)
    return [replace(run[-1], start=run[0].start) for run in runs]


def _grows(before: Caption, after: Caption) -> bool:
    if not (before.lines and after.lines) or abs(after.start - before.end) > _TOUCHING_SECONDS:
        return False
    old, new = before.lines[-1], after.lines[-1]
    if (before.speaker, before.lines[:-1], old.voice) != (after.speaker, after.lines[:-1], new.voice):
        return False
    return new != old and new.text.startswith(old.text)
