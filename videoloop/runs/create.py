"""From a request to a run folder. Everything is checked first, so a refused request leaves nothing."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from videoloop.errors import InputError, VideoLoopError
from videoloop.media.download.fetch import is_url, public_url
from videoloop.media.frames.images import load_image
from videoloop.media.video.info import Video
from videoloop.media.video.probe import open_video
from videoloop.memory.budget import ContextBudget
from videoloop.memory.filesystem import EARLIER, INPUTS, Folder
from videoloop.memory.inheritance import PreviousRunFiles
from videoloop.memory.tokens import count_tokens
from videoloop.models.factory import choose_models
from videoloop.models.limits import within_limits
from videoloop.runs.config import AppConfig
from videoloop.runs.follow_up import Earlier
from videoloop.runs.hooks import Hooks
from videoloop.runs.request import Request
from videoloop.runs.servers import named_servers, seal_servers
from videoloop.runs.sources import STORED_SUBTITLES, SUBTITLES, speech_of, subtitles_of
from videoloop.runs.store import Run, RunRecord, RunStatus
from videoloop.sandbox import remove_workspace
from videoloop.schema import Json
from videoloop.settings import Settings
from videoloop.utils.text import LATEST_TIME, Span, clock

QUESTION_IMAGE_SIDE = 1536


@contextmanager
def create_run(
    run: Run,
    request: Request,
    settings: Settings,
    config: AppConfig,
    hooks: Hooks,
    app_objects: Sequence[str],
    reached: RunStatus | None = None,
    parent: Run | None = None,
) -> Iterator[Run]:
    """Stores the run, and holds its lock. `reached` is where the run to follow got to, on the same thread."""
    if settings.mode_spec.single_pass and settings.pause_before_answer:
        raise InputError("Native mode has one pass, so it cannot pause and go on.")
    earlier = (
        Earlier.open(request.follow, settings, config, reached) if isinstance(request.follow, str) else None
    )
    record, images = draft_record(request, settings, config, app_objects, earlier, parent)
    settings = record.settings
    video = open_video(
        config.access.video_file(request.video, settings.language, config.home, hooks.progress),
        config.home.cache,
    )
    record.video, record.fingerprint, record.duration = video.path, video.fingerprint, video.duration
    record.url = public_url(request.video) if is_url(request.video) else None
    record.bounds = _inside(video, record.bounds)
    if earlier:
        earlier.check_video(video)
    read_before = _stored_subtitles(earlier) if earlier and earlier.hears_as(settings) else None
    subtitles = (not request.subtitles and read_before) or _subtitles(request, video, settings, config, hooks)
    previous_files = earlier.previous_files(same_words=subtitles == read_before) if earlier else None
    hooks.raise_if_stopped()
    with run.locked():
        store_run(run, record, {**images, SUBTITLES: subtitles}, previous_files)
        yield run


def draft_record(
    request: Request,
    settings: Settings,
    config: AppConfig,
    app_objects: Sequence[str],
    earlier: Earlier | None,
    parent: Run | None = None,
) -> tuple[RunRecord, dict[str, bytes]]:
    """All that can be checked and recorded without opening the video or folder, and the question's images."""
    if request.follow is True:
        raise InputError("There is no earlier question here to follow up on. Give `follow` a run's id.")
    settings = earlier.with_its_words(settings) if earlier else settings
    config.permit_models(settings)
    known = named_servers(parent, settings, config.base_url) if parent else {}
    settings, servers = choose_models(settings, config.model, config.memory_model, config.base_url, known)
    check_can_fill(request.output_schema, settings)
    _check_fits(request, within_limits(settings, servers))
    images = _question_images(request, settings, config)
    return RunRecord(
        created=datetime.now(UTC),
        video=Path(),
        fingerprint="",
        question=request.question,
        options=request.options,
        images=[f"{INPUTS}/{name}" for name in images],
        settings=settings,
        servers=servers,
        app_objects=[*config.own_models, *app_objects],
        earlier=earlier.exchanges if earlier else [],
        bounds=_asked_range(request, earlier),
        output_schema=request.output_schema,
        parent=parent.id if parent else None,
    ), images


def _question_images(request: Request, settings: Settings, config: AppConfig) -> dict[str, bytes]:
    images = {
        f"image-{number}.jpg": load_image(config.access.permitted(path), max_side=QUESTION_IMAGE_SIDE)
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


def store_run(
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


def _subtitles(request: Request, video: Video, settings: Settings, config: AppConfig, hooks: Hooks) -> bytes:
    given = config.access.permitted(request.subtitles) if request.subtitles else None
    permit = None if is_url(request.video) else config.access.permitted  # A download's sidecar is ours.
    found = subtitles_of(
        video, given, settings, hooks.progress, permit=permit, as_given=config.subtitles_as_given
    )
    if found is None:
        speech_of(video, settings, config.home, hooks.progress)  # Refuses an unknown track or language now.
        return STORED_SUBTITLES.dump_json(None)
    return STORED_SUBTITLES.dump_json(found, indent=1, exclude_defaults=True)


def _stored_subtitles(earlier: Earlier) -> bytes:
    stored = earlier.filesystem.read(f"{INPUTS}/{SUBTITLES}", STORED_SUBTITLES.validate_json)
    return STORED_SUBTITLES.dump_json(stored, indent=1, exclude_defaults=True)
