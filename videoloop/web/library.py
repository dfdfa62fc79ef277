"""The videos that the page may reach. A browser names them by id, and never by path."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from videoloop.errors import InputError
from videoloop.media.subtitles.sidecars import sidecars
from videoloop.media.transcript import Transcript
from videoloop.media.video.folders import list_media
from videoloop.media.video.info import Video
from videoloop.runs.config import AppConfig
from videoloop.runs.store import Home
from videoloop.runs.videos import VideoOpener
from videoloop.settings import Settings
from videoloop.utils.files import private_folder
from videoloop.utils.left_out import ListWithWarnings
from videoloop.utils.progress import silent


class NotFound(InputError):
    """The library has no such video or run."""


def id_of(path: Path) -> str:
    """The same after a restart, and however the folder was spelled."""
    return hashlib.sha256(os.fsencode(os.path.realpath(path.parent) + os.sep + path.name)).hexdigest()[:16]


def named(path: Path) -> dict[str, str]:
    return {"id": id_of(path), "name": path.name}


@dataclass
class Library:
    config: AppConfig
    settings: Settings
    folders: list[Path]
    """The last holds the uploads."""
    _paths: dict[str, Path] = field(default_factory=dict)

    @classmethod
    def configured(
        cls,
        given: Sequence[str],
        settings: Settings,
        base_url: str | None = None,
        allow_unsandboxed: bool = False,
    ) -> Self:
        folders = [Path(os.path.expanduser(name)).resolve() for name in given]  # noqa: PTH111
        for name, folder in zip(given, folders, strict=True):
            if name and folder.is_file():
                raise InputError(f"{name} is a file. Give its folder: videoloop serve {folder.parent}")
            if not (name and folder.is_dir()):
                raise InputError(f"There is no folder {name!r}. Check the path.")
        private_folder(uploads := Home.at().uploads.resolve())
        folders = [*dict.fromkeys(folder for folder in folders if folder != uploads), uploads]
        config = AppConfig.configured(folders=folders, base_url=base_url, allow_unsandboxed=allow_unsandboxed)
        return cls(config, settings, folders)

    @property
    def home(self) -> Home:
        return self.config.home

    @property
    def uploads(self) -> Path:
        return self.folders[-1]

    def scan(self) -> dict[Path, ListWithWarnings[Path]]:
        """Each folder's videos, by their names alone."""
        found = {folder: self.videos_in(folder) for folder in self.folders}
        known = {*self.folders, *(path for paths in found.values() for path in paths)}
        known |= {parent for path in known for parent in path.parents}  # A run may be about a subfolder.
        self._paths = {id_of(path): path for path in known if any(map(path.is_relative_to, self.folders))}
        return found

    def videos_in(self, path: Path) -> ListWithWarnings[Path]:
        return list_media(path, self.config.access.permitted) if path.is_dir() else ListWithWarnings([path])

    def path(self, wanted: str) -> Path:
        """Of a video or a folder."""
        path = self._paths.get(wanted)
        if path is None or not os.path.lexists(path):
            self.scan()
            path = self._paths.get(wanted)
        if path is None:
            raise NotFound("This video is not in the library. It may have been moved, renamed or deleted.")
        return path

    def holds(self, path: Path) -> bool:
        return any(map(Path(os.path.realpath(path)).is_relative_to, self.folders))

    def may_read(self, path: Path) -> bool:
        try:
            self.config.access.permitted(path)
        except InputError:
            return False
        return True

    def check(self, video: Path) -> None:
        """Refuses links that lead out, since `build_index` and `transcribe` would follow them."""
        for file in (video, *(sidecar for sidecar, _ in sidecars(video))):
            self.config.access.permitted(file)

    def open(self, path: Path) -> Video:
        return self.opener.open(path, silent)

    def transcript(self, video: Video) -> Transcript | None:
        return self.opener.transcript(video, silent)

    @property
    def opener(self) -> VideoOpener:
        return VideoOpener(self.home, self.config.access, self.settings)
