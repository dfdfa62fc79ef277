"""Writes that a crash or a full disk cannot leave half done, and reads of what was stored."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

from pydantic import BaseModel

from videoloop.errors import InputError, explain

Stored = TypeVar("Stored", bound=BaseModel)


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


def read_stored(path: Path, kind: type[Stored], known_format: int) -> Stored:
    try:
        stored = json.loads(path.read_bytes())
        if not isinstance(stored, dict) or stored.get("format", known_format) == known_format:
            return kind.model_validate(stored)
    except ValueError as error:
        raise InputError(f"{path} is damaged: {explain(error)}") from None
    raise InputError(f"{path} was stored by a newer VideoLoop. Upgrade to open it.")
