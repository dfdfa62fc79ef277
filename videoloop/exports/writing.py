"""`export`. The output's name chooses the form, and is checked before any slow or paid work."""

import importlib.util
import math
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from videoloop.control import Control
from videoloop.errors import InputError
from videoloop.events import Listener, unheard
from videoloop.exports.documents import Notes, frames_folder
from videoloop.exports.selection import Selection, footage, of_list, of_run, parsed
from videoloop.media.clips import played_track
from videoloop.media.cutting import cut
from videoloop.media.video.cache import in_use
from videoloop.media.video.folders import MEDIA_SUFFIXES
from videoloop.outcome import StoredResult
from videoloop.report.moments import Excerpt
from videoloop.report.source import ReportSource, file_word
from videoloop.runs.access import PathLike, is_a_folder
from videoloop.runs.destination import Destination, Kind
from videoloop.runs.library import Library
from videoloop.settings import Settings
from videoloop.utils.left_out import ListWithWarnings
from videoloop.utils.progress import Progress, silent
from videoloop.utils.text import clock

Source = PathLike | StoredResult | Mapping[str, object] | Iterable[object]

CLIPS = "/"
EDIT_LISTS = {
    ".xml": "FCP7 XML, for Premiere Pro and DaVinci Resolve",
    ".fcpxml": "FCPXML, for Final Cut Pro",
    ".edl": "An EDL, for any editor",
    ".otio": "An OpenTimelineIO timeline",
}
FORMS = {
    ".md": "Markdown notes, with their frames",
    ".html": "Notes as one web page",
    ".csv": "A spreadsheet of the moments",
    CLIPS: "A clip of each moment",
    **EDIT_LISTS,
}


def export(
    source: Source,
    output: PathLike,
    *,
    pad: float = 0,
    force: bool = False,
    video: PathLike | None = None,
    home: PathLike | None = None,
    on_event: Listener | None = None,
) -> ListWithWarnings[Path]:
    """Writes moments as notes, clips, an edit list or a spreadsheet, and returns the files.

    `source` is a run's id, a `Result`, a JSON file, or moments with a `video`, `start` and `end`, such as
    `search` returns. `output` ends in .md, .html, .csv, .otio, .edl, .xml or .fcpxml, or is a folder for
    clips. `pad` adds seconds on both sides of each moment. `video` is where a run's video has moved to.
    """
    if isinstance(source, StoredResult):
        home = home or source.run_dir.parent.parent
    checked = Export.checked(output, Library.configured(home=home, allow_urls=True), pad=pad, force=force)
    return checked.write(source, Control(on_event or unheard).progress, video=video)


def has_edit_lists() -> bool:
    return all(map(importlib.util.find_spec, ("opentimelineio", "otio_fcp_adapter")))


@dataclass(frozen=True)
class Export:
    path: Path
    form: str
    library: Library
    pad: float = 0
    force: bool = False
    is_for_download: bool = False
    """As in `Notes`."""

    @classmethod
    def checked(cls, output: PathLike, library: Library, *, pad: float = 0, force: bool = False) -> Self:
        name = os.fspath(output)
        path = Path(os.path.expanduser(name)).absolute()  # noqa: PTH111  (Path's version raises on ~name)
        is_folder = name.endswith(("/", os.sep)) or is_a_folder(name) or not (path.suffix or path.exists())
        form = CLIPS if is_folder else path.suffix.lower()
        if form not in FORMS or name in ("", "-") or path.name.startswith("--"):
            endings = ", ".join(one for one in FORMS if one != CLIPS)
            raise InputError(f"Cannot export to {name!r}. End the name with {endings}, or with / for clips.")
        if form in EDIT_LISTS and not has_edit_lists():
            raise InputError('An edit list needs OpenTimelineIO. Run: pip install ".[export]"')
        if not 0 <= pad < math.inf:
            raise InputError("The padding must be a number of seconds, 0 or more.")
        checked = cls(path, form, library, pad, force)
        checked._destination(path / ".clip" if is_folder else path)
        if form == ".md":
            checked._destination(frames_folder(path) / ".frame")
        return checked

    def write(
        self,
        source: Source,
        progress: Progress = silent,
        *,
        video: PathLike | None = None,
        title: str = "Moments",
    ) -> ListWithWarnings[Path]:
        """`title` is for a list, as the question is for a run."""
        with in_use(self.library.home.cache, "export"):
            selection = self._selected(source, video, title, progress).padded(self.pad)
            write = self._footage if self.form in (CLIPS, *EDIT_LISTS) else self._document
            written = write(selection, progress)
        warnings = [*selection.caveats, *selection.problems, *written.warnings]
        paths = (one.video.path for one in selection.excerpts if one.video)
        if self.form != CLIPS and any(path.is_relative_to(self.library.home.cache) for path in paths):
            warnings.append("It points at a download in VideoLoop's cache, and needs that file to stay.")
        return ListWithWarnings(written, warnings)

    def _selected(self, source: Source, video: PathLike | None, title: str, progress: Progress) -> Selection:
        folder, library = Path(), self.library
        if isinstance(source, str | os.PathLike):
            name, file = os.fspath(source), library.access.permitted(source)
            is_an_id = name != "-" and re.fullmatch(r"[\w.-]+", name)
            if is_an_id and not (file.suffix.lower() == ".json" or file.is_file()):
                return of_run(ReportSource.named(name, library, video, progress))
            if name != "-" and (file.is_dir() or not file.exists() or file.suffix.lower() in MEDIA_SUFFIXES):
                raise InputError(f"{name} is neither a run's id nor a JSON file of moments.")
            if name == "-":
                source = parsed(sys.stdin.buffer.read(), "Standard input")
            else:
                source, folder, title = parsed(file.read_bytes(), name), file.parent, file.stem
        if isinstance(source, Mapping) and "moments" not in source and source.get("run_id"):  # `ask --json`.
            return of_run(ReportSource.named(str(source["run_id"]), library, video, progress))
        if isinstance(source, StoredResult):  # The run's own result may be that of a later fork.
            run = ReportSource.named(source.run_id, library, video, progress)
            result = source.model_copy(update=source.model_dump(mode="json", include={"output"}))
            return of_run(replace(run, status=run.status.model_copy(update={"result": result})))
        if video:
            raise InputError("--video is for a run. In a list, each moment names its own video.")
        return of_list(source, title, library, progress, folder)

    def _document(self, selection: Selection, progress: Progress) -> ListWithWarnings[Path]:
        notes = Notes(selection, self.path, progress, self.is_for_download)
        content = {".md": notes.markdown, ".html": notes.html, ".csv": notes.csv}[self.form]()
        files = {self._destination(path): one for path, one in {**notes.frames, self.path: content}.items()}
        for destination, one in files.items():
            destination.write(one)
        return ListWithWarnings([self.path, *notes.frames])

    def _footage(self, selection: Selection, progress: Progress) -> ListWithWarnings[Path]:
        if not (excerpts := [one for one in selection.excerpts if one.video]):
            raise InputError(" ".join(["There is no moment to cut.", *dict.fromkeys(selection.problems)]))
        if self.form == CLIPS:
            heard_with = selection.source.record if selection.source else self.library
            return self._clips(excerpts, heard_with.settings, progress)
        from videoloop.exports.edit_lists import edit_list  # It needs the extra.

        content, warnings = edit_list(self.form, selection.title, excerpts)
        self._destination(self.path).write(content)
        return ListWithWarnings([self.path], warnings)

    def _clips(
        self, excerpts: list[Excerpt], settings: Settings, progress: Progress
    ) -> ListWithWarnings[Path]:
        digits, files, warnings = max(2, len(str(excerpts[-1].number))), [], []
        destinations = [self._destination(self.path / _clip_name(one, digits)) for one in excerpts]
        for done, (one, destination) in enumerate(zip(excerpts, destinations, strict=True)):

            def cutting(_: str, share: float, done: int = done) -> None:
                progress("Cutting clips", (done + share) / len(excerpts))

            cutting("", 0)
            clip = replace(clip := footage(one), track=played_track(clip.video, settings))
            with tempfile.TemporaryDirectory() as scratch:
                if not cut(clip, made := Path(scratch, "clip.mp4"), cutting):
                    warnings.append(f"{one.name} is damaged in moment {one.number}. That part is left out.")
                if made.exists():  # Not if none of it could be read.
                    with made.open("rb") as content, destination.writing() as file:
                        shutil.copyfileobj(content, file)
                    files.append(destination.path)
        return ListWithWarnings(files, warnings)

    def _destination(self, path: Path) -> Destination:
        return Destination.checked(path, Kind.unedited("an export", self.library.home), force=self.force)


def _clip_name(one: Excerpt, digits: int) -> str:
    """Such as `02-talk-7m13s.mp4`. Its number keeps it apart from any other."""
    *hours, minute, second = clock(one.cited.start).split(":")
    time = "".join(f"{hour}h" for hour in hours) + f"{minute}m{second}s"
    words = [f"{one.number:0{digits}}", file_word(one.doubt.lower()), file_word(Path(one.name).stem), time]
    return "-".join(filter(None, words)) + (".mp4" if footage(one).video.picture else ".m4a")
