"""Which files and URLs a graph's callers may name."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import platformdirs

from videoloop.errors import InputError
from videoloop.media.download.fetch import download, is_url, public_url
from videoloop.runs.store import Home, Run
from videoloop.utils.progress import Progress
from videoloop.utils.text import well_formed

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]


def is_a_folder(given: str) -> bool:
    """`Path` would take an empty name for the current folder, and raise on `~name`."""
    return os.path.isdir(os.path.expanduser(given))  # noqa: PTH111, PTH112


@dataclass(frozen=True)
class FileAccess:
    folders: Sequence[Path] | None = None
    """Where callers' files may be. None allows any."""
    allow_urls: bool = False
    advice: str = ""
    """How to allow more folders."""

    @classmethod
    def configured(cls, folders: Sequence[PathLike] | None, allow_urls: bool) -> "FileAccess":
        """Arguments first, then the environment."""
        if isinstance(folders, str | os.PathLike):
            raise InputError("folders= takes a list of folders.")
        if folders is None and (listed := os.environ.get("VIDEOLOOP_FOLDERS")):
            folders = [folder for folder in listed.split(os.pathsep) if folder]
        return cls(
            None if folders is None else [Path(folder).expanduser().resolve() for folder in folders],
            allow_urls or os.environ.get("VIDEOLOOP_ALLOW_URLS") == "1",
        )

    def within_default_folders(self) -> "FileAccess":
        """A service may be started in the root folder, which holds every file."""
        defaults = [Path.cwd().resolve(), platformdirs.user_videos_path().resolve()]
        advice = "Its owner can list the folders to read in VIDEOLOOP_FOLDERS, or pass folders=."
        return replace(self, folders=[one for one in defaults if one != one.parent], advice=advice)

    def permitted(self, given: PathLike) -> Path:
        """Links are followed before the check, which comes before anything reveals whether a file exists."""
        if is_url(os.fspath(given)):
            raise InputError(f"{public_url(os.fspath(given))} is a URL, and this must be a file.")
        path = Path(os.path.expanduser(given)).absolute()  # noqa: PTH111  (Path's version raises on ~name)
        if "\0" in str(path) or well_formed(str(path)) != str(path):
            raise InputError(f"The path {well_formed(str(path))!r} is not valid UTF-8 text. Rename the file.")
        if not self.holds(path):
            raise InputError(
                f"{given} is outside the folders that this server may read. {self.advice}".strip()
            )
        return path

    def holds(self, path: Path) -> bool:
        return self.folders is None or any(map(Path(os.path.realpath(path)).is_relative_to, self.folders))

    def permits(self, given: PathLike) -> bool:
        try:
            self.permitted(given)
        except InputError:
            return False
        return True

    def video_file(self, given: PathLike, language: str | None, home: Home, progress: Progress) -> Path:
        """A permitted path, or the download of a URL."""
        if not is_url(url := os.fspath(given)):
            return self.permitted(given)
        if not self.allow_urls:
            raise InputError(
                "This server does not fetch URLs. "
                "Its owner can allow them with allow_urls=True or VIDEOLOOP_ALLOW_URLS=1."
            )
        return download(url, home.cache, language=language, progress=progress)

    def permitted_run(self, run_id: str, home: Home) -> Run:
        """A run that is out of bounds is refused like one that does not exist."""
        run = home.run(run_id)
        if self.folders is None:
            return run
        try:
            record = run.record()
            if not (record.url and self.allow_urls):
                self.permitted(record.video)
            # Started with no bounds, a folder's run may have followed a link that leads out.
            for one in run.status().videos if record.is_folder else ():
                if one.run_id:
                    self.permitted(one.video)
        except InputError:
            raise InputError(
                f"There is no run {run_id!r} in the folders that this server may read."
            ) from None
        return run
