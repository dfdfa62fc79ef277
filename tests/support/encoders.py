"""Stand-ins for the index's models, and videos that they understand.

A scene is a colour, which the picture encoder knows by its name. It may carry one of `SLIDES`, drawn
as a grey patch whose shade the text reader looks up.
"""

import io
from dataclasses import dataclass, field

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from support.videos import make_video
from videoloop.index import encoders
from videoloop.utils.hub import DownloadFailed

COLOURS = ["red", "green", "blue", "yellow", "purple"]
SLIDES = [["Entropy", "H = 3 bits"], ["Quarterly revenue", "Lisbon 42"], ["Thanks to", "Ana Ferreira"]]
TOPICS = [{"ferry", "boat", "bateau"}, {"price", "cost", "prix"}]

_SIZE = 192, 108
_PATCH = 120, 60, 180, 100


def film(path, seconds, scenes, background="green", **options):
    """Each scene is (start, end, colour) or (start, end, colour, slide's number). Black is blank."""

    def paint(image, time):
        colour, *slide = next((rest for start, end, *rest in scenes if start <= time < end), [background])
        image.paste(colour, (0, 0, *_SIZE))
        if colour != "black":
            ImageDraw.Draw(image).rectangle((0, 0, 30, 30), "white")
        if slide:
            ImageDraw.Draw(image).rectangle(_PATCH, (60 + 70 * slide[0],) * 3)

    return make_video(path, seconds, **{"fps": 2, "size": _SIZE, "paint": paint, "timed": False, **options})


def _pixel(jpeg, x, y):
    image = Image.open(io.BytesIO(jpeg)).convert("RGB")
    return np.array(image.getpixel((int(x * image.width), int(y * image.height))))


def _one_hot(positions, size):
    return np.eye(size, dtype=np.float32)[positions]


@dataclass
class StandIns:
    """Every model in one, with a record of its work."""

    seen: list = field(default_factory=list)
    read: list = field(default_factory=list)
    embedded: list = field(default_factory=list)

    def images(self, jpegs):
        known = np.array(list(map(ImageColor.getrgb, COLOURS)))
        found = [np.abs(known - _pixel(jpeg, 0.4, 0.4)).sum(axis=1).argmin() for jpeg in jpegs]
        self.seen += [COLOURS[at] for at in found]
        return _one_hot(found, 768)

    def texts(self, texts):
        """As with the real model, a match has a small cosine."""
        named = [next((n for n, name in enumerate(COLOURS) if name in text.split()), -1) for text in texts]
        return 0.15 * _one_hot(named, 768)

    def boxes(self, jpeg):
        has_patch = np.ptp(_pixel(jpeg, 0.78, 0.75)) < 20 < np.ptp(_pixel(jpeg, 0.4, 0.4))
        return np.array([np.divide(_PATCH, _SIZE * 2)] * int(has_patch), np.float32).reshape(-1, 4)

    def rows(self, jpeg):
        self.read.append(rows := SLIDES[round((_pixel(jpeg, 0.78, 0.75).mean() - 60) / 70)])
        return rows


@dataclass
class _Meaning:
    embedded: list

    def texts(self, texts):
        """A text on none of `TOPICS` is like no other."""
        self.embedded += texts
        words = [set(text.lower().replace(".", " ").split()) for text in texts]
        return np.array([[bool(topic & held) for topic in TOPICS] for held in words], np.float32)


def use_stand_ins(monkeypatch):
    models = StandIns()
    for name in ("PICTURES", "OCR", "MEANING"):
        model = _Meaning(models.embedded) if name == "MEANING" else models
        monkeypatch.setattr(
            encoders, name, encoders.Encoder(f"stand-in-{name}", lambda progress, model=model: model)
        )
    return models


def go_offline(monkeypatch):
    """The two models that need a download cannot have it. Returns the attempts."""
    attempts = []
    for name in ("PICTURES", "MEANING"):

        def download(progress, name=name):
            attempts.append(name)
            raise DownloadFailed(f"Cannot download {name.lower()}.")

        monkeypatch.setattr(encoders, name, encoders.Encoder(f"stand-in-{name}", download))
    return attempts
