"""One opened video: what is found, what is not, and what is never done twice."""

import dataclasses
import threading

import numpy as np
import pytest
from PIL import ImageDraw

from support.encoders import film
from support.videos import make_video
from videoloop.errors import InputError
from videoloop.index import build_sources, encoders, search_video, seconds_to_build
from videoloop.index.moments import peaks
from videoloop.media.cues import Cue
from videoloop.media.speech.recognise import Speech
from videoloop.media.transcript import SubtitleTranscript
from videoloop.media.video.probe import open_video

SCENES = [(10, 20, "red"), (30, 40, "black"), (130, 140, "blue", 0), (150, 156, "blue", 1), (250, 256, "red")]


def said(*lines):
    return SubtitleTranscript("test", tuple(Cue(start, start + 4, text) for start, text in lines))


WORDS = said((2, "Welcome to the harbour."), (100, "The ferry leaves at nine."), (200, "東京の天気は晴れ"))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return film(tmp_path_factory.mktemp("index") / "film.mp4", 260, SCENES)


@pytest.fixture
def video(path, tmp_path, stand_ins):
    return open_video(path, tmp_path)


def spans(moments):
    return [(moment.source, moment.start, moment.end) for moment in moments]


def test_each_source_finds_its_moment(video):
    first, second = search_video(video, WORDS, "something red")
    assert [first.start, first.end, second.start, second.end] == pytest.approx([10, 20, 250, 256], abs=1)
    assert (first.source, first.video) == ("picture", video.path) and 10 <= first.instant < 20

    (slide,) = search_video(video, WORDS, "revenues of Lisbon")
    assert (*spans([slide]), slide.text) == (("text", 150, 156), "Quarterly revenue / Lisbon 42")
    (speech,) = search_video(video, WORDS, "harbours")
    assert (*spans([speech]), speech.text) == (("speech", 2, 6), "Welcome to the harbour.")
    assert spans(search_video(video, WORDS, "天気")) == [("speech", 200, 204)]


def test_speech_is_found_by_its_meaning(video):
    assert spans(search_video(video, WORDS, "le bateau")) == [("speech", 100, 104)]


@pytest.mark.parametrize("query", ["a yellow car", "nine dancing penguins", '" OR * NEAR(', "?!", "\ud800"])
def test_what_is_not_there_finds_nothing(video, query):
    assert search_video(video, WORDS, query) == []


def test_weak_matches_can_be_asked_for(video):
    (moment,) = search_video(video, WORDS, "nine dancing penguins", strict=False, sources=["speech"])
    assert moment.start == 100 and moment.score < 0.5
    assert search_video(video, None, "yellow", strict=False, limit=1)[0].source == "picture"


def test_an_empty_query_is_refused(video):
    with pytest.raises(InputError, match="words or an image"):
        search_video(video, WORDS, " \n")


@pytest.mark.parametrize("start", [3, 3.5, 4, 4.5, 118.5, 119, 122])
def test_a_shot_of_two_seconds_is_found_wherever_it_falls(start, tmp_path, stand_ins):
    path = film(tmp_path / "v.mp4", 124 if start > 100 else 8, [(start, start + 2, "red")])
    (moment,) = search_video(open_video(path, tmp_path), None, "red", sources=["picture"])
    assert start <= moment.instant < start + 2


def test_a_long_scene_comes_as_moments_of_at_most_45_seconds(video):
    moments = sorted(spans(search_video(video, None, "green", start=41, end=129)))
    assert len(moments) == 2 and all(end - start <= 45 for _, start, end in moments)
    assert (moments[0][1], moments[1][2]) == pytest.approx((41, 129), abs=2)


def test_a_weaker_neighbour_is_the_edge_of_a_moment():
    times = np.array([0.0, 2, 4, 6, 30])
    found = peaks(times, times + 2, np.array([1.0, 3, 2.9, 1, 2]), margin=0.5)
    assert list(found) == [(1, 2, 6), (4, 30, 32)]


def test_repeats_and_blank_frames_cost_nothing(video, stand_ins):
    build_sources(video, None)
    assert stand_ins.seen == ["green", "red", "blue", "blue"]
    assert [rows[0] for rows in stand_ins.read] == ["Entropy", "Quarterly revenue"]


def test_a_slide_is_read_once_beside_a_speaker_who_moves(tmp_path, stand_ins):
    def paint(image, time):
        image.paste("blue", (0, 0, *image.size))
        ImageDraw.Draw(image).rectangle((120, 60, 180, 100), (60 if time < 10 else 130,) * 3)
        ImageDraw.Draw(image).rectangle((4 * time, 10, 4 * time + 20, 40), "white")

    video = open_video(make_video(tmp_path / "v.mp4", 20, fps=1, paint=paint, timed=False), tmp_path)
    assert spans(search_video(video, None, "entropy", sources=["text"])) == [("text", 0, 10)]
    assert len(stand_ins.read) == 2


def test_a_word_in_small_print_ranks_below_a_title(video, monkeypatch):
    monkeypatch.setattr("support.encoders.SLIDES", [["Lisbon", "and so on " * 200], ["Lisbon"]])
    found = search_video(video, None, "Lisbon")
    assert [(moment.start, moment.text) for moment in found] == [(150, "Lisbon"), (130, "Lisbon")]


def test_speech_that_dwells_on_a_word_comes_first(video):
    words = said((0, "A harbour."), (100, "The harbour."), (110, "Indeed."), (120, "Our harbour."))
    assert spans(search_video(video, words, "harbour")) == [("speech", 100, 124), ("speech", 0, 4)]


def test_a_phrase_comes_before_its_words_apart_even_beside_them(video):
    words = said((0, "A red pen is on the tape."), (20, "So much red tape."))
    assert spans(search_video(video, words, "red tape", sources=["speech"]))[0] == ("speech", 20, 24)


def test_one_word_of_a_query_is_enough_where_the_talk_comes_back_to_it(video):
    words = said((0, "A harbour."), (200, "The harbour."), (210, "What harbour?"), (220, "Our harbour."))
    assert spans(search_video(video, words, "harbour evaluation")) == [("speech", 200, 224)]
    aside = said((0, "A harbour."), (100, "The harbour."), (110, "What harbour?"), (120, "Our harbour."))
    assert [one.start for one in search_video(video, aside, "harbour evaluation")] == [100, 0]


def test_the_speaker_whom_a_query_names_comes_first(video):
    lines = [(0, "Grad A"), (100, "Grad B"), (200, "Grad C")]
    cues = tuple(Cue(start, start + 4, "I like the harbour.").said_by(who) for start, who in lines)
    for start, who in lines:
        asked = f"What did {who} say about the harbour?"
        assert search_video(video, SubtitleTranscript("test", cues), asked)[0].start == start


def test_a_range_is_indexed_and_searched_alone(video):
    whole = seconds_to_build(video, WORDS)
    assert min(whole.values()) > 0 and set(whole) == {"picture", "speech", "text"}
    (moment,) = search_video(video, WORDS, "red harbour", start=252)
    assert 252 <= moment.start < moment.end <= 257
    assert set(seconds_to_build(video, WORDS, start=240).values()) == {0}
    assert 0 < seconds_to_build(video, WORDS)["picture"] < whole["picture"]
    assert search_video(video, WORDS, "red", start=300) == []


def test_without_building_only_what_is_there_is_searched(video, stand_ins):
    assert spans(search_video(video, WORDS, "red harbour welcome", build=False)) == [("speech", 2, 6)]
    assert not (stand_ins.seen or stand_ins.embedded)
    build_sources(video, None, ["picture"], end=100)
    assert [moment.start < 20 for moment in search_video(video, WORDS, "red", build=False)] == [True]


def test_an_interrupted_build_goes_on_where_it_stopped(video, stand_ins):
    def stop(activity, fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_sources(video, None, ["picture"], progress=stop)
    stand_ins.seen.clear()
    assert build_sources(video, None, ["picture"]) and not build_sources(video, None, ["picture"])
    assert stand_ins.seen == ["green", "red"] and len(search_video(video, None, "red")) == 2


def test_two_builders_share_the_work(video, stand_ins):
    builders = [threading.Thread(target=build_sources, args=(video, WORDS)) for _ in range(2)]
    for builder in builders:
        builder.start()
    for builder in builders:
        builder.join()
    assert len(stand_ins.embedded) == 3 and stand_ins.seen.count("blue") == 2
    assert len(search_video(video, WORDS, "red", build=False)) == 2


@pytest.mark.parametrize("damage", [lambda content: b"", lambda content: content[:-9], lambda c: c[::-1]])
def test_a_damaged_index_is_rebuilt(video, damage):
    def look():
        return [search_video(video, WORDS, query) for query in ("red", "entropy", "bateau", "harbour")]

    before = look()
    for file in filter(lambda path: path.is_file(), (video.cache.folder / "index-v1").rglob("*")):
        file.write_bytes(damage(file.read_bytes()))
    assert look() == before and all(before)


def test_another_encoder_rebuilds_only_its_own_source(video, monkeypatch):
    build_sources(video, WORDS)
    monkeypatch.setattr(encoders, "PICTURES", dataclasses.replace(encoders.PICTURES, name="next"))
    assert [source for source, seconds in seconds_to_build(video, WORDS).items() if seconds] == ["picture"]


def test_sound_is_heard_once(tmp_path, stand_ins):
    video = open_video(film(tmp_path / "v.mp4", 4, [], audio=4), tmp_path)
    speech = Speech(video, model="tiny", language=None, track=None, models_cache=tmp_path)
    assert seconds_to_build(video, speech)["speech"] > 0
    assert [build_sources(video, speech, ["speech"]) for _ in range(2)] == [True, False]
    assert seconds_to_build(video, speech)["speech"] == 0
