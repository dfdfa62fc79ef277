"""What the readers of all subtitle formats share: times, and a record of captions that cannot be read."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from videoloop.media.subtitles.captions import Caption
from videoloop.utils.text import clock_seconds


class Malformed(ValueError):
    """Says what is wrong and where, as a clause that follows the file's name."""


class NotSubtitles(Malformed):
    """The text is something else altogether."""

    def __init__(self) -> None:
        super().__init__(
            "it is not in a known subtitle format, such as SRT, WebVTT, ASS, TTML or Whisper's JSON"
        )


@dataclass
class Reading:
    captions: list[Caption] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """Why each caption that was left out could not be read."""

    @contextmanager
    def one_caption(self) -> Iterator[None]:
        """A fault inside costs only this caption."""
        try:
            yield
        except Malformed as fault:
            self.faults.append(str(fault))


def time_range(start: object, end: object, where: str) -> tuple[float, float]:
    """An `end` of None is open, which is infinite."""
    first = to_seconds(start, where)
    # A caption that ends before it starts still says when its words began.
    return first, math.inf if end is None else max(first, to_seconds(end, where))


def to_seconds(value: object, where: str) -> float:
    if (time := clock_seconds(str(value))) is not None:
        return time
    if re.fullmatch(r"-?\d{1,9}(\.\d+)?(e-\d+)?", str(value).strip()):
        return float(str(value))
    raise Malformed(f"{where} has {str(value)[:40]!r} where seconds or a time such as 00:01:02.500 belong")
