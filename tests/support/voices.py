"""Stand-ins for people and for the models that hear them: each person hums a pitch of their own."""

import wave

import numpy as np

from videoloop.media.speakers.model import DIMENSIONS
from videoloop.media.speech.audio import RATE

LOW, MIDDLE, HIGH = 200, 600, 1000


def hum(path, seconds, turns):
    """A sound file. Each turn is a start, an end and a pitch."""
    samples = np.zeros(round(seconds * RATE))
    for start, end, pitch in turns:
        during = np.arange(round(start * RATE), round(end * RATE))
        samples[during] = 0.3 * np.sin(2 * np.pi * pitch * during / RATE)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())
    return path


class PitchModel:
    def __init__(self):
        self.seconds_heard = 0

    def vectors(self, samples, windows):
        self.seconds_heard += len(samples) / RATE
        power = np.array([np.abs(np.fft.rfft(samples[start:end], 2 * RATE)) ** 2 for start, end in windows])
        bands = power[:, 40 : 40 + 80 * DIMENSIONS].reshape(len(windows), DIMENSIONS, -1).sum(axis=2)
        bands[bands < bands.max(axis=1, keepdims=True)] = 0
        return (bands / np.linalg.norm(bands, axis=1, keepdims=True)).astype(np.float32)


def use_pitch_model(monkeypatch):
    model = PitchModel()
    monkeypatch.setattr("videoloop.media.speakers.voices.load_model", lambda *_: model)
    monkeypatch.setattr(
        "videoloop.media.speech.voice._voice_odds", lambda frames: (frames.std(axis=1) > 0.01).astype("f4")
    )
    return model
