"""A warm search of many recordings in one folder, in Python and on the server, beside the last release.

Each is 40 seconds of silence with made-up subtitles. The stored vectors of their meaning are random,
to spare the indexing; the query goes through the real model. RECORDINGS=100 makes the run ten times smaller.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import wave
from collections.abc import Iterator
from pathlib import Path

import httpx
import numpy as np
import psutil

from benchmarks.releases import ROOT, unpacked
from benchmarks.row import Row
from videoloop.media.cues import Cue
from videoloop.media.subtitles.export import write_srt

BASELINE, COUNT = "78a7da4", int(os.environ.get("RECORDINGS", "1000"))
QUERIES = ["ferry", "harbour budget", "the late ferry", "when does the ferry leave the harbour", "zeppelin"]
_COMMONEST = "the and we to of that it is you so when does leave late budget harbour ferry"

_INDEX = """
import os, sys
import numpy as np
from videoloop import build_index
from videoloop.index.speech import Block

os.fsync, normal = lambda descriptor: None, np.random.default_rng(0).normal
Block.encode = lambda block, progress: normal(0, 384**-0.5, (len(block.texts), 384)).astype("<f2").tobytes()
assert all(one.status != "failed" for one in build_index(sys.argv[1]))
"""
_SEARCH = """
import json, resource, sys, time
from videoloop import search

seconds = []
for query in ["a first search", *sys.argv[2:]]:
    began = time.process_time()
    assert search(sys.argv[1], query) or query != "ferry"
    seconds.append(time.process_time() - began)
print(json.dumps([seconds[1:], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss]))
"""


def measure(workdir: Path) -> Iterator[Row]:
    workdir.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=workdir) as made:
        folder = _filled(Path(made, "recordings"), range(COUNT))
        releases = [
            os.environ | {"PYTHONPATH": str(source), "VIDEOLOOP_HOME": f"{made}/home-{number}"}
            for number, source in enumerate([ROOT, unpacked(BASELINE, Path(made))])
        ]
        (own, _), (peer, _) = (_in_python(folder, release) for release in releases)
        yield _row("in Python", own, peer)
        yield _row("on the server", *(_on_the_server(folder, release) for release in releases))
        more, megabytes = _in_python(_filled(folder, range(COUNT, 10 * COUNT)), releases[0])
    measured = f"{more / own:.1f}× as long: {more:.2f} CPU s, and {megabytes:,.0f} MB"
    is_met = more <= 10 * own and megabytes < 2000
    yield Row(f"The same of {10 * COUNT:,}, in Python", measured, "10×, and 2 GB", is_met)


def _row(where: str, own: float, peer: float) -> Row:
    measured = f"{peer / own:.1f}× as fast: {own:.2f} CPU s against {BASELINE}'s {peer:.2f}"
    return Row(f"A warm search of {COUNT:,} recordings, {where}", measured, "10×", peer >= 10 * own)


def _filled(folder: Path, numbers: range) -> Path:
    """Words are drawn by Zipf's law from 20,000."""
    folder.mkdir(exist_ok=True)
    random, syllables = np.random.default_rng(0), [a + b for a in "bdfgklmnprstv" for b in "aeiou"]
    words = np.array(_COMMONEST.split() + ["".join(random.choice(syllables, 3)) for _ in range(20_000)])
    shares = np.cumsum(1 / np.arange(1, len(words) + 1))
    for number in numbers:
        with wave.open(str(folder / f"call-{number}.wav"), "wb") as file:
            file.setparams((1, 1, 100, 0, "NONE", ""))
            file.writeframes(b"\x80" * 3996 + number.to_bytes(4))
        lines = words[shares.searchsorted(np.random.default_rng(number).random((10, 10)) * shares[-1])]
        cues = [Cue(4 * at, 4 * at + 4, " ".join(line)) for at, line in enumerate(lines)]
        (folder / f"call-{number}.srt").write_text(write_srt(cues))
    return folder


def _in_python(folder: Path, env: dict[str, str]) -> tuple[float, float]:
    """CPU seconds a search, and peak megabytes."""
    subprocess.run([sys.executable, "-P", "-c", _INDEX, folder], env=env, check=True)
    printed = subprocess.check_output([sys.executable, "-P", "-c", _SEARCH, folder, *QUERIES], env=env)
    seconds, peak = json.loads(printed)
    return statistics.mean(seconds), peak / (1e6 if sys.platform == "darwin" else 1e3)


def _on_the_server(folder: Path, env: dict[str, str]) -> float:
    command = [sys.executable, "-P", "-m", "videoloop", "serve", str(folder), "--port=0", "--no-browser"]
    with psutil.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            page, spent = httpx.URL(server.stdout.readline().decode().strip()), []
            for query in ["a first search", *QUERIES]:
                url = page.copy_with(path="/api/search").copy_add_param("words", query)
                reply = httpx.get(url, timeout=600, trust_env=False).raise_for_status().json()
                assert reply["moments"] or query != "ferry"
                spent.append(sum(server.cpu_times()[:2]))
        finally:
            server.kill()
    return (spent[-1] - spent[0]) / len(QUERIES)
