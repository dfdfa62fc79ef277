"""What kind of question this is, and what must be found to answer it.

These are all the English cues that the embedded roles use. A question that has none is DIRECT.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from videoloop.models.embedded.times import time_span
from videoloop.tools.question import Question
from videoloop.utils.text import Span, excerpt, one_line

MAX_TARGETS = 8
TARGET_CHARACTERS = 300
NEAR_SECONDS = 10

_SEEN = r"appear(?:s|ed)?|show(?:s|n|ed)?|seen?|visible|displayed|on (?:the )?screen"
_SAID = (
    r"says?|said|saying|mention\w*|talk\w*|speak\w*|spoken|speech|narrat\w+|tells?|told|hear|heard|discuss\w*"
)
_OCCURS = rf"{_SEEN}|{_SAID}|happen\w*|comes?|came|occur\w*|follows?"
_IN_VIDEO = (
    r"(?: (?:in|during) (?:the|this) (?:video|clip|recording|film|movie)| at any (?:point|time)| anywhere)"
)
_AUXILIARY = r"(?:is|are|was|were|do|does|did|can)"
_PLACES = {"first": 0, "earliest": 0, "second": 1, "third": 2, "last": -1, "latest": -1}
_LABEL = r"(\(\w\)|[①-⑨])"
_PLACE = "|".join(_PLACES)
_FRAMING = (
    rf"^(?:{_AUXILIARY} )?(?:there )?(?:(?:we|you|someone|somebody|they|he|she|the speaker|the narrator) )?"
    rf"(?:{_AUXILIARY} )?(?:(?:{_OCCURS})(?: about| that| to)? )?"
    rf"|(?: {_AUXILIARY})?(?: ever| first| last)?(?: (?:{_OCCURS}))*(?: up)?$"
)
_WHOLE = r"(?:it|this|(?:the|this) (?:video|clip|recording|film|movie|talk|lecture|meeting|episode|podcast))"
_OUTLINE = (
    rf"(?:(?:can|could) you )?(?:please )?(?:(?:tell|give) me )?"
    rf"(?:what(?:'s| is| was)? {_WHOLE}(?: is)?(?: all| mainly)? about|what(?: happens|(?:'s| is) going on)|"
    rf"(?:what(?:'s| is| are) )?(?:an? |the )?(?:short |brief |main )?"
    rf"(?:summari[sz]e|summary|outline|overview|describe|topics?|plot|story)(?: of)?(?: {_WHOLE})?)"
)
_IN_WORDS = (
    r"who(?! \w+ \w+ing)|whom|name[ds]?|called|titled?|written|how (?:old|much)|(?:what|which) year|"
    r"price|cost"
)
_ARTICLE = r"the|an?|his|her|its|their"
_GRAMMAR = (
    rf"{_AUXILIARY}|{_OCCURS}|{_PLACE}|{_ARTICLE}|that|which|who|and|or|will|has|have|of|in|on|at|to|from|"
    "with|by|for|as|up|down|out|off|into|onto|over|under|behind|beside|near|next|around|through"
)
_WORDS = rf"(?P<words>(?: (?!(?:{_GRAMMAR})\b)[\w-]+)+)"
_NOUN_PHRASES = (
    rf"^(?P<subject>)(?:which|what|how many){_WORDS} {_AUXILIARY}\b",
    rf"(?:\b(?P<subject>do|does|did|will|can|that|which) )?\b(?:{_ARTICLE}|\w*'s){_WORDS}",
)
_NO_THING = (
    r"name|colou?r|number|title|side|kind|type|one|end|start|video|film|clip|speaker|narrator|picture|image"
)


class QuestionKind(Enum):
    OUTLINE = auto()
    """Targets: the question, which asks what the video is about."""
    DIRECT = auto()
    """Targets: the question."""
    DURING = auto()
    """Targets: the question without its "when" clause, and that clause."""
    NEIGHBOUR = auto()
    """Targets: what it comes before or after, then the options."""
    PLACE = auto()
    """Targets: the things of which one is first, or last."""
    SEQUENCE = auto()
    """Targets: the things that the options put in different orders."""
    PRECEDES = auto()
    """Targets: what is claimed to be earlier, and later."""
    MISSING = auto()
    """Targets: the options."""
    PRESENT = auto()
    WHEN = auto()
    TIMES = auto()
    """Targets of these three: the one thing asked about."""


@dataclass(frozen=True)
class SearchPlan:
    kind: QuestionKind
    targets: tuple[str, ...]
    place: int = 0
    """For PLACE and WHEN an index into the order of time. For NEIGHBOUR -1 is before and 1 is after."""
    spoken: bool | None = None
    """Whether the answer lies in the words or in the picture, where the question tells."""
    things: tuple[str, ...] = ()
    """What a DIRECT question takes to be in the video. If one is not, it has no answer."""
    needs_words: bool = False
    """A name, an age or a price cannot be told from a picture alone."""
    within: Span | None = None
    """The part of the video that a hint points to."""

    @property
    def compares(self) -> bool:
        """Whether the answer comes from the times of several moments."""
        return self.kind is QuestionKind.TIMES or (
            len(self.targets) > 1 and self.kind is not QuestionKind.DURING
        )

    @property
    def names_speech(self) -> bool:
        return any(map(means_any_speech, self.targets))


def plan_for(question: Question, duration: float = 0) -> SearchPlan:
    plan = _by_wording(replace(question, text=_standalone(question)))
    first, last = question.bounds or (0, duration)
    for stored in question.hints:
        hint = stored.partition(": ")[2]  # It is stored after the step at which it was given.
        if span := time_span(hint, (first, last)):
            near = max(first, span[0] - NEAR_SECONDS), min(last, span[1] + NEAR_SECONDS)
            plan = replace(plan, within=near if near[0] < near[1] else None)
        elif plan.kind is QuestionKind.DIRECT:
            plan = replace(plan, targets=(f"{phrase(hint)}. {plan.targets[0]}",), things=())
    return plan


def _standalone(question: Question) -> str:
    """In a follow-up, a pronoun stands for the last answer if that named a thing, or else its subject."""
    if not question.earlier:
        return question.text
    last = question.earlier[-1]
    names_one = re.match(r"(?:who|what|which)\b(?! (?:colou?r|time|day|year|number))", last.question, re.I)
    referent = (
        phrase(last.answer)
        if names_one and last.answer
        else next((f"the {thing}" for thing in _things(last.question)), "")
    )

    def named(pronoun: re.Match[str]) -> str:
        return f"{referent}'s" if pronoun[1] else referent

    pronouns = r"\b(?:(its|his|their)|it|he|she|they|him|them)\b"
    return re.sub(pronouns, named, question.text, count=1) if referent else question.text


def _things(text: str) -> tuple[str, ...]:
    """The nouns that are asked for or follow an article, each with the word before it."""
    things = []
    for found in (one for pattern in _NOUN_PHRASES for one in re.finditer(pattern, text.lower())):
        words = found["words"].split()
        # As in "does the cat eat" or "is the cat eating", what follows the subject is its verb.
        verbs = [at for at, word in enumerate(words) if at and word.endswith(("ing", "ed"))]
        words = words[: min([*verbs, len(words) - bool(found["subject"])]) or 1]
        if not _has(_NO_THING, words[-1]):
            things.append(" ".join(words[-2:]))
    return tuple(dict.fromkeys(things))[:MAX_TARGETS]


def _by_wording(question: Question) -> SearchPlan:
    text = re.sub(_IN_VIDEO, "", one_line(question.text), flags=re.I).rstrip("?.!？。: ")
    if not question.options and re.fullmatch(_OUTLINE, text, re.I):
        return SearchPlan(QuestionKind.OUTLINE, (text,))
    options = [phrase(option) for option in question.options]
    for plan in (
        _sequence(question),
        _ordering(text, options),
        _occurrence(text, options),
        _anchored(text, options),
    ):
        if plan and all(plan.targets) and len(plan.targets) <= MAX_TARGETS:
            return plan
    # Options may describe a person, as in "Who opens the door? The boy."
    needs_words = bool(_source(text)) or (_has(_IN_WORDS, text) and not options)
    return SearchPlan(
        QuestionKind.DIRECT,
        (_as_question(text),),
        spoken=_source(text),
        things=_things(text),
        needs_words=needs_words,
    )


def phrase(text: str) -> str:
    """Text as it would stand inside a sentence."""
    text = one_line(text).strip("?.,;!\"'“” ")
    return excerpt(
        text[:1].lower() + text[1:] if text[1:2].islower() or text[1:2] == " " else text, TARGET_CHARACTERS
    )


def listed(option: str, question: str) -> list[str]:
    """The things that an option puts in order: by name, or by labels such as (a) that the question gives."""
    pieces = re.split(_LABEL, one_line(question))
    labelled = {
        label.strip("()"): phrase(text) for label, text in zip(pieces[1::2], pieces[2::2], strict=True)
    }
    labels = re.findall(r"\w", option)
    if labels and all(label in labelled for label in labels):
        return [labelled[label] for label in labels]
    parts = re.split(r",|;|->|→|>|\b(?:and then|then|followed by)\b", option)
    return [item.lower() for part in parts if (item := phrase(re.sub(r"^\s*and\b", "", part)))]


def means_any_speech(target: str) -> bool:
    """Whether a target names speech itself, as in "the speech" or "someone talking"."""
    return bool(re.fullmatch(rf"(?:(?:the|a|someone|somebody) )?(?:{_SAID}|voice|words| )+", target, re.I))


def refers_to_picture(target: str) -> bool:
    return _has(r"picture|image|photo|photograph|figure", target)


def asks_when(text: str) -> bool:
    when = r"(?:(?:at|around|about|roughly) )?(?:when|(?:what|which) (?:time|point|moment))"
    return bool(re.match(rf"{when}{_IN_VIDEO}? (?:{_AUXILIARY}|will)\b", text, re.I))


def _sequence(question: Question) -> SearchPlan | None:
    things = {tuple(sorted(listed(option, question.text))) for option in question.options}
    if len(question.options) > 1 and len(things) == 1 and len(targets := things.pop()) > 1:
        return SearchPlan(QuestionKind.SEQUENCE, targets)
    return None


def _ordering(text: str, options: Sequence[str]) -> SearchPlan | None:
    asked, alternatives = re.fullmatch(r"(.*?)(?:[,:?] (.+ or .+))?", text).groups()  # type: ignore[union-attr]
    things = sorted(set(options or map(phrase, re.split(r",? or |, ", alternatives or ""))))
    place = re.search(rf"\b({_PLACE})$|\b({_PLACE})\b(?= (?:\w+ ){{0,3}}(?:{_OCCURS})$)", asked, re.I)
    if place and len(things) > 1 and not asks_when(text) and _has("which|what|who", asked):
        return SearchPlan(
            QuestionKind.PLACE, tuple(things), _PLACES[(place[1] or place[2]).lower()], _source(asked)
        )
    if claim := re.fullmatch(rf"{_AUXILIARY} (.+ (?:{_OCCURS})) (before|after) (.+)", text, re.I):
        pair = _subject(claim[1]), _subject(claim[3])
        return SearchPlan(QuestionKind.PRECEDES, pair if claim[2].lower() == "before" else pair[::-1])
    return None


def _occurrence(text: str, options: Sequence[str]) -> SearchPlan | None:
    if options and re.search(rf"^(?:which|what|who)\b.*(?:\bnot|n't|\bnever) (?:{_OCCURS})$", text, re.I):
        return SearchPlan(QuestionKind.MISSING, tuple(sorted(set(options))), spoken=_source(text))
    if thing := re.fullmatch(rf"how many (?:\w+ )?times ({_AUXILIARY} .*\b(?:{_OCCURS})\b.*)", text, re.I):
        return SearchPlan(QuestionKind.TIMES, (_subject(thing[1]),), spoken=_source(text))
    about_the_video = _has(rf"(?:{_OCCURS})$|see|mentions?|talks?|discuss", text)
    timed = all(time_span(option, (0, 1)) for option in options) if options else about_the_video
    if timed and asks_when(text) and (thing := re.search(rf"\b{_AUXILIARY} .+", text, re.I)):
        return SearchPlan(
            QuestionKind.WHEN, (_subject(thing[0]),), -1 if _has("last", text) else 0, _source(text)
        )
    exists = rf"{_AUXILIARY} (?:there (?:an?|any) .+|(?:we|you) see .+|.+ (?:{_SEEN}|mentioned))"
    if re.fullmatch(exists, text, re.I) and sorted(options) in ([], ["no", "yes"]):
        return SearchPlan(QuestionKind.PRESENT, (_subject(text),), spoken=_source(text))
    return None


def _anchored(text: str, options: Sequence[str]) -> SearchPlan | None:
    words = "when|while|during|before|after"
    if found := re.fullmatch(rf"(?:(?:right|just) )?({words}) (?!{_AUXILIARY}\b)(.+?), (.+)", text, re.I):
        link, anchor, asked = found.groups()
    elif found := re.fullmatch(rf"(.+?)(?: right| just| immediately| directly)? ({words}) (.+)", text, re.I):
        asked, link, anchor = found.groups()
    else:
        return None
    if link.lower() in ("before", "after"):
        if not _has(rf"{_OCCURS}|do$", asked):
            return None
        targets = (_subject(anchor), *sorted(set(options)))
        return SearchPlan(
            QuestionKind.NEIGHBOUR, targets, 1 if link.lower() == "after" else -1, _source(asked)
        )
    return SearchPlan(QuestionKind.DURING, (_as_question(asked), _subject(anchor)), spoken=_source(asked))


def _subject(clause: str) -> str:
    """From "does the cat appear" or "someone mentions the cat" to "the cat"."""
    return phrase(re.sub(_FRAMING, "", clause, flags=re.I))


def _source(text: str) -> bool | None:
    said, seen = _has(_SAID, text), _has(rf"{_SEEN}|colou?r|slide|sign|label|board|caption|wearing", text)
    return None if said == seen else said


def _as_question(text: str) -> str:
    """A long question usually sets the scene first and asks last."""
    return text[-TARGET_CHARACTERS:] + "?"


def _has(words: str, text: str) -> bool:
    return bool(re.search(rf"\b(?:{words})\b", text, re.I))
