"""Finds the file that an agent or a chat means, with errors that help it to name one."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from videoloop.errors import InputError
from videoloop.media.download.fetch import is_url
from videoloop.media.video.folders import media_files, nothing_in
from videoloop.runs.access import is_a_folder
from videoloop.runs.library import Library
from videoloop.utils.left_out import ListWithWarnings

SUGGESTIONS = 10


@dataclass(frozen=True)
class Finder:
    library: Library
    nearby: Path | None = None
    """One more place where a relative path may start, such as the folder that a chat is about."""

    @property
    def folders(self) -> list[Path]:
        return list(self.library.access.folders or [])

    @property
    def scope(self) -> str:
        """For a model, so that it need not guess."""
        if self.library.access.folders is None:
            return f"Check the path. A relative one starts at {Path.cwd()}."
        files = (
            f"Files must be in: {', '.join(map(str, self.folders))}."
            if self.folders
            else "No file may be read."
        )
        advice = f" {self.library.access.advice}".rstrip()
        if self.library.access.allow_urls:
            return f"{files} The video can also be the http(s) URL of a file or of a page.{advice}"
        return f"{files} URLs are not allowed.{advice}"

    def video(self, given: str) -> str:
        if not is_url(given):
            return self.file(given)
        if not self.library.access.allow_urls:
            raise InputError(f"Give the path of a file. {self.scope}")
        return given

    def file(self, given: str) -> str:
        if is_url(given):
            raise InputError("Subtitles must be a file, not a URL.")
        if not self._places(given):
            raise InputError(f"{given!r} is outside the allowed folders. {self.scope}")
        if len(found := self.matches(given)) > 1:
            raise InputError(f"{given!r} could be {' or '.join(found)}. Give the whole path.")
        if not found:
            some = ", ".join(map(str, islice(self.videos(), SUGGESTIONS)))
            raise InputError(
                f"There is no file {given!r}. " + (f"Videos include: {some}" if some else self.scope)
            )
        return found[0]

    def matches(self, given: str) -> list[str]:
        """The allowed files and folders that a name may stand for."""
        existing = filter(os.path.exists, map(str, self._places(given)))
        return list({os.path.realpath(path): path for path in existing}.values())

    def _places(self, given: str) -> list[Path]:
        """A relative path starts at the folders, since a caller knows nothing of our working directory."""
        expanded = os.path.expanduser(given)  # noqa: PTH111  (Path's version raises on ~name)
        starts = [Path.cwd()] if self.library.access.folders is None else self.folders
        return sorted(
            filter(
                self.library.access.permits, {start / expanded for start in [*starts, self.nearby] if start}
            )
        )

    def videos_in(self, given: str | None) -> ListWithWarnings[str]:
        """A file or URL, the videos of a folder, or all that there are."""
        if given and not is_a_folder(given := self.video(given)):
            return ListWithWarnings([given])
        if not (found := self.listing([Path(given)] if given else ())):
            raise InputError(f"{nothing_in(given or 'the folders', found.warnings)} {self.scope}")
        return found

    def listing(self, within: Sequence[Path] = ()) -> ListWithWarnings[str]:
        warnings: list[str] = []
        found = list(dict.fromkeys(map(str, self.videos(within, warnings.append))))
        return ListWithWarnings(found, warnings)

    def videos(
        self, within: Sequence[Path] = (), warn: Callable[[str], None] = lambda text: None
    ) -> Iterator[Path]:
        """Those that a caller could go on to name."""
        permitted = self.library.access.permitted
        for top in sorted(set(within or self.folders)):
            for path in media_files(top, permitted, warn):
                try:
                    yield permitted(path)
                except InputError as error:
                    warn(str(error))
