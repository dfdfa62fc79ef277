"""One name for a language, however a user, a file name or a stream's tag spells it."""

import functools
import re
import unicodedata
from collections.abc import Sequence

from videoloop.errors import InputError

# Each language's own name, and the labels that subtitle sites give it. ISO 639 has neither.
_OTHER_NAMES = {
    "ar": "العربية|عربي",
    "bg": "български",
    "bn": "বাংলা",
    "ca": "catala",
    "cs": "cestina|cesky|cz",
    "da": "dansk|dk",
    "de": "deutsch",
    "el": "ελληνικα|greek|gr",
    "en": "英[文语語]?",
    "es": "espanol|castellano|latino|esp",
    "et": "eesti",
    "fa": "فارسی|farsi",
    "fi": "suomi",
    "fr": "francais|vf|vff|vostfr",
    "he": "עברית",
    "hi": "हिन्दी|हिंदी",
    "hr": "hrvatski",
    "hu": "magyar",
    "id": "indonesia|bahasa indonesia",
    "is": "islenska",
    "it": "italiano",
    "ja": "日(?:本語|[文语語])?|jp|jap",
    "ko": "한국어|한글|[韩韓][文语語]?",
    "lt": "lietuviu",
    "lv": "latviesu",
    "ms": "malay|melayu|bahasa melayu",
    "nl": "nederlands",
    "no": "norsk",
    "pl": "polski",
    "pt": "portugues|brazilian|pob|ptbr",
    "ro": "romana",
    "ru": "русский|рус",
    "sk": "slovencina",
    "sl": "slovenscina",
    "sr": "srpski|српски",
    "sv": "svenska",
    "ta": "தமிழ்",
    "te": "తెలుగు",
    "th": "ไทย",
    "tr": "turkce",
    "uk": "українська|укр|ua",
    "ur": "اردو",
    "vi": "tieng viet",
    "zh": "(?:[简簡繁][体體]?|正體)(?:中文?)?|中文?(?:[简簡繁][体體]?)?|ch[st]|zh[st]|[st]c|cn|gbk?|big5"
    "|mandarin|simplified|traditional",
}
_SEVERAL = re.compile(r"\s*[&+,＆]\s*|(?<=\bch[st])[-_ ]?|(?<=\bjp)[-_]?|(?<=[中简簡繁体體文])(?=[英日韩韓])")
_ONLY_SAYS_SUBTITLES = re.compile(r"(?:[双雙][语語]|字幕?)+$")
_LINES_JUDGED = 100
# Whisper and the guess from text often take one of these for its neighbour.
_CLOSE = (
    *("hi ur", "bs hr sr sl", "da nb nn no sv", "fo is nn", "id jv ms su", "ca es gl oc", "gl pt", "yue zh"),
    *("be ru uk", "bg mk ru sr", "cs sk", "af nl", "de lb yi", "fa ps tg", "as bn", "az tk tr", "lo th"),
    *("fil tl", "hi mr ne sa"),
)


@functools.lru_cache(maxsize=256)
def language_code(tag: str | None) -> str | None:
    """`en` for en, eng, en-US and English, and `de` for Deutsch. None for what names none, such as `und`."""
    from iso639 import Lang
    from iso639.exceptions import DeprecatedLanguageValue, InvalidLanguageValue

    name = _without_accents((tag or "").strip().lower())
    for code, names in _OTHER_NAMES.items():
        if re.match(rf"(?:{_without_accents(names)})(?:$|[-_\s(\[（])", name):
            return code
    name = re.split(r"[-_\s(\[]", name)[0]
    try:
        language = Lang(name if len(name) <= 3 else name.capitalize())
    except DeprecatedLanguageValue as renamed:
        return language_code(renamed.change_to)
    except InvalidLanguageValue:
        return None
    # Most three-letter words are the code of some rare language, so only these few count.
    if language.pt3 in ("ast", "ceb", "fil", "haw", "yue"):
        return language.pt3
    return language.pt1 or None


def language_codes(tag: str | None) -> list[str]:
    """Both of a bilingual tag, such as `chs&eng` or `中英双语`. Empty if it names no language."""
    parts = _SEVERAL.split(_ONLY_SAYS_SUBTITLES.sub("", (tag or "").lower()))
    codes = [language_code(part) for part in parts if part]
    return list(filter(None, codes if all(codes) else [language_code(tag)]))


def chosen_language(tag: str | None) -> str | None:
    """The code of the language that the user asked for, if any."""
    code = language_code(tag)
    if tag and code is None:
        raise InputError(f"{tag!r} is not a language. Use a code such as en, deu or pt-BR.")
    return code


def language_name(code: str) -> str:
    from iso639 import Lang

    return str(Lang(known).name).partition(" (")[0] if (known := language_code(code)) else code


def written_language(lines: Sequence[str], unless: str) -> str | None:
    """A guess from the words. None if it is unsure, or if part of them may be in the language `unless`."""
    import chardet
    from chardet.registry import REGISTRY

    words = " ".join(lines[:: len(lines) // _LINES_JUDGED + 1]).split()
    parts = (words, words[: len(words) // 2], words[len(words) // 2 :])
    whole, *halves = (chardet.detect(" ".join(part).encode(errors="ignore"))["language"] for part in parts)
    if not whole or whole not in halves or any(are_close(guess or "", unless) for guess in (whole, *halves)):
        return None
    # A language that chardet lacks is taken for any other, though seldom for English.
    is_known = any(unless in encoding.languages for encoding in REGISTRY.values())
    return whole if is_known or whole == "en" else None


def are_close(one: str, other: str) -> bool:
    return one == other or any({one, other} <= set(group.split()) for group in _CLOSE)


def _without_accents(text: str) -> str:
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text)))
