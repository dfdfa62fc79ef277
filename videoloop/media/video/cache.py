"""What depends only on a video's content, computed once and shared by every run."""

import functools
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from videoloop.utils.files import make_private, private_folder, replacing

_CHECKSUM_BYTES = 16
_PLACES = "places-v1"
_unsaved: ContextVar[dict[Path, tuple[bytes, OSError]] | None] = ContextVar("unsaved", default=None)


@dataclass(frozen=True)
class Cache:
    """Named values in a folder. A name carries its format's version, as in `shots-v1.npz`.

    Each value is stored after its checksum. One that is cut, emptied or garbled counts as absent.
    """

    folder: Path

    def get(self, name: str) -> bytes | None:
        if held := (_unsaved.get() or {}).get(self.folder / name):
            return held[0]
        try:
            with (self.folder / name).open("rb", buffering=0) as file:
                checksum, value = file.read(_CHECKSUM_BYTES), file.read()
        except FileNotFoundError:
            return None
        return value if checksum == _checksum(name, value) else None

    def names_in(self, folder: str) -> set[str]:
        """The names that `get` may find in a folder. One listing is far quicker than a `get` for each."""
        held = [path for path in _unsaved.get() or () if path.parent == self.folder / folder]
        return {f"{folder}/{path.name}" for path in (*held, *(self.folder / folder).glob("*"))}

    def put(self, name: str, value: bytes) -> None:
        try:
            private_folder(self.folder)
            with replacing(self.folder / name) as file:
                make_private(Path(file.name))  # The folder may be a project's own.
                file.writelines([_checksum(name, value), value])
            with suppress(OSError):  # One look at the folder then tells whether anything was added.
                os.utime(self.folder)
        except OSError as error:
            if (unsaved := _unsaved.get()) is None:
                raise
            unsaved[self.folder / name] = value, error

    def remember(self, name: str, compute: Callable[[], bytes]) -> bytes:
        """Of several processes that want one value, one computes it. A failure stores nothing."""
        if (value := self.get(name)) is not None:
            return value
        with ExitStack() as stack:
            with suppress(*([] if _unsaved.get() is None else [OSError])):  # A lock is a file too.
                stack.enter_context(self._lock(name))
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
                private_folder(folder)
                fill(folder)
                self.put_files(listing, filter(Path.is_file, folder.rglob("*")))
        return folder

    def _lock(self, name: str) -> FileLock:
        path = self.folder / name
        private_folder(path.parent)
        return FileLock(path.with_name(f".{path.name}.lock"))


@contextmanager
def kept_in_memory() -> Iterator[dict[Path, tuple[bytes, OSError]]]:
    """Within this block, a value that cannot be written, as on a full disk, is held here with the reason."""
    unsaved: dict[Path, tuple[bytes, OSError]] = {}
    token = _unsaved.set(unsaved)
    try:
        yield unsaved
    finally:
        _unsaved.reset(token)


@contextmanager
def in_use(cache_root: Path, command: str) -> Iterator[None]:
    """Keeps `remove` away from the cache. Each user has its own lock, which ends with its process."""
    path = cache_root / "in-use" / f"{uuid.uuid4().hex}-{command}.lock"
    with ExitStack() as stack:
        with suppress(OSError):  # A full or read-only cache can still be read.
            private_folder(path.parent)
            stack.callback(_discard, path)
            stack.enter_context(FileLock(path, thread_local=False))
        yield


def users_of(cache_root: Path) -> Iterator[str]:
    """The commands that are inside `in_use`."""
    for path in cache_root.glob("in-use/*-*.lock"):
        try:
            FileLock(path).acquire(timeout=0).lock.release()
        except Timeout:
            yield path.stem.partition("-")[2]


def _discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


@dataclass(frozen=True)
class Place:
    """Where a video's file was. It tells `remove` whose data a video's cache holds."""

    path: Path
    is_at_top_of_disk: bool

    @classmethod
    def of(cls, path: Path) -> "Place":
        real = Path(os.path.realpath(path))
        return cls(real, os.path.ismount(real.parent))

    def is_in_reach(self) -> bool:
        """An unplugged disk takes its folders with it, and may leave an empty one where it was mounted."""
        return self.path.parent.is_dir() and self == Place.of(self.path)

    def note(self, cache: Cache) -> None:
        name = f"{_PLACES}/{hashlib.sha256(os.fsencode(self.path)).hexdigest()[:32]}"
        with suppress(OSError):
            if cache.get(name) is None:
                cache.put(name, json.dumps([str(self.path), self.is_at_top_of_disk]).encode())


def places_of(cache: Cache) -> list[Place]:
    notes = (cache.get(f"{_PLACES}/{path.name}") for path in cache.folder.glob(f"{_PLACES}/*"))
    return [Place(Path(path), is_at_top) for path, is_at_top in map(json.loads, filter(None, notes))]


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


def forget_fingerprints(contents: Collection[str], cache_root: Path) -> None:
    cache = Cache(cache_root / "fingerprints")
    for path in cache.folder.glob("[0-9]*-*-*-*-*"):
        if (cache.get(path.name) or b"").decode() in contents:
            _discard(path)
            _discard(path.with_name(f".{path.name}.lock"))
    _fingerprint.cache_clear()


def _identity(path: Path) -> str:
    stat = path.stat()
    return f"{stat.st_dev}-{stat.st_ino}-{stat.st_size}-{stat.st_mtime_ns}-{stat.st_ctime_ns}"
