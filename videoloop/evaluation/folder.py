"""An evaluation's folder, which is also the home of its runs. docs/guides/evaluation.md has the format."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from videoloop.errors import InputError
from videoloop.media.video.cache import in_use
from videoloop.runs.store import Home

PLAN = "evaluation.json"


@dataclass(frozen=True)
class EvaluationFolder(Home):
    video_cache: Path

    @classmethod
    def named(cls, path: Path, *, shared: bool) -> "EvaluationFolder":
        """The usual cache serves every evaluation on one machine, but a cluster sees only this folder."""
        own = Home(path.expanduser().absolute())
        return cls(own.path, (own if shared else Home.at()).cache)

    @property
    def cache(self) -> Path:
        return self.video_cache

    @contextmanager
    def claimed(self, force: bool = False) -> Iterator[None]:
        if self.path.is_file():
            raise InputError(f"{self.path} is a file. Give --out a folder.")
        if not (force or self._is_ours()):
            raise InputError(
                f"{self.path} holds other files, which could be replaced. "
                "Give --out a new or empty folder, or add --force."
            )
        try:
            held = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise InputError(f"Another evaluation is running in {self.path}.") from None
        with held, in_use(self.cache, "eval"):
            yield

    def _is_ours(self) -> bool:
        """Other programs write an evaluation.json too. Ours may be damaged, but then it has runs or marks."""
        if not (plan := self.path / PLAN).is_file():
            return not any(self.path.glob("[!.]*"))
        has_work = bool(self.runs()) or any(self.path.glob("marks/*-[0-9]*.json"))
        return has_work or all(key in plan.read_bytes() for key in (b'"format"', b'"plan"'))
