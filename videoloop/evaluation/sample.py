"""One question of a benchmark, in the same shape whatever file it came from."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Benchmark = Literal["video-mme", "longvideobench", "videommmu", "lvbench"]


def slug(question_id: str) -> str:
    """An id as it can stand in a path or a link. The digest parts similar ids."""
    readable = re.sub(r"[^A-Za-z0-9]+", "_", question_id)[:60]
    return f"{readable}-{hashlib.sha256(question_id.encode()).hexdigest()[:8]}"


@dataclass(frozen=True)
class Sample:
    id: str
    video: Path
    question: str
    options: tuple[str, ...] = ()
    answer: str | None = None
    """The right letter or, without options, the right words. None where it is withheld."""
    subtitles: Path | None = None
    subtitle_offset: float = 0
    """The time in the subtitles at which the video starts."""
    images: tuple[Path | bytes, ...] = field(default=(), repr=False)
    tags: dict[str, str] = field(default_factory=dict)
    """Categories to break accuracy down by, such as `{"domain": "Sports"}`."""
    overlapping_tags: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Those of which a question can have several values, and counts under each."""
    spans: tuple[tuple[float, float], ...] = ()
    """Where the evidence is."""
    difficulty: float | None = None
    """Higher is harder."""
    video_id: str | None = None
    """The benchmark's own name for the video, where its submission needs one."""
    released_subtitles: bool = False
    """Whether `subtitles` came with a benchmark, so that the user cannot be asked to mend them."""

    @property
    def all_tags(self) -> dict[str, tuple[str, ...]]:
        return self.overlapping_tags | {tag: (value,) for tag, value in self.tags.items()}

    def digest(self) -> str:
        """Of what is asked. Leaves out paths, which may move, and the answer, which may be corrected."""
        files = (one.read_bytes() if isinstance(one, Path) else one for one in (self.subtitles, *self.images))
        contents = [hashlib.sha256(file).hexdigest() for file in files if file]
        asked = json.dumps([self.question, self.options, contents, float(self.subtitle_offset)])
        return hashlib.sha256(asked.encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Dataset:
    samples: list[Sample]
    benchmark: Benchmark | None = None
    """None for a user's own questions."""
    split: str | None = None
    warnings: list[str] = field(default_factory=list)
    """What will not stop the batch, such as a video that is missing."""
    partial: bool = False
    """Whether a limit left some of the split's questions out."""
    seed: int | None = None
    """Of the random sample that the limit took, if it took one."""
