"""The scripts that RapidOCR's model lacks. Tesseract reads those for which it has a model installed."""

import csv
import functools
import io
import os
import re
import shutil
import statistics
import subprocess
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

from PIL import Image, ImageOps, ImageStat

from videoloop.errors import VideoLoopError

VIETNAMESE = "Vietnamese"
# Unicode's name for each, and Tesseract's for its languages. Their models read better than a whole script's.
_LANGUAGES = {
    "Cyrillic": "rus ukr bul srp bel mkd kaz mon",
    "Hangul": "kor",
    "Arabic": "ara fas urd",
    "Thai": "tha",
    "Devanagari": "hin mar nep",
    "Greek": "ell",
    "Hebrew": "heb",
    VIETNAMESE: "vie",
    "Armenian": "hye",
    "Bengali": "ben",
    "Ethiopic": "amh",
    "Georgian": "kat",
    "Gujarati": "guj",
    "Gurmukhi": "pan",
    "Kannada": "kan",
    "Khmer": "khm",
    "Lao": "lao",
    "Malayalam": "mal",
    "Myanmar": "mya",
    "Oriya": "ori",
    "Sinhala": "sin",
    "Tamil": "tam",
    "Telugu": "tel",
    "Thaana": "div",
    "Tibetan": "bod",
}
_HEIGHT, _TIMEOUT = 64, 300


def scripts_of(text: str) -> set[str]:
    """A lone letter is a symbol, such as π."""
    letters = filter(str.isalpha, unicodedata.normalize("NFC", text))
    names = [unicodedata.name(letter, "").partition(" ")[0].title() for letter in letters]
    found = {name for name in _LANGUAGES if names.count(name) > (name == "Greek")}
    return found | ({VIETNAMESE} if re.search("[Ạ-ỹ]", unicodedata.normalize("NFC", text)) else set())


@functools.cache
def installed() -> dict[str, str]:
    """Tesseract's model for each script that has one."""
    listed: list[str] = []
    with suppress(VideoLoopError):
        listed = _tesseract("--list-langs").split() if shutil.which("tesseract") else []
    models = {}
    for name, languages in _LANGUAGES.items():
        kinds = languages.split(), [name, f"script/{name}"]
        for choices in reversed(kinds) if name == "Greek" else kinds:  # `ell` runs words together.
            if name not in models and (found := [model for model in choices if model in listed]):
                models[name] = "+".join(found + ["eng"] * ("eng" in listed))
    return models


def unread_scripts(query: str) -> list[str]:
    """Warnings for a search of the text on screen."""
    usual = {
        name: _LANGUAGES[name].split()[0] for name in sorted(scripts_of(query)) if name not in installed()
    }
    return [
        f"{name} text on screen was not searched. To read it, install Tesseract with its language, "
        f"as in `apt install tesseract-ocr tesseract-ocr-{language}` or `brew install tesseract-lang`."
        for name, language in usual.items()
    ]


def read_as(script: str, lines: Sequence[Image.Image]) -> list[tuple[str, float]]:
    """Each line's text, and how sure that is from 0 to 1. A line with none of this script has 0."""
    first, *others = map(_as_printed, lines)
    first.save(pages := io.BytesIO(), "TIFF", save_all=True, append_images=others)
    options = ["--psm", "7", "-c", "tessedit_create_tsv=1"]
    table = _tesseract("-", "-", "-l", installed()[script], *options, given=pages.getvalue())
    words: list[list[dict[str, str]]] = [[] for _ in lines]
    for word in csv.DictReader(table.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE):
        if (word["text"] or "").strip():
            words[int(word["page_num"]) - 1].append(word)
    texts = [_joined(script, line) for line in words]
    return [
        (text, _confidence(line) if script in scripts_of(text) else 0)
        for text, line in zip(texts, words, strict=True)
    ]


def _confidence(words: list[dict[str, str]]) -> float:
    """By letters, or a few stray ones that are each a word would outweigh a long word that is garbled."""
    return (
        statistics.fmean([float(word["conf"]) for word in words], [len(word["text"]) for word in words]) / 100
    )


def _as_printed(line: Image.Image) -> Image.Image:
    """Dark on light, as large as in a scan, and with a margin."""
    grey = ImageOps.autocontrast(line.convert("L"))
    grey = grey if ImageStat.Stat(grey).median[0] > 127 else ImageOps.invert(grey)
    grey = grey.resize((grey.width * _HEIGHT // grey.height + 1, _HEIGHT), Image.Resampling.BICUBIC)
    return ImageOps.expand(grey, _HEIGHT // 5, ImageStat.Stat(grey).median[0])


def _joined(script: str, words: list[dict[str, str]]) -> str:
    """In a script without spaces, Tesseract takes each letter for a word."""
    space = "" if script in ("Thai", "Lao", "Khmer", "Myanmar") else " "
    text = re.sub("[\u200e\u200f]", "", space.join(word["text"] for word in words))
    return text.replace("\u0e4d\u0e32", "\u0e33")  # Thai's vowel am, which is typed as one letter.


def _tesseract(*arguments: str, given: bytes = b"") -> str:
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}  # Its threads spin, and gain nothing on one line.
    try:
        return subprocess.check_output(
            ["tesseract", *arguments],
            input=given,
            stderr=subprocess.DEVNULL,
            env=environment,
            timeout=_TIMEOUT,
        ).decode(errors="replace")
    except (OSError, subprocess.SubprocessError) as error:
        raise VideoLoopError(f"Tesseract failed: {error} Install it again, or remove it.") from error
