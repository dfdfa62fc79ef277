"""From a sample to a request, which can name only files."""

import hashlib
from pathlib import Path

from videoloop.evaluation.sample import Sample
from videoloop.files import write_atomically
from videoloop.request import Request


def request_for(sample: Sample, folder: Path) -> Request:
    """What has to be written for it goes under `folder`, which processes may share."""
    return Request.checked(
        {
            "video": sample.video,
            "question": sample.question,
            "options": list(sample.options),
            "subtitles": sample.subtitles,
            "images": [
                image if isinstance(image, Path) else _staged(image, folder, ".png")
                for image in sample.images
            ],
        }
    )


def _staged(content: bytes, folder: Path, suffix: str) -> Path:
    """Named after its content, so whichever process writes it last writes the same."""
    path = folder.absolute() / (hashlib.sha256(content).hexdigest()[:20] + suffix)
    if not path.exists():
        write_atomically(path, content)
    return path
