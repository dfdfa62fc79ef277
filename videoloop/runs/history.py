"""A run's past, read from its plain files."""

from typing import Any

from videoloop.memory.filesystem import ACTION, OBSERVATION, Filesystem
from videoloop.memory.stored import latest_memory
from videoloop.runs.store import Run, RunStatus


def standing(run: Run, status: RunStatus) -> str:
    """A result's status, or else `running`, `paused`, `failed` or `interrupted`."""
    if status.result:
        return status.result.status
    if status.pause:  # A terminal holds the run's lock while it waits for a reply.
        return "paused"
    if run.is_running():
        return "running"
    return "failed" if status.error else "interrupted"


def steps_taken(run: Run) -> list[dict[str, Any]]:
    filesystem = Filesystem(run.path, run.status().artifacts)
    folders = [folder for folder in filesystem.folders if f"{folder}/{ACTION}" in filesystem]
    return [
        {
            "step": number,
            **filesystem.read_action(folder).model_dump(mode="json", exclude_unset=True),
            "observation": filesystem.read_text(f"{folder}/{OBSERVATION}"),
        }
        for number, folder in enumerate(folders, 1)
    ]


def last_memory(run: Run) -> str:
    filesystem = Filesystem(run.path, run.status().artifacts)
    return memory.render() if (memory := latest_memory(filesystem)) else ""
