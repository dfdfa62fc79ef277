"""A search of a thousand hours, and the memory that it takes to index ten.

Set OMP_NUM_THREADS=1, since idle threads spin.
"""

import functools
import multiprocessing
import resource
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import av
import numpy as np

from benchmarks.row import Row
from tests.support.videos import make_video, scenery
from videoloop import build_index, search
from videoloop.index.pictures import pack, picture_store
from videoloop.index.store import PART_SECONDS
from videoloop.media.cues import Cue
from videoloop.media.subtitles.export import write_srt
from videoloop.media.video.probe import open_video

HOURS, PER_HOUR = 1000, 1800


def measure(workdir: Path) -> Iterator[Row]:
    workdir.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=workdir) as folder:
        yield from _searching(Path(folder))
        yield _indexing(Path(folder))


def _searching(folder: Path) -> Iterator[Row]:
    vectors = np.random.default_rng(0).standard_normal((PER_HOUR, 768), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    _fill_library(folder, vectors)
    own, megabytes = _in_a_process(functools.partial(_time_search, folder))
    bare, _ = _in_a_process(functools.partial(_time_product, vectors))
    measured = f"{own / bare:.1f}×: {own:.2f} CPU s against NumPy {bare:.2f}"
    yield Row("Warm search of the pictures in 1,000 one-hour files", measured, "3× NumPy", own <= 3 * bare)
    yield Row("Its peak memory, with the model", f"{megabytes:,.0f} MB", "4 GB", megabytes < 4000)
    peer, _ = _in_a_process(functools.partial(_time_faiss, vectors, 100))
    yield Row(
        "Faiss's 8-bit index in memory, scaled from 100 hours", f"{peer * HOURS / 100:.2f} CPU s", "", None
    )


def _fill_library(folder: Path, vectors: np.ndarray) -> None:
    """Each file is an hour of two frames, made unique by its last bytes, and given synthetic vectors."""
    hour = make_video(folder / "hour.mp4", 3600, times=[0, 1800], b_frames=0).read_bytes()
    (folder / "library").mkdir()
    stored = pack(list(range(0, 3600, 2)), vectors)
    for number in range(HOURS):
        (path := folder / f"library/{number}.mp4").write_bytes(hour + b"\0\0\0\x0cfree" + number.to_bytes(4))
        picture_store(open_video(path, folder / "cache")).write(stored)


def _time_search(folder: Path) -> float:
    return _best_time(lambda: search(folder / "library", "a red car", sources=["picture"], home=folder))


def _time_product(vectors: np.ndarray) -> float:
    matrix = np.tile(vectors, (HOURS, 1))
    return _best_time(lambda: matrix @ vectors[0])


def _time_faiss(vectors: np.ndarray, hours: int) -> float:
    import faiss

    index = faiss.IndexScalarQuantizer(768, faiss.ScalarQuantizer.QT_8bit, faiss.METRIC_INNER_PRODUCT)
    index.train(vectors)
    index.add(np.tile(vectors, (hours, 1)))
    return _best_time(lambda: index.search(vectors[:1], 10))


def _indexing(folder: Path) -> Row:
    one, ten = (
        _in_a_process(functools.partial(_index, _looped(folder, hours), folder))[1] for hours in (1, 10)
    )
    measured = f"{ten / one - 1:+.0%}: {ten:,.0f} MB against {one:,.0f} MB"
    return Row("Peak memory while indexing ten hours, against one", measured, "+20%", ten <= 1.2 * one)


def _index(path: Path, home: Path) -> None:
    (indexed,) = build_index(path, home=home)
    assert indexed.status == "indexed", indexed


def _looped(folder: Path, hours: int) -> Path:
    """Twelve scenes again and again, with subtitles: the index grows as usual, and the models rest."""
    piece = make_video(
        folder / "piece.mp4",
        PART_SECONDS,
        fps=2,
        timed=False,
        paint=lambda image, time: scenery(image, int(time // 10)),
    )
    with av.open(path := folder / f"{hours}-hours.mp4", "w") as output:
        stream = None
        for start in range(0, hours * 3600, PART_SECONDS):
            with av.open(piece) as source:
                stream = stream or output.add_stream_from_template(source.streams.video[0])
                for packet in filter(lambda packet: packet.size, source.demux()):
                    shift = round(start / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    output.mux(packet)
    cues = [
        Cue(at, at + 4, f"This is line {at % 450} of a talk that goes on and on.")
        for at in range(0, hours * 3600, 5)
    ]
    path.with_suffix(".srt").write_text(write_srt(cues))
    return path


def _best_time(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=4))


def _in_a_process(work: Callable[[], float | None]) -> tuple[float, float]:
    """The result, and the peak memory in megabytes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, work).result()


def _with_peak(work: Callable[[], float]) -> tuple[float, float]:
    return work(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )
