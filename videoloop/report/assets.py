"""Pictures and clips as data URIs, each held to a number of bytes."""

import base64
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from markupsafe import Markup
from PIL import Image

from videoloop.errors import VideoLoopError
from videoloop.media.clips import Clip
from videoloop.media.frames.images import fit
from videoloop.utils.threads import CORES, shared_pool

CLIP_SIDE = 640
LEAST_PICTURE_BYTES = 1500
SMALLEST_SIDE = 48
_QUALITY, _TIGHT_QUALITY = 75, 50
# A first guess at what footage takes, which saves trying sizes that cannot fit.
_BYTES_A_PIXEL = 0.04
_PREFIX_BYTES = len("data:image/webp;base64,") + 4


@dataclass
class Asset:
    """A place in a page. Until it is filled, it renders all its markup around an empty URI."""

    uri: str | None = "data:,"


@dataclass
class InlinePicture(Asset):
    original: Callable[[], Path | bytes | None] = lambda: None
    width: int = 9999
    height: int = 9999
    squeezed: bool = False
    """Whether it was shrunk or left out for want of room."""
    unreadable: Path | None = None
    """Its file, if that is missing or damaged."""

    def fill(self, max_side: int, max_bytes: int) -> None:
        self.uri = None
        if (image := self._load(max_side)) is None:
            return
        side = min(max_side, max(image.size))
        shape = min(image.size) / max(image.size)
        quality, attempt = _QUALITY, min(side, round((max_bytes / _BYTES_A_PIXEL / shape) ** 0.5))
        while self.uri is None and attempt >= min(side, SMALLEST_SIDE):
            image.thumbnail((attempt, attempt))
            image.save(output := io.BytesIO(), "WEBP", quality=quality, method=2)
            self.squeezed = attempt < side or quality < _QUALITY
            if len(uri := _data_uri("image/webp", output.getvalue())) <= max_bytes:
                self.uri, (self.width, self.height) = uri, image.size
            elif quality > _TIGHT_QUALITY:
                quality = _TIGHT_QUALITY
            else:
                attempt = int(attempt * min(0.85, (max_bytes / len(uri)) ** 0.5))
        self.squeezed |= self.uri is None

    def _load(self, max_side: int) -> Image.Image | None:
        """One lost frame is no reason to withhold the rest."""
        original = None
        try:
            if (original := self.original()) is None:
                return None
            content = original.read_bytes() if isinstance(original, Path) else original
            image = Image.open(io.BytesIO(content), formats=["JPEG"])
            image.draft("RGB", fit(*image.size, max_side))
            return image.convert("RGB")
        except (OSError, VideoLoopError):
            self.unreadable = original if isinstance(original, Path) else None
            return None


@dataclass(kw_only=True)
class Playable(Asset):
    clip: Clip

    def fill(self, max_bytes: int) -> None:
        content = self.clip.mp4(CLIP_SIDE, (max_bytes - _PREFIX_BYTES) * 3 // 4)
        kind = "video/mp4" if self.clip.video.picture else "audio/mp4"
        self.uri = _data_uri(kind, content) if content else None


@dataclass(kw_only=True)
class FiledClip(Asset):
    """The very file that a model was played, or nothing."""

    file: Path

    @property
    def has_picture(self) -> bool:
        return self.file.suffix == ".mp4"

    def fill(self, max_bytes: int) -> None:
        fits = self.file.stat().st_size <= (max_bytes - _PREFIX_BYTES) * 3 // 4
        kind = "video/mp4" if self.has_picture else "audio/flac"
        self.uri = _data_uri(kind, self.file.read_bytes()) if fits else None


def inline(original: Callable[[], Path | bytes | None], max_side: int, max_bytes: int) -> str | None:
    (picture := InlinePicture(original=original)).fill(max_side, max_bytes)
    return picture.uri


def fill_pictures(
    pictures: Sequence[InlinePicture],
    max_side: int,
    max_bytes: int,
    tell: Callable[[float], None] = lambda fraction: None,
) -> int:
    """Shares the bytes equally, leaving out every so many if shares get too small. Returns those used."""
    count = max(0, min(len(pictures), max_bytes // LEAST_PICTURE_BYTES))
    kept = {place * len(pictures) // count for place in range(count)}

    def fill(place: int, picture: InlinePicture) -> None:
        if place in kept:
            picture.fill(max_side, max_bytes // count)
        else:
            picture.uri, picture.squeezed = None, True

    for done, _ in enumerate(shared_pool("pictures", CORES).map(fill, range(len(pictures)), pictures), 1):
        tell(done / len(pictures))
    return bytes_of(pictures)


def bytes_of(assets: Sequence[Asset]) -> int:
    return sum(len(asset.uri or "") for asset in assets)


def _data_uri(kind: str, content: bytes) -> str:
    """Base64 needs no escaping, and these are nearly all of a page's characters."""
    return Markup(f"data:{kind};base64,{base64.b64encode(content).decode()}")
