"""Weights from Hugging Face, fetched once."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from videoloop.errors import VideoLoopError
from videoloop.utils.progress import Progress, silent


class DownloadFailed(VideoLoopError):
    """A model is not on disk and cannot be fetched."""


def download(
    repository: str,
    files: Sequence[str],
    otherwise: str,
    progress: Progress = silent,
    *,
    again: bool = False,
    revision: str | None = None,
) -> list[Path]:
    """A file on disk is fetched only with `again`. `otherwise` says how to do without the files."""
    from huggingface_hub import hf_hub_download

    paths = {} if again else _on_disk(repository, files, revision)
    if lacking := [file for file in files if file not in paths]:
        meter = _Meter(f"Downloading {repository}", progress)
        try:
            meter.reach(0)
            sizes = [
                hf_hub_download(repository, file, revision=revision, dry_run=True).file_size or 0
                for file in lacking
            ]
            meter.total = sum(sizes)
            for index, file in enumerate(lacking):
                bar = _bar(meter.reach, before=sum(sizes[:index]))
                paths[file] = hf_hub_download(
                    repository, file, revision=revision, force_download=again, tqdm_class=bar
                )
            meter.reach(meter.total)
        except Exception as error:  # The hub lets the errors of its HTTP and storage libraries through.
            if error is meter.stopped_by:
                raise
            pinned = f" --revision {revision}" if revision else ""
            raise DownloadFailed(
                f"Cannot download {repository} from Hugging Face ({type(error).__name__}). "
                "Check the connection and the disk "
                f"and run `hf download {repository} {' '.join(files)}{pinned}`, or {otherwise}."
            ) from error
    return [Path(paths[file]) for file in files]


def is_readable(source: Path) -> bool:
    """Whether a JSON or safetensors file is whole."""
    from safetensors import SafetensorError, safe_open

    try:
        if source.suffix == ".json":
            return bool(json.loads(source.read_bytes()))
        with safe_open(source, framework="numpy"):
            return True
    except (ValueError, SafetensorError):
        return False


def is_downloaded(repository: str, files: Sequence[str], revision: str | None = None) -> bool:
    return len(_on_disk(repository, files, revision)) == len(files)


def _on_disk(repository: str, files: Sequence[str], revision: str | None) -> dict[str, str]:
    from huggingface_hub import try_to_load_from_cache

    cached = {file: try_to_load_from_cache(repository, file, revision=revision) for file in files}
    return {file: path for file, path in cached.items() if isinstance(path, str)}


class _Meter:
    """Reports each whole percent once. The hub may count the same bytes twice, or start a file again."""

    def __init__(self, activity: str, progress: Progress) -> None:
        self.total = 0
        self.stopped_by: Exception | None = None
        """What the listener raised, which is no fault of the download."""
        self._activity, self._progress = activity, progress
        self._percent = -1

    def reach(self, done: float) -> None:
        if (percent := min(int(100 * done / max(self.total, 1)), 100)) > self._percent:
            self._percent = percent
            try:
                self._progress(self._activity, percent / 100)
            except Exception as error:
                self.stopped_by = error
                raise


def _bar(reach: Callable[[float], None], before: int) -> type[Any]:
    """The hub reports only to a progress bar. This one draws nothing."""
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            reach(before + self.n)

    return Bar
