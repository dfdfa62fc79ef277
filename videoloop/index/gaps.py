"""Keeps one part of the index that fails, as without its model, from taking the other parts with it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from videoloop.errors import VideoLoopError
from videoloop.index.moments import Source
from videoloop.utils.hub import DownloadFailed

T = TypeVar("T")
Part = Source | Literal["meaning"]
PART_NAMES: dict[Part, str] = {
    "picture": "the pictures",
    "speech": "the speech",
    "meaning": "the meaning of speech",
    "text": "the text on screen",
}


@dataclass
class Gaps:
    """What one video's index had to do without."""

    failures: dict[Part, Exception] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    """Sentences about what was read only in part."""
    unavailable: dict[Part, DownloadFailed] = field(default_factory=dict)
    raises: bool = False

    def attempt(self, part: Part, work: Callable[[], T]) -> T | None:
        """None if the work fails."""
        if part in self.unavailable:
            self.failures[part] = self.unavailable[part]
            return None
        try:
            return work()
        except (VideoLoopError, OSError) as error:
            if self.raises:
                raise
            self.failures[part] = error
            if isinstance(error, DownloadFailed):
                self.unavailable[part] = error
        return None

    def for_next_video(self) -> "Gaps":
        """A dead connection is waited for once."""
        return Gaps(unavailable=self.unavailable)

    def describe(self) -> list[str]:
        failed = (f"Not searched: {PART_NAMES[part]}. {error}" for part, error in self.failures.items())
        return [*failed, *self.problems]
