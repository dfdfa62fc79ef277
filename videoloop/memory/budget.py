"""How much of each thing goes into one model call, and how it is counted.

Tokens are estimated from the text alone, so that a cap means the same on every machine. For prose in any
script the counts are at or above those of `o200k_base`: for English, by about half.
"""

import functools
import math
import re
from dataclasses import dataclass

from videoloop.settings import Settings
from videoloop.utils.text import excerpt

# Instructions, tool schemas, the question and room for the reply.
FIXED_TOKENS = 4000
TOKENS_AN_IMAGE = 1120
APPEND_ONLY_TOKENS = 200_000
UNLIMITED = 10**9

_ASCII_PIECE = re.compile(
    r"""
    [A-Z]? [a-z]{0,2} [aeiou]{1,2} [a-z]? (?: (?: e[dsr]? | ing | [sthy] ) \b )?  # a syllable, and its ending
    | [A-Z][a-z] | \d{1,3}
    | [^ \x80-\U0010ffff] | [ ](?![A-Za-z])  # any other character, bar the space before a word
    """,
    re.VERBOSE,
)
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")
# Tokens a character, for the scripts that vocabularies know well. Any other may take one for each byte.
_COSTS = (
    # Small Greek, Cyrillic, Armenian, Hebrew, Arabic, most Indic scripts, Thai, Burmese, Georgian and Khmer.
    (re.compile("[\u03ac-\u058f\u05d0-\u06ff\u0900-\u0aff\u0b80-\u0e7f\u1000-\u10ff\u1780-\u17ff]"), 0.75),
    # Accented Latin letters.
    (re.compile("[\xa0-\u017f\u1ea0-\u1eff]"), 1),
    # Odia, Japanese, Chinese, Korean, and punctuation.
    (re.compile("[\u0b00-\u0b7f\u3000-\u30ff\u4e00-\u9fff\uac00-\ud7af\u2010-\u2027\uff01-\uff1f]"), 2),
)


@dataclass(frozen=True)
class ContextBudget:
    memory_tokens: int
    window_steps: int
    window_tokens: int
    page_tokens: int
    """For one observation, and for what is retrieved."""
    look_images: int
    """For an analyst's call, which holds only them and a page of speech."""
    other_images: int

    @classmethod
    def of(cls, settings: Settings) -> "ContextBudget":
        """A small context is shared equally by memory, the window, a page, retrieval and images."""
        share = (settings.context_tokens - FIXED_TOKENS) // 5 if settings.context_tokens else UNLIMITED
        images = settings.max_images or UNLIMITED
        append_only = settings.mode_spec.keeps_all_steps
        return cls(
            memory_tokens=min(settings.memory_tokens, share),
            window_steps=UNLIMITED if append_only else settings.window,
            window_tokens=min(APPEND_ONLY_TOKENS, 2 * share)
            if append_only
            else min(settings.window_tokens, share),
            page_tokens=share,
            look_images=min(images, max(1, 4 * share // TOKENS_AN_IMAGE)),
            other_images=min(images, max(1, share // TOKENS_AN_IMAGE)),
        )


@functools.lru_cache(maxsize=64)
def count_tokens(text: str) -> int:
    tokens: float = len(_ASCII_PIECE.findall(text))
    rest = "" if text.isascii() else "".join(_BEYOND_ASCII.findall(text))
    for script, cost in _COSTS:
        rest, characters = script.subn("", rest)
        tokens += cost * characters
    return math.ceil(tokens) + len(rest.encode(errors="replace"))


def cut_to(text: str, tokens: int, characters: int) -> str:
    """As much of the text's start as fits both limits."""
    text = excerpt(text, characters)
    while len(text.encode(errors="replace")) > tokens and (counted := count_tokens(text)) > tokens:
        text = excerpt(text, max(1, len(text) * tokens // counted))
    return text
