"""What depends only on a video's content, computed once and shared by every run."""

import functools
import hashlib
import json
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from videoloop.utils.files import replacing

_CHECKSUM_BYTES = 16


@dataclass(frozen=True)
class Cache:
    """Named values in a folder. A name carries its format's version, as in `shots-v1.npz`.

    Each value is stored after its checksum. One that is cut, emptied or garbled counts as absent.
    """

    folder: Path

    def get(self, name: str) -> bytes | None:
        try:
            with (self.folder / name).open("rb", buffering=0) as file:
                checksum, value = file.read(_CHECKSUM_BYTES), file.read()
        except FileNotFoundError:
            return None
        return value if checksum == _checksum(name, value) else None

    def put(self, name: str, value: bytes) -> None:
        with replacing(self.folder / name) as file:
            file.writelines([_checksum(name, value), value])

    def remember(self, name: str, compute: Callable[[], bytes]) -> bytes:
        """Of several processes that want one value, one computes it. A failure stores nothing."""
        if (value := self.get(name)) is not None:
            return value
        with self._lock(name):
            if (value := self.get(name)) is None:
                value = compute()
                self.put(name, value)
        return value

    def put_files(self, name: str, paths: Iterable[Path]) -> None:
        """Records the fingerprints of files in this cache that other code opens by their paths."""
        listed = {path.relative_to(self.folder).as_posix(): fingerprint(path, self.folder) for path in paths}
        self.put(name, json.dumps(listed).encode())

    def get_files(self, name: str) -> list[Path]:
        """The files recorded under this name, or none if any of them has changed or gone."""
        listed = {self.folder / path: content for path, content in json.loads(self.get(name) or "{}").items()}
        intact = all(path.is_file() and fingerprint(path, self.folder) == listed[path] for path in listed)
        return list(listed) if intact else []

    def remember_folder(self, name: str, fill: Callable[[Path], object]) -> Path:
        """Like `remember`, for the files that `fill` writes into the empty folder that it is given."""
        folder, listing = self.folder / name, f"{name}.files"
        if self.get_files(listing):
            return folder
        with self._lock(name):
            if not self.get_files(listing):
                if folder.exists():
                    shutil.rmtree(folder)
                folder.mkdir()
                fill(folder)
                self.put_files(listing, filter(Path.is_file, folder.rglob("*")))
        return folder

    def _lock(self, name: str) -> FileLock:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(path.with_name(f".{path.name}.lock"))


def _checksum(name: str, value: bytes) -> bytes:
    """It covers the name too, so that one entry's content is never taken for another's."""
    digest = hashlib.sha256(name.encode())
    digest.update(value)
    return digest.digest()[:_CHECKSUM_BYTES]


def fingerprint(path: Path, cache_root: Path) -> str:
    """A hash of the whole file, read again only when the file system says that it changed."""
    return _fingerprint(path, _identity(path), cache_root)


@functools.lru_cache(maxsize=4096)
def _fingerprint(path: Path, identity: str, cache_root: Path) -> str:
    def hash_content() -> bytes:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32].encode()

    return Cache(cache_root / "fingerprints").remember(identity, hash_content).decode()


def has_fingerprint(path: Path, cache_root: Path) -> bool:
    return path.is_file() and Cache(cache_root / "fingerprints").get(_identity(path)) is not None


def _identity(path: Path) -> str:
    stat = path.stat()
    return f"{stat.st_dev}-{stat.st_ino}-{stat.st_size}-{stat.st_mtime_ns}-{stat.st_ctime_ns}"
