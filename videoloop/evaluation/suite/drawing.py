"""A story's frames: a drifting landscape that changes every minute, cut by scenes of things and boards."""

import functools
import math
from random import Random
from typing import Literal

from PIL import Image, ImageDraw, ImageFont

from videoloop.evaluation.suite.story import Board, Story, Thing

ShapePart = tuple[Literal["polygon", "ellipse", "rectangle", "dome", "line"], str, tuple[int, ...]]
"""A form, its colour, and its points or its bounding box."""

BUS = "bus"
OWN = "own"
"""Stands for the colour that a scene gives to the thing."""
COLOURS = {
    "red": "#dc1e1e",
    "orange": "#ff8200",
    "yellow": "#ffe100",
    "green": "#1ea03c",
    "blue": "#1e50dc",
    "purple": "#8228b4",
}

_DARK, _GREY = "#282828", "#a0a0a0"

# Outlines on a grid of 100 by 100.
# Everything but a thing's own colour is black, white or grey, so that its colour is beyond dispute.
SHAPES: dict[str, list[ShapePart]] = {
    BUS: [
        ("rectangle", OWN, (-20, 18, 120, 80)),
        *(("rectangle", "white", (left, 24, left + 18, 42)) for left in range(-15, 80, 22)),
        ("rectangle", "white", (98, 24, 115, 74)),
        ("line", _DARK, (106, 24, 106, 74)),
        *(("ellipse", _DARK, (left, 69, left + 22, 91)) for left in (-8, 72)),
        *(("ellipse", _GREY, (left, 75, left + 10, 85)) for left in (-2, 78)),
    ],
    "house": [
        ("rectangle", _GREY, (66, 10, 75, 35)),
        ("rectangle", OWN, (14, 42, 86, 94)),
        ("polygon", OWN, (4, 42, 50, 6, 96, 42)),
        ("rectangle", _GREY, (42, 64, 58, 94)),
        *(("rectangle", "white", (left, 52, left + 14, 67)) for left in (21, 65)),
    ],
    "boat": [
        ("line", _DARK, (50, 4, 50, 72)),
        ("polygon", OWN, (53, 6, 90, 64, 53, 64)),
        ("polygon", OWN, (47, 18, 47, 64, 16, 64)),
        ("polygon", OWN, (2, 71, 98, 71, 80, 92, 20, 92)),
    ],
    "umbrella": [
        ("line", _DARK, (50, 2, 50, 88, 48, 94, 42, 96, 37, 93, 36, 87)),
        ("dome", OWN, (2, 8, 98, 92)),
        ("dome", OWN, (30, 8, 70, 92)),
    ],
    "fish": [
        ("polygon", OWN, (72, 50, 104, 26, 96, 50, 104, 74)),
        ("polygon", OWN, (28, 32, 52, 12, 58, 34)),
        ("polygon", OWN, (36, 68, 52, 85, 54, 66)),
        ("ellipse", OWN, (-4, 26, 82, 74)),
        ("ellipse", "white", (9, 39, 20, 50)),
        ("ellipse", _DARK, (12, 42, 17, 47)),
        ("line", _DARK, (27, 36, 31, 50, 27, 64)),
    ],
    "flower": [
        ("line", _DARK, (50, 50, 50, 98)),
        ("polygon", _GREY, (50, 90, 58, 76, 76, 72, 68, 86)),
        *(
            ("ellipse", OWN, (x - 12, y - 12, x + 12, y + 12))
            for x, y in ((50, 14), (68, 24), (68, 45), (50, 55), (32, 45), (32, 24))
        ),
        ("ellipse", "white", (39, 24, 61, 46)),
    ],
    "rocket": [
        ("polygon", _GREY, (42, 78, 58, 78, 50, 99)),
        ("polygon", OWN, (36, 52, 18, 86, 36, 76, 64, 76, 82, 86, 64, 52)),
        ("polygon", OWN, (50, 1, 61, 16, 65, 34, 64, 78, 36, 78, 35, 34, 39, 16)),
        ("ellipse", "white", (42, 26, 58, 42)),
    ],
    "mug": [
        ("ellipse", OWN, (54, 34, 96, 78)),
        ("ellipse", "white", (63, 43, 87, 69)),
        ("ellipse", OWN, (12, 80, 72, 94)),
        ("rectangle", OWN, (12, 24, 72, 87)),
        ("ellipse", _DARK, (12, 16, 72, 32)),
    ],
    "balloon": [
        ("line", _DARK, (50, 68, 46, 80, 53, 89, 48, 99)),
        ("polygon", OWN, (50, 62, 55, 71, 45, 71)),
        ("ellipse", OWN, (23, 1, 77, 66)),
        ("ellipse", "white", (33, 13, 40, 26)),
    ],
    "T-shirt": [
        ("polygon", OWN, (36, 8, 22, 12, 0, 34, 14, 48, 25, 38, 25, 94, 75, 94, 75, 38, 86, 48, 100, 34,
                          78, 12, 64, 8, 58, 17, 42, 17)),
    ],
}  # fmt: skip

SIZE = WIDTH, HEIGHT = 640, 360
LANDSCAPE_SECONDS = 60

_UNIT = 3.2
"""Pixels to a step of the shapes' grid."""
_SMOOTHING = 2


def frame_at(story: Story, time: float) -> Image.Image:
    for scene in story.scenes:
        if scene.start <= time < scene.end:
            return _board(scene.subject) if isinstance(scene.subject, Board) else _thing(scene.subject)
    return _landscape(Random(f"{story.seed} {int(time // LANDSCAPE_SECONDS)}"), time)


def _landscape(chance: Random, time: float) -> Image.Image:
    image = Image.new("RGB", SIZE, f"hsl({chance.randrange(170, 400) % 360},55%,{chance.randrange(55, 88)}%)")
    draw = ImageDraw.Draw(image)
    hue, horizon = chance.randrange(30, 170), chance.randrange(110, 220)
    for ridge in range(3):
        height, length, phase = chance.randrange(10, 45), chance.randrange(50, 160), chance.randrange(1000)
        shift = phase + (ridge + 1) * 2 * time
        edge = [
            (x, horizon + 55 * ridge + height * math.sin((x + shift) / length))
            for x in range(0, WIDTH + 1, 8)
        ]
        draw.polygon([*edge, SIZE, (0, HEIGHT)], f"hsl({hue},35%,{52 - 12 * ridge}%)")
    return image


@functools.lru_cache(maxsize=1)
def _thing(thing: Thing) -> Image.Image:
    image = Image.new("RGB", (WIDTH * _SMOOTHING, HEIGHT * _SMOOTHING), "#ececec")
    draw = ImageDraw.Draw(image)
    unit = _UNIT * _SMOOTHING

    def placed(grid: tuple[int, ...]) -> list[float]:
        return [image.size[at % 2] / 2 + (value - 50) * unit for at, value in enumerate(grid)]

    for form, colour, grid in SHAPES[thing.name]:
        fill = COLOURS[thing.colour] if colour == OWN else colour
        if form == "line":
            draw.line(placed(grid), fill, round(1.5 * unit), joint="curve")
        elif form == "dome":
            draw.chord(placed(grid), 180, 360, fill, "black", 4)
        else:
            getattr(draw, form)(placed(grid), fill, "black", 4)
    if thing.number:
        draw.rectangle(placed((27, 48, 61, 72)), "white", "black", 4)
        x, y = placed((44, 60))
        draw.text((x, y), thing.number, "black", ImageFont.load_default(20 * unit), anchor="mm")
    return image.reduce(_SMOOTHING)


@functools.lru_cache(maxsize=1)
def _board(board: Board) -> Image.Image:
    image = Image.new("RGB", SIZE, board.colour)
    draw = ImageDraw.Draw(image)
    draw.text((WIDTH / 2, 55), board.title, "white", ImageFont.load_default(40), anchor="mm")
    font = ImageFont.load_default(28)
    for row, (label, value) in enumerate(board.rows):
        y = 135 + 55 * row
        draw.text((110, y), label, "white", font, anchor="lm")
        draw.text((WIDTH - 110, y), value, "white", font, anchor="rm")
    return image
