"""With no key. A script stands in for the embedded model, which answers one video at a time."""

import pytest

from support.chat_model import ScriptedModel
from support.folder import QUESTION, read_and_answer, write_talk
from support.script import Script, answer
from videoloop import RunPaused, Settings, ask, resume
from videoloop.models.factory import ModelFactory


@pytest.fixture
def embedded(monkeypatch):
    script, played_by = Script(read_and_answer), ModelFactory._played_by
    monkeypatch.setattr("videoloop.models.factory.has_encoders", lambda: True)
    monkeypatch.setattr(
        ModelFactory,
        "_played_by",
        lambda self, _, *rest: played_by(self, ScriptedModel(script=script), *rest),
    )
    return script


def test_the_index_chooses_and_each_video_speaks_for_itself(embedded, talks, stand_ins):
    result = ask(talks, QUESTION)

    assert sorted(result.answer.splitlines()) == [
        "harbour/north.mp4: At nine.",
        "harbour/south.mp4: At noon.",
    ]
    assert {cited.video.name for cited in result.evidence} == {"north.mp4", "south.mp4"}
    assert (result.videos[-1].video.name, result.videos[-1].status) == ("bakery.mp4", "unopened")
    assert stand_ins.seen and not any("Not indexed" in warning for warning in result.warnings)
    assert result.usage.calls == len(embedded.history)


def test_a_video_that_the_question_names_comes_first_and_the_next_is_tried(embedded, talks):
    result = ask(talks, "In bakery.mp4, when does the ferry leave?")
    assert [one.status for one in result.videos] == ["not_found", "found", "unopened"]
    assert result.videos[0].video.name == "bakery.mp4"


def test_it_gives_up_after_three_videos(embedded, talks, minute):
    for number in range(4):
        write_talk(talks / f"buses/{number}.mp4", minute, f"Bus {number} is late.")
    result = ask(talks / "buses", "Which bus is late?")
    assert [one.status for one in result.videos] == ["not_found"] * 3 + ["unopened"]
    assert (result.found, result.answer) == (
        False,
        "The embedded model could not tell from 0.mp4, 1.mp4, 2.mp4.",
    )
    assert "also matched 1 video" in " ".join(result.warnings)


def test_with_options_only_the_videos_that_agree_are_cited(embedded, talks):
    reading = embedded.roles["policy"]
    embedded.roles["policy"] = lambda sent: (
        reading(sent) if sent.step == 1 else answer("B" if "noon" in sent.section("steps") else "A", (50, 54))
    )
    result = ask(talks, QUESTION, options=["Nine", "Noon"])

    best, other = result.videos[:2]
    assert result.answer == best.answer != other.answer
    assert [cited.video for cited in result.evidence] == [best.video]


def test_a_hint_reaches_the_videos_and_opens_the_one_that_it_names(embedded, talks):
    with pytest.raises(RunPaused) as paused:
        ask(talks, QUESTION, settings=Settings(pause_before_answer=True))
    asked = len(embedded.sent_to("policy"))
    with pytest.raises(RunPaused):
        resume(paused.value.run_id, hint="Try the bakery.")
    result = resume(paused.value.run_id, approve=True)

    assert result.videos[2].video.name == "bakery.mp4"
    assert all("Try the bakery." in sent.section("hints") for sent in embedded.sent_to("policy")[asked:])
