"""Which recogniser hears what. In the stand-ins' world, each language is hummed at a pitch of its own."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from faster_whisper import decode_audio

from support.speech import RECORDING, SENTENCE, SENTENCE_SECONDS, ffmpeg
from support.voices import HIGH, LOW, MIDDLE, hum, use_pitch_model
from videoloop import Settings, transcribe
from videoloop.errors import VideoLoopError
from videoloop.media.speech import recognisers
from videoloop.media.speech.audio import RATE
from videoloop.media.speech.parakeet import LANGUAGES, Token, words_of
from videoloop.media.speech.recognise import Speech
from videoloop.media.speech.voice import Voice, levelled
from videoloop.media.speech.whisper import Word, _languages, weighed
from videoloop.media.video.probe import open_video

ENGLISH, GERMAN, JAPANESE, CATALAN = LOW, MIDDLE, HIGH, 1400
CODES = {ENGLISH: "en", GERMAN: "de", JAPANESE: "ja", CATALAN: "ca"}


def spoken_in(samples):
    pitch = np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples)
    return CODES[min(CODES, key=lambda known: abs(known - pitch))]


class Models:
    """Each hears a word a second, as `whisper-ja`. Like the real ones, they hear one language at a time."""

    def __init__(self):
        self.loaded, self.mistakes = set(), {"ca": "es"}

    def odds(self, samples):
        code = self.mistakes.get(code := spoken_in(samples), code)
        return dict.fromkeys([*sorted(LANGUAGES), "ja"], 0.0001) | {code: 0.99}

    def tokens(self, samples):
        code = spoken_in(samples)
        for start in range(0, len(samples) - RATE // 2, RATE):
            if spoken_in(samples[start : start + RATE]) == code:
                yield Token(start, start + RATE, f" p{code}", -0.01 if code in LANGUAGES else -0.6)

    def words(self, voice, voiced, *_):
        codes = [(start, end, spoken_in(voice.samples[start:end])) for start, end in voiced.spans]
        return [Word(start / RATE, end / RATE, f" w{code}", None, code) for start, end, code in codes]

    def load(self, name):
        self.loaded.add(name)
        return self


@pytest.fixture
def models(monkeypatch):
    use_pitch_model(monkeypatch)
    models = Models()
    monkeypatch.setattr(recognisers, "CONVERTERS", ())
    monkeypatch.setattr(recognisers, "load_whisper", lambda name, *_: models.load(name))
    monkeypatch.setattr(recognisers, "load_parakeet", lambda _: models.load("parakeet"))
    return models


def course(cues):
    """Who heard what, in order: `pen` is Parakeet hearing English, and `wja` Whisper hearing Japanese."""
    return re.sub(r"(\w+)( \1)+", r"\1", " ".join(cue.text for cue in cues))


@pytest.mark.parametrize(
    ("pitches", "settings", "heard", "loaded"),
    [
        ([ENGLISH, GERMAN, ENGLISH], {}, "pen pde pen", "parakeet tiny"),
        ([ENGLISH, JAPANESE, ENGLISH], {}, "pen wja pen", "parakeet small tiny"),
        ([JAPANESE], {}, "wja", "small tiny"),
        ([GERMAN, CATALAN], {}, "pde wca", "parakeet small tiny"),
        ([JAPANESE], {"language": "ja"}, "wja", "small"),
        ([ENGLISH], {"whisper_model": "base"}, "wen", "base"),
        ([ENGLISH], {"preset": "paper"}, "wen", "large-v3"),
    ],
)
def test_each_language_goes_to_a_model_that_knows_it(tmp_path, models, pitches, settings, heard, loaded):
    turns = [(1 + 6 * n, 6 + 6 * n, pitch) for n, pitch in enumerate(pitches)]
    cues = transcribe(hum(tmp_path / "talk.wav", 20, turns), settings=Settings(**settings))
    assert (course(cues), sorted(models.loaded)) == (heard, loaded.split())


def test_a_sentence_that_parakeet_passes_over_is_heard_alone(tmp_path, models):
    models.mistakes["de"] = "en"
    path = hum(tmp_path / "talk.wav", 20, [(0, 6, ENGLISH), (6, 10, GERMAN), (10, 16, ENGLISH)])
    assert course(transcribe(path)) == "pen pde pen"


@pytest.mark.parametrize(("most_seconds", "heard"), [(12, "pen"), (0, "wen")])
def test_a_passage_of_which_parakeet_hears_nothing_is_not_lost(tmp_path, models, most_seconds, heard):
    hear = models.tokens
    models.tokens = lambda samples: hear(samples) if len(samples) < most_seconds * RATE else []
    cues = transcribe(hum(tmp_path / "talk.wav", 16, [(1, 15, ENGLISH)]))
    assert course(cues) == heard and cues[0].start < 1.5 and cues[-1].end > 14.5


def test_a_long_passage_that_drifts_into_english_is_heard_in_parts(tmp_path, models):
    hear = models.tokens
    models.tokens = lambda samples: (
        hear(samples) if len(samples) < 12 * RATE else [Token(0, 14 * RATE, " the", -0.15)]
    )
    assert course(transcribe(hum(tmp_path / "talk.wav", 16, [(1, 15, GERMAN)]))) == "pde"


@pytest.mark.parametrize("remark", [(10, 11.5), (125, 126.5)], ids=["in a chunk", "alone in its chunk"])
def test_a_short_remark_gets_no_language_of_its_own(tmp_path, models, remark):
    path = hum(tmp_path / "talk.wav", 130, [(*remark, JAPANESE), (100, 110, ENGLISH)])
    transcribe(path)
    assert "small" not in models.loaded


def test_another_language_than_the_one_asked_for_is_said(tmp_path, models):
    cues = transcribe(hum(tmp_path / "talk.wav", 9, [(1, 8, GERMAN)]), settings=Settings(language="en"))
    assert course(cues) == "pde" and "speech in German, though English was" in cues.warnings[0]


def test_whisper_stands_in_for_a_parakeet_that_cannot_be_had(tmp_path, models, monkeypatch):
    def offline(_):
        raise VideoLoopError("Cannot download it.")

    monkeypatch.setattr(recognisers, "load_parakeet", offline)
    cues = transcribe(hum(tmp_path / "talk.wav", 9, [(1, 8, ENGLISH)]))
    assert (course(cues), cues.warnings) == (
        "wen",
        ["Whisper is used in place of Parakeet. Cannot download it."],
    )


def speech_of(path, model="auto", language=None):
    video = open_video(path, path.parent / "cache")
    return Speech(video, model=model, language=language, track=None, models_cache=path.parent)


@pytest.mark.parametrize(
    ("folder", "language"), [("small-any", None), ("base-any", None), ("small-en", "en")]
)
def test_what_an_earlier_release_heard_is_kept_and_completed(tmp_path, models, folder, language):
    path = hum(tmp_path / "talk.wav", 140, [(1, 8, ENGLISH), (125, 135, ENGLISH)])
    chunk = {"cues": [{"start": 1, "end": 8, "text": "Earlier."}], "gaps": []}
    open_video(path, tmp_path / "cache").cache.put(
        f"speech-v2/stream-0/{folder}/0.json", json.dumps(chunk).encode()
    )
    speech = speech_of(path, language=language)
    assert (course(speech.known(0, 140)), speech.pending(0, 140)) == ("Earlier.", 20)
    assert course(cue for part in speech.transcribe(0, 140) for cue in part.cues) == "Earlier. pen"


def test_the_defaults_words_outlast_a_new_extra_and_are_not_a_named_models(tmp_path, models, monkeypatch):
    path = hum(tmp_path / "talk.wav", 9, [(1, 8, GERMAN)])
    list(speech_of(path, "small").transcribe(0, 9))
    assert (speech_of(path).known(0, 9), speech_of(path).language) == ([], None)
    with monkeypatch.context() as plain:
        plain.setattr(recognisers, "CONVERTERS", ("not_installed",))
        list(speech_of(path).transcribe(0, 9))
    assert (course(speech_of(path).known(0, 9)), speech_of(path).language) == ("wde", "de")


@pytest.mark.parametrize(
    ("odds", "expected"),
    [({"cy": 0.85, "en": 0.1}, "en"), ({"cy": 0.999, "en": 0.001}, "cy"), ({"de": 0.6, "en": 0.05}, "de")],
)
def test_whisper_leaves_the_usual_language_only_on_good_evidence(odds, expected):
    guesses = [weighed({"cy": 0, "de": 0} | each) for each in ({"en": 1}, odds)]
    assert _languages(guesses, {range(30): "en", range(5): max(odds, key=odds.get)}) == ["en", expected]


@pytest.mark.parametrize(
    ("heard", "score", "written"),
    [
        ("ask Zang Imu, then", -0.5, "ask Zhang Yimou, then"),
        ("on cooper netties today", -0.5, "on Kubernetes today"),
        ("with Marvin", -0.01, "with Marvin"),
        ("with Marvin", -0.5, "with Martin"),
        ("new styles", -0.01, "new styles"),
        ("Mr Styles", -0.01, "Mr Stiles"),
        ("try GPT-3", -0.5, "try GPT-3"),
    ],
)
def test_the_glossary_respells_what_parakeet_doubts_or_spells_as_it_sounds(heard, score, written):
    tokens = [Token(n, n + 1, text, score) for n, text in enumerate(re.findall(r" ?\w+|\S", f" {heard}"))]
    words = words_of(tokens, ["Zhang Yimou", "Kubernetes", "Martin", "Stiles", "GPT-4"])
    assert "".join(word.text for word in words) == f" {written}"
    assert (words[0].start, words[-1].end) == (0, len(tokens))


def test_levelling_lifts_a_quiet_voice_but_not_the_pauses_between_words():
    loudness = np.repeat([0.3, 0.003, 0.3, 0.01, 0.01, 0.01, 0.01, 0.01], RATE // 2)
    samples = (loudness * np.sin(np.arange(len(loudness)))).astype(np.float32)
    loud, pause, _, _, quiet, *_ = levelled(samples).reshape(8, -1).std(axis=1)
    assert quiet == pytest.approx(loud, rel=0.1) and pause < loud / 50


def test_a_voice_that_the_detector_hears_only_afresh_counts_beside_other_speech(monkeypatch):
    def settles_on_the_first(frames):
        is_loud = frames.std(axis=1) > 0.01
        return (is_loud & (np.cumsum(np.diff(is_loud, prepend=False)) == 1)).astype(np.float32)

    monkeypatch.setattr("videoloop.media.speech.voice._voice_odds", settles_on_the_first)
    samples = np.zeros(30 * RATE, np.float32)
    for start in (1, 5, 25):
        samples[start * RATE : (start + 1) * RATE] = np.sin(np.arange(RATE)) / 10
    assert [round(start / RATE) for start, _ in Voice.keenly(samples).spans()] == [1, 5]


def three_voices(folder):
    """The sentence, at once again a twentieth as loud, and then German in eSpeak's voice."""
    english, pause = decode_audio(str(RECORDING)), np.zeros(RATE, np.float32)
    parts = [
        pause,
        english,
        pause,
        english / 20,
        pause,
        decode_audio(str(Path(__file__).with_name("german.opus"))),
    ]
    np.concatenate(parts).tofile(folder / "talk.raw")
    ffmpeg("-f", "f32le", "-ar", RATE, "-i", folder / "talk.raw", folder / "talk.flac")
    return folder / "talk.flac"


@pytest.mark.weights
@pytest.mark.parakeet
def test_parakeet_times_a_quiet_voice_and_keeps_a_second_language(tmp_path):
    cues = transcribe(three_voices(tmp_path))
    assert [cue.text for cue in cues[:2]] == [SENTENCE] * 2 and not cues.warnings
    assert (cues[0].start, cues[0].end) == pytest.approx((1, 1 + SENTENCE_SECONDS), abs=0.4)
    assert "keine Zeit" in cues[-1].text


@pytest.mark.weights
def test_whisper_hears_a_quiet_voice_and_keeps_a_second_language(tmp_path):
    said = " ".join(
        cue.text for cue in transcribe(three_voices(tmp_path), settings=Settings(whisper_model="tiny"))
    )
    assert said.count("under the yellow basket") == 2 and "keine Zeit" in said
