"""From a question's English wording to what must be found. One that has none of these cues is a DETAIL."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto

from videoloop.embedded.english import AUXILIARY, OCCURS, ON_SCREEN, SAID, SEEN, has, without_article
from videoloop.embedded.times import time_span
from videoloop.tools.base import Question
from videoloop.utils.text import Span, excerpt, one_line

MAX_TARGETS = 8
TARGET_CHARACTERS = 300
NEAR_SECONDS = 10

_FEW_WORDS = 6
_VIDEO = r"(?:the|this) (?:video|clip|recording|film|movie|story|talk|lecture|meeting|episode|podcast)"
_IN_VIDEO = rf" (?:in|during) {_VIDEO}| at any (?:point|time)| anywhere"
_PLACES = {"first": 0, "earliest": 0, "second": 1, "third": 2, "last": -1, "latest": -1}
_PLACE = "|".join(_PLACES)
_LABEL = r"(\(\w\)|[①-⑨])"
_FRAMING = (
    rf"^(?:{AUXILIARY} )?(?:there )?(?:(?:we|you|someone|somebody|they|he|she|the speaker|the narrator) )?"
    rf"(?:{AUXILIARY} )?(?:(?:{OCCURS})(?: about| that| to)? )?"
    rf"|(?: {AUXILIARY})?(?: ever| first| last)?(?: (?:{OCCURS}))*(?: up)?$"
)
_WHOLE = rf"(?:it|this|{_VIDEO})"
_OUTLINE = (
    rf"(?:(?:can|could) you )?(?:please )?(?:(?:tell|give) me )?"
    rf"(?:what(?:'?s| is| was)? {_WHOLE}(?: is)?(?: all| mainly)? about|what(?: happens|(?:'s| is) going on)|"
    rf"(?:what(?:'s| is| are) )?(?:an? |the )?(?:short |brief |main )?"
    rf"(?:summari[sz]e|summary|outline|overview|describe|topics?|plot|story)(?: of)?(?: {_WHOLE})?)"
)
_A_SPEAKER = r"(?<=\w )(?:(?:talking|speaking)(?! about)|giving (?:a|the) \w+)"
"""It tells who is meant, and not that the answer is spoken."""
_PART = rf"\b(?:at|near|towards?) the (?:very )?(start|beginning|end)(?: of {_VIDEO}|(?=[,.?]|$| there\b)),?"
_NO_PHRASE = (
    rf"^{AUXILIARY}(?! you| {AUXILIARY})|summar\w+|recap|explain|describe|(?:me|say|said) about|"
    r"think (?:of|about)|feel"
)
"""A few words cannot answer these."""
_NO_PICTURE = rf"{_PLACE}|before|after|next(?! to)|then|order|how many|why"
"""Nor can one picture answer these."""


class Kind(StrEnum):
    OUTLINE = auto()
    DETAIL = auto()
    """Its target is the question, or a phrase that points to the moment."""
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
    """Target of these three: the one thing asked about."""


@dataclass(frozen=True)
class Plan:
    kind: Kind
    targets: tuple[str, ...]
    """What each frame and passage is scored for."""
    place: int = 0
    """For PLACE and WHEN an index into the order of time. For NEIGHBOUR -1 is before and 1 is after."""
    spoken: bool | None = None
    """Whether the answer lies in speech or in the picture, where the question tells."""
    question: str = ""
    """As it is put to the models."""
    options: tuple[str, ...] = ()
    """Sorted, so that their order cannot matter."""
    within: Span | None = None
    """The part of the video that a hint or the question points to."""
    takes_phrase: bool = True
    takes_picture: bool = True
    """Whether the answer may be stated as a few words, and whether from one picture."""

    @property
    def pointer(self) -> str:
        """The phrase that names the moment to answer from, if there is one."""
        return self.targets[0] if self.kind is Kind.DETAIL and self.targets[0] != self.question else ""

    @property
    def counted(self) -> str:
        """The words that are to be counted in the transcript, if any."""
        is_counted = self.spoken and self.kind in (Kind.TIMES, Kind.PRESENT)
        return without_article(self.targets[0]) if is_counted else ""


def plan_for(question: Question, duration: float) -> Plan:
    plan, (first, last) = _by_wording(question), question.bounds or (0, duration)
    if plan.kind is Kind.DETAIL and last and (part := re.search(_PART, question.text, re.I)):
        plan = replace(plan, within=time_span(part[1], (first, last)))
    pointers = []
    if question.earlier and len(question.text.split()) <= _FEW_WORDS and has("its?|s?he|they", question.text):
        # The earlier question says where to look. What the pronoun means there would be a guess.
        earlier = question.earlier[-1]
        pointers += [phrase(earlier.question), *[phrase(earlier.answer or "")] * earlier.found]
        plan = replace(plan, takes_phrase=False, takes_picture=False)
    for hint in question.hint_texts:
        if span := time_span(hint, (first, last)):
            near = max(first, span[0] - NEAR_SECONDS), min(last, span[1] + NEAR_SECONDS)
            plan = replace(plan, within=near if near[0] < near[1] else None)
        else:
            pointers.append(phrase(hint))
    pointer = " ".join(filter(None, pointers))
    return replace(plan, targets=(pointer,)) if pointer and plan.kind is Kind.DETAIL else plan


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
    items = [item.lower() for part in parts if (item := phrase(re.sub(r"^\s*and\b", "", part)))]
    # An option may have one word for what the question describes in full.
    clauses = re.split(r"[,:;?.]|\band\b|\border\b", one_line(question).lower())
    described = [without_article(_subject(clause.strip())) for clause in clauses]
    full = [[one for one in described if has(re.escape(item), one)] for item in items]
    return [
        found[0] if len(found) == 1 == full.count(found) and len(found[0].split()) <= _FEW_WORDS else item
        for item, found in zip(items, full, strict=True)
    ]


def means_any_speech(target: str) -> bool:
    """Whether a target names speech itself, as in "the speech" or "someone talking"."""
    return bool(re.fullmatch(rf"(?:(?:the|a|someone|somebody) )?(?:{SAID}|voice|words| )+", target, re.I))


def refers_to_picture(target: str) -> bool:
    return has(r"picture|image|photo|photograph|figure", target)


def _by_wording(question: Question) -> Plan:
    whole = one_line(question.text).rstrip("?.!？。: ")
    text, options = re.sub(_IN_VIDEO, "", whole, flags=re.I), sorted(set(map(phrase, question.options)))
    asked = _as_question(whole)
    if not options and re.fullmatch(_OUTLINE, text, re.I):
        return Plan(Kind.OUTLINE, (asked,), question=asked)
    plans = _ordering(question, text, options), _occurrence(text, options), _anchored(text, options)
    plan = next(
        (plan for plan in plans if plan and all(plan.targets) and len(plan.targets) <= MAX_TARGETS),
        Plan(Kind.DETAIL, (asked,), spoken=_source(text)),
    )
    takes_phrase = plan.kind in (Kind.DETAIL, Kind.NEIGHBOUR) and not has(_NO_PHRASE, text)
    return replace(
        plan,
        question=plan.question or asked,
        options=tuple(sorted(question.options)),
        takes_phrase=takes_phrase,
        takes_picture=takes_phrase and not has(_NO_PICTURE, text),
    )


def _ordering(question: Question, text: str, options: Sequence[str]) -> Plan | None:
    things = {tuple(sorted(listed(option, question.text))) for option in question.options}
    if len(options) > 1 and len(things) == 1 and len(targets := things.pop()) > 1:
        return Plan(Kind.SEQUENCE, targets)
    asked = re.sub(r"[,:?] .+ or .+", "", text)
    place = re.search(rf"\b({_PLACE})$|\b({_PLACE})\b(?= (?:\w+ ){{0,3}}(?:{OCCURS})$)", asked, re.I)
    if place and len(options) > 1 and not _asks_when(text) and has("which|what|who", asked):
        return Plan(Kind.PLACE, tuple(options), _PLACES[(place[1] or place[2]).lower()], _source(asked))
    if claim := re.fullmatch(rf"{AUXILIARY} (.+ (?:{OCCURS})) (before|after) (.+)", text, re.I):
        pair = _subject(claim[1]), _subject(claim[3])
        return Plan(Kind.PRECEDES, pair if claim[2].lower() == "before" else pair[::-1])
    return None


def _occurrence(text: str, options: Sequence[str]) -> Plan | None:
    if options and re.search(rf"^(?:which|what|who)\b.*(?:\bnot|n't|\bnever) (?:{OCCURS})$", text, re.I):
        return Plan(Kind.MISSING, tuple(options), spoken=_source(text))
    times = rf"how (?:many (?:\w+ )?times|often) ({AUXILIARY} .*\b(?:{OCCURS})\b.*)"
    if thing := re.fullmatch(times, text, re.I):
        return Plan(Kind.TIMES, (_subject(thing[1]),), spoken=_source(text))
    about_the_video = has(rf"(?:{OCCURS})(?: up)?$|{SEEN}|mentions?|talks?|discuss", text)
    timed = all(time_span(option, (0, 1)) for option in options) if options else about_the_video
    reads_a_clock = re.fullmatch(r"what time (?:does|did) .+ (?:show|say|read|display)", text, re.I)
    thing = re.search(rf"\b{AUXILIARY} .+", text, re.I)
    if thing and timed and _asks_when(text) and not reads_a_clock:
        return Plan(Kind.WHEN, (_subject(thing[0]),), -1 if has("last", text) else 0, _source(text))
    exists = rf"{AUXILIARY} (?:there (?:an?|any) .+|(?:we|you) see .+|.+ (?:{SEEN}|mentioned))"
    if re.fullmatch(exists, text, re.I) and options in ([], ["no", "yes"]):
        return Plan(Kind.PRESENT, (_subject(text),), spoken=_source(text))
    return None


def _anchored(text: str, options: Sequence[str]) -> Plan | None:
    words = "when|while|during|before|after"
    closely = "(?:right|just|straight|immediately|directly) "
    if found := re.fullmatch(rf"({closely})?({words}) (?!{AUXILIARY}\b)(.+?), (.+)", text, re.I):
        is_next, link, anchor, asked = found.groups()
    elif found := re.fullmatch(rf"(.+?) ({closely})?({words}) (.+)", text, re.I):
        asked, is_next, link, anchor = found.groups()
    else:
        return None
    if link.lower() not in ("before", "after"):
        # What is shown as something is said, or the reverse. Any other pair is best looked for whole.
        if {_source(asked), _source(anchor)} != {True, False}:
            return None
        return Plan(Kind.DETAIL, (_subject(anchor),), spoken=_source(asked), question=_as_question(asked))
    if not (is_next or has(rf"{OCCURS}|do$", asked)):
        return None
    if anchor in ("it", "that", "this"):  # The sentence before says what.
        anchor = re.sub(_PART, "", asked.rpartition(". ")[0], flags=re.I).strip()
    side = 1 if link.lower() == "after" else -1
    return Plan(Kind.NEIGHBOUR, (_subject(anchor), *options), side, _source(asked))


def _asks_when(text: str) -> bool:
    when = r"(?:(?:at|around|about|roughly) )?(?:when|(?:what|which) (?:time|point|moment))"
    return bool(re.match(rf"{when} (?:{AUXILIARY}|will)\b", text, re.I))


def _subject(clause: str) -> str:
    """From "does the cat appear" or "someone mentions the cat" to "the cat"."""
    subject = re.sub(_FRAMING, "", clause, flags=re.I)
    return phrase(re.sub(r"^the (?:words?|phrase) (?=\S)", "", subject, flags=re.I))


def _source(text: str) -> bool | None:
    said, seen = has(SAID, re.sub(_A_SPEAKER, "", text)), has(ON_SCREEN, text)
    return None if said == seen else said


def _as_question(text: str) -> str:
    """A long question usually sets the scene first and asks last."""
    return text[-TARGET_CHARACTERS:] + "?"
