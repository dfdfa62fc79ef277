"""Linux namespaces: the job gets a filesystem, a process table and a network of its own."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from videoloop.sandbox.base import Sandbox
from videoloop.sandbox.job import Stage
from videoloop.sandbox.seccomp import compile_filter, namespace_rules

_NAMESPACES = ("--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try")


class Bubblewrap(Sandbox):
    name = "bubblewrap"
    helper_processes = 2

    def wrap(self, stage: Stage) -> list[str]:
        bwrap = shutil.which("bwrap")
        if bwrap is None:
            raise FileNotFoundError("bwrap is not installed")
        syscall_filter = stage.scratch / "filter.bpf"
        syscall_filter.write_bytes(compile_filter(namespace_rules()))
        # The warden has already cleared the environment and left the terminal's session.
        return [
            *("/bin/sh", "-c", 'exec "$@" 3<"$0"', str(syscall_filter)),
            *(bwrap, "--seccomp", "3", "--die-with-parent", *_NAMESPACES, "--cap-drop", "ALL"),
            # Root can open a video that belongs to someone else, so its job must be able to.
            *(("--cap-add", "CAP_DAC_OVERRIDE") if os.geteuid() == 0 else ("--unshare-user",)),
            *("--proc", "/proc", "--dev", "/dev"),
            *_temp_folders(stage),
            *_mounts(stage),
            *("--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/"),
            *("--chdir", str(stage.workspace), "--", *stage.command),
        ]


def _temp_folders(stage: Stage) -> Iterator[str]:
    """Folders on the host, where the warden can measure them, and not tmpfs, where it could not."""
    for inside in (Path("/tmp"), Path("/dev/shm")):
        outside = stage.scratch / "mounts" / inside.name
        outside.mkdir(parents=True)
        yield from ("--bind", str(outside), str(inside))


def _mounts(stage: Stage) -> Iterator[str]:
    """Mounts each path where it really is, and rebuilds the links that lead there."""
    writable = {path.resolve() for path in stage.writable}
    readable = {path.resolve() for path in stage.readable}
    mounted = writable | {path for path in readable if readable.isdisjoint(path.parents)}
    for path in sorted(mounted):
        yield from ("--bind" if path in writable else "--ro-bind", str(path), str(path))
    for link in sorted({link for path in (*stage.readable, *stage.writable) for link in _links_to(path)}):
        if mounted.isdisjoint(link.parents) and link != Path("/tmp"):
            yield from ("--symlink", os.path.realpath(link), str(link))


def _links_to(path: Path) -> Iterator[Path]:
    for step in (path, *path.parents):
        if step.is_symlink():
            folder = step.parent.resolve()
            yield folder / step.name
            yield from _links_to(folder / step.readlink())
