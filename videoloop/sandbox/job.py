"""A job, its outcome, and the scratch folder in which it is laid out with all that it may see."""

import errno
import os
import shlex
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from videoloop.sandbox.runtime import host_runtime, is_private


@dataclass(frozen=True)
class Limits:
    """Each limit covers the script and all that it starts, together."""

    seconds: float = 120
    memory_mb: int = 4096
    processes: int = 64
    disk_mb: int = 2048
    output_bytes: int = 64_000


@dataclass(frozen=True)
class Job:
    """A script, the one folder it may change for good, and the paths it may read."""

    code: str
    workspace: Path
    readable: tuple[Path, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    limits: Limits = Limits()


@dataclass(frozen=True)
class JobResult:
    """`stopped_by` completes "stopped by ...", as in "the time limit of 120 s"."""

    output: str
    exit_code: int
    stopped_by: str | None = None


@dataclass(frozen=True)
class Stage:
    """`scratch` is deleted after the job, and all in it counts against the disk limit."""

    scratch: Path
    script: Path
    workspace: Path
    env: dict[str, str]
    readable: tuple[Path, ...]
    writable: tuple[Path, ...]

    @property
    def command(self) -> list[str]:
        return [sys.executable, str(self.script)]


def set_stage(job: Job, scratch: Path) -> Stage:
    for path in (job.workspace, *job.readable):
        if not path.exists():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    runtime = host_runtime()
    workspace = job.workspace.absolute()
    given, temp = scratch / "job", scratch / "tmp"
    programs, packages, script = given / "bin", given / "packages", given / "script.py"
    for folder in (programs, packages, temp):
        folder.mkdir(parents=True)

    script.write_bytes(job.code.encode(errors="replace"))
    (programs / "ffmpeg").symlink_to(runtime.ffmpeg)
    for name in ("python", "python3"):
        # Through a link, Python would not find its virtual environment.
        (programs / name).touch(mode=0o755)
        (programs / name).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    linked = [path for name, source in runtime.packages.items() for path in _link(source, packages / name)]

    env = {
        "PATH": f"{programs}:/usr/local/bin:/usr/bin:/bin",
        "HOME": str(temp),
        "TMPDIR": str(temp),
        "USER": "sandbox",
        "LANG": "C.UTF-8",
        "PYTHONPATH": os.pathsep.join(map(str, (packages, *runtime.search_path, "."))),
        "PYTHONUTF8": "1",
        "PYTHONUNBUFFERED": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        # On import moviepy looks for a .env file, and fails on one that it can find but not open.
        "PYTHON_DOTENV_DISABLED": "1",
        "IMAGEIO_FFMPEG_EXE": str(runtime.ffmpeg),
        **runtime.env,
        **job.env,
    }
    readable = (*runtime.paths, *linked, given, *(path.absolute() for path in job.readable))
    return Stage(scratch, script, workspace, env, readable, writable=(workspace, temp))


def _link(source: Path, link: Path) -> Iterator[Path]:
    """Makes `source` appear at `link` without its private files, and yields the paths this relies on."""
    if source.is_dir() and any(is_private(path.name) for path in source.rglob("*")):
        link.mkdir()
        for child in source.iterdir():
            if not (is_private(child.name) or child.is_symlink()):
                yield from _link(child, link / child.name)
    else:
        link.symlink_to(source)
        yield source
