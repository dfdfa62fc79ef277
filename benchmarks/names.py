"""How many spoken names a search finds: as they are heard, by near spellings, and with a glossary.

WORKDIR needs `meetings/`, in which none of the names is said.
"""

import shutil
import wave
from pathlib import Path

import numpy as np

from benchmarks.row import Row
from videoloop.evaluation.suite.filming import RATE, speak
from videoloop.index.moments import Scope
from videoloop.index.speech import find_speech
from videoloop.media.cues import Cue
from videoloop.media.speech.recognise import Speech
from videoloop.media.subtitles.find import read_subtitles
from videoloop.media.video.info import Video
from videoloop.media.video.probe import open_video
from videoloop.runs.store import Home

NAMES = [
    "Zhang Yimou",
    "Kubernetes",
    "Anneliese Okafor",
    "Grafana",
    "Wojciech Nowak",
    "Chimamanda Adichie",
    "Ljubljana",
    "Priyanka Raghavan",
    "Qdrant",
    "Thessaloniki",
    "Haruki Murakami",
    "Ozempic",
    "Mikael Lindqvist",
    "Nvidia",
    "Olusegun Adeyemi",
    "Tenochtitlan",
    "Katarzyna Mazur",
    "Xiaomi",
    "Farrukh Tashkentov",
    "Dijkstra",
]
SENTENCES = ("Next we come to {}, as promised.", "I first heard of {} last winter.", "So what about {} then?")
SECONDS_EACH = 6


def measure(workdir: Path) -> list[Row]:
    shutil.rmtree(folder := workdir / "names", ignore_errors=True)
    folder.mkdir()
    video = open_video(_recording(folder / "names.wav"), folder)
    meetings = [read_subtitles(path).cues for path in sorted(workdir.glob("meetings/*.vtt"))]
    false = sum(bool(_found(video, list(cues), name)) for cues in meetings for name in NAMES)
    return [
        *(
            Row(f"Names {how} ({model})", _score(video, _heard(video, model, glossary)), "", None)
            for model in ("auto", "base")
            for how, glossary in (("alone", []), ("with a glossary", NAMES))
        ),
        Row(
            "Searches for them in meetings that lack them",
            f"{false} of {len(meetings) * len(NAMES)} find something",
            "",
            None,
        ),
    ]


def _recording(path: Path) -> Path:
    samples = np.zeros((len(NAMES), SECONDS_EACH * RATE))
    for number, name in enumerate(NAMES):
        said = speak(SENTENCES[number % len(SENTENCES)].format(name))
        samples[number, RATE : RATE + len(said)] = said
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())
    return path


def _heard(video: Video, model: str, glossary: list[str]) -> list[Cue]:
    models = Home.at().cache / "models"
    speech = Speech(video, model=model, language="en", track=None, models_cache=models, glossary=glossary)
    return [cue for part in speech.transcribe(0, video.duration) for cue in part.cues]


def _found(video: Video, cues: list[Cue], name: str) -> list[float]:
    return [moment.instant for moment in find_speech(video, cues, name, None, Scope(0, np.inf, 1, True))]


def _score(video: Video, cues: list[Cue]) -> str:
    spelled = found = 0
    for number, name in enumerate(NAMES):
        said = " ".join(cue.text for cue in cues if cue.start // SECONDS_EACH == number)
        spelled += name.lower() in said.lower()
        found += any(time // SECONDS_EACH == number for time in _found(video, cues, name))
    return f"{spelled} of {len(NAMES)} spelled right, and {found} found"
