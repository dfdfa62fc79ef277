"""A story's frames: a drifting landscape that changes every minute, cut by its scenes."""

import functools
import math
from random import Random

from PIL import Image, ImageDraw, ImageFont

from videoloop.evaluation.suite.shapes import COLOURS, OWN, SHAPES
from videoloop.evaluation.suite.story import Board, Story, Thing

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
