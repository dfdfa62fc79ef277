import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest

from support.script import Script, answer, transcribe
from support.speech import RECORDING, SENTENCE, SENTENCE_SECONDS, add_speech, ffmpeg
from videoloop.errors import InputError
from videoloop.media.speech.audio import RATE
from videoloop.media.speech.recognise import CHUNK_SECONDS, Speech
from videoloop.media.speech.voice import Voice, VoicedPassage, levelled
from videoloop.media.speech.whisper import Whisper
from videoloop.media.video.probe import open_video


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture
def no_models(tmp_path):
    """A models folder that cannot be made, so that any attempt to load Whisper fails."""
    (tmp_path / "a-file").touch()
    return tmp_path / "a-file" / "models"


def speech_of(path, models, **choices):
    choices = {"model": "tiny", "language": None, "track": None} | choices
    return Speech(open_video(path, path.parent / "cache"), models_cache=models, **choices)


def recording(seconds, *starts):
    """Silence, with the sentence at each start."""
    with av.open(str(RECORDING)) as container:
        resampler = av.AudioResampler("flt", "mono", RATE)
        frames = [out for frame in container.decode(audio=0) for out in resampler.resample(frame)]
    sentence = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    samples = np.zeros(seconds * RATE, np.float32)
    for start in starts:
        samples[round(start * RATE) :][: len(sentence)] = sentence
    return samples


def save(samples, path, *options):
    samples.tofile(raw := path.with_suffix(".raw"))
    ffmpeg("-f", "f32le", "-ar", RATE, "-i", raw, *options, path)
    return path


def silent_picture(path, seconds):
    ffmpeg("-f", "lavfi", "-i", f"color=s=32x32:r=1:d={seconds}", path)
    return path


def cues_of(heard):
    return [cue for part in heard for cue in part.cues]


def assert_sentence_at(cues, *starts):
    said = [re.findall(r"\w+", text.lower()) for text in (SENTENCE, *(cue.text for cue in cues))]
    assert said[1:] == said[:1] * len(starts)
    spans = [pytest.approx((start, start + SENTENCE_SECONDS), abs=0.5) for start in starts]
    assert [(cue.start, cue.end) for cue in cues] == spans


@pytest.mark.weights
def test_chunks_are_heard_lazily_once_and_without_harm_to_the_words_between(tmp_path, models, no_models):
    across_border = CHUNK_SECONDS - 1.5
    path = save(recording(2 * CHUNK_SECONDS + 20, 10, 70, across_border, 250), tmp_path / "talk.flac")
    speech = speech_of(path, models)
    assert (speech.source, speech.known(0, 999)) == ("speech recognised by Whisper tiny", [])

    interrupted = speech.transcribe(0, 999)
    assert_sentence_at(next(interrupted).cues, 10, 70)
    interrupted.close()
    assert_sentence_at(speech.known(0, 999), 10, 70)

    assert_sentence_at(cues_of(speech.transcribe(245, 255)), 250)
    assert_sentence_at(speech.known(0, 999), 10, 70, 250)

    with ThreadPoolExecutor() as pool:
        one, other = pool.map(lambda _: list(speech.transcribe(0, 999)), range(2))
    assert one == other
    assert_sentence_at(cues_of(one), 10, 70, across_border, 250)
    assert [part.start for part in one] + [260] == [0] + [part.end for part in one]

    cached = speech_of(path, no_models)
    assert list(cached.transcribe(0, 999)) == one
    assert_sentence_at(cached.known(118, 119), across_border)
    assert_sentence_at(cues_of(cached.transcribe(118, 119)), across_border)
    assert speech_of(path, no_models, model="base").known(0, 999) == []


@pytest.mark.weights
def test_late_audio_keeps_its_times_and_a_track_can_be_chosen(tmp_path, models):
    picture = silent_picture(tmp_path / "picture.mp4", 20)
    first = add_speech(picture, tmp_path / "first.mp4", at_seconds=3)
    tags = ["-metadata:s:a:0", "language=ger", "-metadata:s:a:1", "language=eng"]
    second = save(recording(4, 0), tmp_path / "second.flac")
    ffmpeg("-i", first, "-itsoffset", 12, "-i", second, "-map", 0, "-map", 1, *tags, tmp_path / "two.mp4")

    assert_sentence_at(cues_of(speech_of(tmp_path / "two.mp4", models).transcribe(0, 20)), 3)
    english = speech_of(tmp_path / "two.mp4", models, language="en-US")
    assert english.source == "speech recognised by Whisper tiny from audio track 2 (eng)"
    assert speech_of(tmp_path / "two.mp4", models, track=2).source == english.source
    (heard,) = english.transcribe(0, 16)
    assert_sentence_at(heard.cues, 12)
    assert re.fullmatch(r"The audio track holds nothing from 0.0 s to (11.9|12.0) s.", heard.problem)


def test_silence_and_noise_give_no_words_and_need_no_whisper(tmp_path, no_models):
    samples = recording(CHUNK_SECONDS + 30)
    samples[-20 * RATE :] = np.random.default_rng(0).normal(0, 0.05, 20 * RATE)
    fractions = []
    speech = speech_of(save(samples, tmp_path / "hiss.flac"), no_models)
    heard = speech.transcribe(0, 999, lambda activity, fraction: fractions.append(fraction))
    assert [(part.start, part.end, part.cues, part.problem) for part in heard] == [
        (0, 120, [], None),
        (120, 150, [], None),
    ]
    assert fractions == [0, 0.8, 1]


def test_no_audio_gives_nothing(tmp_path, no_models):
    speech = speech_of(silent_picture(tmp_path / "mute.mp4", 5), no_models)
    assert list(speech.transcribe(0, 5)) == speech.known(0, 5) == []


def test_damage_is_reported_and_tried_again(tmp_path, no_models):
    path = save(recording(40), tmp_path / "talk.mp4", "-c:a", "ac3", "-ar", 32000)
    speech, whole = speech_of(path, no_models), path.read_bytes()
    quarter = len(whole) // 4
    path.write_bytes(whole[:quarter] + bytes(quarter) + whole[2 * quarter :])
    (heard,) = speech.transcribe(0, 40)
    assert re.fullmatch(r"The audio is damaged from 10\.\d s to 20\.\d s\.", heard.problem)
    assert [part.problem for part in speech.transcribe(25, 40)] == [None]
    assert speech.pending(0, 40) == 0 and speech.warnings == (heard.problem,)
    path.write_bytes(whole)
    assert [part.problem for part in speech.transcribe(0, 40)] == [None]
    assert speech.warnings == ()


@pytest.mark.defaults
def test_damaged_sound_stays_unread_and_backs_no_complete_answer(tmp_path, play):
    whole = (path := save(recording(40), tmp_path / "talk.mp4", "-c:a", "ac3", "-ar", 32000)).read_bytes()
    quarter = len(whole) // 4
    path.write_bytes(whole[:quarter] + bytes(quarter) + whole[2 * quarter :])
    never = answer("Never", complete=True)

    for steps in [transcribe(), never, never], [never, never]:  # The second briefing has it from the cache.
        result = play(Script(steps), video=path, whisper_model="tiny")
        assert result.complete is False and result.unread[0].start < 11 < result.unread[0].end


def test_only_a_track_of_digital_silence_needs_no_listening(tmp_path, no_models):
    assert speech_of(save(recording(130), tmp_path / "mute.flac"), no_models).pending(0, 130) == 0
    assert speech_of(save(recording(130, 125), tmp_path / "late.flac"), no_models).pending(0, 130) == 130


def test_weights_that_cannot_be_had_name_the_fix_and_leave_nothing_cached(tmp_path, monkeypatch):
    path = save(recording(5, 1), tmp_path / "talk.flac")
    speech = speech_of(path, tmp_path / "models")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty-hub"))
    script = (
        "from videoloop.media.speech import recognise as speech; from videoloop.media.video import probe;"
        "import sys, pathlib; p = pathlib.Path(sys.argv[1]);"
        "list(speech.Speech(probe.open_video(p, p.parent / 'cache'), model='tiny', language=None,"
        "track=None, models_cache=p.parent / 'models').transcribe(0, 5))"
    )
    result = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert re.search(r"DownloadFailed: openai/whisper-tiny must be downloaded.*Unset that", result.stderr)
    assert speech.known(0, 5) == []
    assert not list(tmp_path.glob("cache/**/tiny-*/*.json"))


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"model": "../huge"}, "no speech model"),
        ({"track": 2}, "no audio track 2. It has 1"),
        ({"language": "qq"}, "not a language"),
        ({"glossary": [f"Name {n}" for n in range(99)]}, "room for 500"),
    ],
)
def test_a_bad_choice_is_refused_at_once(tmp_path, no_models, choice, message):
    with pytest.raises(InputError, match=message):
        speech_of(save(recording(2), tmp_path / "talk.flac"), no_models, **choice)


@pytest.mark.parametrize("gain", [1, 0.01])
def test_unbroken_speech_is_divided_between_sentences_and_none_is_left_out(gain):
    starts = np.arange(1, 65, SENTENCE_SECONDS + 0.3)
    voice = Voice(levelled(recording(90, *starts) * np.float32(gain)))
    passages = voice.passages(VoicedPassage(voice.spans()))
    assert len(passages) == 3
    assert max(map(len, passages)) <= 30 * RATE
    spans = [(start / RATE, end / RATE) for passage in passages for start, end in passage.spans]
    for start in starts:
        assert any(first <= start + 0.05 and start + SENTENCE_SECONDS - 0.2 <= last for first, last in spans)
    assert spans[-1][1] < starts[-1] + SENTENCE_SECONDS + 1


def test_a_word_never_stretches_across_a_silence_that_was_cut_out():
    passage = VoicedPassage(((1 * RATE, 3 * RATE), (60 * RATE, 62 * RATE)))
    assert passage.locate(RATE, 2 * RATE + 100) == (2 * RATE, 3 * RATE)
    assert passage.locate(RATE, 3 * RATE) == (60 * RATE, 61 * RATE)


def tracks(folder, *sounds, options=()):
    """A file with an audio track for each sound. The first is the default."""
    inputs = [part for n, sound in enumerate(sounds) for part in ("-i", save(sound, folder / f"{n}.flac"))]
    maps = [part for n in range(len(sounds)) for part in ("-map", n)]
    ffmpeg(*inputs, *maps, "-c", "copy", "-disposition:a:0", "default", *options, folder / "screen.mkv")
    return folder / "screen.mkv"


def hum(seconds):
    return (0.3 * np.sin(np.arange(seconds * RATE) / 9)).astype(np.float32)


@pytest.mark.parametrize(
    ("sounds", "chosen"),
    [
        (lambda: [recording(9), recording(9, 1)], 2),
        (lambda: [hum(9), recording(9), recording(9, 1)], 3),
        (lambda: [recording(400), recording(400, 385)], 2),
        (lambda: [recording(40, 1), recording(40, *range(1, 36, 4))], 2),
        (lambda: [recording(20, 1, 9), recording(20, 1, 5, 9, 13)], 1),
        (lambda: [recording(9), hum(9)], 1),
    ],
    ids=["silent desktop", "hum", "one late sentence", "stray words", "commentary", "no voice"],
)
def test_the_track_with_the_voice_is_chosen(tmp_path, no_models, sounds, chosen):
    assert speech_of(tracks(tmp_path, *sounds()), no_models).source.endswith(f"from audio track {chosen}")


def test_a_track_that_was_asked_for_is_kept_even_without_a_voice(tmp_path, no_models):
    tags = ["-metadata:s:a:0", "language=ger", "-metadata:s:a:1", "language=eng"]
    path = tracks(tmp_path, recording(6, 1), recording(6), recording(6), options=tags)
    assert speech_of(path, no_models, language="en").source.endswith("track 2 (eng)")
    assert speech_of(path, no_models, track=3).warnings == (
        "Audio tracks 1 (ger), 2 (eng) are not transcribed, only track 3. Choose another with --audio-track.",
    )


def test_the_result_names_the_track_left_unheard(tmp_path, play):
    titles = ["-metadata:s:a:0", "title=Desktop", "-metadata:s:a:1", "title=Mic"]
    path = tracks(tmp_path, recording(6), recording(6, 1), options=titles)
    assert (
        "Audio track 1 (Desktop) is not transcribed, only track 2 (Mic). Choose another with --audio-track."
        in play(Script([answer()]), video=path).warnings
    )


def test_a_damaged_cache_of_speech_is_rebuilt(tmp_path, no_models):
    speech = speech_of(save(recording(CHUNK_SECONDS + 5), tmp_path / "talk.flac"), no_models)
    heard = list(speech.transcribe(0, 999))
    stored = {path: path.read_bytes() for path in tmp_path.glob("cache/**/speech-*/*/*/[0-9]*")}
    assert len(stored) == 3
    for path, content in stored.items():
        path.write_bytes(content[:-5])
    assert speech.known(0, 999) == []
    assert list(speech.transcribe(0, 999)) == heard
    assert {path: path.read_bytes() for path in stored} == stored


@pytest.mark.weights
def test_a_glossary_reaches_whisper_but_not_the_words_and_has_its_own_cache(tmp_path, models, monkeypatch):
    prompts, decode = [], Whisper._decode

    def spy(whisper, encoded, tokenizers, earlier):
        prompts.append(tokenizers[0].decode(earlier))
        return decode(whisper, encoded, tokenizers, earlier)

    monkeypatch.setattr(Whisper, "_decode", spy)
    path = save(recording(5, 0.5), tmp_path / "talk.flac")
    (cue,) = cues_of(speech_of(path, models, glossary=["Zhang Yimou", "Qdrant"]).transcribe(0, 5))
    assert (prompts, cue.text) == ([" Zhang Yimou, Qdrant."], SENTENCE)
    assert speech_of(path, models).known(0, 5) == []
