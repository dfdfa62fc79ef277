"""Runs one job, holds it to its limits and leaves none of its processes behind.

This is a process of its own so that it still does so when the host is killed or suspended.
"""

import json
import os
import signal
import stat
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import psutil

from .processes import CappedOutput, ProcessTree
from .tree import MAX_DEPTH, MAX_ENTRIES, MEGABYTE, remove_tree, walk

_PAUSE_SECONDS = 0.02
_FLOOD_MB = 64

MAX_THREADS = 4096

Processes = Iterable[psutil.Process]


class Orders(NamedTuple):
    command: list[str]
    env: dict[str, str]
    workspace: str
    scratch: str
    helper_processes: int
    seconds: float
    memory_mb: int
    processes: int
    disk_mb: int
    output_bytes: int


def main(orders_file: str, host_pid: str) -> None:
    orders = Orders(**json.loads(Path(orders_file).read_bytes()))
    # The warden leaves the host's process group, to survive what kills it. The tripwire stays, and so
    # ends on Ctrl-C even when the host called from a thread, which never hears of it.
    tripwire = subprocess.Popen(
        ["/bin/sh", "-c", "read _"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda *_: tripwire.kill())
    os.setsid()
    try:
        report = _watch(
            orders, still_wanted=lambda: tripwire.poll() is None and os.getppid() == int(host_pid)
        )
    finally:
        tripwire.kill()
        tripwire.wait()
        remove_tree(Path(orders.scratch))
    print(json.dumps(report))


def _watch(orders: Orders, still_wanted: Callable[[], bool]) -> dict[str, object]:
    deadline = time.monotonic() + orders.seconds
    # One byte over, so that a file which reaches this ceiling is seen to be past the disk limit.
    job = ProcessTree(orders.command, orders.env, orders.workspace, orders.disk_mb * MEGABYTE + 1)
    stopped_by = None
    try:
        assert job.root.stdout
        output = CappedOutput(job.root.stdout.fileno(), orders.output_bytes)
        while not stopped_by and not _ends_within(job, _PAUSE_SECONDS):
            if not still_wanted():
                sys.exit(1)
            if time.monotonic() > deadline:
                stopped_by = f"the time limit of {orders.seconds:g} s"
            else:
                stopped_by = _limit_passed(orders, job, output)
    finally:
        job.kill()
    code = job.root.returncode
    return {
        "output": output.text(),
        "exit_code": code if code >= 0 else 128 - code,
        # A quick job can fill the disk and end between two measurements.
        "stopped_by": stopped_by or _limit_passed(orders, job, output),
    }


def _ends_within(job: ProcessTree, seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        job.root.wait(seconds)
    return job.root.returncode is not None


def _limit_passed(orders: Orders, job: ProcessTree, output: CappedOutput) -> str | None:
    allowed = orders.processes + orders.helper_processes
    if len(job.session()) > allowed or len(processes := job.members()) > allowed:
        return f"the limit of {orders.processes} processes"
    if output.size > max(_FLOOD_MB * MEGABYTE, orders.output_bytes):
        return f"the output limit of {_FLOOD_MB} MB"
    if _total(psutil.Process.num_threads, processes) > MAX_THREADS:
        return f"the limit of {MAX_THREADS:,} threads"
    # The quick figure counts a shared page once for each process, so the slow one has the last word.
    if all(_total(measure, processes) > orders.memory_mb * MEGABYTE for measure in (_resident, _fair_share)):
        return f"the memory limit of {orders.memory_mb} MB"
    return _disk_limit_passed([Path(orders.workspace), Path(orders.scratch)], processes, orders.disk_mb)


def _disk_limit_passed(folders: Iterable[Path], processes: Processes, limit_mb: int) -> str | None:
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
