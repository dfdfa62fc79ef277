"""The policy's `search`, and the rule on how long it may index."""

import pytest

from support.encoders import film, go_offline
from support.script import Script, analyze, answer, call, transcribe
from videoloop import build_index
from videoloop.media.cues import Cue
from videoloop.media.subtitles.export import write_srt


def search(query, **arguments):
    return call("search", thought="Find it.", query=query, **arguments)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("film") / "film.mp4", 60, [(20, 26, "red"), (40, 46, "blue", 1)])


def test_a_picture_hit_is_a_lead_until_it_is_looked_at(play, stand_ins, video):
    unseen = play(script := Script([search("a red kite"), answer("Red", (21, 25))]), video=video)
    heading, hit, *_ = script.observation(1).splitlines()
    assert heading == "Searched 0-60 s: 1 moment for 'a red kite', best first."
    assert hit.startswith("- 20-26 s, best at ") and not unseen.evidence[0].seen

    looks = Script([search("a red kite"), analyze(timestamps=[22]), answer("Red", (21, 25))])
    assert play(looks, video=video).evidence[0].seen


def test_words_are_found_and_quoted_speech_counts_as_heard(play, stand_ins, video, captions):
    script = Script([search("ferry"), search("Lisbon"), answer("Nine", (50, 54), (41, 45))])
    result = play(script, video=video, subtitles=captions, index_wait=1000)
    assert "said: The ferry leaves at nine." in script.observation(1)
    assert "on screen: " in script.observation(2) and "Lisbon 42" in script.observation(2)
    assert [cited.seen for cited in result.evidence] == [True, False] and result.unread


def test_a_range_bounds_the_search_and_what_is_absent_finds_nothing(play, stand_ins, video):
    script = Script([search("red", start=30), search("a purple car"), search(" "), answer()])
    play(script, video=video, index_wait=1000)
    assert [script.observation(step) for step in (1, 2, 3)] == [
        "Searched 30-60 s: 0 moments for 'red'.",
        "Searched 0-60 s: 0 moments for 'a purple car'.",
        "The query is empty.",
    ]


def test_what_would_take_too_long_is_not_indexed_and_the_policy_is_told(play, stand_ins, video, captions):
    script = Script([search("the ferry"), answer()])
    result = play(script, video=video, subtitles=captions, index_wait=0)
    assert any("the pictures" in warning and "`videoloop index`" in warning for warning in result.warnings)
    assert "The ferry leaves" in script.observation(1)
    assert "not searched in full: the picture and text on screen" in script.observation(1)
    assert stand_ins.seen == stand_ins.read == []


def test_it_is_offered_once_there_is_something_to_search(play, stand_ins, video):
    def is_offered(**settings):
        play(script := Script([answer()]), video=video, **settings)
        return "search" in script.history[0].tools

    assert not is_offered(index_wait=0)
    play(Script([search("red"), answer()]), video=video)
    assert is_offered(index_wait=0)
    assert not is_offered(preset="paper", require_groundwork=False)


def test_a_model_that_cannot_be_downloaded_costs_only_its_source(
    play, stand_ins, monkeypatch, video, captions
):
    go_offline(monkeypatch)
    result = play(script := Script([search("ferry"), answer()]), video=video, subtitles=captions)
    assert "The ferry leaves" in script.observation(1) and "Not searched: the pictures" in script.observation(
        1
    )
    assert "Not searched: the pictures. Cannot download pictures." in result.warnings


def test_the_user_is_told_to_index_a_video_that_cannot_be_searched(play, stand_ins, video):
    def advice(**settings):
        result = play(Script([answer()]), video=video, index_wait=0, **settings)
        return [warning for warning in result.warnings if "`videoloop index`" in warning]

    assert advice()[0].startswith("The search tool is withheld")
    assert not advice(preset="paper", require_groundwork=False)
    build_index(video, sources=["picture"])
    assert not advice()


@pytest.fixture
def screens(tmp_path):
    lines = [
        "A touch screen is dear.",
        "Keep in touch.",
        "The screen is small.",
        "We want a touch",
        "screen.",
    ]
    (path := tmp_path / "screens.srt").write_text(
        write_srt([Cue(5 * at, 5 * at + 5, line) for at, line in enumerate(lines)])
    )
    return path


def test_each_line_of_a_passage_has_its_time(play, stand_ins, video, screens):
    play(script := Script([search("screen"), answer()]), video=video, subtitles=screens)
    assert script.observation(1).splitlines()[1:5] == [
        "- 0-25 s, said:",
        "[0] A touch screen is dear.",
        "[5] Keep in touch.",
        "[10] The screen is small.",
    ]


def test_lines_with_only_some_of_the_words_are_counted_apart(play, video, screens):
    play(script := Script([transcribe(query="touch screen"), answer()]), video=video, subtitles=screens)
    assert "2 of 5 lines match 'touch screen', and 3 more with only some" in script.observation(1)
