"""Text drawn into a picture, in whichever of the machine's fonts has most of its characters."""

import bisect
import contextlib
import functools
import itertools
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from PIL import Image, ImageDraw, ImageFont, features

from videoloop.utils.text import excerpt, one_line

Font = ImageFont.FreeTypeFont

# Pillow looks for these in the system's font folders. Its own font has little beyond ASCII.
FONT_FILES = (
    "segoeui.ttf", "NotoSans-Regular.ttf", "Arial.ttf", "LiberationSans-Regular.ttf", "DejaVuSans.ttf",
    "Arial Unicode.ttf", "NotoSansCJK-Regular.ttc", "msyh.ttc", "malgun.ttf", "Nirmala.ttf",
)  # fmt: skip
LEFT_OUT = "[...]"
LINE_HEIGHT = 1.3
_MORE_THAN_FITS = 1000
_UNASSIGNED = "\U0010ffff"


@dataclass(frozen=True)
class Lettering:
    font: Font
    lines: list[str]
    legible: bool
    """False if some characters had to be left out."""

    @classmethod
    def of(cls, text: str, size: int, width: int, max_lines: int) -> "Lettering":
        text = unicodedata.normalize("NFC", excerpt(one_line(text), _MORE_THAN_FITS))
        font, lacking = _best_font(set(text), size)
        runs = itertools.groupby(text, lacking.__contains__)
        drawable = "".join(LEFT_OUT if missing else "".join(run) for missing, run in runs)
        return cls(font, _wrapped(drawable, font, width, max_lines), not lacking)

    @property
    def height(self) -> float:
        return len(self.lines) * LINE_HEIGHT * self.font.size

    def draw(self, image: Image.Image, left: float, top: float, colour: str) -> None:
        for row, line in enumerate(self.lines):
            ImageDraw.Draw(image).text(
                (left, top + row * LINE_HEIGHT * self.font.size), line, colour, self.font
            )


def _best_font(characters: set[str], size: int) -> tuple[Font, set[str]]:
    tried = []
    for font in _fonts(size):
        tried.append((font, {character for character in characters if not _can_draw(font, character)}))
        if not tried[-1][1]:
            break
    return min(tried, key=lambda pair: len(pair[1]))


def _fonts(size: int) -> Iterator[Font]:
    for name in FONT_FILES:
        if font := _installed(name):
            yield font.font_variant(size=size)
    bundled = ImageFont.load_default(size)
    assert isinstance(bundled, Font)
    yield bundled


@functools.cache
def _installed(name: str) -> Font | None:
    with contextlib.suppress(OSError):
        return ImageFont.truetype(name)
    return None


def _can_draw(font: Font, character: str) -> bool:
    needs_shaping = unicodedata.bidirectional(character) in ("R", "AL", "NSM")
    if needs_shaping and not features.check("raqm"):
        return False
    # A font draws every character that it lacks as the same box.
    return character == " " or _shape(font, character) != _shape(font, _UNASSIGNED)


def _shape(font: Font, character: str) -> tuple[object, bytes]:
    mask = font.getmask(character)
    return mask.size, bytes(mask)


def _wrapped(text: str, font: Font, width: int, max_lines: int) -> list[str]:
    """Breaks at a space, or anywhere in a script that has none."""
    lines: list[str] = []
    while text and len(lines) < max_lines:
        fits = _fitting(text, font, width)
        if fits < len(text) and len(lines) == max_lines - 1:
            return [*lines, text[: _fitting(text, font, width - font.getlength("..."))].rstrip() + "..."]
        if fits < len(text) and (space := text.rfind(" ", 0, fits + 1)) > fits // 2:
            fits = space
        lines.append(text[:fits])
        text = text[fits:].lstrip()
    return lines


def _fitting(text: str, font: Font, width: float) -> int:
    """How many characters fit, and at least one."""
    return max(1, bisect.bisect(range(len(text)), width, key=lambda last: font.getlength(text[: last + 1])))
