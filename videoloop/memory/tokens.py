"""Token counts: tiktoken's where its vocabulary can be had, else an estimate that errs high."""

import contextlib
import functools
import os
import re
import threading

import tiktoken

from videoloop.utils.text import excerpt

VOCABULARY_WAIT_SECONDS = 10
# Keeps tiktoken's pattern matching linear on text without spaces.
BLOCK_CHARACTERS = 20_000

_ASCII_PIECE = re.compile(
    r"""
    [A-Z]? [a-z]{0,2} [aeiou]{1,2} [a-z]? (?: (?: e[dsr]? | ing | [sthy] ) \b )?  # a syllable, and its ending
    | [A-Z][a-z] | \d{1,3}
    | [^ \x80-\U0010ffff] | [ ](?![A-Za-z])  # any other character, bar the space before a word
    """,
    re.VERBOSE,
)


@functools.lru_cache(maxsize=64)
def count_tokens(text: str) -> int:
    encoding = _encoding()
    if encoding is None:
        return estimate_tokens(text)
    blocks = (text[at : at + BLOCK_CHARACTERS] for at in range(0, len(text), BLOCK_CHARACTERS))
    return sum(len(encoding.encode_ordinary(block)) for block in blocks)


def cut_to(text: str, tokens: int, characters: int) -> str:
    """As much of the text's start as fits both limits."""
    text = excerpt(text, characters)
    while len(text.encode(errors="replace")) > tokens and (counted := count_tokens(text)) > tokens:
        text = excerpt(text, max(1, len(text) * tokens // counted))
    return text


def estimate_tokens(text: str) -> int:
    # One token for an accented or Cyrillic letter, two for a Chinese character, three for an emoji.
    beyond_ascii = len(text.encode(errors="replace")) - len(text)
    return len(_ASCII_PIECE.findall(text)) + beyond_ascii


@functools.cache
def _encoding() -> tiktoken.Encoding | None:
    """tiktoken downloads its vocabulary with no timeout, so the wait happens on a thread we can leave."""
    if os.environ.get("VIDEOLOOP_ESTIMATE_TOKENS") == "1":
        return None
    loaded: list[tiktoken.Encoding] = []

    def load() -> None:
        with contextlib.suppress(OSError, ValueError):
            loaded.append(tiktoken.get_encoding("o200k_base"))

    loader = threading.Thread(target=load, daemon=True)
    loader.start()
    loader.join(VOCABULARY_WAIT_SECONDS)
    return loaded[0] if loaded else None
