"""Memory and observations on the filesystem: text to search and to read, and JSON beside it for code."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from pydantic import TypeAdapter

from videoloop.memory import legacy
from videoloop.memory.document import Entry, Memory
from videoloop.memory.filesystem import MEMORY, OBSERVATION, REMOVED, Filesystem, Folder
from videoloop.memory.observations import ObservationData

_ENTRIES = TypeAdapter(list[Entry])
_DATA: TypeAdapter[ObservationData] = TypeAdapter(ObservationData)


def json_beside(path: str) -> str:
    return PurePosixPath(path).with_suffix(".json").as_posix()


def file_memory(folder: Folder, memory: Memory, removed: Sequence[Entry]) -> None:
    folder.write(MEMORY, memory.render())
    folder.write(json_beside(MEMORY), memory.model_dump_json(exclude_none=True))
    file_removed(folder, removed)


def file_removed(folder: Folder, removed: Sequence[Entry]) -> None:
    """Whatever leaves memory can still be found on the filesystem."""
    if removed:
        folder.write(REMOVED, "\n".join(entry.render() for entry in removed))
        folder.write(json_beside(REMOVED), _ENTRIES.dump_json(list(removed), exclude_none=True))


def file_observation(folder: Folder, text: str, data: ObservationData | None) -> str:
    if data:
        folder.write(json_beside(OBSERVATION), data.model_dump_json())
    return folder.write(OBSERVATION, text)


def read_memory(filesystem: Filesystem, path: str) -> Memory:
    """Like the other readers, it takes the path of the text file."""
    if json_beside(path) in filesystem:
        return filesystem.read(json_beside(path), Memory.model_validate_json)
    return filesystem.read(path, lambda content: legacy.parse_memory(content.decode()))


def latest_memory(filesystem: Filesystem) -> Memory | None:
    return read_memory(filesystem, path) if (path := filesystem.latest(MEMORY)) else None


def read_removed(filesystem: Filesystem, path: str) -> list[Entry]:
    if json_beside(path) in filesystem:
        return filesystem.read(json_beside(path), _ENTRIES.validate_json)
    return legacy.parse_entries(filesystem.read_text(path))


def read_data(filesystem: Filesystem, path: str) -> ObservationData | None:
    if json_beside(path) in filesystem:
        return filesystem.read(json_beside(path), _DATA.validate_json)
    return legacy.parse_observation(filesystem.read_text(path))
