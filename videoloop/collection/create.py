"""From a question about a folder to its run. As for a video, a refused request leaves nothing."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from videoloop.errors import InputError
from videoloop.media.video.folders import media_files, nothing_in
from videoloop.runs.access import FileAccess
from videoloop.runs.config import AppConfig
from videoloop.runs.create import draft_record, store_run
from videoloop.runs.follow_up import Earlier
from videoloop.runs.hooks import Hooks
from videoloop.runs.request import Request
from videoloop.runs.store import Run
from videoloop.settings import Settings

_ANYWHERE = FileAccess()


@contextmanager
def create_folder_run(
    run: Run,
    request: Request,
    settings: Settings,
    config: AppConfig,
    hooks: Hooks,
    app_objects: Sequence[str],
) -> Iterator[Run]:
    """Stores the run, and holds its lock."""
    folder = config.access.permitted(request.video)
    check_folder(folder, access=config.access)
    _check_request(request, settings)
    earlier = Earlier.open(request.follow, settings, config) if isinstance(request.follow, str) else None
    if earlier and os.path.realpath(earlier.record.video) != os.path.realpath(folder):
        raise InputError(f"Run {earlier.run.id} was not about this folder, so it cannot be followed.")
    record, images = draft_record(request, settings, config, app_objects, earlier)
    record.video, record.is_folder = folder, True
    hooks.raise_if_stopped()
    with run.locked():
        store_run(run, record, images, None)
        yield run


def is_a_folder(given: str) -> bool:
    """`Path` would take an empty name for the current folder, and raise on `~name`."""
    return os.path.isdir(os.path.expanduser(given))  # noqa: PTH111, PTH112


def check_folder(folder: Path, advice: str = "", access: FileAccess = _ANYWHERE) -> None:
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. {advice}".strip())
    left_out: list[str] = []
    if next(media_files(folder, access.permitted, left_out.append), None) is None:
        raise InputError(f"{nothing_in(folder, left_out)} {advice}".strip())


def _check_request(request: Request, settings: Settings) -> None:
    if request.subtitles:
        raise InputError("One file of subtitles cannot serve a folder. Put each beside its video instead.")
    if not settings.has_extras:
        raise InputError("The paper's method is for one video. Ask about one, or leave out the preset.")
    if settings.max_steps < 2:
        raise InputError("A folder needs at least 2 steps: one to choose a video, and one inside it.")
