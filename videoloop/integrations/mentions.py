"""Finds the video that a chat message names, as people really type and paste it.

Nothing marks where a path with spaces begins or ends, so the file system decides: the longest stretch of
text that names a file wins.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from urllib.request import url2pathname

from videoloop.errors import InputError
from videoloop.integrations.finder import Finder
from videoloop.media.video.folders import MEDIA_SUFFIXES
from videoloop.runs.access import is_a_folder
from videoloop.runs.request import MAX_QUESTION_CHARACTERS

LONGEST_PATH = 1000
MAX_CLUES = 20

_PAIRS = ('""', "''", "``", "“”", "‘’", "«»", "<>", "**")
_QUOTED = re.compile(
    "|".join(rf"(?<!\w)[{pair[0]}]++(.{{1,{LONGEST_PATH}}}?)[{pair[1]}](?!\w)" for pair in _PAIRS)
)
_URL = re.compile(
    r"""(\[[^\[\]\n]*\]\()?  # A Markdown link's label.
    \b((?:https?|file)://(?:\([^\s()]*\)|[^\s()<>"`“”»])+(?<![.,;:!?'’*\]]))
    (?(1)\))""",
    re.IGNORECASE | re.VERBOSE,
)
_SUFFIX = re.compile(
    rf"(?<=[^\s*])(?:{'|'.join(map(re.escape, MEDIA_SUFFIXES))})(?![a-z0-9_/\\-]|\.\w)", re.IGNORECASE
)
_WITH_A_SLASH = re.compile(r"(?<![^\s(])[^\s(/\\]*[/\\]")
_ROOT = re.compile(r"(?<![\w./\\~])(?:~|\.\.?|[A-Za-z]:)?(?:/|\\\\?)(?=\w)")
_START = re.compile(r"(?<![\w./\\~-])\S")
_END = re.compile(r"(?<=\S)(?=[.,;:!?)]*(?:\s|$))")


@dataclass(frozen=True)
class Clue:
    """Some text that may name a video."""

    spans: list[tuple[int, int]]
    """Where the name may be, longest first."""
    meant: tuple[int, int] | None = None
    """If it can be nothing but a video's name, the likeliest span. That none exists is then a mistake."""


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    video: str
    """A URL, the whole path of a file or folder, or the name as it was typed if there is none."""


def read_message(text: str, finder: Finder, has_video: bool) -> tuple[str | None, str]:
    """The video or folder that it names, if any, and its question, which may be empty."""
    if len(text := text.strip()) > MAX_QUESTION_CHARACTERS:
        raise InputError(f"The message is over {MAX_QUESTION_CHARACTERS:,} characters.")
    if (mention := _url(text) or _path(text, finder, has_video)) is None:
        return None, text
    before, after = text[: mention.start], text[mention.end :]
    other = _path(f"{before}\n{after}", finder, has_video=True)
    if other and other.video != mention.video and finder.matches(other.video):
        raise InputError("Name one video at a time, or the folder that holds them.")
    while before[-1:] + after[:1] in _PAIRS:
        before, after = before[:-1], after[1:]
    if not re.search(r"\w", before):
        return mention.video, re.sub(r"^[\s,.:;!?)\]–—-]+", "", after)
    if not re.search(r"\w", after) and before.rstrip(" ").endswith((".", "?", "!", "\n")):
        return mention.video, before.strip()
    return mention.video, f"{before}the {'videos' if is_a_folder(mention.video) else 'video'}{after}"


def _url(text: str) -> Mention | None:
    if not (found := _URL.search(text)):
        return None
    scheme, _, rest = found[2].partition("://")
    is_file = scheme.lower() == "file"
    return Mention(*found.span(), url2pathname(rest.removeprefix("localhost")) if is_file else found[2])


def _path(text: str, finder: Finder, has_video: bool) -> Mention | None:
    for clue in islice(_clues(text, has_video), MAX_CLUES):
        for start, end in clue.spans:
            # A terminal, or a file dropped on one, puts a backslash before each space.
            for name in dict.fromkeys([text[start:end], re.sub(r"\\(\W)", r"\1", text[start:end])]):
                if (found := finder.matches(name)) and (clue.meant or any(finder.videos([Path(found[0])]))):
                    return Mention(start, end, finder.file(name))
        if clue.meant:
            return Mention(*clue.meant, text[slice(*clue.meant)])
    return None


def _clues(text: str, has_video: bool) -> Iterator[Clue]:
    """Without a video's suffix, a name must be a folder of videos, or a whole path where one is due."""
    quotes = [found.span(found.lastindex or 0) for found in _QUOTED.finditer(text)]
    for start, end in quotes:
        if text[start:end].lower().endswith(MEDIA_SUFFIXES):
            yield Clue([(start, end)], (start, end))
    for suffix in _SUFFIX.finditer(text):
        end = suffix.end()
        line = max(text.rfind("\n", 0, end) + 1, end - LONGEST_PATH)
        starts = [found.start() for found in _START.finditer(text, line, suffix.start())]
        # The end of a whole path that is wrong must not pass for the name of another file.
        roots = [found.start() for found in _ROOT.finditer(text, line, end)]
        word = re.search(r"""[^\s"'`“‘«<(*]*$""", text[line:end])
        meant = roots[-1] if roots else end - len(word[0] if word else "")
        yield Clue([(start, end) for start in starts if not roots or start <= meant], (meant, end))
    for start, end in quotes:
        if re.search(r"\w[/\\]|[/\\]\w" if has_video else r"\w", name := text[start:end]):
            yield Clue(
                [(start, end)], (start, end) if _ROOT.match(name) and (start == 1 or not has_video) else None
            )
    for slash in _WITH_A_SLASH.finditer(text):
        start = slash.start()
        rest = text[start : start + LONGEST_PATH].partition("\n")[0]
        ends = [start + found.start() for found in _END.finditer(rest, len(slash[0]))]
        spans = [(start, end) for end in reversed(ends) if re.search(r"\w", text[start:end])]
        is_meant = spans and _ROOT.match(rest) and not (has_video and start)
        yield Clue(spans, spans[-1] if is_meant else None)
    if not has_video and re.search(r"\w", text) and len(text) < LONGEST_PATH:
        yield Clue([(0, len(text))])
