"""What goes into a sandbox and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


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
