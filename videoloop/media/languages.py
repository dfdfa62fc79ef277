"""One name for a language, however a user, a file name or a stream's tag spells it."""

import re

from videoloop.errors import InputError


def language_code(tag: str | None) -> str | None:
    """`en` for en, eng, en-US and English. None for what names no language, such as `und`."""
    from iso639 import Lang
    from iso639.exceptions import DeprecatedLanguageValue, InvalidLanguageValue

    name = re.split(r"[-_\s(\[]", (tag or "").strip())[0].lower()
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


def chosen_language(tag: str | None) -> str | None:
    """The code of the language that the user asked for, if any."""
    code = language_code(tag)
    if tag and code is None:
        raise InputError(f"{tag!r} is not a language. Use a code such as en, deu or pt-BR.")
    return code
