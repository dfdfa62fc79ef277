"""A run's artifacts, as one checkpoint knows them.

Each attempt at a node writes into a folder of its own, and a checkpoint lists the folders that it has.
What a killed attempt or another fork wrote is on disk, but no checkpoint of this branch lists it.
Memory and observations are filed twice: as text to search and to read, and as JSON beside it for code.
"""

import contextlib
import io
import itertools
import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from PIL import Image
from pydantic import BaseModel, TypeAdapter

from videoloop.errors import VideoLoopError
from videoloop.memory.coverage import Coverage
from videoloop.memory.document import Entry, Memory
from videoloop.memory.steps import ObservationData
from videoloop.utils.files import Content, read_file, replacing, write_atomically
from videoloop.utils.text import seconds
from videoloop.utils.threads import cached_property

INPUTS = "inputs"
EARLIER = "earlier"
ACTION = "action.json"
INHERITANCE = f"{INPUTS}/inheritance.json"
MEMORY = "memory.md"
OBSERVATION = "observation.md"
SCRIPT = "script.py"
SHEET = "sheet-"
REMOVED = "removed.md"
WORKSPACE = "workspace.json"

_FOLDER = re.compile(rf"{INPUTS}|({EARLIER}/\d+/)?(steps|memory)/\d+(-\d+)?")
_TIME = re.compile(r"(\d+(?:\.\d+)?) ?s?(?:\.jpg)?")
FRAME_SLACK_SECONDS = 0.5
_LISTING = TypeAdapter(dict[str, str])
_ENTRIES = TypeAdapter(list[Entry])
_DATA: TypeAdapter[ObservationData] = TypeAdapter(ObservationData)


class FiledAction(BaseModel):
    """A step's `action.json`."""

    thought: str
    tool: str
    arguments: dict[str, Any]
    summary: str
    coverage: Coverage | None = None
    """None for a folder's own step."""


class Inheritance(BaseModel):
    """Where a follow-up starts."""

    folders: list[str]
    memory: Memory
    left_open: list[Entry]
    """The earlier question's open questions, which would mislead a new one."""
    coverage: Coverage
    workspace: str | None = None


@dataclass(frozen=True)
class Folder:
    """A new folder that one attempt at one node owns."""

    root: Path
    name: str

    def write(self, file_name: str, content: bytes | str) -> str:
        write_atomically(self.root / self.name / file_name, content)
        return f"{self.name}/{file_name}"

    def copy(self, file_name: str, source: Path) -> str:
        with source.open("rb") as content, replacing(self.root / self.name / file_name) as file:
            shutil.copyfileobj(content, file)
        return f"{self.name}/{file_name}"

    def write_frame(self, time: float, jpeg: bytes) -> str:
        return self.write(f"{seconds(time)}s.jpg", jpeg)

    def write_sheet(self, time: float, jpeg: bytes) -> str:
        return self.write(f"{SHEET}{seconds(time)}s.jpg", jpeg)

    def write_observation(self, text: str, data: ObservationData | None = None) -> str:
        self.write_data(data)
        return self.write(OBSERVATION, text)

    def write_data(self, data: ObservationData | None) -> None:
        if data:
            self.write(json_beside(OBSERVATION), data.model_dump_json())

    def write_memory(self, memory: Memory, removed: Sequence[Entry]) -> None:
        self.write(MEMORY, memory.render())
        self.write(json_beside(MEMORY), memory.model_dump_json(exclude_none=True))
        self.write_removed(removed)

    def write_removed(self, removed: Sequence[Entry]) -> None:
        """Whatever leaves memory can still be found on the filesystem."""
        if removed:
            self.write(REMOVED, "\n".join(entry.render() for entry in removed))
            self.write(json_beside(REMOVED), _ENTRIES.dump_json(list(removed), exclude_none=True))


def json_beside(path: str) -> str:
    return PurePosixPath(path).with_suffix(".json").as_posix()


def frame_time(path: str) -> float | None:
    """None for an image that is not a frame of the video."""
    named = _TIME.fullmatch(PurePosixPath(path).name)
    return float(named[1]) if named else None


def step_number(folder: str) -> int:
    """Of a folder that `Filesystem.new_folder` named."""
    return int(PurePosixPath(folder).name.partition("-")[0])


class Filesystem:
    def __init__(self, root: Path, folders: Iterable[str]) -> None:
        self.root = root
        self.folders = dict.fromkeys(folders)
        # A served graph's callers can rewrite its state.
        if not all(map(_FOLDER.fullmatch, self.folders)):
            raise VideoLoopError("The checkpoint names a folder that is not one of the run's.")

    def __contains__(self, path: str) -> bool:
        parts = PurePosixPath(path).parts
        depth = 4 if parts[:1] == (EARLIER,) else 2
        listed = parts[:1] == (INPUTS,) or "/".join(parts[:depth]) in self.folders
        try:
            return listed and ".." not in parts and "\\" not in path and (self.root / path).is_file()
        except OSError:  # A name too long to exist.
            return False

    def new_folder(self, kind: Literal["steps", "memory", "results"], step: int) -> Folder:
        """The run is locked, so the name stays free. A node that pauses before it writes leaves nothing."""
        first = f"{kind}/{step:03}"
        names = itertools.chain([first], (f"{first}-{attempt}" for attempt in itertools.count(2)))
        return Folder(self.root, next(name for name in names if not (self.root / name).exists()))

    def latest(self, file_name: str) -> str | None:
        paths = (f"{folder}/{file_name}" for folder in reversed(self.folders))
        return next((path for path in paths if path in self), None)

    def locate(self, path: str) -> Path:
        if path not in self:
            raise self.missing(path)
        return self.root / path

    def read(self, path: str, parse: Callable[[bytes], Content]) -> Content:
        return read_file(self.locate(path), parse)

    def read_text(self, path: str) -> str:
        return self.read(path, _text)

    def read_action(self, folder: str) -> FiledAction:
        return self.read(f"{folder}/{ACTION}", FiledAction.model_validate_json)

    @cached_property
    def actions(self) -> list[tuple[str, FiledAction]]:
        """The run's own, each with its folder. One that cannot be read does not keep a run from its end."""
        actions = []
        for folder in (one for one in self.folders if one.startswith("steps/")):
            with contextlib.suppress(VideoLoopError):
                actions.append((folder, self.read_action(folder)))
        return actions

    def read_data(self, path: str) -> ObservationData | None:
        """Like the two that follow, it takes the path of the text file."""
        return self.read(beside, _DATA.validate_json) if (beside := json_beside(path)) in self else None

    def read_memory(self, path: str) -> Memory:
        return self.read(json_beside(path), Memory.model_validate_json)

    def read_removed(self, path: str) -> list[Entry]:
        return self.read(json_beside(path), _ENTRIES.validate_json)

    def latest_memory(self) -> Memory | None:
        return self.read_memory(path) if (path := self.latest(MEMORY)) else None

    def read_inheritance(self) -> Inheritance:
        return self.read(INHERITANCE, Inheritance.model_validate_json)

    def read_listing(self, path: str) -> dict[str, str]:
        """The artifact that holds each of the workspace's files."""
        return self.read(path, _LISTING.validate_json)

    def read_jpeg(self, path: str) -> bytes:
        return self.read(path, _jpeg)

    def missing(self, path: str) -> VideoLoopError:
        return VideoLoopError(
            f"The run's artifact {path} is missing from {self.root}. "
            "Restore the whole folder, and give every worker the same VIDEOLOOP_HOME."
        )

    def find_frame(self, reference: str) -> str | None:
        """The frame that a model means by a path, or by a time in seconds."""
        if reference.endswith(".jpg") and reference in self:
            return reference if PurePosixPath(reference).parent.as_posix() in self.folders else None
        if not (wanted := _TIME.fullmatch(reference.strip())):
            return None
        for folder in reversed(self.folders):
            near = [
                (abs(time - float(wanted[1])), file.name)
                for file in (self.root / folder).glob("*.jpg")
                if (time := frame_time(file.name)) is not None
            ]
            if near and min(near)[0] <= FRAME_SLACK_SECONDS:
                return f"{folder}/{min(near)[1]}"
        return None


def _text(content: bytes) -> str:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8").read()


def _jpeg(content: bytes) -> bytes:
    """A provider would refuse the whole request, without saying which image is at fault."""
    try:
        with Image.open(io.BytesIO(content), formats=["JPEG"]) as image:
            image.draft("L", (1, 1))
            image.load()
    except OSError:
        raise ValueError("it is not a whole JPEG image") from None
    return content
