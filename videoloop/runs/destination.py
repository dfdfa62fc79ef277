"""The one way to write a file that a user has named.

Check the destination before any slow or paid work, and write to it afterwards:

    destination = Destination.checked(given, REPORT, inputs=[video], force=force)
    destination.write(content)
"""

import hashlib
import os
import shutil
import stat
import sys
import tempfile
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

from videoloop.errors import InputError
from videoloop.media.subtitles.sidecars import SHARED_EXTENSIONS, is_sidecar
from videoloop.media.video.cache import Cache
from videoloop.media.video.folders import MEDIA_SUFFIXES
from videoloop.runs.layout import is_a_run
from videoloop.runs.store import Home
from videoloop.utils.files import replacing

_MARKED_BYTES = 2**20


@dataclass(frozen=True)
class Kind:
    """What is written. Only an earlier file of the same kind is replaced unasked."""

    name: str
    recognises: Callable[[Path], bool]
    may_be_subtitles: bool = False
    """Whether a new file may take a name that makes it a video's subtitles."""
    after_writing: Callable[[Path], object] = lambda path: None

    @classmethod
    def unedited(cls, name: str, home: Home) -> Self:
        """For files that people go on to edit. Only one that is still exactly as we wrote it is replaced."""
        written = Cache(home.cache / "written")

        def digest(path: Path) -> str:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:32]

        return cls(
            f"{name} as VideoLoop wrote it",
            lambda path: written.get(digest(path)) is not None,
            after_writing=lambda path: written.put(digest(path), b""),
        )

    @classmethod
    def marked(cls, name: str, mark: str) -> Self:
        """For files that we write with this text near their start."""

        def recognises(path: Path) -> bool:
            with path.open("rb") as file:
                return mark.encode() in file.read(_MARKED_BYTES)

        return cls(name, recognises)


REPORT = Kind.marked("a VideoLoop report", " · VideoLoop</title>")


@dataclass(frozen=True)
class Destination:
    path: Path
    kind: Kind
    inputs: tuple[Path, ...] = ()
    force: bool = False

    @classmethod
    def checked(
        cls,
        given: str | os.PathLike[str],
        kind: Kind,
        *,
        inputs: Iterable[str | os.PathLike[str] | None] = (),
        force: bool = False,
    ) -> Self:
        """`inputs` are the files that the work reads. Any that are not files, such as URLs, are ignored."""
        # Path.is_file raises on a long URL, and the error would quote it.
        files = filter(os.path.isfile, map(_expanded, filter(None, inputs)))
        destination = cls(_expanded(given), kind, tuple(files), force)
        if os.fspath(given).endswith(("/", os.sep)) or destination.path.is_dir():
            raise InputError(f"{destination.path} is a folder. Give the name of a file.")
        destination._check()
        return destination

    @property
    def is_stdout(self) -> bool:
        return self._is_open_as(1)

    @property
    def would_replace(self) -> bool:
        """Whether writing takes the place of something that the file holds."""
        return self.path.is_file() and self.path.stat().st_size > 0 and not self._is_redirected

    def write(self, content: bytes | str) -> None:
        with self.writing() as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)

    @contextmanager
    def writing(self) -> Iterator[BinaryIO]:
        """Nothing reaches the destination unless the block ends well. The file can seek."""
        self._check()  # A file may have appeared while the work went on.
        real = Path(os.path.realpath(self.path))
        if not self.path.exists():
            with replacing(real) as file:
                yield file
        elif self._can_swap(real):
            with replacing(real) as file:
                shutil.copystat(real, file.name)
                os.utime(file.name)
                yield file
        else:
            with tempfile.TemporaryFile() as file:
                yield file
                file.seek(0)
                with self._opened() as target:
                    shutil.copyfileobj(file, target)
        if self.would_replace:
            with suppress(OSError):  # The file is written. Without a note, replacing it takes --force.
                self.kind.after_writing(self.path)

    def _can_swap(self, real: Path) -> bool:
        """Whether a new file can take this one's place with nothing but its content changed."""
        status = self.path.stat()
        is_plain = stat.S_ISREG(status.st_mode) and status.st_nlink == 1
        is_ours = sys.platform == "win32" or (status.st_uid, status.st_gid) == (os.geteuid(), os.getegid())
        return is_plain and is_ours and not self._is_redirected and os.access(real.parent, os.W_OK)

    def _opened(self) -> BinaryIO:
        # Opening /dev/stdout anew would empty a log that the shell is appending to.
        for descriptor in filter(self._is_open_as, (1, 2)):
            return os.fdopen(os.dup(descriptor), "wb")
        return self.path.open("wb")

    @property
    def _is_redirected(self) -> bool:
        return self._is_open_as(1) or self._is_open_as(2)

    def _is_open_as(self, descriptor: int) -> bool:
        with suppress(OSError):
            return os.path.samestat(self.path.stat(), os.fstat(descriptor))
        return False

    def _check(self) -> None:
        if self.path.name.startswith("--"):
            raise InputError(f"{self.path.name} looks like a flag. Give the name of a file before it.")
        real = Path(os.path.realpath(self.path))
        if not self.force and (objection := self._objection(real)):
            raise InputError(f"{self.path} {objection}. Choose another name, or add --force.")
        if not self.path.exists():
            folder = next(filter(Path.exists, real.parents))
            if not (folder.is_dir() and os.access(folder, os.W_OK)):
                raise InputError(f"Cannot write {self.path}, since {folder} is not a writable folder.")
        elif not os.access(self.path, os.W_OK) and not self._can_swap(real):
            raise InputError(f"Cannot write {self.path}: permission denied.")

    def _objection(self, real: Path) -> str | None:
        if self.path.is_block_device():
            return "is a disk"
        if self._is_redirected or (self.path.exists() and not self.path.is_file()):
            return None  # A pipe or a terminal holds nothing to lose.
        if any(map(_is_a_run, real.parents[1:])) or (_is_a_run(real.parent) and real.suffix == ".json"):
            return "is among a run's own files"
        served = [video for path in dict.fromkeys([self.path, real]) for video in videos_served_by(path)]
        if not self.would_replace:
            is_harmless = not served or self.kind.may_be_subtitles
            return None if is_harmless else f"would be read as the whole transcript of {served[0].name}"
        if served:
            return f"holds the subtitles of {served[0].name}"
        if any(path.is_file() and path.samefile(self.path) for path in self.inputs):
            return "is one of this command's inputs"
        if not self.kind.recognises(self.path):
            return f"exists, and is not {self.kind.name}"
        return None if self.path.stat().st_mode & stat.S_IWUSR else "is read-only"


def videos_served_by(path: Path, videos: Iterable[Path] | None = None) -> list[Path]:
    """The videos beside `path`, or among these, whose subtitles it is by its name. It need not exist."""
    if path.suffix.lower() in SHARED_EXTENSIONS:
        return []
    if videos is None:
        beside = sorted(one for one in path.parent.glob("*") if one.suffix.lower() in MEDIA_SUFFIXES)
        videos = [video for video in beside if _initial(video) == _initial(path)]  # Each lists the folder.
    return [video for video in videos if is_sidecar(path, video)]


def _initial(path: Path) -> str:
    return unicodedata.normalize("NFD", path.name)[0]


def _expanded(given: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(given)).absolute()  # noqa: PTH111  (Path's version raises on ~name)


def _is_a_run(folder: Path) -> bool:
    return folder.parent.name == "runs" and is_a_run(folder)
