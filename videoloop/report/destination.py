"""Where a report or a reel may be written."""

from pathlib import Path

from videoloop.errors import InputError
from videoloop.runs.store import Run

PAGE = (".html", ".htm")
REEL = (".mp4",)


def destination(path: Path, suffixes: tuple[str, ...], run: Run | None = None) -> Path:
    """The real path, unless writing there would replace a file of another kind or one of a run's own."""
    real = path.expanduser().resolve()
    if real.exists() and not real.is_file():
        raise InputError(f"{path} is a folder, pipe or device. Give the name of a file.")
    in_a_run = [
        folder for folder in real.parents if _is_a_run(folder) or (run and folder == run.path.resolve())
    ]
    # A run keeps no page or reel of its own, so one can lie at the top of its folder.
    if in_a_run and not (in_a_run == [real.parent] and real.suffix in suffixes):
        raise InputError(f"{path} is among a run's own files. Write somewhere else.")
    if real.exists() and real.suffix.lower() not in suffixes:
        raise InputError(f"{path} exists, and does not end in {suffixes[0]}. Write somewhere else.")
    if path.name.startswith("--"):
        raise InputError(f"{path.name} looks like a flag. Give the name of a file before it.")
    return real


def _is_a_run(folder: Path) -> bool:
    return folder.parent.name == "runs" and Run(folder.name, folder).exists()
