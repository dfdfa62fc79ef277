"""Weights from Hugging Face, fetched once."""

import contextvars
import json
import threading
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
    from huggingface_hub import hf_hub_download, is_offline_mode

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
            if meter.stopped_by:
                raise meter.stopped_by from None
            if meter.was_aborted_by_another:
                return download(repository, files, otherwise, progress, again=again, revision=revision)
            if is_offline_mode():
                raise DownloadFailed(
                    f"{repository} must be downloaded, and HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE forbids "
                    f"it. Unset that for one run, or {otherwise}."
                ) from error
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

    _aborts = 0
    """In this process. Each ends every Xet download that is under way."""

    def __init__(self, activity: str, progress: Progress) -> None:
        self.total = 0
        self.stopped_by: Exception | None = None
        """What the listener raised, which is no fault of the download."""
        self._activity, self._progress = activity, progress
        self._percent = -1
        self._thread, self._context = threading.current_thread(), contextvars.copy_context()
        self._aborts_before = _Meter._aborts

    @property
    def was_aborted_by_another(self) -> bool:
        return _Meter._aborts != self._aborts_before

    def reach(self, done: float) -> None:
        """Xet, the hub's usual transfer, calls from a thread of its own and goes on whatever that raises."""
        percent = min(int(100 * done / max(self.total, 1)), 100)
        if percent > self._percent and not self.stopped_by:
            self._percent = percent
            try:
                self._context.copy().run(self._progress, self._activity, percent / 100)
            except Exception as error:
                self.stopped_by = error
                if threading.current_thread() is not self._thread:
                    _Meter._aborts += 1
                    threading.Thread(target=_abort_xet).start()  # It waits for this thread.
        if self.stopped_by and threading.current_thread() is self._thread:
            raise self.stopped_by


def _abort_xet() -> None:
    from huggingface_hub.utils._xet import abort_xet_session

    abort_xet_session()  # type: ignore[no-untyped-call]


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
