"""Measures what a job uses, and names the limit that it has passed."""

import os
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

import psutil

from .tree import MAX_DEPTH, MAX_ENTRIES, MEGABYTE, walk

MAX_THREADS = 4096

Processes = Iterable[psutil.Process]


def too_many_threads(processes: Processes) -> str | None:
    if _total(psutil.Process.num_threads, processes) > MAX_THREADS:
        return f"the limit of {MAX_THREADS:,} threads"
    return None


def too_much_memory(processes: Processes, limit_mb: int) -> str | None:
    # The quick figure counts a shared page once for each process, so the slow one has the last word.
    if all(_total(measure, processes) > limit_mb * MEGABYTE for measure in (_resident, _fair_share)):
        return f"the memory limit of {limit_mb} MB"
    return None


def too_much_disk(folders: Iterable[Path], processes: Processes, limit_mb: int) -> str | None:
    used = sum(_deleted_but_open(processes).values())
    for count, entry in enumerate(chain.from_iterable(map(walk, folders))):
        used += _size(entry.status)
        if used > limit_mb * MEGABYTE:
            return f"the disk limit of {limit_mb} MB"
        if count >= MAX_ENTRIES:
            return f"the limit of {MAX_ENTRIES:,} files"
        if entry.unexplored:
            return f"the limit of {MAX_DEPTH} nested folders"
    return None


def _total(measure: Callable[[psutil.Process], int], processes: Processes) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += measure(process)
    return total


def _resident(process: psutil.Process) -> int:
    return process.memory_info().rss


def _fair_share(process: psutil.Process) -> int:
    with suppress(psutil.AccessDenied, AttributeError):  # Only Linux has this figure.
        return process.memory_full_info().pss
    return _resident(process)


def _deleted_but_open(processes: Processes) -> dict[tuple[int, int], int]:
    """Sizes of files like `tempfile.TemporaryFile`, which take up room and are in no folder."""
    sizes = {}
    for process in processes:
        with suppress(OSError), os.scandir(f"/proc/{process.pid}/fd") as descriptors:
            for descriptor in descriptors:
                with suppress(OSError):
                    status = descriptor.stat()
                    if stat.S_ISREG(status.st_mode) and status.st_nlink == 0:
                        sizes[status.st_dev, status.st_ino] = _size(status)
    return sizes


def _size(status: os.stat_result) -> int:
    # A sparse file counts in full, because a copy of it may take that much.
    return max(status.st_size, status.st_blocks * 512)
