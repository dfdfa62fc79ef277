"""Walks and removes folder trees that may be hostile or still changing. No link is ever followed."""

import os
import stat
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

MEGABYTE = 2**20
MAX_DEPTH = 40
MAX_ENTRIES = 50_000


class TreeEntry(NamedTuple):
    parts: tuple[str, ...]
    status: os.stat_result
    unexplored: bool = False


def walk(root: Path) -> Generator[TreeEntry, None, None]:
    """Yields the root and all under it. Folders that shut their owner out are opened up on the way."""
    yield from _walk(str(root), None, ())


def remove_tree(root: Path) -> None:
    with suppress(FileNotFoundError):
        if not stat.S_ISDIR(root.lstat().st_mode):
            root.unlink()
            return
        with _opened(str(root), None) as top:
            # Folders past the depth limit move to the top, to be emptied in a later round.
            while names := os.listdir(top):  # noqa: PTH208
                for name in names:
                    _remove(name, top, top, depth=1)
        root.rmdir()


def _walk(name: str, parent: int | None, parts: tuple[str, ...]) -> Iterator[TreeEntry]:
    try:
        status = os.lstat(name, dir_fd=parent)
    except (FileNotFoundError, PermissionError):
        return
    if not stat.S_ISDIR(status.st_mode):
        yield TreeEntry(parts, status)
    elif len(parts) >= MAX_DEPTH:
        yield TreeEntry(parts, status, unexplored=True)
    else:
        try:
            with _opened(name, parent) as folder, os.scandir(folder) as children:
                yield TreeEntry(parts, status)
                for child in children:
                    yield from _walk(child.name, folder, (*parts, child.name))
        except PermissionError:
            yield TreeEntry(parts, status, unexplored=True)
        except OSError:
            return  # Removed or replaced since it was listed.


def _remove(name: str, parent: int, top: int, depth: int) -> None:
    if not stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode):
        os.unlink(name, dir_fd=parent)
        return
    with _opened(name, parent) as folder:
        if depth >= MAX_DEPTH:
            os.rename(name, os.urandom(16).hex(), src_dir_fd=parent, dst_dir_fd=top)
            return
        for child in os.listdir(folder):  # noqa: PTH208
            _remove(child, folder, top, depth + 1)
    os.rmdir(name, dir_fd=parent)


@contextmanager
def _opened(name: str, parent: int | None) -> Iterator[int]:
    if os.lstat(name, dir_fd=parent).st_mode & stat.S_IRWXU != stat.S_IRWXU:
        # Python raises these two if the folder has just been swapped for a link.
        with suppress(NotImplementedError, ValueError):
            os.chmod(name, stat.S_IRWXU, dir_fd=parent, follow_symlinks=False)
    folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    try:
        yield folder
    finally:
        os.close(folder)
