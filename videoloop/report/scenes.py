"""What the reel shows: a card with the answer, then each moment above its caption."""

import functools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from moviepy import AudioArrayClip, VideoClip
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from videoloop.media.clips import Clip, frame_rate, letterboxed
from videoloop.media.encoding import even
from videoloop.media.speech.audio import RATE, Samples
from videoloop.media.video.info import Picture
from videoloop.report.lettering import Lettering
from videoloop.utils.text import clock

SMALLEST_SIDE, LARGEST_SIDE = 854, 1280
NARROWEST, LOWEST = 640, 360
SHORT_ANSWER = 40
BACKGROUND, INK, MUTED, ACCENT = "#131315", "#eeece8", "#a5a29c", "#ff9b5e"

# A slow source shows each frame for several ticks.
_staged = functools.lru_cache(maxsize=1)(letterboxed)


@dataclass
class Scenes:
    """Each scene lasts whole seconds, so that frames and samples of the next start exactly with it."""

    picture: Picture | None
    illegible: bool = False
    """Whether any text so far had characters that no font here can draw."""
    _held: dict[Clip, list[bytes | None]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        width, height = (self.picture.width, self.picture.height) if self.picture else (SMALLEST_SIDE, LOWEST)
        scale = min(max(width, height, SMALLEST_SIDE), LARGEST_SIDE) / max(width, height)
        self.stage = even((max(round(width * scale), NARROWEST), max(round(height * scale), LOWEST)))
        self.unit = self.stage[0] // 40
        """The size of a caption's letters, and of margins."""
        self.size = even((self.stage[0], self.stage[1] + 5 * self.unit))
        self.rate = frame_rate(self.picture)

    def card(self, title: str, question: str, answer: str, seconds: int) -> VideoClip:
        image = Image.new("RGB", self.size, BACKGROUND)
        margin = 3 * self.unit
        scale, lines = (2.4, 2) if len(answer) < SHORT_ANSWER else (1.4, 4)
        texts = [
            (self._lettering(title, 0.85, margin, 1), ACCENT),
            (self._lettering(question, 1.25, margin, 4), MUTED),
            (self._lettering(answer, scale, margin, lines), INK),
        ]
        height = sum(text.height + self.unit / 2 for text, _ in texts)
        top = (self.size[1] - height) / 2
        for text, colour in texts:
            text.draw(image, margin, top, colour)
            top += text.height + self.unit / 2
        pixels = np.asarray(image)
        return self._scene(lambda time: pixels, [], seconds)

    def moment(self, clip: Clip, heading: str, note: str, words: str) -> VideoClip:
        """Without a picture, the words take its place."""
        backdrop = Image.new("RGB", self.size, BACKGROUND)
        top = self.stage[1] + self.unit * 0.6
        head = self._lettering(heading, 0.8, self.unit, 1)
        head.draw(backdrop, self.unit, top, ACCENT)
        self._lettering(note, 1, self.unit, 2).draw(backdrop, self.unit, top + 1.2 * head.height, INK)
        if self.picture is None:
            said = self._lettering(words or "Sound only", 1.3, 3 * self.unit, 8)
            said.draw(backdrop, 3 * self.unit, (self.stage[1] - said.height) / 2, MUTED)

        def frame(time: float) -> NDArray[Any]:
            image, now = backdrop.copy(), min(clip.start + time, clip.end)
            if self.picture:
                image.paste(_staged(self._jpeg(clip, round(time * self.rate)), self.stage))
            ImageDraw.Draw(image).text((self.size[0] - self.unit, top), clock(now), MUTED, head.font, "ra")
            return np.asarray(image)

        return self._scene(frame, clip.sound(RATE, []), math.ceil(round(clip.seconds, 3)))

    def _lettering(self, text: str, scale: float, margin: int, max_lines: int) -> Lettering:
        lettering = Lettering.of(text, round(scale * self.unit), self.size[0] - 2 * margin, max_lines)
        self.illegible |= not lettering.legible
        return lettering

    def _jpeg(self, clip: Clip, tick: int) -> bytes | None:
        """One moment's frames are held at a time."""
        if clip not in self._held:
            self._held = {clip: clip.jpegs(max(self.stage))}
        return self._held[clip][min(tick, len(self._held[clip]) - 1)]

    def _scene(
        self, frame: Callable[[float], NDArray[Any]], pieces: Iterable[Samples], seconds: int
    ) -> VideoClip:
        samples = np.hstack([np.zeros((1, 0)), *pieces])[0]
        sound = np.zeros((seconds * RATE, 2), np.float32)
        sound[: len(samples)] = samples[: len(sound), None]
        # Given the function at once, moviepy would decode the whole moment just to learn its size.
        scene = VideoClip(duration=seconds)
        scene.frame_function, scene.size = frame, self.size
        return scene.with_audio(AudioArrayClip(sound, RATE))
