"""A folder's run as a page."""

import pytest
from click.testing import CliRunner

from support.folder import FolderScript, combine, investigate
from support.script import Script, answer, transcribe
from videoloop import RunPaused
from videoloop.cli import main
from videoloop.runs.store import Home


@pytest.fixture
def report(tmp_path):
    def write(*flags):
        path = tmp_path / "page.html"
        ran = CliRunner().invoke(main, ["report", "ferries", "-o", str(path), *flags], catch_exceptions=False)
        assert ran.exit_code == 0, ran.stderr
        return path.read_text()

    return write


def test_each_moment_comes_from_its_own_video_while_that_can_be_had(ask_talks, talks, report):
    (talks / "harbour/z<b>.mp4").write_text("text")
    result = ask_talks(FolderScript(), run_id="ferries")
    assert result._repr_html_().count("<img") == 2 and "south.mp4" in result._repr_html_()

    moved = talks.rename(talks.with_name("moved"))
    assert "There is no clip: north.mp4 is no longer" in report()
    page = report("--video", str(moved))
    north, south = page.partition('id="videos"')[0].split('class="moment card"')[1:]
    assert "harbour/north.mp4" in north and "leaves at nine" in north and "<video" in north
    assert "harbour/south.mp4" in south and "leaves at noon" in south and "<video" in south
    videos = page.partition('id="videos"')[2]
    assert f"videoloop report {result.videos[1].run_id}" in videos and "bakery.mp4" in videos
    assert "z&lt;b&gt;.mp4" in videos and "z<b>" not in page and "2 of 4" in page

    Home.at().run(result.videos[0].run_id).remove()
    page = report("--video", str(moved))
    assert "run is gone" in page and page.count("<video") == 1


def test_a_paused_run_shows_the_answer_that_waits(ask_talks, report):
    videos = Script([transcribe(), answer("Nine.", (50, 54))])
    script = FolderScript(investigate(2), combine("Perhaps nine.", (2, 50, 54)), videos=videos)
    with pytest.raises(RunPaused):
        ask_talks(script, run_id="ferries", pause_before_answer=True, start=30)
    page = report()
    assert "Perhaps nine." in page and "Proposed evidence" in page and "0:30 onwards" in page
    assert "Step 4 waits for a person" in page
