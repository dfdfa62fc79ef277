"""From a request to a run folder. Everything is checked first, so a refused request leaves nothing."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pydantic import TypeAdapter

from videoloop.errors import InputError
from videoloop.graph.host import Host
from videoloop.media.cache import fingerprint
from videoloop.media.images import load_image
from videoloop.media.probe import open_video
from videoloop.media.speech import Speech
from videoloop.media.subtitles import find_subtitles
from videoloop.media.transcript import SubtitleTranscript
from videoloop.media.video import Video
from videoloop.memory.filesystem import INPUTS, Folder
from videoloop.models.casting import choose_models
from videoloop.request import Request
from videoloop.runs import Run, RunRecord
from videoloop.settings import LOCAL, Settings

SUBTITLES = "subtitles.json"
STORED_SUBTITLES = TypeAdapter(SubtitleTranscript | None)
QUESTION_IMAGE_SIDE = 1536


@dataclass(frozen=True)
class Intake:
    record: RunRecord
    inputs: dict[str, bytes]
    """Copies of what came with the question, so that the run folder needs only the video."""

    def save(self, run: Run) -> None:
        if run.exists():
            raise InputError(f"Run {run.id} already exists. Resume it, or choose another id.")
        for name, content in self.inputs.items():
            Folder(run.path, INPUTS).write(name, content)
        run.save(self.record)


def take_in(request: Request, settings: Settings, host: Host, also_the_apps: Sequence[str]) -> Intake:
    settings, servers = choose_models(settings, host.model, host.memory_model, host.base_url, {})
    video = open_video(host.permitted(request.video), host.home.cache)
    images = {
        f"image-{number}.jpg": load_image(host.permitted(path), max_side=QUESTION_IMAGE_SIDE)
        for number, path in enumerate(request.images, 1)
    }
    if settings.max_images and len(images) >= settings.max_images:
        raise InputError(
            f"With max_images at {settings.max_images}, the question's images leave no room for frames."
        )
    subtitles = _subtitles(request, video, settings, host)
    if subtitles is None:
        speech_of(video, settings, host)  # Refuses an unknown track or language now.
    record = RunRecord(
        created=datetime.now(UTC),
        video=video.path,
        fingerprint=video.fingerprint,
        question=request.question,
        options=request.options,
        images=[f"{INPUTS}/{name}" for name in images],
        settings=settings,
        servers=servers,
        app_objects=[*host.own_models, *also_the_apps],
    )
    return Intake(record, {**images, SUBTITLES: STORED_SUBTITLES.dump_json(subtitles, indent=1)})


def reopen_video(record: RunRecord, host: Host) -> Video:
    if not record.video.is_file():
        raise InputError(f"The video is no longer at {record.video}. Resume with --video and its new path.")
    if fingerprint(record.video, host.home.cache) != record.fingerprint:
        raise InputError(
            f"{record.video} is not the video that this run started on: its content has changed. "
            "Resume with --video and the original's path, or ask again."
        )
    return _probed(record.video, host.home.cache, record.fingerprint)


@functools.lru_cache(maxsize=32)
def _probed(path: Path, cache_root: Path, content: str) -> Video:
    """Opening a long file takes tens of milliseconds, and most nodes need its facts."""
    return open_video(path, cache_root)


def speech_of(video: Video, settings: Settings, host: Host) -> Speech | None:
    if not video.audio:
        return None
    # The embedded model has its own, smaller budgets.
    model = "base" if (settings.model, settings.whisper_model) == (LOCAL, "auto") else settings.whisper_model
    models_cache = host.home.cache / "models"
    return Speech(
        video, model=model, language=settings.language, track=settings.audio_track, models_cache=models_cache
    )


def _subtitles(request: Request, video: Video, settings: Settings, host: Host) -> SubtitleTranscript | None:
    given = host.permitted(request.subtitles) if request.subtitles else None
    found = find_subtitles(video, given, language=settings.language, track=settings.subtitle_track)
    if found is None:
        return None
    if found.path:
        host.permitted(found.path)
    return SubtitleTranscript(found.source, found.cues)
