"""The videos that the page may reach. A browser names them by id, and never by path."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from videoloop.errors import InputError
from videoloop.runs.library import Library
from videoloop.runs.store import Home
from videoloop.settings import Settings
from videoloop.utils.files import private_folder
from videoloop.utils.left_out import ListWithWarnings


class NotFound(InputError):
    """The library has no such video or run."""


def id_of(path: Path) -> str:
    """The same after a restart, and however the folder was spelled."""
    return named(path)["id"]


def named(path: Path) -> dict[str, str]:
    """`folder` tells files of one name apart."""
    folder = os.path.realpath(path.parent)
    digest = hashlib.sha256(os.fsencode(folder + os.sep + path.name)).hexdigest()
    return {"id": digest[:16], "name": path.name, "folder": folder.replace(os.sep, "/")}


@dataclass
class Catalog:
    library: Library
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
        library = Library.configured(
            settings, folders=folders, base_url=base_url, allow_unsandboxed=allow_unsandboxed
        )
        return cls(library, folders)

    @property
    def uploads(self) -> Path:
        return self.folders[-1]

    def title(self, folder: Path) -> str:
        """Of a served folder. Two of one name go by their whole paths."""
        if folder == self.uploads:
            return "Added here"
        namesakes = [other for other in self.folders[:-1] if other.name == folder.name]
        return folder.name if folder.name and not namesakes[1:] else str(folder)

    def scan(self) -> dict[Path, ListWithWarnings[Path]]:
        """Each folder's videos, by their names alone."""
        found = {folder: self.library.files_at(folder) for folder in self.folders}
        known = {*self.folders, *(path for paths in found.values() for path in paths)}
        known |= {parent for path in known for parent in path.parents}  # A run may be about a subfolder.
        self._paths = {id_of(path): path for path in known if any(map(path.is_relative_to, self.folders))}
        return found

    def all_folders(self) -> list[Path]:
        self.scan()
        return sorted(filter(Path.is_dir, self._paths.values()))

    def table_file(self, folder: Path) -> Path:
        return self.library.home.path / "web" / "tables" / f"{id_of(folder)}.txt"

    def table_questions(self, folder: Path) -> list[str]:
        return file.read_text("utf-8").splitlines() if (file := self.table_file(folder)).exists() else []

    def path(self, wanted: str) -> Path:
        """Of a video or a folder."""
        path = self._paths.get(wanted)
        if path is None or not os.path.lexists(path):
            self.scan()
            path = self._paths.get(wanted)
        if path is None:
            raise NotFound("This video is not in the library. It may have been moved, renamed or deleted.")
        return path
