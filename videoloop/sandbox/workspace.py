"""Takes stock of a workspace that untrusted code has had its way with."""

import os
import shutil
import stat
import unicodedata
from collections import Counter
from contextlib import closing
from itertools import islice
from pathlib import Path

from videoloop.sandbox.job import Limits
from videoloop.sandbox.warden.tree import MAX_ENTRIES, MEGABYTE, TreeEntry, remove_tree, walk

MAX_FILES = 10_000
MAX_PATH_BYTES = 512
_MAX_REFUSALS_NAMED = 20


def workspace_files(workspace: Path, disk_mb: int = Limits.disk_mb) -> tuple[list[Path], list[str]]:
    """The regular files that are safe to copy, relative and sorted, and a line on each thing refused.

    Call it once the job has ended. It makes the files that it returns readable.
    """
    with closing(walk(workspace)) as found:
        entries = list(islice(found, MAX_ENTRIES))
        unlisted = ["the rest: too many files to list"] if next(found, None) else []
    links_inside = Counter(entry.status.st_ino for entry in entries)
    files: list[Path] = []
    refused: list[str] = []
    room = disk_mb * MEGABYTE
    for entry in sorted(entries, key=lambda entry: entry.parts):
        if stat.S_ISDIR(entry.status.st_mode) and not entry.unexplored:
            continue
        path = Path(*entry.parts)
        fault = _fault(entry, links_inside[entry.status.st_ino])
        if not fault and entry.status.st_size > room:
            fault = f"past the disk limit of {disk_mb} MB"
        if not fault and len(files) == MAX_FILES:
            fault = f"past the limit of {MAX_FILES:,} files"
        if fault:
            refused.append(f"{_printable(path)}: {fault}")
        else:
            if not entry.status.st_mode & stat.S_IRUSR:
                (workspace / path).chmod(0o600)
            room -= entry.status.st_size
            files.append(path)
    if (unnamed := len(refused) - _MAX_REFUSALS_NAMED) > 0:
        refused[_MAX_REFUSALS_NAMED:] = [f"and {unnamed:,} more"]
    return files, refused + unlisted


def remove_workspace(path: Path) -> None:
    """Removes the tree whatever its modes and depth, and nothing that its links point to."""
    if hasattr(os, "O_DIRECTORY"):
        remove_tree(path)
    elif path.is_dir() and not path.is_symlink():  # Windows has no descriptors of folders.
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _fault(entry: TreeEntry, links_inside: int) -> str | None:
    path = "/".join(entry.parts)
    if entry.unexplored:
        return "a folder that is nested too deeply or cannot be opened"
    if stat.S_ISLNK(entry.status.st_mode):
        return "a symbolic link"
    if not stat.S_ISREG(entry.status.st_mode):
        return "not a regular file"
    if entry.status.st_nlink > links_inside:
        return "a hard link to a file outside the workspace"
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in path):
        return "a name that is not plain UTF-8 text"
    if len(os.fsencode(path)) > MAX_PATH_BYTES:
        return f"a path longer than {MAX_PATH_BYTES} bytes"
    return None


def _printable(path: Path) -> str:
    text = os.fsencode(path).decode(errors="backslashreplace")
    text = "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
    return text if len(text) <= 100 else f"{text[:100]}..."
