"""The things that scenes show, as outlines on a grid of 100 by 100."""

from typing import Literal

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
