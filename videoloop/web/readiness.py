"""Which model will answer, and what first use will download. Nothing is fetched or called to find out."""

import os
from dataclasses import dataclass

from videoloop.errors import VideoLoopError
from videoloop.exports.writing import EDIT_LISTS, FORMS, has_edit_lists
from videoloop.index import NEEDS_LOCAL, encoders
from videoloop.media.speakers.model import FOLDER_VARIABLE
from videoloop.media.speech.recognisers import first_needed
from videoloop.models.factory import name_models
from videoloop.runs.library import Library
from videoloop.runs.servers import chosen_models
from videoloop.settings import LOCAL
from videoloop.utils.redaction import redact

_SPEAKER_MEGABYTES = 28


@dataclass(frozen=True)
class Download:
    name: str
    megabytes: int
    needed_for: str
    """`question`, `picture` or `speech` for their indexes, or `transcribe`."""


@dataclass(frozen=True)
class Readiness:
    model: str
    server: str | None
    problem: str | None
    """Why no question can be asked."""
    search_problem: str | None
    downloads: list[Download]
    can_follow_up: bool
    pause_before_answer: bool
    pause_before_execute: bool
    forms: dict[str, str]
    """Those that can be exported here."""


def readiness(library: Library) -> Readiness:
    settings, server, problem = name_models(library.settings, None, None), None, None
    model, needed = str(settings.model), []
    try:
        needed = [(one, "transcribe") for one in first_needed(settings.whisper_model, settings.language)]
        _, servers = chosen_models(library, library.settings)
        server = servers.get(model.partition(":")[0])
    except VideoLoopError as error:
        problem = redact(str(error))

    for encoder, use in ((encoders.PICTURES, "picture"), (encoders.MEANING, "speech")):
        needed += [(encoder.weights, use)] if encoder.weights and encoders.has_encoders() else []
    if LOCAL in (model, settings.memory_model):
        from videoloop.embedded.reader import WEIGHTS

        needed = [(weights, "question") for weights in WEIGHTS] + needed
    downloads = [
        Download(one.repository, one.megabytes, use) for one, use in needed if not one.is_downloaded()
    ]

    has_speaker_model = os.environ.get(FOLDER_VARIABLE) or any(
        library.home.cache.glob("models/campplus*/*.onnx")
    )
    if settings.speakers and not has_speaker_model:
        downloads.append(Download("iic/CAM++", _SPEAKER_MEGABYTES, "transcribe"))

    return Readiness(
        model=model,
        server=server and redact(server),
        problem=problem,
        search_problem=None if encoders.has_encoders() else NEEDS_LOCAL,
        downloads=downloads,
        can_follow_up=settings.mode_spec.has_memory,
        pause_before_answer=settings.pause_before_answer,
        pause_before_execute=settings.pause_before_execute,
        forms={form: use for form, use in FORMS.items() if form not in EDIT_LISTS or has_edit_lists()},
    )
