"""Gives each caption its speaker, who is often named only where a turn begins, as in `Ana: I object.`

Much other text has a colon too, so a name is told by its form and by the habits of the file.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from videoloop.media.cues import Cue
from videoloop.media.subtitles.captions import Caption, Line

_LABEL = re.compile(
    r"[\[(](?P<bracketed>[^][()]{1,60})[\])](?:\s?(?P<colon>:)\s*|\s+|$)"
    r"|(?P<bare>(?:[\w+@#~?]|[\"“'‘](?=[^:]{1,30}[\"”'’]:))(?:[^:：?!]|[?!](?!\"? [^(/:])){0,79}?)"
    r"\s?(?::\s+|:$|：\s*|:(?=[^\W\d_]))"
)
_EMPHASIS = re.compile(r"^(\*{1,3}|_{1,2}|`)(\S.{0,400}?)(?<![\s*])\1(?!\w)")
_DIRECTION = re.compile(r"(?P<name>[^a-z(]+?) ?(?P<how>\([^()]*\))")
_PARTICLES = frozenset("al and bin da de del della den der di du el la le of or van von y".split())  # noqa: SIM905
_NOT_A_NAME = re.compile(
    r"(?:applause|attention|breaking|caution|chapter|conclusion|day|definition|episode|error|example|fact"
    r"|figure|finally|first|hint|important|inaudible|laughter|lesson|look|music|next|note|number|okay|option"
    r"|part|problem|ps|remember|result|rule|second|section|silence|slide|so|source|step|summary|third|tip"
    r"|title|update|warning)(?: (?:\w|\d+|one|two|three|four|five))?",
    re.IGNORECASE,
)
_FEW = 8

SENTENCE_END = re.compile(r"[.?!。？！…\])♪][\"'”’」]*$")
_MARK = re.compile(r"(?:(>>)>*|([-–—](?![-\d])|[•◦▪●]|\*(?= [^*]*$)))\s*")
# Inside a line, `>>` may be an operator.
_INNER_TURN = re.compile(r"(?<=[.?!\])]) (?=>>)| (?=>>+ ?[A-Z][A-Z .]+:)")
_SOUND = re.compile(r"\[[^][]*\]|\([^()]*\)|[♪♫][^♪♫]*[♪♫]")
_LONGEST_PAUSE = 30.0
"""A turn is not carried across more seconds without a caption."""


class Label(NamedTuple):
    name: str
    words: str
    """What follows it."""
    announced: bool
    """It has a form that only a speaker's name takes: `>> Ana:`, `[Ana]:` or `- [Ana]`."""
    has_colon: bool


def without_emphasis(text: str) -> str:
    """Without Markdown's marks around its first words, as in `**Ana:** I object.`"""
    return _EMPHASIS.sub(r"\2", text)


def leading_label(text: str, mark: str) -> Label | None:
    """What may be a name. `mark` is the `>>` or the dash that stood before the text."""
    if not (match := _LABEL.match(text := without_emphasis(text))):
        return None
    name, words = (match["bare"] or match["bracketed"]).strip(), text[match.end() :]
    if match["bracketed"]:
        return Label(name, words, bool(match["colon"] or (mark and words)), bool(match["colon"]))
    if directed := _DIRECTION.fullmatch(name):  # JOHN (whispering)
        name, words = directed["name"], f"{directed['how']} {words}".rstrip()
    return Label(name, words, mark == ">>", has_colon=True)


def names_among(
    labels: Sequence[Label], speech: Sequence[str], declared: Collection[str], *, opens_with_label: bool
) -> set[str]:
    """Those that name speakers, by their form and by the habits of the file.

    `speech` is the text of each caption, and `declared` are the names that the file's markup gives.
    """
    counts = Counter(label.name for label in labels if not _NOT_A_NAME.fullmatch(label.name))
    if not counts:
        return set(declared)
    # Speakers come back. Headings, and the terms of a glossary, do not.
    are_few = len(counts) <= max(_FEW, counts.total() / 2)
    always = len(speech) > 2 and counts.total() >= 0.9 * len(speech)
    likely = [label for label in labels if label.name in counts and looks_like_name(label.name)]
    names = {*declared, *(label.name for label in likely if label.announced)}
    plain = {label.name for label in likely if label.has_colon}
    if 2 * sum(map(str.isupper, speech)) > len(speech) > 2 and not always:  # Capitals say nothing here.
        return names | {name for name in plain if counts[name] > 1 or not name.isupper()}
    if are_few and 2 * counts.total() >= len(speech):
        typed = {label.name for label in labels if label.has_colon and label.name in counts}
        return (
            names | {label.name for label in likely} | {name for name in typed if always or counts[name] > 1}
        )
    recurring = [counts[name] for name in plain if counts[name] > 1 and name.lower() != name]
    is_dialogue = (opens_with_label and counts.total() > 1) or (
        len(recurring) > 1 and 20 * sum(recurring) >= len(speech)
    )
    if (declared or is_dialogue) and len(plain) <= max(_FEW, counts.total() / 2):
        ordinary = set(re.findall(r"\w+", " ".join(speech)))
        names |= {name for name in plain if counts[name] > 1 or name.lower() not in ordinary}
    return names | {name for name in plain if name.isupper() and len(name) > 1}


def could_name(label: str) -> bool:
    return looks_like_name(label) and not _NOT_A_NAME.fullmatch(label)


def looks_like_name(label: str) -> bool:
    words = re.findall(r"\w[\w'’-]*", re.sub(r"\(.*\)", "", label))
    capitalised = all(not word[0].islower() or word in _PARTICLES for word in words)
    is_sentence = re.search(r"[a-z]{5}\. |[。，、]", label)
    is_placeholder = re.fullmatch(r"(?:speaker|spk)[ _]?\w{1,3}|\?+", label)
    return bool(is_placeholder) or (
        0 < len(words) <= 5 and capitalised and not is_sentence and any(map(str.isalpha, label))
    )


@dataclass(frozen=True)
class _Piece:
    """A line, or the part of it between two changes of speaker."""

    text: str
    voice: str | None
    mark: str
    """`>>` or a dash, which announce another speaker."""
    label: Label | None
    runs_on: bool
    """It seems to go on from the line above, so its label counts only if it is a name elsewhere."""

    @property
    def name(self) -> str | None:
        return self.label.name if self.label else self.voice

    @property
    def unmarked(self) -> str:
        return _MARK.sub("", self.text, count=1) if self.mark else self.text


def is_sound(text: str) -> bool:
    """As `[applause]`, which nobody says."""
    return not _SOUND.sub("", text).strip("♪♫ ")


def with_speakers(captions: Sequence[Caption]) -> Iterator[Cue]:
    """Takes captions in order of time. One with several speakers becomes a cue for each."""
    pieces = _resolved(captions)
    names = [own[0].name for own in pieces if own[0].name or not is_sound(own[0].text)]
    # A file that repeats a name on each caption means none where it gives none. One that opens without a
    # name, as a film's subtitles do, names only those who are out of sight. Then a name lasts a sentence.
    repeats = sum(bool(one) and one == other for one, other in pairwise(names))
    names_turns = 4 * repeats <= max(sum(map(bool, names)), 4)
    names_all_turns = names_turns and any(names[:1])
    speaker, lasting, reached, after_a_name = None, False, 0.0, False
    for caption, own in zip(captions, pieces, strict=True):
        speaker = caption.speaker or (speaker if caption.start - reached <= _LONGEST_PAUSE else None)
        said: list[tuple[str | None, str]] = []
        for piece in own:
            words = piece.text
            if piece.label:
                speaker, words = piece.label.name, piece.label.words
                lasting = names_all_turns or piece.mark == ">>"
            elif piece.voice is not None:
                speaker, lasting = piece.voice or None, names_turns
            elif piece.mark and not caption.speaker:
                # Between two unnamed speakers, the mark is all that shows the change.
                speaker, words = None, piece.unmarked if after_a_name and piece.mark == ">>" else words
            elif len(own) == 1 and not caption.speaker and is_sound(words):
                said.append((None, words))
                continue
            after_a_name = bool(speaker)
            if words := words.removeprefix(f"{speaker}:").strip() if speaker else words:
                said.append((speaker, words))
        yield from _divided(caption, said)
        reached = max(reached, caption.end)
        if caption.speaker or (not lasting and said and SENTENCE_END.search(said[-1][1])):
            speaker = None


def _resolved(captions: Sequence[Caption]) -> list[list[_Piece]]:
    """Each caption's pieces, which keep only the labels that are names."""
    pieces = [list(_pieces(caption)) for caption in captions]
    speech = [own for own in pieces if not is_sound(" ".join(piece.text for piece in own))]
    declared = {piece.voice for own in pieces for piece in own} | {caption.speaker for caption in captions}
    names = names_among(
        [piece.label for own in speech for piece in own if piece.label and not piece.runs_on],
        [" ".join(piece.text for piece in own) for own in speech],
        set(filter(None, declared)),
        opens_with_label=bool(speech and speech[0][0].label),
    )
    return [
        [p if not p.label or p.label.name in names else replace(p, label=None) for p in own] for own in pieces
    ]


def _pieces(caption: Caption) -> Iterator[_Piece]:
    named, may_open = bool(caption.speaker), True
    for text, voice in (part for line in caption.lines for part in _parts(line)):
        found = _MARK.match(text)
        mark = (found[1] or found[2]) if found else ""
        named = bool(voice) if voice is not None else named
        # Markup outranks a name in the text.
        label = None if named else leading_label(text[found.end() if found else 0 :], mark)
        yield _Piece(text, voice, mark, label, not (may_open or mark or (label and label.name.isupper())))
        may_open = bool(SENTENCE_END.search(text))


def _parts(line: Line) -> list[Line]:
    first, *others = _INNER_TURN.split(line.text) if ">>" in line.text else [line.text]
    return [Line(first, line.voice), *map(Line, others)]


def _divided(caption: Caption, said: list[tuple[str | None, str]]) -> Iterator[Cue]:
    """Speakers share a caption's time by the length of their words."""
    turns = [(who, " ".join(words for _, words in turn)) for who, turn in groupby(said, itemgetter(0))]
    start, left = caption.start, sum(len(words) for _, words in turns)
    for speaker, words in turns:
        end = start + (caption.end - start) * len(words) / left
        yield Cue(round(start, 3), round(end, 3), words).said_by(speaker)
        start, left = end, left - len(words)
