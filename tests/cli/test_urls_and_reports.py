"""URLs as the video, and reports, through each way in."""

import json

import pytest
from click.testing import CliRunner

from support.chat_model import ScriptedModel
from support.provider import http_error
from support.script import Script, analyze, answer, transcribe
from support.site import Site
from videoloop import RunFailed, build_graph, resume
from videoloop.cli import main
from videoloop.runs.store import Home


@pytest.fixture
def site(minute):
    with Site() as server:
        server.pages = {
            "/film.mp4": minute.read_bytes(),
            "/words.vtt": "WEBVTT\n\n00:01.000 --> 00:02.000\nMind the gap.\n",
            "/page": '<video src="/film.mp4"><track kind="subtitles" srclang="en" src="/words.vtt"></video>',
        }
        yield server


@pytest.fixture
def command(provider, minute):
    def run(script, *more, video=minute):
        provider.script = script
        return CliRunner().invoke(main, ["ask", *map(str, [video, "What?", *more]), *provider.flags()])

    return run


def test_a_url_is_fetched_and_its_signature_is_not_stored(site, play, command, home):
    site.pages["/hunter2/film.mp4"] = site.pages["/film.mp4"]
    url = f"{site.url}/hunter2/film.mp4?signature=hunter2"
    with pytest.raises(RunFailed):
        play(Script([analyze(timestamps=[5])]), video=url, run_id="web")
    assert command(Script([answer("yes")]), "--follow", "web", video=url).stdout.startswith("yes\n")
    assert not any(b"hunter2" in path.read_bytes() for path in home.rglob("*") if path.is_file())

    Home.at().clear_cache()
    model = ScriptedModel(script=Script([None, answer("again")]))
    with pytest.raises(ValueError, match=f"--video and its URL, {site.url}/.../film.mp4"):
        resume("web", model=model)
    assert resume("web", model=model, video=url).answer == "again"


def test_a_graph_fetches_only_if_its_owner_allows(site, tmp_path, monkeypatch):
    script = Script([transcribe(), answer()])
    owned = {"model": ScriptedModel(script=script), "folders": [tmp_path / "films"]}
    request = {"video": f"{site.url}/page", "question": "What?"}
    with pytest.raises(ValueError, match="does not fetch URLs"):
        build_graph(**owned).invoke(request)
    assert site.requests == []

    run_id = build_graph(**owned, allow_urls=True).invoke(request)["run_id"]
    assert "Mind the gap." in script.observation(1)
    monkeypatch.setenv("VIDEOLOOP_ALLOW_URLS", "1")
    assert build_graph(**owned).invoke(request | {"follow": run_id})["steps"] == 2
    with pytest.raises(ValueError, match=r"words\.vtt is a URL, and this must be a file"):
        build_graph(**owned).invoke(request | {"subtitles": f"{site.url}/words.vtt?key=hunter2"})


def test_a_report_is_written_for_a_failed_run_and_again_when_it_is_resumed(command, provider, tmp_path):
    page = tmp_path / "proof.html"
    script = Script([analyze("Any heron?", timestamps=[5]), http_error(401)])
    assert command(script, "--report", page, "--run-id", "one").exit_code == 1
    assert "Any heron?" in page.read_text()

    provider.script = Script([None, answer("A grey one")])
    ran = CliRunner().invoke(main, ["resume", "one", "--report", str(page)])
    assert "A grey one" in page.read_text() and ran.stderr.endswith(f"Report: {page}\n")


def test_a_follow_ups_report_has_only_its_own_steps(play, command, tmp_path):
    first = play(Script([analyze(thought="An old thought.", timestamps=[5]), answer()]))
    script = Script([analyze(thought="A new thought.", timestamps=[9]), answer()])
    command(script, "--follow", first.run_id, "--report", page := tmp_path / "proof.html")
    assert "A new thought." in page.read_text() and "An old thought." not in page.read_text()


def test_a_report_that_fails_does_not_cost_the_answer(command, tmp_path, monkeypatch):
    monkeypatch.setattr("videoloop.report.page.ReportPage.html", lambda *given: 1 / 0)
    ran = command(Script([answer("yes")]), "--report", tmp_path / "proof.html", "--json")
    assert (ran.exit_code, json.loads(ran.stdout)["answer"]) == (0, "yes")
    assert "The report was not written" in ran.stderr


def test_a_report_that_would_replace_an_input_is_refused_before_any_call(command, captions, tmp_path):
    before = captions.read_text()
    for place in (captions, tmp_path, "--json", captions / "proof.html"):
        assert command(script := Script(), "--subtitles", captions, "--report", place).exit_code == 1
        assert not script.history
    assert captions.read_text() == before


def test_a_reel_fetches_a_removed_download_again(site, play, tmp_path):
    play(Script([answer("yes", (1, 2))]), video=(url := f"{site.url}/film.mp4"), run_id="web")
    Home.at().clear_cache()
    reel = ["reel", "web", "-o", str(tmp_path / "reel.mp4")]
    assert f"{url} is no longer in the cache" in CliRunner().invoke(main, reel).stderr
    assert CliRunner().invoke(main, [*reel, "--video", url]).exit_code == 0


def test_a_result_shows_its_frames_in_a_notebook(play):
    shown = play(Script([analyze(timestamps=[5]), answer("<b>yes", (4, 6))]))._repr_html_()
    assert "&lt;b&gt;yes" in shown and "data:image/" in shown
