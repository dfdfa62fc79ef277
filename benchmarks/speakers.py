"""How often `--speakers` is right, what it costs beside Whisper, and whether it lasts through hours.

WORKDIR needs `voices/`, which docs/internals/benchmarks.md describes.
"""

import json
import shutil
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from benchmarks.row import Row
from tests.support.speech import ffmpeg
from videoloop.media.speakers.model import load_model
from videoloop.media.speakers.transcript import LabelledTranscript
from videoloop.media.speakers.voices import Turn, Voices
from videoloop.media.speech.recognise import Speech
from videoloop.media.speech.whisper_models import load_whisper
from videoloop.media.video.probe import open_video
from videoloop.runs.store import Home
from videoloop.utils.progress import silent

STEP = 0.01
WHISPERS = ("small", "base")
LONG_MINUTES = (12, 120)

Pairs = Counter[tuple[str, str | None]]
"""Steps of time, by who really speaks and the label that was given."""


def measure(workdir: Path) -> list[Row]:
    truth, rows = reference(workdir / "voices/turns.rttm"), []
    for whisper in WHISPERS:
        rows += clips(workdir, truth, whisper)
    return [*rows, *hours(workdir, truth)]


def reference(rttm: Path) -> dict[str, list[Turn]]:
    turns = defaultdict(list)
    for _, name, _, start, length, _, _, speaker, *_ in map(str.split, rttm.read_text().splitlines()):
        turns[name].append(Turn(float(start), float(start) + float(length), speaker))
    return turns


def clips(workdir: Path, truth: dict[str, list[Turn]], whisper: str) -> list[Row]:
    cache, models = _emptied(workdir / f"speakers-{whisper}"), Home.at().cache / "models"
    load_whisper(whisper, models)
    load_model(models, silent)
    hearing = telling = right = one_label = total = 0.0
    for name, turns in truth.items():
        video = open_video(workdir / f"voices/{name}.flac", cache)
        speech = Speech(video, model=whisper, language=None, track=None, models_cache=models)
        transcript = LabelledTranscript(speech, Voices(video, video.audio[0], (0, video.duration), models))
        started = time.process_time()
        list(speech.transcribe(0, video.duration))
        heard = time.process_time()
        cues = [cue for part in transcript.transcribe(0, video.duration) for cue in part.cues]
        hearing, telling = hearing + heard - started, telling + time.process_time() - heard
        pairs = compare(turns, [Turn(cue.start, cue.end, cue.speaker) for cue in cues], video.duration)
        right, total = right + agreement(pairs), total + pairs.total()
        one_label += max(Counter(person for person, _ in pairs.elements()).values(), default=0)
    return [
        Row(
            f"The right speaker, of transcribed time with one speaker (Whisper {whisper})",
            f"{right / total:.1%} of {total * STEP:.0f} s; one label for all gets {one_label / total:.1%}",
            "85%",
            right >= 0.85 * total,
        ),
        Row(
            f"Cost beside Whisper {whisper}",
            f"{telling / hearing:.2f}: {telling:.1f} against {hearing:.1f} CPU seconds",
            "0.5",
            telling <= hearing / 2,
        ),
    ]


def hours(workdir: Path, truth: dict[str, list[Turn]]) -> list[Row]:
    """The clips come round again and again, each time against other borders of the two-minute parts."""
    folder, peaks, rows = _emptied(workdir / "speakers-long"), [], []
    files = [workdir / f"voices/{name}.flac" for name in truth]
    lengths = [open_video(file, folder).duration + 1.3 for file in files]
    padded = "".join(f"[{n}]apad=whole_dur={length}[a{n}];" for n, length in enumerate(lengths))
    join = f"{padded}{''.join(f'[a{n}]' for n in range(len(files)))}concat=n={len(files)}:v=0:a=1"
    ffmpeg(*(word for file in files for word in ("-i", file)), "-filter_complex", join, folder / "round.wav")
    for minutes in LONG_MINUTES:
        ffmpeg(
            "-stream_loop", -1, "-i", folder / "round.wav", "-t", 60 * minutes, path := folder / "long.wav"
        )
        measured = json.loads(subprocess.check_output([sys.executable, "-m", __name__, path, folder]))
        peaks.append(measured["megabytes"])
        starts = np.cumsum([0, *lengths * int(60 * minutes // sum(lengths) + 1)])
        turns = [
            Turn(at + turn.start, at + turn.end, turn.speaker)
            for at, own in zip(starts, [*truth.values()] * len(starts), strict=False)
            for turn in own
        ]
        pairs = compare(turns, [Turn(*turn) for turn in measured["turns"]], 60 * minutes)
        people, labels = (set(side) - {None} for side in zip(*pairs, strict=True))
        rows.append(
            Row(
                f"The right speaker through {minutes} minutes of the clips in a loop, of voiced time",
                f"{agreement(pairs) / pairs.total():.1%}, with {len(labels)} labels "
                f"for {len(people)} people, in {measured['seconds']:.0f} CPU seconds",
                "85%",
                agreement(pairs) >= 0.85 * pairs.total(),
            )
        )
    what = f"Peak memory for {LONG_MINUTES[1]} minutes against {LONG_MINUTES[0]}"
    return [
        *rows,
        Row(what, f"{peaks[1]:.0f} MB against {peaks[0]:.0f} MB", "1.15×", peaks[1] <= 1.15 * peaks[0]),
    ]


def compare(truth: Iterable[Turn], found: Iterable[Turn], seconds: float) -> Pairs:
    """Over the time that is in `found` and has exactly one speaker. No margin is allowed around a change."""
    steps = round(seconds / STEP)
    speaking, covered = np.zeros(steps, int), np.zeros(steps, bool)
    people, labels = np.full(steps, None), np.full(steps, None)
    for start, end, person in truth:
        speaking[during := slice(round(start / STEP), round(end / STEP))] += 1
        people[during] = person
    for start, end, label in found:
        covered[during := slice(round(start / STEP), round(end / STEP))] = True
        labels[during] = label
    scored = covered & (speaking == 1)
    return Counter(zip(people[scored], labels[scored], strict=True))


def agreement(pairs: Pairs) -> int:
    """Each label stands for one person and each person has one label, paired by the longest time first."""
    people, labels, right = set(), {None}, 0
    for (person, label), steps in pairs.most_common():
        if person not in people and label not in labels:
            people.add(person)
            labels.add(label)
            right += steps
    return right


def _emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def _label_alone(path: Path, cache: Path) -> None:
    video = open_video(path, cache)
    turns = Voices(video, video.audio[0], (0, video.duration), Home.at().cache / "models").turns(silent)
    # A child's own maximum, as getrusage gives it, starts from its parent's.
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
    print(
        json.dumps({"turns": turns, "megabytes": int(peak.split()[1]) / 1024, "seconds": time.process_time()})
    )


if __name__ == "__main__":
    _label_alone(*map(Path, sys.argv[1:]))
