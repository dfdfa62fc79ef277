"""Contact sheets: frames tiled into one picture, in reading order, each under its time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PIL import Image, ImageDraw, ImageFont, ImageOps

from videoloop.media.frames.extract import Frame
from videoloop.media.frames.images import from_jpeg, to_jpeg
from videoloop.utils.text import span

TILES = 12
# Providers scale a larger picture down to about this many pixels, so more would only shrink the labels.
WIDTH, HEIGHT = 1536, 960
_LABEL_HEIGHT = 22
_LEAST_CELL_WIDTH = 96
"""Enough for the longest label."""
_GAP = 6


@dataclass(frozen=True)
class Sheet:
    jpeg: bytes
    times: list[float]
    """Of its tiles, in reading order."""

    @property
    def label(self) -> str:
        return f"Sheet, {span(self.times[0], self.times[-1])}"


def contact_sheets(
    frames: Sequence[Frame], tiles: int = TILES, label: Callable[[float], str] = span
) -> list[Sheet]:
    """Up to `tiles` frames a sheet. `label` words a time, in ASCII."""
    return [_sheet(frames[first : first + tiles], label) for first in range(0, len(frames), tiles)]


def _sheet(frames: Sequence[Frame], label: Callable[[float], str]) -> Sheet:
    pictures = [from_jpeg(frame.jpeg) for frame in frames]
    shape = max(picture.width for picture in pictures), max(picture.height for picture in pictures)
    columns, (width, height) = _layout(len(frames), *shape)
    cell = max(width, _LEAST_CELL_WIDTH), height + _LABEL_HEIGHT
    rows = math.ceil(len(frames) / columns)
    sheet = Image.new("RGB", (columns * (cell[0] + _GAP) - _GAP, rows * (cell[1] + _GAP) - _GAP), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(_LABEL_HEIGHT - 3)
    for number, (frame, picture) in enumerate(zip(frames, pictures, strict=True)):
        left, top = number % columns * (cell[0] + _GAP), number // columns * (cell[1] + _GAP)
        # The label has a strip of its own, since a corner of the picture may hold a score or a logo.
        draw.rectangle((left, top, left + cell[0] - 1, top + cell[1] - 1), "black")
        draw.text((left + 4, top + _LABEL_HEIGHT / 2), label(frame.time), "yellow", font, anchor="lm")
        sheet.paste(ImageOps.pad(picture, (width, height)), (left, top + _LABEL_HEIGHT))
    return Sheet(to_jpeg(sheet, max_side=max(sheet.size)), [frame.time for frame in frames])


def _layout(count: int, width: int, height: int) -> tuple[int, tuple[int, int]]:
    """The number of columns that gives the largest tiles, and their size. Nothing is enlarged."""

    def scale(columns: int) -> float:
        across = (WIDTH + _GAP) / columns - _GAP
        down = (HEIGHT + _GAP) / math.ceil(count / columns) - _GAP - _LABEL_HEIGHT
        return min(across / width, down / height, 1)

    # Among equals, the widest: OpenAI scales a picture by its shorter side.
    columns = max(range(min(count, WIDTH // (_LEAST_CELL_WIDTH + _GAP)), 0, -1), key=scale)
    columns = math.ceil(count / math.ceil(count / columns))
    return columns, (max(1, int(width * scale(columns))), max(1, int(height * scale(columns))))
