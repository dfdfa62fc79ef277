"""An evaluation's page and its runs' reports, as a reader goes between them."""

import shlex

from click.testing import CliRunner
from markupsafe import Markup

from support.chromium import chromium, overflowing
from support.provider import http_error
from support.quiz import investigator, write_quiz
from videoloop.cli import main


def text_of(page):
    return Markup(page.read_text()).striptags()


def test_a_reader_finds_a_failure_and_its_command_works(evaluate, provider, minute, tmp_path, out):
    quiz = write_quiz(tmp_path, [minute], id="3")
    provider.script = investigator(forced=lambda sent: http_error(400))
    modes = ["--mode", "full", "--mode", "native"]
    assert evaluate(quiz, *modes)[1]["failed"] == 0
    assert "| modes  | question ids | cause" in (out / "summary.md").read_text()

    with chromium() as browser, browser.new_page() as tab:
        tab.goto((out / "index.html").as_uri())
        assert "Failed, in all modes 1 1 in native" in " ".join(tab.locator(".figures").inner_text().split())
        assert tab.locator("#failures td").first.inner_text().strip() == "id 3"
        for width in (320, 375, 800, 1280):
            tab.set_viewport_size({"width": width, "height": 700})
            assert overflowing(tab) == []

        tab.locator("#questions a.good").click()
        assert tab.locator(".grading").inner_text() == (
            "Right. “B” is the right answer to the question with id 3. Its evidence is at 0:10–0:14."
        )
        tab.get_by_text("Back to the evaluation").click()
        tab.locator("tr:target a.warn").click()
        copied = tab.locator(".command").inner_text()

    provider.script = investigator()
    variable, program, *arguments = shlex.split(copied)
    resumed = CliRunner().invoke(main, arguments, env=dict([variable.split("=", 1)]))
    assert (program, resumed.exit_code) == ("videoloop", 0)

    calls = len(provider.script.history)
    evaluate(quiz, *modes)
    (native,) = out.glob("reports/*-native-1.html")
    assert "Wrong. “B” is the right answer" in text_of(native)
    evaluate(write_quiz(tmp_path, [minute], id="3", answer="A"), *modes)
    assert "Right. “A” is the right answer" in text_of(native) and len(provider.script.history) == calls
