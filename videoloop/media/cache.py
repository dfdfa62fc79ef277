"""What depends only on a video's content, computed once and shared by every run."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from videoloop.files import write_atomically


@dataclass(frozen=True)
class Cache:
    """Named values in a folder. A name carries its format's version, as in `shots-v1.npz`."""

    folder: Path

    def get(self, name: str) -> bytes | None:
        try:
            return (self.folder / name).read_bytes()
        except FileNotFoundError:
            return None

    def remember(self, name: str, compute: Callable[[], bytes]) -> bytes:
        """Of several processes that want one value, one computes it. A failure stores nothing."""
        if (value := self.get(name)) is not None:
            return value
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock")):
            if (value := self.get(name)) is None:
                value = compute()
                write_atomically(path, value)
        return value


def fingerprint(path: Path, cache_root: Path) -> str:
    """A hash of the whole file, read again only when the file system says that it changed."""

    def hash_content() -> bytes:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32].encode()

    return Cache(cache_root / "fingerprints").remember(_identity(path), hash_content).decode()


def has_fingerprint(path: Path, cache_root: Path) -> bool:
    return path.is_file() and Cache(cache_root / "fingerprints").get(_identity(path)) is not None


def _identity(path: Path) -> str:
    stat = path.stat()
    return f"{stat.st_dev}-{stat.st_ino}-{stat.st_size}-{stat.st_mtime_ns}-{stat.st_ctime_ns}"
