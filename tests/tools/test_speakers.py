"""What the policy and memory are told of speakers, and finding names that were misheard."""

import pytest
from click.testing import CliRunner

from support.script import Script, answer, call, edit, transcribe
from videoloop import search
from videoloop import transcribe as transcript_of
from videoloop.cli import main
from videoloop.errors import InputError
from videoloop.media.cues import Cue
from videoloop.media.subtitles.export import write_vtt
from videoloop.runs.store import Home

LINES = [
    (2, "Marketing", "Young people want colour."),
    (6, "Ana Díaz", "Fewer buttons would be cheaper."),
    (10, "Marketing", "I object to that."),
    (14, "Ana Díaz", "Even Zangimou agreed."),
    (55, "Marketing", "Big buttons sell."),
]


@pytest.fixture(autouse=True)
def words_alone(monkeypatch):
    monkeypatch.setattr("videoloop.index.encoders.has_encoders", lambda: False)


@pytest.fixture
def meeting(minute, tmp_path):
    (video := tmp_path / "meeting.mp4").write_bytes(minute.read_bytes())
    video.with_suffix(".vtt").write_text(write_vtt([Cue(at, at + 3, text, who) for at, who, text in LINES]))
    return video


def find(**arguments):
    return call("search", thought="Find.", **arguments)


def offered(script):
    return [name for name, tool in script.sent_to("policy")[0].tools.items() if "speaker" in str(tool)]


def test_speakers_are_offered_only_where_there_are_some(play, meeting, captions):
    play(named := Script([answer()]), video=meeting)
    play(unnamed := Script([transcribe(speaker="Ana"), answer()]), subtitles=captions)
    play(paper := Script([answer()]), video=meeting, preset="paper", require_groundwork=False)

    assert sorted(offered(named)) == ["search", "transcribe"]
    assert "speaker's label" in named.sent_to("policy")[0].system
    for script in (unnamed, paper):
        assert offered(script) == [] and "[speakers]" not in script.sent_to("policy")[0].text
        assert all("speaker" not in sent.system for sent in script.history)
    assert "does not say who speaks" in unnamed.observation(1)


def test_memory_lists_the_speakers_and_keeps_their_names_for_a_follow_up(play, meeting):
    learned = {"op": "UPDATE", "section": "metadata", "id": "names", "text": "Marketing is Ben."}
    script = Script([transcribe(), answer()], orchestrator=lambda sent: edit(learned))
    first = play(script, video=meeting)
    play(later := Script([answer()]), video=meeting, follow=first.run_id)

    assert "[names]" in script.sent_to("orchestrator")[0].system
    for memory in (script.sent_to("policy")[1].section("memory"), later.history[0].section("memory")):
        assert "Marketing (9 s, first at 2 s); Ana Díaz (6 s, first at 6 s)." in memory
        assert "Marketing is Ben." in memory and "No names" not in memory


@pytest.mark.parametrize(("given", "kept"), [({}, True), ({"speakers": False}, False)])
def test_a_follow_up_keeps_the_speakers_setting_unless_it_is_turned_off(play, meeting, home, given, kept):
    first = play(Script([answer()]), video=meeting, speakers=True)
    second = play(Script([answer()]), video=meeting, follow=first.run_id, **given)

    assert Home(home).run(second.run_id).record().settings.speakers is kept


def test_tools_keep_to_one_speaker_and_only_those_words_can_be_cited(play, meeting):
    steps = [
        transcribe(speaker="marketing"),
        transcribe(query="buttons", speaker="Marketing"),
        find(query="object colour", speaker="Marketing"),
        transcribe(speaker="Ben"),
    ]
    cited = answer("No", (10, 13), (6, 9))
    result = play(script := Script([*steps, cited, cited]), video=meeting)

    assert all(
        "Marketing: " in script.observation(n) and "Ana" not in script.observation(n) for n in (1, 2, 3)
    )
    assert "1 of 3 lines by Marketing match" in script.observation(2)
    assert "The labels are: Marketing; Ana Díaz." in script.observation(4)
    assert {evidence.start: evidence.seen for evidence in result.evidence} == {10: True, 6: False}


def test_a_label_is_not_a_word_to_match(play, meeting):
    play(script := Script([transcribe(query="Marketing buttons"), answer()]), video=meeting)

    assert "0 of 5 lines match 'Marketing buttons', and 2 more with only some" in script.observation(1)
    assert search(meeting, "Marketing") == []
    assert all("buttons" in moment.text for moment in search(meeting, "Marketing buttons"))


def test_the_public_functions_keep_to_one_speaker(meeting, captions, minute):
    assert [cue.start for cue in transcript_of(meeting, speaker="ana diaz")] == [6, 14]
    assert [moment.start for moment in search(meeting.parent, "buttons", speaker="Ana")] == [6]
    with pytest.raises(InputError, match="The speakers are: Marketing; Ana Díaz"):
        search(meeting, "buttons", speaker="Ben")
    with pytest.raises(InputError, match="--speakers"):
        transcript_of(minute, subtitles=captions, speaker="Ana")


def test_the_papers_method_matches_no_near_spelling(play, meeting):
    script = Script([transcribe(query="Zhang Yimou"), answer()])
    play(script, video=meeting, preset="paper", require_groundwork=False)

    assert "0 of 5 lines match" in script.observation(1)


def test_a_misheard_name_is_found(play, meeting):
    play(script := Script([transcribe(query="Zhang Yimou"), answer()]), video=meeting)

    assert "Zangimou" in script.observation(1) and "near spellings" in script.observation(1)
    assert [moment.text for moment in search(meeting, "Zhang Yimou")] == ["Ana Díaz: Even Zangimou agreed."]


def test_a_long_line_keeps_its_speaker(play, meeting):
    meeting.with_suffix(".vtt").write_text(write_vtt([Cue(1, 50, "word " * 100, "Ana")]))
    play(script := Script([transcribe(), answer()]), video=meeting)
    assert script.observation(1).count("] Ana: word") == 2


@pytest.mark.parametrize("kind", ["srt", "vtt", "txt"])
def test_a_corrected_export_beside_the_video_is_used(meeting, kind):
    (other := meeting.with_stem("copy")).write_bytes(meeting.read_bytes())
    CliRunner().invoke(main, ["transcript", str(meeting), "-o", str(file := other.with_suffix(f".{kind}"))])
    corrected = file.read_text().replace("Zangimou", "Zhang Yimou").replace("Marketing", "Ben O'Neil")
    file.write_text(corrected, encoding="utf-16", newline="\r\n")

    assert [(cue.start, cue.end, cue.speaker, cue.text) for cue in transcript_of(other)] == [
        (at, at + 3, who.replace("Marketing", "Ben O'Neil"), text.replace("Zangimou", "Zhang Yimou"))
        for at, who, text in LINES
    ]
