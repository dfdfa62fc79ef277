"""The question as tools and models see it, and the images and footage that go with a prompt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from videoloop.outcome import Exchange
from videoloop.schema import OutputSchema
from videoloop.settings import Detail
from videoloop.utils.text import Span, span, without_letters


@dataclass(frozen=True)
class Image:
    jpeg: bytes
    path: str
    """Its place among the run's artifacts, which is also how an edit pins it."""
    label: str
    time: float | None = None


@dataclass(frozen=True)
class VideoLimits:
    """What a model that takes video accepts, and what it counts for it."""

    clip_bytes: int
    """For a clip that goes inside a request."""
    upload_bytes: int
    context_tokens: int
    frames: int
    frame_tokens: Mapping[Detail, int]
    sound_tokens_a_second: int
    formats: Mapping[str, tuple[str, set[str], set[str]]]
    """By MIME type, the files that it reads as they are: a container, and its picture and sound codecs."""


@dataclass(frozen=True)
class Footage:
    """A range of the video as moving picture, sound or both."""

    file: Path
    path: str
    """Its place among the run's artifacts, or on the disk if it is not one of them."""
    mime_type: str
    start: float
    end: float
    fps: float | None
    """How many frames of each second the model is shown. None for sound alone."""
    has_sound: bool
    limits: VideoLimits
    upload_as: str | None = None
    """What tells it from other uploads of this video. None if it goes inside the request."""
    uri: str | None = None
    """Where the provider has it, once it is uploaded."""

    @property
    def label(self) -> str:
        kind = "Video" + ("" if self.has_sound else " without sound") if self.fps else "Sound"
        clock = f". Count times from {span(self.start)} at its start, not from 0" if self.start else ""
        return f"{kind}, {span(self.start, self.end)}{clock}"

    @property
    def sound_tokens(self) -> int:
        return round((self.end - self.start) * self.limits.sound_tokens_a_second) if self.has_sound else 0

    def tokens(self, detail: Detail) -> int:
        frames = (self.end - self.start) * (self.fps or 0)
        return self.sound_tokens + round(frames * self.limits.frame_tokens[detail])


@dataclass(frozen=True)
class Question:
    text: str
    given_options: Sequence[str] = ()
    images: Sequence[Image] = ()
    earlier: Sequence[Exchange] = ()
    """The questions that this one follows, oldest first. Memory marks their entries (Q1), (Q2) and so on."""
    hints: Sequence[str] = ()
    """What the person who asked has said at pauses, each after its step and what it refused."""
    bounds: Span | None = None
    """The range that it is about, unless that is the whole video."""
    schema: OutputSchema | None = None
    hint_texts: Sequence[str] = ()
    """The hints as they were typed, for code."""

    @property
    def options(self) -> Sequence[str]:
        """For a model, which is shown each after its letter."""
        return without_letters(self.given_options)
