"""Word errors and CPU time of the default recogniser, beside faster-whisper's own `small`.

WORKDIR needs `speech/`: clips named `LANGUAGE-NUMBER`, each with its words in a `.txt` file. The first two of
each language are left out, since the recogniser's thresholds were chosen on them.
"""

import re
import shutil
import time
import wave
from collections.abc import Callable
from itertools import groupby
from pathlib import Path

import numpy as np
from faster_whisper import WhisperModel, decode_audio
from rapidfuzz.distance import Levenshtein

from benchmarks.row import Row
from videoloop.media.speech.audio import RATE
from videoloop.media.speech.parakeet import load_parakeet
from videoloop.media.speech.recognise import Speech
from videoloop.media.speech.recognisers import JUDGE
from videoloop.media.speech.whisper_models import load_whisper
from videoloop.media.speech.whisper_weights import model_folder
from videoloop.media.video.probe import open_video
from videoloop.runs.store import Home
from videoloop.utils.progress import silent

TUNED_ON = 2
Recording = tuple[Path, str]


def measure(workdir: Path) -> list[Row]:
    shutil.rmtree(folder := workdir / "speech-heard", ignore_errors=True)
    folder.mkdir()
    clips = sorted(path for path in workdir.glob("speech/*-*") if path.suffix != ".txt")
    languages = [list(own)[TUNED_ON:] for _, own in groupby(clips, lambda path: path.stem.split("-")[0])]
    apart = [_joined(folder / f"{own[0].stem}.wav", own) for own in languages]
    mixed = [_joined(folder / "mixed.wav", [own[turn] for turn in (0, 1) for own in languages], music=True)]

    models = Home.at().cache / "models"
    peer = WhisperModel(str(model_folder("small", models)), device="cpu", compute_type="int8")
    load_whisper("small", models), load_whisper(JUDGE, models), load_parakeet(silent)

    def theirs(path: Path) -> str:
        segments, _ = peer.transcribe(str(path), vad_filter=True, multilingual=path.stem == "mixed")
        return " ".join(segment.text for segment in segments)

    def ours(path: Path, model: str = "auto") -> str:
        speech = Speech(open_video(path, folder), model=model, language=None, track=None, models_cache=models)
        return " ".join(cue.text for part in speech.transcribe(0, np.inf) for cue in part.cues)

    rows = []
    for name, recordings in (("one language a file", apart), ("languages in turn, with music", mixed)):
        (errors, cost), (their_errors, their_cost) = _score(ours, recordings), _score(theirs, recordings)
        rows += [
            Row(
                f"Word errors, {name}",
                f"{errors:.1%} against {their_errors:.1%}",
                "a fifth fewer",
                errors <= 0.8 * their_errors,
            ),
            Row(
                f"CPU seconds a minute, {name}",
                f"{cost:.1f} against {their_cost:.1f}",
                "half",
                cost <= their_cost / 2,
            ),
        ]
    errors, cost = _score(lambda path: ours(path, "small"), apart)
    return [*rows, Row("The plain install, one language a file", f"{errors:.1%}, {cost:.1f} s", "", None)]


def _joined(path: Path, clips: list[Path], music: bool = False) -> Recording:
    """After each clip comes half a second of silence or, with `music`, three seconds of a chord as well."""
    chord = 0.03 * np.sin(2 * np.pi * np.outer(np.arange(3 * RATE * music) / RATE, [220, 277, 330])).sum(
        axis=1
    )
    parts = [part for clip in clips for part in (decode_audio(str(clip)), np.zeros(RATE // 2), chord)]
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((np.concatenate(parts).clip(-1, 1) * 32767).astype("<i2").tobytes())
    return path, " ".join(clip.with_suffix(".txt").read_text(encoding="utf-8") for clip in clips)


def _score(hear: Callable[[Path], str], recordings: list[Recording]) -> tuple[float, float]:
    """The share of words that are wrong, without case or punctuation, and CPU seconds a minute."""
    began = time.process_time()
    pairs = [[re.findall(r"\w+", text.lower()) for text in (said, hear(path))] for path, said in recordings]
    spent, minutes = (
        time.process_time() - began,
        sum(path.stat().st_size for path, _ in recordings) / 2 / RATE / 60,
    )
    return sum(Levenshtein.distance(*pair) for pair in pairs) / sum(
        len(said) for said, _ in pairs
    ), spent / minutes
