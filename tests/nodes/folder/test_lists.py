"""A list of videos is asked about, and searched, as a folder is."""

import pytest
from click.testing import CliRunner

from support.chat_model import ScriptedModel
from support.folder import QUESTION, FolderScript, combine, investigate, write_talk
from videoloop import RunPaused, Settings, resume, search, stream
from videoloop.cli import main
from videoloop.runs.store import Home


@pytest.fixture
def chosen(talks):
    """The folder that holds both also holds north.mp4, which would match."""
    return [talks / "harbour/south.mp4", str(talks / "bakery.mp4")]


def script():
    return FolderScript(investigate(1), combine("At noon.", (1, 50, 54)))


def test_only_its_videos_are_offered_in_its_order(ask_talks, talks, chosen):
    result = ask_talks(played := script(), video=[*chosen, chosen[0]])

    assert [(one.video, one.status) for one in result.videos] == [
        (talks / "harbour/south.mp4", "found"),
        (talks / "bakery.mp4", "unopened"),
    ]
    assert [cited.video for cited in result.evidence] == chosen[:1]
    assert "[1] harbour/south.mp4" in played.asked[0].text and "north" not in played.asked[0].text


def test_it_may_hold_folders_from_anywhere_and_can_be_streamed(talks, minute, tmp_path):
    write_talk(other := tmp_path / "elsewhere/east.mp4", minute, "The ferry leaves at ten.")
    model, settings = ScriptedModel(script=script()), Settings(index_wait=0)
    *_, result = stream((other, talks / "harbour"), QUESTION, model=model, settings=settings)
    assert [one.video.name for one in result.videos] == ["east.mp4", "north.mp4", "south.mp4"]
    assert result.videos[0].answer == "At ten."


def test_its_run_resumes_after_a_move_and_reports(ask_talks, talks, chosen, tmp_path):
    with pytest.raises(RunPaused):
        ask_talks(played := script(), video=chosen, run_id="two", pause_before_answer=True)
    moved, model = talks.rename(tmp_path / "moved"), ScriptedModel(script=played)
    with pytest.raises(ValueError, match="None of the question's videos is in"):
        resume("two", approve=True, video=tmp_path, model=model)
    result = resume("two", approve=True, video=moved, model=model)
    assert [one.video for one in result.videos] == [moved / "harbour/south.mp4", moved / "bakery.mp4"]
    assert [cited.video for cited in result.evidence] == [moved / "harbour/south.mp4"]

    page = tmp_path / "page.html"
    assert CliRunner().invoke(main, ["report", "two", "-o", str(page)]).exit_code == 0
    assert "leaves at noon" in page.read_text() and "north.mp4" not in page.read_text()


def test_it_can_be_followed_by_a_question_that_shares_a_video(ask_talks, talks, chosen):
    first = ask_talks(script(), video=chosen)
    second = ask_talks(played := script(), video=chosen[:1], follow=first.run_id)

    assert "At noon." in played.asked[0].section("earlier_questions")
    assert Home.at().run(second.videos[0].run_id).record().earlier[-1].run_id == first.videos[0].run_id
    with pytest.raises(ValueError, match="was not about these videos"):
        ask_talks(script(), video=[talks / "harbour/north.mp4"], follow=first.run_id)


@pytest.mark.parametrize(
    ("names", "message"),
    [([], "is empty"), (["bakery.mp4", "typo.mp4"], r"no file or folder .*typo"), (["bare"], "no video")],
)
def test_a_list_that_cannot_be_used_leaves_no_run(ask_talks, talks, names, message):
    (talks / "bare").mkdir()
    with pytest.raises(ValueError, match=message):
        ask_talks(script(), video=[talks / name for name in names])
    assert Home.at().runs() == []


def test_a_search_keeps_to_the_list_and_says_what_it_left_out(talks, chosen):
    found = search([*chosen, talks / "typo.mp4"], "ferry", sources=["speech"])

    assert found[0].video == chosen[0] and "north.mp4" not in {moment.video.name for moment in found}
    assert any("typo.mp4: Not searched" in warning for warning in found.warnings)
    with pytest.raises(ValueError, match="is empty"):
        search([], "ferry")
