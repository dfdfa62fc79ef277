"""The question as tools and models see it, and the images that go with a prompt."""

from collections.abc import Sequence
from dataclasses import dataclass

from videoloop.result import Exchange
from videoloop.schema import OutputSchema
from videoloop.utils.text import Span, without_letters


@dataclass(frozen=True)
class Image:
    jpeg: bytes
    path: str
    """Its place among the run's artifacts, which is also how an edit pins it."""
    label: str
    time: float | None = None


@dataclass(frozen=True)
class Question:
    text: str
    given_options: Sequence[str] = ()
    images: Sequence[Image] = ()
    earlier: Sequence[Exchange] = ()
    """The questions that this one follows, oldest first. Memory marks their entries (Q1), (Q2) and so on."""
    hints: Sequence[str] = ()
    """What the person who asked has said at pauses."""
    bounds: Span | None = None
    """The range that it is about, unless that is the whole video."""
    schema: OutputSchema | None = None

    @property
    def options(self) -> Sequence[str]:
        """For a model, which is shown each after its letter."""
        return without_letters(self.given_options)
