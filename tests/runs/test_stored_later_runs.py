"""Runs about a folder, with a schema and of the embedded model, as an earlier release stored them."""

import pytest

from support.folder import FolderScript, combine, investigate
from support.script import Script, answer, call
from support.stored import command, restore
from videoloop import RunPaused, resume

pytestmark = pytest.mark.usefixtures("stored")


@pytest.fixture
def stored(home, stand_ins):
    return restore("later-runs-format-1", home)


def cited(result):
    return [(one.video.name, one.start, one.end, one.seen) for one in result.evidence]


def test_they_are_listed_as_they_were_left():
    listed = {run["run_id"]: (run["status"], run["steps"]) for run in command("runs")["runs"]}
    assert {run_id: state for run_id, state in listed.items() if not run_id[0].isdigit()} == {
        "folder": ("interrupted", 4),
        "folder-answered": ("answered", 4),
        "schema": ("paused", 1),
        "embedded-choice": ("answered", 3),
        "embedded-open": ("answered", 2),
        "embedded-not-found": ("answered", 3),
        "embedded-interrupted": ("interrupted", 1),
    }


@pytest.mark.parametrize(
    ("run_id", "text", "found", "evidence"),
    [
        ("folder-answered", "At nine.", True, [("north.mp4", 50, 54, True)]),
        ("embedded-choice", "Yellow", True, [("video.mp4", 10, 19, True)]),
        ("embedded-open", "nine (at 0:50 in the video)", True, [("video.mp4", 50, 54, True)]),
        ("embedded-not-found", "Nothing was seen or heard that answers this.", False, []),
    ],
)
def test_a_stored_answer_stays_as_it_was_given(run_id, text, found, evidence):
    result = resume(run_id)
    assert (result.answer, result.found, cited(result)) == (text, found, evidence)


@pytest.mark.parametrize(
    ("run_id", "tool", "words"),
    [
        ("folder", "investigate", "north.mp4"),
        ("folder-answered", "investigate", "At nine."),
        ("schema", "analyze", "The ferry is yellow."),
        ("embedded-choice", "analyze", "Seen here: Yellow"),
        ("embedded-open", "search", "The ferry leaves at nine."),
        ("embedded-not-found", "search", "Nothing was seen or heard"),
        ("embedded-interrupted", "search", "the picture may show it"),
    ],
)
def test_each_is_shown_and_reported(tmp_path, run_id, tool, words):
    assert tool in [step["tool"] for step in command("show", run_id)["history"]]
    command("report", run_id, "-o", tmp_path / "page.html")
    assert words in (tmp_path / "page.html").read_text()


@pytest.mark.defaults
def test_a_folder_goes_on_inside_its_second_video_and_repeats_nothing(provider, home):
    script = provider.script = FolderScript()
    result = resume("folder", video=home / "talks", base_url=provider.url)

    assert [sent.step for sent in script.videos.history] == [2]
    assert all(found in script.asked[0].section("findings") for found in ("At nine.", "At noon."))
    assert cited(result) == [("north.mp4", 50, 54, True), ("south.mp4", 50, 54, True)]
    assert (result.answer, result.steps, result.usage.calls) == ("At nine and at noon.", 6, 8)


def test_a_folder_is_followed_up(play, home):
    script = FolderScript(investigate(2), combine("Nine.", (2, 50, 54)))
    result = play(script, "And the first ferry?", home / "talks", follow="folder-answered", index_wait=0)

    assert "When does the ferry leave?" in script.asked[0].text and "At nine." in script.asked[0].text
    assert "(Q1)" in script.videos.history[0].section("memory")
    assert cited(result) == [("north.mp4", 50, 54, True)]


def test_a_held_answer_keeps_its_output_until_it_is_approved(provider):
    script = provider.script = Script([])
    with pytest.raises(RunPaused) as held:
        resume("schema", base_url=provider.url)
    result = resume("schema", approve=True, step=2, base_url=provider.url)

    assert held.value.pause.output == result.output == {"colour": "yellow", "hour": 9}
    assert (cited(result), script.history) == ([("video.mp4", 11, 13, True)], [])


def test_the_stored_schema_holds_for_the_next_answer(provider):
    hours = iter(["ten", 10])
    script = provider.script = Script(
        lambda sent: call(
            "answer", thought="So.", answer="Ten.", output={"colour": "red", "hour": next(hours)}
        )
    )
    with pytest.raises(RunPaused) as held:
        resume("schema", hint="Listen again.", base_url=provider.url)

    assert held.value.pause.output == {"colour": "red", "hour": 10}
    assert "The ferry is yellow." in script.sent_to("policy")[0].section("memory")


@pytest.mark.parametrize(
    ("run_id", "note", "span"),
    [
        ("schema", "The ferry is yellow.", (11, 13)),
        ("embedded-choice", "Answer from this frame: Yellow", (10, 14)),
        ("embedded-open", "The ferry leaves at nine.", (50, 54)),
    ],
)
def test_a_chat_model_follows_each_up(play, home, run_id, note, span):
    script = Script([answer("Yes", span)])
    result = play(script, "Are you sure?", home / "video.mp4", follow=run_id)

    assert note in script.history[0].section("memory")
    assert cited(result) == [("video.mp4", *span, True)]
