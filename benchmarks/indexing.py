"""The time to build an index, beside transformers' SigLIP2 on a frame every two seconds.

WORKDIR needs `footage/`, which docs/internals/benchmarks.md describes.
Set OMP_NUM_THREADS=1, since idle threads spin.
"""

import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import SiglipModel

from benchmarks.row import Row
from benchmarks.search import FILM, LONG, found, is_hit, searches
from videoloop import build_index
from videoloop.events import Working
from videoloop.index import encoders
from videoloop.index.pictures import FRAME_SIDE
from videoloop.index.vectors import SIGLIP
from videoloop.media.frames.extract import frames_at
from videoloop.media.video.probe import open_video
from videoloop.utils.progress import silent


@dataclass(frozen=True)
class Race:
    own: float
    peer: float
    vectors: np.ndarray
    """The peer's."""

    def row(self, what: str, target: int) -> Row:
        measured = f"{self.peer / self.own:.1f}×: {self.own:.0f} CPU s against transformers {self.peer:.0f}"
        return Row(what, measured, f"{target}×", self.peer / self.own >= target)


def measure(workdir: Path) -> Iterator[Row]:
    film, long = workdir / "footage" / FILM, workdir / "footage" / LONG
    cases = [case for some in searches(workdir) for case in some if case["spans"] and case["video"] == FILM]
    peer = SiglipModel.from_pretrained(SIGLIP.downloaded(silent), dtype=torch.bfloat16)
    with encoders.PICTURES.loaded(silent) as encoder:
        queries = encoder.texts([case["query"] for case in cases])
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        race = _race(film, home, peer, one_in=1)
        yield race.row("Picture index of the film", 2)
        ours = sum(is_hit(found(film, case, home, sources=["picture"]), case) for case in cases)
        best = 2 * np.argsort(-queries @ race.vectors.T)[:, :3]
        theirs = sum(is_hit([(t - 1, t + 1) for t in times], c) for times, c in zip(best, cases, strict=True))
        yield Row(
            "The film's searches by picture alone",
            f"{ours} of {len(cases)}; transformers {theirs}",
            "no fewer",
            ours >= theirs,
        )
        yield _race(long, home, peer, one_in=10).row("Picture index of the 30-minute video", 10)
        whole, duration = _whole_index(film, home / "afresh"), open_video(film, home / "cache").duration
        yield Row(
            "Whole index of the film", f"{whole:.0f} s", f"under its {duration:.0f} s", whole < duration
        )


def _whole_index(path: Path, home: Path) -> float:
    """The command's seconds on the clock, with every core."""
    environment = os.environ | {"VIDEOLOOP_HOME": str(home), "OMP_NUM_THREADS": str(os.cpu_count())}
    began = time.perf_counter()
    command = [Path(sys.executable).with_name("videoloop"), "index", path]
    subprocess.run(command, env=environment, capture_output=True, check=True)
    return time.perf_counter() - began


def _race(path: Path, home: Path, model: SiglipModel, one_in: int) -> Race:
    """The two take turns, so that other load on the machine slows both alike.

    The peer's cost does not depend on the frame, so it may encode a sample and have its time scaled.
    """
    decoding, frames = _timed(lambda: _every_two_seconds(path, home))
    sample, turns = frames[::one_in], []

    def take_turn(event: Working) -> None:
        done = sum(len(vectors) for _, vectors in turns)
        if event.activity == "Indexing pictures" and (
            due := sample[done : round(event.fraction * len(sample))]
        ):
            turns.append(_timed(lambda: _peer_vectors(model, due)))

    both, _ = _timed(lambda: build_index(path, sources=["picture"], home=home, on_event=take_turn))
    seconds, vectors = zip(*turns, strict=True)
    return Race(
        both - sum(seconds), decoding + sum(seconds) * len(frames) / len(sample), np.concatenate(vectors)
    )


def _timed(work: Callable):
    began = time.process_time()
    result = work()
    return time.process_time() - began, result


def _every_two_seconds(path: Path, home: Path) -> list:
    video = open_video(path, home / "cache")
    return frames_at(video, range(0, int(video.duration), 2), max_side=FRAME_SIDE).frames


@torch.inference_mode()
def _peer_vectors(model: SiglipModel, frames: list) -> np.ndarray:
    images = [
        Image.open(io.BytesIO(frame.jpeg)).resize((224, 224), Image.Resampling.BILINEAR) for frame in frames
    ]
    batches = torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2).split(8)
    pixels = ((batch / 127.5 - 1).to(model.device, model.dtype) for batch in batches)
    vectors = torch.cat([model.vision_model(pixel_values=batch).pooler_output for batch in pixels])
    return torch.nn.functional.normalize(vectors.float()).cpu().numpy()
