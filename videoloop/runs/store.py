"""The home folder and the runs in it. docs/reference/storage.md describes the format."""

import os
import re
import secrets
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout
from pydantic import BaseModel

from videoloop.errors import InputError
from videoloop.memory.coverage import Coverage
from videoloop.result import Exchange, Result, VideoOutcome
from videoloop.sandbox import remove_workspace
from videoloop.schema import Json
from videoloop.settings import Settings
from videoloop.steering import Pause
from videoloop.usage import Usage
from videoloop.utils.files import read_stored, write_atomically
from videoloop.utils.text import Span
from videoloop.utils.threads import cancellation, is_cancelled, per_process

FORMAT = 1
_RUN_ID = re.compile(r"[A-Za-z0-9_]([A-Za-z0-9._-]{0,126}[A-Za-z0-9_-])?")
# Long enough to outlast `videoloop runs` checking whether the lock is held.
LOCK_WAIT_SECONDS = 0.3

_holders: Callable[[], dict[Path, threading.Event | None]] = per_process(dict)
"""The runs that this process has locked, each with its call's cancellation."""


class RunRecord(BaseModel):
    """What was asked, and all that a resume needs besides the checkpoints."""

    format: int = FORMAT
    created: datetime
    video: Path
    fingerprint: str
    question: str
    options: list[str]
    images: list[str]
    settings: Settings
    servers: dict[str, str]
    """Base URLs by provider, so that no server is ever sent another provider's key."""
    app_objects: list[str]
    """Which of `model`, `memory_model`, `checkpointer` and `graph` were the app's own."""
    url: str | None = None
    """Where the video was downloaded from, without any password or query."""
    earlier: list[Exchange] = []
    """The questions that this one follows, oldest first."""
    duration: float | None = None
    """The video's, in seconds. Runs of release 0.1.0 lack it."""
    bounds: Span | None = None
    """The range that the question is about, unless that is the whole video."""
    output_schema: Json | None = None
    is_folder: bool = False
    """`video` is a folder, and has no fingerprint. Each video that is opened gets a run of its own."""
    parent: str | None = None
    """The id of the folder's run that started this one."""

    @property
    def title(self) -> str:
        """The video, as its user knows it."""
        return self.url or self.video.name


class RunStatus(BaseModel):
    """Where the latest branch has got to, readable without the checkpointer."""

    artifacts: list[str] = []
    steps: int = 0
    usage: Usage = Usage()
    coverage: Coverage = Coverage()
    result: Result | None = None
    error: str | None = None
    pause: Pause | None = None
    videos: list[VideoOutcome] = []
    """For a folder, as in its result. Its `steps` and `usage` include those of the videos' runs."""


@dataclass(frozen=True)
class Run:
    id: str
    path: Path

    def exists(self) -> bool:
        return (self.path / "run.json").is_file()

    def check_exists(self) -> None:
        if not self.exists():
            raise InputError(
                f"There is no run {self.id!r} in {self.path.parent}. "
                "`videoloop runs` lists them, and VIDEOLOOP_HOME says where to look."
            )

    def record(self) -> RunRecord:
        self.check_exists()
        return read_stored(self.path / "run.json", RunRecord, FORMAT)

    def status(self) -> RunStatus:
        if not (self.path / "status.json").is_file():
            return RunStatus()
        status = read_stored(self.path / "status.json", RunStatus, FORMAT)
        if status.result:  # The folder may have been copied or renamed.
            status.result = status.result.model_copy(update={"run_id": self.id, "run_dir": self.path})
        for holder in (status.result, status.pause):
            if holder and holder.evidence and not holder.evidence[0].video:
                video = self.record().video
                holder.evidence[:] = [status.coverage.completed(cited, video) for cited in holder.evidence]
        return status

    def save(self, content: RunRecord | RunStatus) -> None:
        name = "run.json" if isinstance(content, RunRecord) else "status.json"
        write_atomically(self.path / name, content.model_dump_json(indent=1))

    @contextmanager
    def locked(self, wait: float = LOCK_WAIT_SECONDS) -> Iterator[None]:
        """The system releases the lock when its holder dies, so a killed run never stays locked.

        A cancelled call keeps the lock until its node ends. It is waited for, so that its work is kept.
        """
        holders = _holders()
        while wait and (stopping := holders.get(self.path)) and stopping.is_set() and not is_cancelled():
            time.sleep(0.05)
        try:
            held = FileLock(self.path / ".lock").acquire(timeout=wait)
        except Timeout:
            place = "this" if self.path in holders else "another"
            raise InputError(f"Run {self.id} is already running in {place} process.") from None
        with held:
            holders[self.path] = cancellation.get()
            try:
                yield
            finally:
                del holders[self.path]

    def is_running(self) -> bool:
        try:
            with self.locked(wait=0):
                return False
        except InputError:
            return True

    def children(self) -> list["Run"]:
        """The runs that a folder's run has started, on any branch. A damaged record names no run."""

        def record(run: Run) -> RunRecord | None:
            with suppress(InputError, OSError):
                return run.record()
            return None

        if not ((own := record(self)) and own.is_folder):
            return []
        others = Home(self.path.parent.parent).runs()
        return [run for run in others if (other := record(run)) and other.parent == self.id]

    def remove(self) -> None:
        with self.locked():
            for child in self.children():
                child.remove()
            (self.path / "run.json").unlink()
        # A killed `execute` may have left files that a plain delete cannot remove.
        remove_workspace(self.path)


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def at(cls, path: str | os.PathLike[str] | None = None) -> "Home":
        chosen = path or os.environ.get("VIDEOLOOP_HOME") or platformdirs.user_data_dir("videoloop", False)
        return cls(Path(chosen).expanduser().absolute())

    @property
    def cache(self) -> Path:
        return self.path / "cache"

    def run(self, run_id: str) -> Run:
        if run_id.casefold() in ("true", "false"):
            raise InputError(f"{run_id!r} cannot be a run id, since `follow` takes it for yes or no.")
        if not _RUN_ID.fullmatch(run_id):
            raise InputError(
                f"{run_id[:140]!r} cannot be a run id. Use up to 128 letters, digits, dots, dashes and "
                "underscores, with no dot at either end and no dash at the start."
            )
        return Run(run_id, self.path / "runs" / run_id)

    def new_run(self) -> Run:
        return self.run(f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}")

    def clear_cache(self) -> None:
        if running := [run.id for run in self.runs() if run.is_running()]:
            raise InputError(f"The cache is in use by run {running[0]}. Try again when it has ended.")
        if self.cache.exists():
            shutil.rmtree(self.cache)

    def runs(self, pattern: str = "*") -> list[Run]:
        """Those whose id matches the glob, in the order of their ids."""
        records = sorted(self.path.glob(f"runs/{pattern}/run.json"))
        return [Run(record.parent.name, record.parent) for record in records]
