"""Writes that a crash or a full disk cannot leave half done, and reads of our files and of users' text."""

import json
import os
import re
import shutil
import stat
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

from pydantic import BaseModel

from videoloop.errors import InputError, explain

Stored = TypeVar("Stored", bound=BaseModel)
Content = TypeVar("Content")

RESTORE_RUN = "Restore it from a backup, or remove the run and ask again."
_BUSY_TRIES, _BUSY_SECONDS = 100, 0.02
_SHARED_WITH_GROUP = stat.S_ISGID | stat.S_IWGRP


class DamagedFile(InputError):
    """A stored file no longer holds what was written to it."""

    @classmethod
    def at(cls, path: Path, cause: str, advice: str = RESTORE_RUN) -> "DamagedFile":
        return cls(f"{path} is damaged ({cause}). {advice}")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that appears at `path` only once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _patiently(lambda: partial.replace(path))
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def _patiently(action: Callable[[], Content]) -> Content:
    """Windows refuses to replace a file while someone reads it, and to open one that is being replaced."""
    for _ in range(_BUSY_TRIES):
        with suppress(PermissionError):
            return action()
        time.sleep(_BUSY_SECONDS)
    return action()


def private_folder(path: Path) -> None:
    """Creates the folder and any missing parents, closed to other users. One that exists is left as it is."""
    if not path.is_dir():
        if not path.parent.exists():
            private_folder(path.parent)
        path.mkdir(_private_bits(path.parent), exist_ok=True)


def make_private(path: Path) -> None:
    """A file of another user's, or on a disk without permissions, stays as it is."""
    with suppress(OSError):
        mode = path.stat().st_mode
        if closed := mode & 0o077 & ~_private_bits(path if path.is_dir() else path.parent):
            path.chmod(stat.S_IMODE(mode) & ~closed)


def is_shared(folder: Path) -> bool:
    """A folder that is setgid and group-writable has been shared on purpose, as with a cluster's workers."""
    return folder.stat().st_mode & _SHARED_WITH_GROUP == _SHARED_WITH_GROUP


def _private_bits(folder: Path) -> int:
    return 0o770 if is_shared(folder) else 0o700


def write_atomically(path: Path, content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)


def link_or_copy(source: Path | str, target: Path | str) -> None:
    """For files that never change, a hard link is as good as a copy, and takes no room."""
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:  # Some file systems have no hard links.
        with Path(source).open("rb") as content, replacing(Path(target)) as file:
            shutil.copyfileobj(content, file)


def read_file(path: Path, parse: Callable[[bytes], Content], advice: str = RESTORE_RUN) -> Content:
    """`parse` raises ValueError for content that we cannot have written."""
    content = _patiently(path.read_bytes) if sys.platform == "win32" else path.read_bytes()
    try:
        return parse(content)
    except (ValueError, RecursionError) as error:
        raise DamagedFile.at(path, explain(error) if content else "it is empty", advice) from None


def read_stored(path: Path, kind: type[Stored], known_format: int, advice: str = RESTORE_RUN) -> Stored:
    """For a JSON file that states its format."""

    def parse(content: bytes) -> Stored | None:
        stored = json.loads(content.decode())
        stated = stored.get("format") if isinstance(stored, dict) else None
        return None if isinstance(stated, int) and stated > known_format else kind.model_validate(stored)

    if (stored := read_file(path, parse, advice)) is None:
        raise InputError(f"{path} was stored by a newer VideoLoop. Upgrade to open it.")
    return stored


def decode_text(content: bytes, errors: str = "replace") -> tuple[str, str | None]:
    """A user's text with plain line ends, and its encoding where that is only a guess."""
    import chardet

    detected = chardet.detect(
        content, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(content) + 1
    )
    encoding = detected["encoding"] or "utf-8"
    text = re.sub(r"\r*\n|\r", "\n", content.decode(encoding, errors).replace("\ufeff", ""))
    return text.rstrip("\x00\x1a"), None if encoding.lower().startswith(("utf", "ascii")) else encoding
