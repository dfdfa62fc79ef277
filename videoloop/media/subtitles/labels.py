"""Tells a speaker's name before a caption's words, as in `Ana: I object.`, from other text with a colon."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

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
