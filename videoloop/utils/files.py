"""Writes that a crash or a full disk cannot leave half done, and reads of what was stored."""

import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

from pydantic import BaseModel

from videoloop.errors import InputError, explain

Stored = TypeVar("Stored", bound=BaseModel)
Content = TypeVar("Content")

RESTORE_RUN = "Restore it from a backup, or remove the run and ask again."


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
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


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
    content = path.read_bytes()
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
