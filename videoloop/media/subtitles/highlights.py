"""Joins captions that draw one sentence again and again, to highlight or reveal it word by word."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from videoloop.media.subtitles.captions import Caption, Line

_MARKUP = re.compile(r"<[^<>]*>|\{[^{}]*\}")
_WORD_TIME = re.compile(r"<[\d:]+[.,]\d+>")
_LONGEST_PAUSE = 2.0
_TOUCHING = 0.1


@dataclass
class _Sentence:
    caption: Caption
    drawings: list[str]
    """Its markup at each showing so far."""


def without_highlights(captions: Sequence[Caption]) -> list[Caption]:
    """Takes and returns captions in order of time."""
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
    if not (before.lines and after.lines) or abs(after.start - before.end) > _TOUCHING:
        return False
    old, new = before.lines[-1], after.lines[-1]
    if (before.speaker, before.lines[:-1], old.voice) != (after.speaker, after.lines[:-1], new.voice):
        return False
    return new != old and new.text.startswith(old.text)
