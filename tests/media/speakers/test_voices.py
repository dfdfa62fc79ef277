"""Telling speakers by voice: the clustering, the cache and the labels that cues get."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from support.script import Script, answer
from support.script import transcribe as read
from support.voices import HIGH, LOW, MIDDLE, hum, use_pitch_model
from videoloop import Settings, build_index, search, transcribe
from videoloop.cli import main
from videoloop.media.cues import Cue
from videoloop.media.speakers.model import DIMENSIONS
from videoloop.media.speakers.transcript import labelled
from videoloop.media.speakers.voices import Clusters, Turn
from videoloop.media.speech.sentences import joined
from videoloop.media.subtitles.export import write_srt

BY_VOICE = Settings(speakers=True)
TURNS = [(2, 8, LOW), (8, 14, HIGH), (116, 124, LOW), (200, 206, MIDDLE), (250, 256, HIGH), (258, 264, LOW)]
LABELS = [f"Speaker {number}" for number in (1, 2, 1, 3, 2, 1)]


@pytest.fixture
def model(monkeypatch):
    return use_pitch_model(monkeypatch)


@pytest.fixture
def meeting(tmp_path, model):
    cues = [Cue(start, end, f"The budget is item {n}.") for n, (start, end, _) in enumerate(TURNS)]
    (tmp_path / "meeting.srt").write_text(write_srt(cues))
    return hum(tmp_path / "meeting.wav", 270, TURNS)


def test_labels_hold_across_parts_and_are_found_once(meeting, model):
    for _ in range(2):
        printed = CliRunner().invoke(main, ["transcript", str(meeting), "--speakers", "--json"]).stdout
        assert [cue["speaker"] for cue in json.loads(printed)["cues"]] == LABELS
    assert model.seconds_heard == 270
    assert {cue.speaker for cue in transcribe(meeting)} == {None}


def test_search_and_the_index_use_the_labels(meeting, stand_ins):
    assert [build_index(meeting, settings=BY_VOICE)[0].status for _ in "12"] == ["indexed", "unchanged"]
    (moment,) = search(meeting, "budget", speaker="3", settings=BY_VOICE)
    assert (moment.start, moment.text) == (200, "Speaker 3: The budget is item 3.")


def test_only_the_asked_range_is_heard_and_its_voices_keep_their_labels(play, meeting, model):
    play(script := Script([read(), answer()]), video=meeting, speakers=True, start=245, end=266)

    assert model.seconds_heard == 21
    assert "Speaker 1: The budget is item 4.\n[258-264] Speaker 2: The" in script.observation(1)
    assert "Speaker 2 (6 s, first at 258 s)" in script.sent_to("policy")[0].section("memory")
    assert [cue.speaker[-1] for cue in transcribe(meeting, settings=BY_VOICE)] == list("212312")


def test_names_in_subtitles_outrank_voices(meeting, model):
    cues = [Cue(start, end, "Hello.", "Ana") for start, end, _ in TURNS]
    meeting.with_suffix(".srt").write_text(write_srt(cues))
    assert {cue.speaker for cue in transcribe(meeting, settings=BY_VOICE)} == {"Ana"}
    assert model.seconds_heard == 0


def test_without_a_voice_nobody_is_invented(meeting, minute, captions):
    assert {cue.speaker for cue in transcribe(hum(meeting, 270, []), settings=BY_VOICE)} == {None}
    events = []
    assert len(transcribe(minute, subtitles=captions, settings=BY_VOICE, on_event=events.append)) == 2
    assert "no sound" in events[-1].text


def test_recognised_speech_is_divided_where_the_voice_changes(tmp_path, model, monkeypatch):
    class Whisper:
        def words(self, *_):
            return [
                Cue(2 + n, 3 + n, f" {word}")
                for n, word in enumerate(["shall", "we", "vote", "no", "not", "yet."])
            ]

    monkeypatch.setattr("videoloop.media.speech.recognisers.load_whisper", lambda *_: Whisper())
    cues = transcribe(hum(tmp_path / "a.wav", 10, [(2, 5, LOW), (5, 8, HIGH)]), settings=BY_VOICE)
    assert [(cue.start, cue.end, cue.speaker, cue.text) for cue in cues] == [
        (2, 5, "Speaker 1", "shall we vote"),
        (5, 8, "Speaker 2", "no not yet."),
    ]


def test_a_rough_edge_of_a_turn_does_not_chip_a_word_off():
    words = [Cue(n / 2, n / 2 + 0.5, word) for n, word in enumerate([" I", " do", " object", "."])]
    turns = [Turn(0, 0.4, "A"), Turn(0.4, 1.5, "B"), Turn(1.5, 2, "A"), Turn(5, 6, None)]
    cue = joined(words)
    assert [one.text for one in labelled([cue, Cue(5, 6, "Hm.")], turns, {cue: words})] == [
        "B: I do object.",
        "Hm.",
    ]


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def test_voices_on_one_telephone_line_stay_apart():
    line, *people = unit((random := np.random.default_rng(0)).normal(size=(3, DIMENSIONS)))
    clusters = Clusters()
    clusters.add(
        unit(1.1 * line + np.repeat(people, 20, axis=0) + unit(random.normal(size=(40, DIMENSIONS))))
    )
    assert len(clusters.speakers()) == 2


def test_noisy_voices_stay_apart_through_hours_and_noises_make_no_speakers():
    random = np.random.default_rng(0)
    people, clusters = unit(random.normal(size=(6, DIMENSIONS))), Clusters()
    for part in range(30):
        present = random.choice(5, 60) if part != 25 else [5] * 15  # The sixth speaks once, and late.
        voices = people[present] + unit(random.normal(size=(len(present), DIMENSIONS)))
        clusters.add(unit(np.concatenate([voices, random.normal(size=(10, DIMENSIONS))])))
    cosines = clusters.speakers() @ people.T
    assert sorted(cosines.argmax(axis=1)) == list(range(6)) and cosines.max(axis=1).min() > 0.9
