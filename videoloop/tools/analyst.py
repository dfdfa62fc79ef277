"""The analyst: the role that `analyze` shows frames to. `videoloop.models` has the models that play it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from videoloop.media.cues import Cue
from videoloop.memory.document import Meta
from videoloop.memory.observations import FrameNotes
from videoloop.settings import Detail
from videoloop.tools.question import Footage, Image

MAX_TELLING_FRAMES = 3


@dataclass(frozen=True)
class AnalystInput:
    """What the analyst is asked."""

    question: str
    frames: Sequence[Image]
    speech: Sequence[Cue]
    detail: Detail
    question_images: Sequence[Image] = ()
    meta: Meta | None = None
    """The action's own."""
    clip: Footage | None = None
    """In place of frames, for a model that takes video."""


@dataclass(frozen=True)
class Analysis:
    text: str
    telling: Sequence[Image] = ()
    """Up to MAX_TELLING_FRAMES of the look's frames, best first."""
    unseen: Sequence[Image] = ()
    """Frames that the provider refused to show to the model."""
    notes: FrameNotes | None = None
    read_speech: bool = True
    """Whether it read the speech that it was given with the frames."""
    telling_times: Sequence[float] | None = None
    """Of a clip, best first. None if the provider refused to show it."""


class Analyst(Protocol):
    def describe(self, given: AnalystInput, /) -> Analysis: ...
