"""The home folder and the runs in it. docs/reference/storage.md describes the format."""

import os
import re
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout
from pydantic import BaseModel

from videoloop.control import Control
from videoloop.errors import InputError
from videoloop.media.video.cache import users_of
from videoloop.memory.coverage import Coverage
from videoloop.memory.filesystem import Filesystem
from videoloop.outcome import Exchange, StoredResult, VideoOutcome
from videoloop.runs import layout, migrate
from videoloop.runs.migrate import FORMAT
from videoloop.sandbox import remove_workspace
from videoloop.schema import Json
from videoloop.settings import Settings
from videoloop.steering import Pause
from videoloop.usage import Usage
from videoloop.utils.files import private_folder, read_stored, write_atomically
from videoloop.utils.text import Span
from videoloop.utils.threads import per_process

_RUN_ID = re.compile(r"[A-Za-z0-9_]([A-Za-z0-9._-]{0,126}[A-Za-z0-9_-])?")
# Long enough to outlast `videoloop runs` checking whether the lock is held.
LOCK_WAIT_SECONDS = 0.3
# An app's graph that has stored nothing for this long is taken to have stopped.
APP_PATIENCE_SECONDS = 3600

_holders: Callable[[], dict[Path, Control | None]] = per_process(dict)
"""The runs that this process has locked, each with its holder's control."""


class RunRecord(BaseModel):
    """What was asked, and all that a resume needs besides the checkpoints."""

    format: int = FORMAT
    first_format: int = FORMAT
    """The format that it began at, which its earlier files keep after a resume."""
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
    """Where the video was downloaded from, as `public_url` shows it."""
    earlier: list[Exchange] = []
    """The questions that this one follows, oldest first."""
    duration: float | None = None
    """The video's, in seconds."""
    bounds: Span | None = None
    """The range that the question is about, unless that is the whole video."""
    output_schema: Json | None = None
    is_folder: bool = False
    """`video` is a folder, and has no fingerprint. Each video that is opened gets a run of its own."""
    chosen: list[str] = []
    """For a question about a list: its files and folders, by their paths inside `video`."""
    parent: str | None = None
    """The id of the folder's run that started this one."""
    hints: list[str] = []
    """What a person had told that run by then."""

    @property
    def title(self) -> str:
        """The video, as its user knows it."""
        return self.url or self.video.name


class RunStatus(BaseModel):
    """Where the latest branch has got to, readable without the checkpointer."""

    format: int = 1
    """The first did not state itself. `Run.save` sets it."""
    artifacts: list[str] = []
    steps: int = 0
    usage: Usage = Usage()
    coverage: Coverage = Coverage()
    result: StoredResult | None = None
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
        record = read_stored(self.path / "run.json", RunRecord, FORMAT)
        record.first_format = min(record.first_format, record.format)
        if record.format < 3:
            record.settings = record.settings.model_copy(update=migrate.AS_BEFORE)
        return record

    def filesystem(self, record: RunRecord, folders: list[str]) -> Filesystem:
        return (migrate.FirstFormatFiles if record.first_format == 1 else Filesystem)(self.path, folders)

    def status(self) -> RunStatus:
        if not (self.path / "status.json").is_file():
            return RunStatus()
        status = read_stored(self.path / "status.json", RunStatus, FORMAT)
        if status.result:  # The folder may have been copied or renamed.
            old = status.result.run_dir
            files = [
                self.path / one.relative_to(old) if old in one.parents else one for one in status.result.files
            ]
            here = {"run_id": self.id, "run_dir": self.path, "files": files}
            status.result = status.result.model_copy(update=here)
        if status.format == 1 and (given := status.result or status.pause) and given.evidence:
            video = self.record().video
            given.evidence[:] = [migrate.evidence(one, status.coverage, video) for one in given.evidence]
        return status

    def save(self, content: RunRecord | RunStatus) -> None:
        name = "run.json" if isinstance(content, RunRecord) else "status.json"
        content = content.model_copy(update={"format": FORMAT})
        write_atomically(self.path / name, content.model_dump_json(indent=1))

    @contextmanager
    def locked(self, wait: float = LOCK_WAIT_SECONDS, control: Control | None = None) -> Iterator[None]:
        """The system releases the lock when its holder dies, so a killed run never stays locked.

        A stopped call keeps the lock until its node ends. It is waited for, so that its work is kept.
        """
        self._check_is_ours()
        private_folder(self.path)
        holders = _holders()
        while wait and (holder := holders.get(self.path)) and holder.is_stopped:
            if control:
                control.check()
            time.sleep(0.05)
        try:
            held = FileLock(self.path / ".lock").acquire(timeout=wait)
        except Timeout:
            place = "this" if self.path in holders else "another"
            raise InputError(f"Run {self.id} is already running in {place} process.") from None
        with held:
            holders[self.path] = control
            try:
                yield
            finally:
                del holders[self.path]

    def _check_is_ours(self) -> None:
        if not layout.is_a_run(self.path) and any(self.path.glob("[!.]*")):
            raise InputError(f"{self.path} is not a VideoLoop run, so it is left alone. Give another id.")

    def is_running(self) -> bool:
        try:
            with self.locked(wait=0):
                return False
        except InputError:
            return True
        except OSError:  # A run that cannot be written to can still be read.
            return False

    def is_awaited_by_an_app(self) -> bool:
        """An app's graph holds no lock between two nodes, and may come back to its run at any time."""
        record = self._readable_record()
        with suppress(InputError, OSError):
            return bool(record and "graph" in record.app_objects and not self.status().result)
        return False

    def remove(self, force: bool = False, children: Sequence["Run"] | None = None) -> None:
        """`force` takes one that an app's graph has not finished. `children` are from `Home.children`."""
        parent_id = (record := self._readable_record()) and record.parent
        parent = Run(parent_id, self.path.parent / parent_id) if parent_id else None
        if parent and parent.exists() and parent.is_running():
            raise InputError(f"Run {self.id} is part of run {parent.id}, which is running.")
        if not force and any(run.is_awaited_by_an_app() for run in (self, parent) if run):
            raise InputError(
                f"Run {self.id} belongs to an app's graph, which has not finished it and may be at work. "
                "If the app is done with it, add --force."
            )
        if children is None and record and record.is_folder:
            children = Home(self.path.parent.parent).children().get(self.id)
        self._delete(children or ())

    def _delete(self, children: Sequence["Run"] = ()) -> None:
        with self.locked():
            for child in filter(Run.exists, children):
                child._delete()
            # The record goes last, so that a removal which fails can be repeated.
            for path in sorted(self.path.iterdir(), key=lambda path: path.name == "run.json"):
                if path.name != ".lock":
                    remove_workspace(path)  # A killed `execute` may have left files that resist a delete.
        remove_workspace(self.path)

    def _readable_record(self) -> RunRecord | None:
        with suppress(InputError, OSError):
            return self.record()
        return None


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def at(cls, path: str | os.PathLike[str] | None = None) -> "Home":
        chosen = path or os.environ.get("VIDEOLOOP_HOME") or platformdirs.user_data_dir("videoloop", False)
        layout.close_to_others(path := Path(chosen).expanduser().absolute())
        return cls(path)

    @property
    def uploads(self) -> Path:
        return layout.uploads_folder(self.path)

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

    def check_idle(self, force: bool = False) -> None:
        """Refuses while anything works from the cache. `force` discounts what only may be at work."""
        for run in self.runs():
            is_recent = not force and time.time() - run.path.stat().st_mtime < APP_PATIENCE_SECONDS
            if is_recent and run.is_awaited_by_an_app():
                raise InputError(
                    f"The cache may be in use by run {run.id}, which an app's graph has not finished. "
                    "If the app is done with it, add --force."
                )
            if run.is_running():
                raise InputError(f"The cache is in use by run {run.id}. Try again when it has ended.")
        for command in users_of(self.cache):
            raise InputError(f"The cache is in use by `videoloop {command}`. Try again when it has ended.")

    def children(self) -> dict[str, list[Run]]:
        """By id, the runs that each folder's run has started, on any branch. A damaged record names none."""
        children: dict[str, list[Run]] = {}
        for run in self.runs():
            if (record := run._readable_record()) and record.parent:
                children.setdefault(record.parent, []).append(run)
        return children

    def clear_cache(self) -> None:
        for path in layout.own_entries(self.path, "cache"):
            remove_from_cache(path)
        layout.remove_empty_folders(self.path, "cache")

    def runs(self, pattern: str = "*") -> list[Run]:
        """Those whose id matches the glob, in the order of their ids."""
        records = sorted(self.path.glob(f"runs/{pattern}/run.json"))
        return [
            Run(record.parent.name, record.parent) for record in records if layout.is_a_run(record.parent)
        ]


def remove_from_cache(path: Path) -> None:
    """Keeps any record of an upload that Gemini still holds, since nothing else knows of that file."""
    if kept := {record.parent for record in path.glob("uploads-v*/*.json")}:
        for other in set(path.iterdir()) - kept:
            remove_workspace(other)
    else:
        remove_workspace(path)
