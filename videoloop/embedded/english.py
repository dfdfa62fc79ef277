"""A little English grammar: what a question takes for granted, and how to describe its answer."""

import re
from collections.abc import Sequence

SEEN = r"appear(?:s|ed)?|show(?:s|n|ed)?|seen?|visible|displayed|on (?:the )?screen"
SAID = (
    r"says?|said|saying|mention\w*|talk\w*|speak\w*|spoken|speech|narrat\w+|tells?|told|hear|heard|discuss\w*"
)
OCCURS = rf"{SEEN}|{SAID}|happen\w*|comes?|came|occur\w*|follows?"
ON_SCREEN = rf"{SEEN}|slide|sign|label|board|caption|heading|wearing"
_SURFACE = r"(?:slide|sign|label|caption|heading|screen)s?"
WRITTEN = rf"{_SURFACE} (?:says?|said|reads?|shows?)|(?:on|according to) the slides?|written"
"""It asks for what is on screen, which the speaker may contradict."""
AUXILIARY = r"(?:is|are|was|were|do|does|did|can)"

_ARTICLE = r"the|an?|his|her|its|their"
_GRAMMAR = (
    rf"{AUXILIARY}|{OCCURS}|{_ARTICLE}|first|earliest|second|third|last|latest|that|which|who|when|where|while|"
    "and|or|will|has|have|of|in|on|at|to|from|with|by|for|as|up|down|out|off|into|onto|over|under|above|below|"
    "behind|beside|between|inside|outside|near|next|around|through|across|along|towards?|before|after|about|"
    "like|past|be"
)
_WORDS = rf"(?P<words>(?: (?!(?:{_GRAMMAR})\b)[\w-]+)+)"
_NOUN_PHRASES = (
    rf"^(?P<subject>)(?:which|what|how many){_WORDS} {AUXILIARY}\b",
    rf"(?:\b(?P<subject>do|does|did|will|can|that|which) )?\b(?:{_ARTICLE}|\w*'s){_WORDS}",
)
_LAST_VERB = (
    rf"(\b(?:do|does|did) (?:{_ARTICLE}) \w+(?: \w+ing)? (?:{_GRAMMAR}) .*\b(?:{_ARTICLE}) \w+) \w+\??$"
)
"""As in "What does the man at the door wear?", where it would pass for part of a noun."""
_NO_THING = (
    r"(?:name|colou?r|shape|size|number|title|word|text|side|kind|type|brand|make|material|"
    r"one|time|end|start|top|background|caption|heading|"
    r"video|film|clip|story|scene|shot|speaker|narrator|picture|image)s?"
)
_ASKING = (
    r"\b(?:what|which|where|who|how many)(?: colou?rs?)?(?:'s| is| are| was| were)?\b|\b(?:do|does|did)\b|\?"
)
_ASKS_AMOUNT = (
    r"how (?:many|much|long|old|tall|high|far|wide|big|heavy|fast)|"
    r"(?:what|which) (?:percent\w*|year|price|age)"
)
_AMOUNT = (
    r"\w*\d\w*|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|"
    r"(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|[mb]illion|dozen|half|quarter|"
    r"an? (?:second|minute|hour|day|week|month|year|third|couple)"
)


def lacks_amount(question: str, answer: str) -> bool:
    """As "far too long" does for "How long is it?"."""
    return has(_ASKS_AMOUNT, question) and not has(_AMOUNT, answer)


def things_in(question: str) -> tuple[str, ...]:
    """The nouns that follow an article, and the one that is asked for, each with the word before it."""
    things = []
    question = re.sub(_LAST_VERB, r"\1", question.lower())
    for found in (one for pattern in _NOUN_PHRASES for one in re.finditer(pattern, question)):
        words = found["words"].split()
        # As in "does the cat eat" or "is the cat eating", what follows the subject is its verb.
        verbs = [at for at, word in enumerate(words) if at and word.endswith(("ing", "ed"))]
        words = words[: min([*verbs, len(words) - bool(found["subject"])]) or 1]
        if not has(_NO_THING, words[-1]):
            things.append(" ".join(word for word in words[-2:] if not has(_NO_THING, word)))
    return tuple(dict.fromkeys(things))


def descriptions(question: str, options: Sequence[str]) -> list[str]:
    """For each option, words for a picture in which it is the answer: "the cat eat a fish".

    The picture encoder learned from captions. It minds clumsy grammar far less than it minds a question.
    """
    rest = re.sub(_ASKING, " ", question.lower())
    return [" ".join(f"{rest} {option.lower()}".split()) or question for option in options or [""]]


def without_article(thing: str) -> str:
    return re.sub("^(?:the|an?) ", "", thing)


def plural_of(word: str) -> str:
    """By the regular rules, so that "planes" is not taken for "plan"."""
    if re.search("[^aeiou]y$", word, re.I):
        return f"{word[:-1]}ies"
    return f"{word}es" if re.search("(?:[sxz]|[cs]h)$", word, re.I) else f"{word}s"


def without_fillers(speech: str) -> str:
    return re.sub(r"(?<!\S)(?:u[hm]+|erm|hmm+|mm-hmm|uh-huh|(?-i:Mm+))[,.]?(?: |$)", "", speech, flags=re.I)


def has(words: str, text: str) -> bool:
    return bool(re.search(rf"\b(?:{words})\b", text, re.I))
