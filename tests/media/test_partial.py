"""Speech that subtitles, one audio track or the language asked for would leave out."""

import functools
import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from support import script as steps
from support.quiz import write_quiz
from support.script import Script, answer
from support.speech import RECORDING, SENTENCE, ffmpeg
from support.voices import HIGH, LOW, hum, use_pitch_model
from videoloop import Settings, search, transcribe
from videoloop.cli import main
from videoloop.errors import VideoLoopError
from videoloop.evaluation.sample import Sample
from videoloop.media.cues import Cue
from videoloop.media.partial import holes
from videoloop.media.speech import recognisers
from videoloop.media.speech.audio import RATE, AudioReader
from videoloop.media.speech.tracks import audio_track
from videoloop.media.speech.whisper import Doubt, doubt_of
from videoloop.media.subtitles.export import write_srt
from videoloop.media.video.probe import open_video

WELCOME = Cue(2, 6, "Welcome aboard.")
LEFT_OUT = "The subtitle file talk.srt leaves out speech in 0:06-2:30. It is recognised from the sound."


class Listener:
    """Stands in for Whisper. It hears a word a second, `low` or `high` by the pitch."""

    calls = 0

    def words(self, voice, voiced, *_):
        self.calls += 1
        said = []
        for start, end in voiced.spans:
            pitch = np.abs(np.fft.rfft(voice.samples[start : start + RATE])).argmax()
            word = " low" if pitch < (LOW + HIGH) / 2 else " high"
            said += [Cue(at, at + 1, word) for at in range(round(start / RATE), round(end / RATE))]
        return said


@pytest.fixture
def whisper(monkeypatch):
    use_pitch_model(monkeypatch)
    listener = Listener()
    monkeypatch.setattr(recognisers, "load_whisper", lambda *_: listener)
    return listener


def talk(folder, turns, cues, seconds=150):
    (folder / "talk.srt").write_text(write_srt(cues))
    return hum(folder / "talk.wav", seconds, turns)


@pytest.fixture
def cut_short(tmp_path, whisper):
    return talk(tmp_path, [(2, 6, LOW), (70, 73, HIGH), (130, 133, LOW)], [WELCOME])


def heard(path, **given):
    events = []
    cues = transcribe(path, settings=Settings(**given), on_event=events.append)
    return [(cue.start, cue.text) for cue in cues], [one.text for one in events if hasattr(one, "text")]


def test_subtitles_that_stop_early_are_completed_once(cut_short, whisper, stand_ins):
    expected = [(2, "Welcome aboard."), (70, "high high high"), (130, "low low low")], [LEFT_OUT]
    assert heard(cut_short) == heard(cut_short) == expected
    found = search(cut_short, "high", sources=["speech"])
    assert found[0].start <= 70 < found[0].end and LEFT_OUT in " ".join(found.warnings)
    assert whisper.calls == 2


def test_a_late_start_and_a_hole_are_filled_and_no_word_comes_twice(tmp_path, whisper):
    cues = [Cue(40, 44, "Corrected."), Cue(100, 146, "The rest, " * 20)]
    path = talk(tmp_path, [(5, 8, HIGH), (40, 48, LOW), (99, 146, LOW)], cues)
    assert [start for start, _ in heard(path)[0]] == [5, 40, 44, 100]


def test_silence_and_a_stretch_that_a_person_has_marked_add_nothing(tmp_path, whisper):
    cues = [WELCOME, Cue(60, 140, "[off the record]")]
    assert heard(talk(tmp_path, [(2, 7, LOW), (70, 130, HIGH)], cues)) == (
        [(c.start, c.text) for c in cues],
        [],
    )
    assert whisper.calls == 0


def test_the_sound_of_a_fully_subtitled_video_is_not_read(tmp_path, monkeypatch):
    monkeypatch.delattr(AudioReader, "read_apart")
    cues = [Cue(at, at + 8, "Hello.") for at in range(0, 150, 20)]
    assert len(heard(talk(tmp_path, [(0, 150, LOW)], cues))[0]) == len(cues)


def test_shorter_holes_count_among_forced_captions_and_a_caption_cannot_linger():
    assert holes([Cue(at, at + 2, "A sign") for at in range(0, 200, 20)], 200)[:2] == [(2, 20), (22, 40)]
    assert holes([Cue(0, 3600, "Subtitled")], 3600) == [(pytest.approx(31.8), 3600)]


def test_voices_label_the_recognised_words_and_leave_the_subtitles_names(tmp_path, whisper):
    path = talk(tmp_path, [(2, 6, LOW), (70, 76, HIGH)], [WELCOME.said_by("Ana")])
    assert [cue.speaker for cue in transcribe(path, settings=Settings(speakers=True))] == ["Ana", "Speaker 2"]


def test_a_run_reads_both_and_says_so(cut_short, play):
    script = Script([steps.transcribe(), answer()])
    result = play(script, video=cut_short)
    assert script.observation(1).endswith(
        "[2-6] Welcome aboard.\n[70-73] high high high\n[130-133] low low low"
    )
    assert LEFT_OUT in result.warnings and result.unread == []


def test_without_whisper_the_subtitles_are_read_and_the_rest_is_unread(cut_short, play, monkeypatch):
    def offline(*_):
        raise VideoLoopError("No network.")

    monkeypatch.setattr(recognisers, "load_whisper", offline)
    result = play(script := Script([steps.transcribe(), answer()]), video=cut_short)
    assert "Welcome aboard." in script.observation(1)
    assert [(gap.start, gap.end) for gap in result.unread] == [(6, 150)]
    assert "The speech from 6.0 s to 150.0 s could not be transcribed. No network." in result.warnings


def test_a_follow_up_keeps_the_words_of_a_run_that_stored_no_holes(cut_short, play):
    first = play(Script([steps.transcribe(end=5), answer()]), video=cut_short)
    stored = Path(first.run_dir, "inputs", "subtitles.json")
    subtitles = json.loads(stored.read_text())
    assert subtitles.pop("left_out") == [[6, 150]]
    stored.write_text(json.dumps(subtitles))
    play(script := Script([steps.transcribe(), answer()]), video=cut_short, follow=first.run_id)
    assert script.observation(1).endswith("talk.srt.\n[2-6] Welcome aboard.")


@pytest.mark.parametrize("released", [True, False])
def test_only_a_benchmarks_own_subtitles_stay_as_given(cut_short, tmp_path, provider, monkeypatch, released):
    monkeypatch.setattr("videoloop.evaluation.publish.can_plot", lambda: False)
    monkeypatch.setattr(
        "videoloop.evaluation.datasets.own.Sample", functools.partial(Sample, released_subtitles=released)
    )
    script = provider.script = Script([steps.transcribe(), answer("B")])
    quiz = write_quiz(tmp_path, [cut_short], subtitles=str(cut_short.with_suffix(".srt")))
    ran = CliRunner().invoke(main, ["eval", str(quiz), "--out", str(tmp_path / "out"), *provider.flags()])
    assert ran.exit_code == 0 and "Welcome aboard." in script.observation(1)
    assert ("high high" in script.observation(1)) != released


def test_the_papers_method_only_says_what_is_left_out(cut_short, whisper):
    cues, warnings = heard(cut_short, preset="paper")
    assert (cues, whisper.calls) == ([(2, "Welcome aboard.")], 0)
    assert "leaves out speech in 0:06-2:30" in warnings[0]


def with_tracks(folder, *tracks, options=()):
    inputs = [part for n, turns in enumerate(tracks) for part in ("-i", hum(folder / f"{n}.wav", 20, turns))]
    maps = [part for n in range(len(tracks)) for part in ("-map", n)]
    ffmpeg(*inputs, *maps, "-c", "copy", *options, folder / "call.mkv")
    return folder / "call.mkv"


ONE, OTHER = [(1, 5, LOW), (12, 15, LOW)], [(4, 9, HIGH)]
ONE_SAYS, OTHER_SAYS = [(1, "low low low low"), (12, "low low low")], (4, "high high high high high")


def test_each_side_of_a_call_is_heard_and_played(tmp_path, whisper):
    path = with_tracks(tmp_path, ONE, OTHER)
    assert heard(path) == (sorted([*ONE_SAYS, OTHER_SAYS]), [])
    assert heard(path, audio_track=2)[0] == [OTHER_SAYS]
    video = open_video(path, tmp_path / "cache")
    with AudioReader(video, audio_track(video, None, None)) as reader:
        assert min(reader.read(at, at + 1).samples.std() for at in (2, 7)) > 0.1


def test_a_mix_of_the_sides_is_not_heard_again(tmp_path, whisper):
    cues, warnings = heard(with_tracks(tmp_path, ONE, ONE + OTHER, OTHER))
    assert cues == sorted([*ONE_SAYS, OTHER_SAYS])
    assert warnings[0].startswith("Audio track 2 is not transcribed, only tracks 1, 3.")


@pytest.mark.parametrize(
    ("second", "options"),
    [
        ([(1, 6, HIGH), (12, 14, HIGH)], []),
        (OTHER, ["-metadata:s:a:1", "title=Director's Commentary"]),
        (OTHER, ["-metadata:s:a:0", "language=eng", "-metadata:s:a:1", "language=ger"]),
    ],
    ids=["dub", "commentary", "another language"],
)
def test_an_alternative_track_is_named_and_not_mixed_in(tmp_path, whisper, second, options):
    cues, warnings = heard(with_tracks(tmp_path, ONE, second, options=options))
    assert cues == ONE_SAYS and warnings[0].startswith("Audio track 2")


def test_a_sentence_that_both_microphones_caught_comes_once(tmp_path, whisper):
    path = with_tracks(tmp_path, [(1, 9, LOW), (16, 19, LOW)], [(8, 14, HIGH), (17, 20, LOW)])
    assert [start for start, _ in heard(path)[0]] == [1, 8, 16]


@pytest.mark.parametrize(
    ("odds", "asked", "expected"),
    [
        ({"en": 0.93, "fr": 0.003}, "fr", Doubt("en", is_sure=True)),
        ({"en": 0.6, "fr": 0.003}, "fr", Doubt("en", is_sure=False)),
        ({"cy": 0.85, "en": 0.1}, "en", None),
        ({"hi": 0.99, "ur": 0.001}, "ur", None),
    ],
)
def test_the_language_asked_for_yields_only_to_clear_evidence(odds, asked, expected):
    assert doubt_of(odds, asked) == expected


@pytest.mark.weights
def test_english_is_not_written_as_french(play):
    script = Script([steps.transcribe(), answer()])
    result = play(script, video=RECORDING, language="fr", whisper_model="tiny")
    assert SENTENCE in script.observation(1)
    assert any("speech in English, though French was asked for" in one for one in result.warnings)
