"""Tells a question's words about the videos themselves, such as their names, from what it looks for."""

import re
from pathlib import PurePath

from videoloop.utils.terms import query_terms

NAMED = 1.0
"""More than any content can score."""
HINTED = 0.2
"""Less than the weakest picture scores, since the word may be in the question by chance."""
_SHORTEST_NAME = 4
_RECORDING = r"(?:v[ií]d[eé]o|clip|film|movie|footage|recording|audio|file|meeting|lecture|talk|episode)s?"
_UNSPECIFIC = re.compile(rf"{_RECORDING}|my|our|new|screen|one|first|last|shows?")
# In "What film did she recommend?", the film is what is looked for.
_WHICH_VIDEO = re.compile(
    r"\W*(?:in )?(?:which|what) (?:of (?:the|these|my|our) )?"
    rf"(?:{_RECORDING} (?:show|contain|feature|mention)s?|(?:video|clip|recording)s?) (?=\w)",
    re.IGNORECASE,
)


def name_score(name: str, text: str) -> float:
    """How surely a text means this file: `ES2009c` or `budget review` does, `final` may, `video` does not."""
    path, text = PurePath(name.casefold()), text.casefold()
    if re.search(rf"(?<![\w-]){re.escape(path.name)}(?!\w)", text):
        return NAMED
    stem, words = (" ".join(re.findall(r"[^\W_]+", one)) for one in (path.stem, text))
    if len(stem) < _SHORTEST_NAME or f" {stem} " not in f" {words} ":
        return 0
    specific = [word for word in query_terms(stem) if not _UNSPECIFIC.fullmatch(word)]
    is_numbered = any(map(str.isdigit, stem)) and any(map(str.isalpha, stem))
    return NAMED if is_numbered or specific[1:] else HINTED * bool(specific)


def looked_for(question: str) -> str:
    """Without an opening such as "Which video shows", whose words would outweigh a short subject."""
    opening = _WHICH_VIDEO.match(question)
    return question[opening.end() :] if opening else question
