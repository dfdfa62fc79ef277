"""What is known about a video file once it has been probed."""

import math
from dataclasses import dataclass
from pathlib import Path

from videoloop.media.video.cache import Cache

UNNOTICED = 1.0
"""Seconds by which picture and sound commonly differ in where they start and end."""


@dataclass(frozen=True)
class Picture:
    """The moving picture, sized as a player shows its first frame: rotated, with square pixels."""

    stream: int
    width: int
    height: int
    fps: float
    start: float = 0.0
    end: float = math.inf
    """Sound may begin before the first frame and go on after the last."""
    pixel_aspect: float = 1.0
    coded_aspect: float = 1.0
    """The pixel aspect that the first frame itself states, which the container may override."""
    rotation: int = 0
    """Degrees counter-clockwise, applied before any mirroring."""
    mirrored: bool = False
    edited: bool = True
    """False if an MP4's edit list is known to hide, move and repeat no frame."""
    headers: tuple[tuple[int, str], ...] = ()
    """Where the container replaces the codec's header, as `packets.HeaderChange` describes."""


@dataclass(frozen=True)
class Track:
    """An audio or text subtitle stream."""

    stream: int
    codec: str
    language: str | None
    title: str | None
    default: bool
    forced: bool


@dataclass(frozen=True)
class Facts:
    """What depends on a recording's bytes alone, and so is cached."""

    duration: float
    origin: float
    """The stream time, in seconds, that a player shows as zero."""
    picture: Picture | None
    audio: tuple[Track, ...]
    subtitles: tuple[Track, ...]
    missing: tuple[tuple[float, float], ...] = ()
    """Ranges that the header promises and the file does not hold."""
    span: tuple[int, int] | None = None
    """The bytes that it takes, in a file that holds several recordings end to end."""


@dataclass(frozen=True, kw_only=True)
class Video(Facts):
    path: Path
    fingerprint: str
    cache: Cache
    joined: tuple["Video", ...] = ()
    """The recordings in a file that holds several. Their times are on the whole file's clock."""
    start: float = 0.0
    """When such a recording starts. Its `duration` is when it ends."""

    @property
    def parts(self) -> tuple["Video", ...]:
        """What has to be opened to read the file: each of its recordings, or just itself."""
        return self.joined or (self,)
