"""One source of one video in the cache: parts of two minutes, and their sum once all are there.

Parts make a build resumable, and let a range be indexed alone. The sum makes a search one read.
"""

import functools
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from videoloop.media.video.info import Video
from videoloop.utils.files import write_atomically

PART_SECONDS = 120


@dataclass(frozen=True)
class Store:
    video: Video
    folder: str

    def read(self, build: Callable[[], object] = lambda: None) -> bytes:
        """The parts that are built, end to end. If some may be missing, `build` is called first."""
        if whole := self.whole():
            return whole.read_bytes()
        build()
        parts = [self.video.cache.get(self._name(part)) for part in self._parts(0, math.inf)]
        content = b"".join(filter(None, parts))
        if None not in parts:
            with suppress(OSError):  # The parts serve as well, if more slowly.
                self.write(content)
        return content

    def whole(self) -> Path | None:
        """The file that holds all the parts, once they are built."""
        return next(iter(self.video.cache.get_files(self._listing)), None)

    def write(self, whole: bytes) -> None:
        """It is checked by its fingerprint, since a checksum at every read would double a search's time."""
        write_atomically(path := self.video.cache.folder / self.folder / "all", whole)
        self.video.cache.put_files(self._listing, [path])

    def missing(self, start: float, end: float) -> list[tuple[float, float]]:
        """The spans of the parts in this range that are still to build."""
        if self.whole():
            return []
        cache, parts = self.video.cache, {self._name(part): part for part in self._parts(start, end)}
        built = {name for name in cache.names_in(self.folder) & parts.keys() if cache.get(name) is not None}
        lacking = (part for name, part in parts.items() if name not in built)
        return [
            (part * PART_SECONDS, min((part + 1) * PART_SECONDS, self.video.duration)) for part in lacking
        ]

    def fill(self, start: float, end: float, build: Callable[[float, float], bytes]) -> None:
        """Builds a span from `missing`, unless another thread or process gets there first."""
        self.video.cache.remember(
            self._name(int(start // PART_SECONDS)), functools.partial(build, start, end)
        )

    @property
    def _listing(self) -> str:
        return f"{self.folder}/all.files"

    def _name(self, part: int) -> str:
        return f"{self.folder}/{part}"

    def _parts(self, start: float, end: float) -> range:
        return range(
            int(max(start, 0) // PART_SECONDS), math.ceil(min(end, self.video.duration) / PART_SECONDS)
        )
