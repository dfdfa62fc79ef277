"""From a request to a run folder. Everything is checked first, so a refused request leaves nothing."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import filterfalse
from pathlib import Path

from videoloop.control import Control
from videoloop.errors import InputError, VideoLoopError
from videoloop.media.download.fetch import is_url, public_url
from videoloop.media.frames.images import load_image
from videoloop.media.video.folders import media_files, nothing_in
from videoloop.media.video.info import Video
from videoloop.media.video.probe import open_video
from videoloop.memory.budget import ContextBudget, count_tokens
from videoloop.memory.filesystem import EARLIER, INPUTS, Folder
from videoloop.memory.inheritance import PreviousRunFiles
from videoloop.runs.access import FileAccess
from videoloop.runs.follow_up import Earlier
from videoloop.runs.library import Library
from videoloop.runs.request import ListRequest, Request
from videoloop.runs.servers import chosen_models, permit_models, seal_servers
from videoloop.runs.sources import STORED_SUBTITLES, SUBTITLES, speech_of, subtitles_of
from videoloop.runs.store import Run, RunRecord, RunStatus
from videoloop.sandbox import remove_workspace
from videoloop.schema import Json
from videoloop.settings import Settings
from videoloop.utils.text import LATEST_TIME, Span, clock

QUESTION_IMAGE_SIDE = 1536


@dataclass(frozen=True)
class Origin:
    """What a run takes from whoever starts it, besides the request."""

    app_objects: Sequence[str] = ()
    reached: RunStatus | None = None
    """Where the run to follow got to, on the same thread."""
    parent: Run | None = None
    """The folder's run that wants this one."""
    hints: Sequence[str] = ()
    """What a person has told that run."""


@contextmanager
def create_run(
    run: Run,
    request: Request,
    settings: Settings,
    library: Library,
    control: Control,
    origin: Origin,
    *,
    is_folder: bool,
) -> Iterator[Run]:
    """Stores the run, and holds its lock."""
    if request.follow is True:
        raise InputError("There is no earlier question here to follow up on. Give `follow` a run's id.")
    (_check_folder_request if is_folder else _check_video_request)(request, settings)
    earlier = Earlier.open(request.follow, settings, library, origin.reached) if request.follow else None
    record, inputs = _draft_record(request, settings, library, origin, earlier)
    previous_files = None
    if is_folder:
        _add_folder(record, request, library, control, earlier)
    else:
        video = _add_video(record, request, library, control, earlier)
        read_before = _stored_subtitles(earlier) if earlier and earlier.hears_as(record.settings) else None
        words = (not request.subtitles and read_before) or _subtitles(
            request, video, record.settings, library, control
        )
        inputs[SUBTITLES] = words
        previous_files = earlier.previous_files(same_words=words == read_before) if earlier else None
    control.check()
    with run.locked(control=control):
        _store(run, record, inputs, previous_files)
        yield run


def check_folder(folder: Path, access: FileAccess, advice: str = "", chosen: Sequence[str] = ()) -> None:
    """With `chosen`, the names of some of its videos, one of those must be there."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. {advice}".strip())
    left_out: list[str] = []
    if chosen and not any((folder / name).exists() for name in chosen):
        raise InputError(f"None of the question's videos is in {folder}. {advice}".strip())
    if not chosen and next(media_files(folder, access.permitted, left_out.append), None) is None:
        raise InputError(f"{nothing_in(folder, left_out)} {advice}".strip())


def _check_video_request(request: Request, settings: Settings) -> None:
    if settings.mode_spec.single_pass and settings.pause_before_answer:
        raise InputError("Native mode has one pass, so it cannot pause and go on.")


def _check_folder_request(request: Request, settings: Settings) -> None:
    if request.subtitles:
        raise InputError("One file of subtitles cannot serve a folder. Put each beside its video instead.")
    if not settings.has_extras:
        raise InputError("The paper's method is for one video. Ask about one, or leave out the preset.")
    if settings.max_steps < 2:
        raise InputError("A folder needs at least 2 steps: one to choose a video, and one inside it.")


def _draft_record(
    request: Request, settings: Settings, library: Library, origin: Origin, earlier: Earlier | None
) -> tuple[RunRecord, dict[str, bytes]]:
    """All that can be checked and recorded without opening the video or folder, and the question's images."""
    settings = earlier.with_its_words(settings) if earlier else settings
    permit_models(library, settings)
    settings, servers = chosen_models(library, settings, origin.parent)
    check_can_fill(request.output_schema, settings)
    _check_fits(request, settings)
    images = _question_images(request, settings, library)
    return RunRecord(
        created=datetime.now(UTC),
        video=Path(),
        fingerprint="",
        question=request.question,
        options=request.options,
        images=[f"{INPUTS}/{name}" for name in images],
        settings=settings,
        servers=servers,
        app_objects=[*library.own_models, *origin.app_objects],
        earlier=earlier.exchanges if earlier else [],
        bounds=_asked_range(request, earlier),
        output_schema=request.output_schema,
        parent=origin.parent.id if origin.parent else None,
        hints=list(origin.hints),
    ), images


def _add_video(
    record: RunRecord, request: Request, library: Library, control: Control, earlier: Earlier | None
) -> Video:
    path = library.access.video_file(request.video, record.settings.language, library.home, control.progress)
    video = open_video(path, library.home.cache)
    record.video, record.fingerprint, record.duration = video.path, video.fingerprint, video.duration
    record.url = public_url(request.video) if is_url(request.video) else None
    record.bounds = _inside(video, record.bounds)
    if earlier:
        earlier.check_video(video)
    return video


def _add_folder(
    record: RunRecord, request: Request, library: Library, control: Control, earlier: Earlier | None
) -> None:
    """A list is stored as the folder that holds all its videos, and their names inside it."""
    record.is_folder = True
    if isinstance(request, ListRequest):
        language, home = record.settings.language, library.home
        paths = [library.access.video_file(one, language, home, control.progress) for one in request.paths]
        for path in filterfalse(Path.exists, paths):
            raise InputError(f"There is no file or folder {path}.")
        library.videos(paths)  # Refuses a folder that holds none.
        paths = [path.parent.resolve() / path.name if path.is_file() else path.resolve() for path in paths]
        record.video = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
        record.chosen = list(dict.fromkeys(path.relative_to(record.video).as_posix() for path in paths))
    else:
        record.video = library.access.permitted(request.video)
        check_folder(record.video, library.access)
    if earlier:
        earlier.check_folder(record)


def _question_images(request: Request, settings: Settings, library: Library) -> dict[str, bytes]:
    images = {
        f"image-{number}.jpg": load_image(library.access.permitted(path), max_side=QUESTION_IMAGE_SIDE)
        for number, path in enumerate(request.images, 1)
    }
    if settings.max_images and len(images) >= settings.max_images:
        raise InputError(
            f"With max_images at {settings.max_images}, the question's images leave no room for frames."
        )
    return images


def check_can_fill(schema: Json | None, settings: Settings) -> None:
    if schema is not None and not settings.model_plans:
        raise InputError(
            "The embedded model cannot fill a schema. Set a provider's key, or name another --model."
        )


def _asked_range(request: Request, earlier: Earlier | None) -> Span | None:
    if request.start is None and request.end is None:
        return earlier.record.bounds if earlier else None
    return (request.start or 0.0, request.end or LATEST_TIME) if request.start or request.end else None


def _inside(video: Video, asked: Span | None) -> Span | None:
    if asked is None:
        return None
    start, end = asked[0], min(asked[1], video.duration)
    if start and start >= end:
        raise InputError(f"The range starts at {clock(start)}, but the video ends at {clock(end)}.")
    return None if (start, end) == (0, video.duration) else (start, end)


def _check_fits(request: Request, settings: Settings) -> None:
    """The question is in every prompt, and is the one part that cannot be cut."""
    room = ContextBudget.of(settings).page_tokens
    schema = [json.dumps(request.output_schema, ensure_ascii=False)] if request.output_schema else []
    text = " ".join([request.question, *request.options, *schema])
    if len(text.encode()) > room and count_tokens(text) > room:
        raise InputError(
            f"The question and its {'schema' if schema else 'options'} are over {room:,} tokens, "
            "their share of the model's context. Shorten them, or raise --context-tokens."
        )


def _store(
    run: Run, record: RunRecord, inputs: dict[str, bytes], previous_files: PreviousRunFiles | None
) -> None:
    """`inputs` are copies of what came with the question, so that the run folder needs only the video."""
    if run.exists():
        raise InputError(f"Run {run.id} already exists. Resume it, or choose another id.")
    _clear(run)  # A run exists only once its record does, so what is here was left by a kill.
    try:
        for name, content in inputs.items():
            Folder(run.path, INPUTS).write(name, content)
        if previous_files:
            previous_files.hand_over(run.path)
    except (VideoLoopError, OSError):
        _clear(run)
        raise
    seal_servers(run, record.servers)
    run.save(record)


def _clear(run: Run) -> None:
    for name in (INPUTS, EARLIER):
        if (run.path / name).exists():
            remove_workspace(run.path / name)


def _subtitles(
    request: Request, video: Video, settings: Settings, library: Library, control: Control
) -> bytes:
    given = library.access.permitted(request.subtitles) if request.subtitles else None
    permit = None if is_url(request.video) else library.access.permitted  # A download's sidecar is ours.
    found = subtitles_of(
        video, given, settings, control.progress, permit=permit, as_given=library.subtitles_as_given
    )
    if found is None:
        speech_of(video, settings, library.home, control.progress)  # Refuses a wrong track or language.
        return STORED_SUBTITLES.dump_json(None)
    return STORED_SUBTITLES.dump_json(found, indent=1, exclude_defaults=True)


def _stored_subtitles(earlier: Earlier) -> bytes:
    stored = earlier.filesystem.read(f"{INPUTS}/{SUBTITLES}", STORED_SUBTITLES.validate_json)
    return STORED_SUBTITLES.dump_json(stored, indent=1, exclude_defaults=True)
