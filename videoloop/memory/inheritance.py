"""What a follow-up question takes over from an earlier run, as files of its own.

The earlier run's `steps/007` becomes `earlier/2/steps/007` if that run asked the chain's second question.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from videoloop.memory.coverage import Coverage
from videoloop.memory.document import SECTIONS, Entry, Memory
from videoloop.memory.filesystem import (
    ACTION,
    EARLIER,
    INHERITANCE,
    INPUTS,
    MEMORY,
    OBSERVATION,
    REMOVED,
    WORKSPACE,
    Filesystem,
    Folder,
    Inheritance,
    json_beside,
)
from videoloop.utils.files import link_or_copy, write_atomically

_STEP_ID = re.compile(r"step\d+")
# These tell a run's own history, and `show` lists only the new run's.
_LEFT_BEHIND = {ACTION, MEMORY, json_beside(MEMORY), WORKSPACE}
_REWRITTEN = {REMOVED, json_beside(REMOVED), json_beside(OBSERVATION)}


def carried_over(entry: Entry, number: int) -> Entry:
    """Marked with the question it was written for, whose option letters and scores are not the next's."""
    # The new run's own steps will want their ids.
    name = f"q{number}{entry.id}" if _STEP_ID.fullmatch(entry.id) else entry.id
    return entry.model_copy(update={"id": name, "question": entry.question or number})


@dataclass(frozen=True)
class PreviousRunFiles:
    """An earlier run's files, which are only read."""

    filesystem: Filesystem
    number: int
    """Its question's place in the chain, from 1."""
    coverage: Coverage

    def hand_over(self, root: Path) -> None:
        folders = [folder for folder in self.filesystem.folders if folder != INPUTS]
        for folder in folders:
            self._copy(folder, Folder(root, self._moved(folder)))
        memory = self._memory()
        inheritance = Inheritance(
            folders=[self._moved(folder) for folder in folders if (root / self._moved(folder)).exists()],
            memory=memory.model_copy(update={"open_questions": []}),
            left_open=memory.open_questions,
            coverage=self.coverage,
            workspace=self._workspace(Folder(root, INPUTS)),
        )
        write_atomically(root / INHERITANCE, inheritance.model_dump_json(indent=1, exclude_none=True))

    def _moved(self, path: str) -> str:
        return path if path.startswith(f"{EARLIER}/") else f"{EARLIER}/{self.number}/{path}"

    def _copy(self, folder: str, target: Folder) -> None:
        source = self.filesystem.root / folder
        if not source.is_dir():
            raise self.filesystem.missing(folder)
        for file in filter(Path.is_file, source.rglob("*")):
            if (name := file.relative_to(source).as_posix()) not in _LEFT_BEHIND | _REWRITTEN:
                link_or_copy(file, target.root / target.name / name)
        target.write_data(self.filesystem.read_data(f"{folder}/{OBSERVATION}"))
        if (removed := f"{folder}/{REMOVED}") in self.filesystem:
            target.write_removed(list(map(self._carried, self.filesystem.read_removed(removed))))

    def _memory(self) -> Memory:
        memory = self.filesystem.latest_memory() or Memory()
        for entries in map(memory.section, SECTIONS):
            entries[:] = map(self._carried, entries)
        return memory

    def _carried(self, entry: Entry) -> Entry:
        def kept(path: str | None) -> str | None:
            is_handed_over = path and path in self.filesystem and not path.startswith(f"{INPUTS}/")
            return self._moved(path) if path and is_handed_over else None

        paths = {"source": kept(entry.source), "frame": kept(entry.frame)}
        return carried_over(entry.model_copy(update=paths), self.number)

    def _workspace(self, inputs: Folder) -> str | None:
        if (listing := self.filesystem.latest(WORKSPACE)) is None:
            return None
        files = self.filesystem.read_listing(listing)
        moved = {name: self._moved(artifact) for name, artifact in files.items()}
        return inputs.write(WORKSPACE, json.dumps(moved, indent=1))
