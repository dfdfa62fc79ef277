"""An evaluation's folder, which is also the home of its runs. docs/guides/evaluation.md has the format."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from videoloop.errors import InputError
from videoloop.runs.store import Home

PLAN = "evaluation.json"


@dataclass(frozen=True)
class EvaluationFolder(Home):
    video_cache: Path

    @classmethod
    def named(cls, path: Path, *, shared: bool) -> "EvaluationFolder":
        """The usual cache serves every evaluation on one machine, but a cluster sees only this folder."""
        own = Home.at(path)
        return cls(own.path, (own if shared else Home.at()).cache)

    @property
    def cache(self) -> Path:
        return self.video_cache

    @contextmanager
    def claimed(self) -> Iterator[None]:
        if self.path.is_file():
            raise InputError(f"{self.path} is a file. Give --out a folder.")
        if not (self.path / PLAN).exists() and any(self.path.glob("[!.]*")):
            raise InputError(f"{self.path} holds other files. Give --out a new or empty folder.")
        try:
            held = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise InputError(f"Another evaluation is running in {self.path}.") from None
        with held:
            yield
