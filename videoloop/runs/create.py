"""From a request to a run folder. Everything is checked first, so a refused request leaves nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from videoloop.errors import InputError, VideoLoopError
from videoloop.media.download.fetch import is_url, public_url
from videoloop.media.frames.images import load_image
from videoloop.media.subtitles.find import find_subtitles
from videoloop.media.transcript import SubtitleTranscript
from videoloop.media.video.info import Video
from videoloop.media.video.probe import open_video
from videoloop.memory.filesystem import EARLIER, INPUTS, Folder
from videoloop.memory.inheritance import PreviousRunFiles
from videoloop.models.factory import choose_models
from videoloop.runs.config import Host
from videoloop.runs.follow_up import Earlier
from videoloop.runs.request import Request
from videoloop.runs.sources import STORED_SUBTITLES, SUBTITLES, speech_of
from videoloop.runs.store import Run, RunRecord, RunStatus
from videoloop.sandbox import remove_workspace
from videoloop.settings import Settings

QUESTION_IMAGE_SIDE = 1536


@dataclass(frozen=True)
class Intake:
    record: RunRecord
    inputs: dict[str, bytes]
    """Copies of what came with the question, so that the run folder needs only the video."""
    previous_files: PreviousRunFiles | None = None

    def save(self, run: Run) -> None:
        if run.exists():
            raise InputError(f"Run {run.id} already exists. Resume it, or choose another id.")
        _clear(run)  # A run exists only once its record does, so what is here was left by a kill.
        try:
            for name, content in self.inputs.items():
                Folder(run.path, INPUTS).write(name, content)
            if self.previous_files:
                self.previous_files.hand_over(run.path)
        except (VideoLoopError, OSError):
            _clear(run)
            raise
        run.save(self.record)


def _clear(run: Run) -> None:
    for name in (INPUTS, EARLIER):
        if (run.path / name).exists():
            remove_workspace(run.path / name)


def take_in(
    request: Request,
    settings: Settings,
    host: Host,
    also_the_apps: Sequence[str],
    reached: RunStatus | None = None,
) -> Intake:
    """`reached` is where the run to follow got to, if it is the same thread's."""
    if settings.mode == "native" and settings.pause_before_answer:
        raise InputError("Native mode has one pass, so it cannot pause and go on.")
    if request.follow is True:
        raise InputError("There is no earlier question here to follow up on. Give `follow` a run's id.")
    earlier = Earlier.open(request.follow, settings, host, reached) if request.follow else None
    if earlier:
        settings = earlier.with_its_words(settings)
    host.permit_models(settings)
    settings, servers = choose_models(settings, host.model, host.memory_model, host.base_url, {})
    video = open_video(host.video_file(request.video, settings.language), host.home.cache)
    if earlier:
        earlier.check_video(video)
    images = {
        f"image-{number}.jpg": load_image(host.permitted(path), max_side=QUESTION_IMAGE_SIDE)
        for number, path in enumerate(request.images, 1)
    }
    if settings.max_images and len(images) >= settings.max_images:
        raise InputError(
            f"With max_images at {settings.max_images}, the question's images leave no room for frames."
        )
    read_before = _stored_subtitles(earlier) if earlier and earlier.hears_as(settings) else None
    subtitles = (not request.subtitles and read_before) or _subtitles(request, video, settings, host)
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
        url=public_url(request.video) if is_url(request.video) else None,
        earlier=earlier.exchanges if earlier else [],
    )
    previous_files = earlier.previous_files(same_words=subtitles == read_before) if earlier else None
    return Intake(record, {**images, SUBTITLES: subtitles}, previous_files)


def _subtitles(request: Request, video: Video, settings: Settings, host: Host) -> bytes:
    given = host.permitted(request.subtitles) if request.subtitles else None
    permit = None if is_url(request.video) else host.permitted  # A download's sidecar is ours.
    found = find_subtitles(
        video, given, language=settings.language, track=settings.subtitle_track, permit=permit
    )
    if found is None:
        speech_of(video, settings, host.home, host.progress)  # Refuses an unknown track or language now.
        return STORED_SUBTITLES.dump_json(None)
    # Without defaults, the same subtitles give the same bytes as in runs of earlier releases.
    transcript = SubtitleTranscript(found.source, found.cues, found.warnings)
    return STORED_SUBTITLES.dump_json(transcript, indent=1, exclude_defaults=True)


def _stored_subtitles(earlier: Earlier) -> bytes:
    earlier.filesystem.read(f"{INPUTS}/{SUBTITLES}", STORED_SUBTITLES.validate_json)  # Refuses damage.
    return earlier.filesystem.locate(f"{INPUTS}/{SUBTITLES}").read_bytes()
