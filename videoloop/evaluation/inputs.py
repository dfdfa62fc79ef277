"""From a sample to a request, which can name only files."""

import hashlib
import json
import math
from dataclasses import asdict
from pathlib import Path

from videoloop.errors import InputError
from videoloop.evaluation.sample import Sample
from videoloop.media.cues import Cue, cues_within
from videoloop.media.subtitles.find import read_subtitles
from videoloop.media.video.container import open_container
from videoloop.media.video.timeline import stated_duration
from videoloop.runs.request import Request
from videoloop.utils.files import write_atomically


def request_for(sample: Sample, folder: Path) -> Request:
    """What has to be written for it goes under `folder`, which processes may share."""
    return Request.checked(
        {
            "video": sample.video,
            "question": sample.question,
            "options": sample.options,
            "subtitles": _subtitles(sample, folder),
            "images": [_image(image, folder) for image in sample.images],
        }
    )


def _image(image: Path | bytes, folder: Path) -> Path:
    if isinstance(image, Path):
        return image
    return _written(image, folder, ".jpg" if image.startswith(b"\xff\xd8") else ".png")


def _subtitles(sample: Sample, folder: Path) -> Path | None:
    """A release's subtitles may cover a longer video that this one was cut from, or nothing at all."""
    if sample.subtitles is None or not (sample.released_subtitles or sample.subtitle_offset):
        return sample.subtitles
    try:
        cues = read_subtitles(sample.subtitles).cues
    except InputError:
        if sample.released_subtitles:
            return None
        raise
    offset = sample.subtitle_offset
    shifted = [
        Cue(round(max(cue.start - offset, 0), 3), round(cue.end - offset, 3), cue.text, cue.speaker)
        for cue in cues_within(cues, offset, offset + length_of(sample.video))
    ]
    if not shifted:
        return None
    if tuple(shifted) == cues:
        return sample.subtitles
    return _written(json.dumps([asdict(cue) for cue in shifted]).encode(), folder, ".json")


def length_of(video: Path) -> float:
    try:
        with open_container(video) as container:
            return stated_duration(container) or math.inf
    except InputError:
        return math.inf  # The run will say what is wrong with the video.


def _written(content: bytes, folder: Path, suffix: str) -> Path:
    """Named after its content, so whichever process writes it last writes the same."""
    path = folder.absolute() / (hashlib.sha256(content).hexdigest()[:20] + suffix)
    if not path.exists() or path.read_bytes() != content:
        write_atomically(path, content)
    return path
