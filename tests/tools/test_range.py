"""A question about part of a video."""

import json

import pytest
from click.testing import CliRunner
from langgraph.checkpoint.memory import InMemorySaver

from support.chat_model import ScriptedModel
from support.script import Script, analyze, answer, call, look_forever, transcribe
from support.videos import make_video, read_time
from videoloop import build_graph
from videoloop.cli import main
from videoloop.index.pictures import picture_store
from videoloop.media.frames.decoding import decode
from videoloop.media.speech.recognise import Speech
from videoloop.media.video.probe import open_video


def times_shown(script):
    return {read_time(image) for sent in script.history for image in sent.images}


@pytest.mark.parametrize(
    "look",
    [{}, {"start": 0, "end": 600}, {"sampling": "distinct"}, {"timestamps": [5, 25, 55]}],
    ids=["default", "wider", "distinct", "timestamps"],
)
def test_only_frames_of_the_range_are_shown(play, look):
    script = Script([analyze(**look), answer()])
    play(script, start=20, end="0:40")

    assert 20 <= min(times_shown(script)) <= max(times_shown(script)) <= 40
    assert "only about 20-40 s of the video" in script.history[0].text
    assert "execute" not in script.history[0].tools


def test_native_mode_keeps_to_the_range(play, captions):
    script = Script()
    play(script, mode="native", start=40, subtitles=captions)

    assert 40 <= min(times_shown(script)) < 42 and max(times_shown(script)) > 58
    assert "ferry" in script.history[0].text and "harbour" not in script.history[0].text


def test_no_tool_shows_words_from_outside(play, captions, stand_ins):
    steps = [
        transcribe(),
        transcribe(query="harbour"),
        call("search", query="Welcome"),
        analyze(timestamps=[6]),
    ]
    script = Script([*steps, transcribe(end=5), answer()])
    result = play(script, start=6, subtitles=captions)

    assert "[50-54] The ferry leaves at nine." in script.observation(1)
    assert script.observation(5) == "That is outside the range that the question is about, 6-60 s."
    assert not any("Welcome to" in sent.text for sent in script.history)
    assert result.unread == [] and "Unread: none." in script.history[-1].section("memory")


def test_only_the_range_is_recognised_and_indexed(play, tmp_path, home, stand_ins, monkeypatch):
    heard = []
    monkeypatch.setattr(
        Speech, "_sentences", lambda self, audio, side, sound, progress: heard.append(sound.start) or []
    )
    video = make_video(tmp_path / "long.mp4", 480, fps=1, audio=1)
    script = Script([transcribe(), call("search", query="red"), answer()])
    play(script, video=video, start=250, end=300, index_wait=1000)

    assert len(heard) == 1 and 230 < heard[0] <= 240
    assert picture_store(open_video(video, home / "cache")).missing(0, 480) == [
        (0, 120),
        (120, 240),
        (360, 480),
    ]


def test_a_survey_decodes_little_beyond_the_range(play, tmp_path, monkeypatch):
    decoded = []

    def watched(reader, spots, *more):
        decoded.extend(map(reader.label, spots))
        return decode(reader, spots, *more)

    for user in ("shots", "cuts"):
        monkeypatch.setattr(f"videoloop.media.frames.{user}.decode", watched)
    video = make_video(tmp_path / "long.mp4", 300, fps=1)
    play(Script([analyze(sampling="distinct"), answer()]), video=video, start=101, end=129)
    assert 96 <= min(decoded) <= 101 and 129 <= max(decoded) <= 135

    play(script := Script([analyze(sampling="distinct"), answer()]), video=video)
    assert min(times_shown(script)) < 50 and max(times_shown(script)) > 250


def test_citations_are_cut_to_the_range_or_sent_back(play):
    script = Script([analyze(timestamps=[21]), answer("A", (2, 4)), answer("A", (10, 22), (39, 50))])
    result = play(script, start=20, end=40)

    assert "Cite only the range that the question is about, 20-40 s." in script.sent_to("policy")[2].text
    assert [(one.start, one.end, one.basis) for one in result.evidence] == [
        (20, 22, ["picture"]),
        (39, 40, []),
    ]


def test_a_forced_answer_loses_citations_from_outside(play):
    script = Script(look_forever, forced=lambda sent: answer("A", (2, 4), (25, 26)))

    assert [one.start for one in play(script, start=20, max_steps=1).evidence] == [25]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"start": 30, "end": 30}, "must end after it starts"),
        ({"end": 0}, "must end after it starts"),
        ({"start": "1:00:00"}, "starts at 1:00:00, but the video ends at 1:00"),
        ({"start": "soon"}, "'soon' is not a time"),
        ({"start": -1}, "greater than or equal to 0"),
        ({"end": "nan"}, "end: "),
    ],
)
def test_a_bad_range_is_refused(play, home, given, cause):
    with pytest.raises(ValueError, match=cause):
        play(Script(), **given)
    assert not (home / "runs").exists()


def test_a_threads_next_question_has_its_own_range(minute):
    script = Script([answer()])
    graph = build_graph(model=ScriptedModel(script=script), checkpointer=InMemorySaver())
    for more in ({"start": "0:20", "end": ""}, {}):
        graph.invoke(
            {"video": str(minute), "question": "What?", **more}, {"configurable": {"thread_id": "1"}}
        )

    assert ["only about 20-60 s" in sent.text for sent in script.history] == [True, False]


def test_the_command_takes_clock_times_and_evidence_says_how_it_is_known(provider, minute, captions):
    provider.script = Script(
        [transcribe(), analyze(timestamps=[40, 54]), answer("A", (40, 41), (50, 51), (53, 54))]
    )
    asked = ["ask", str(minute), "What?", "--start", "0:00:30", "--subtitles", str(captions), "--json"]
    evidence = json.loads(CliRunner().invoke(main, [*asked, *provider.flags()]).stdout)["evidence"]

    assert [one["basis"] for one in evidence] == [["picture"], ["speech"], ["picture", "speech"]]
    assert {one["video"] for one in evidence} == {str(minute)}
