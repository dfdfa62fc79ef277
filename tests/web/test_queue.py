"""Slow work waits its turn, can be stopped, and outlasts the server."""

import json
import shutil
import signal
import socket
import threading

import httpx
import pytest
from click.testing import CliRunner

from support import process
from support.encoders import film
from support.folder import lock
from support.process import wait_until
from support.script import Reply, Script, analyze, answer
from videoloop.cli import main
from videoloop.media.cues import Cue
from videoloop.media.subtitles.export import write_srt
from videoloop.media.video.cache import has_fingerprint
from videoloop.runs.store import Home
from videoloop.web.catalog import id_of
from videoloop.web.server import stored_token


@pytest.fixture
def gate(provider):
    """Every run waits in its first look until this is set."""
    opened = threading.Event()
    steps = [analyze(timestamps=[5]), answer("A boat", (4, 6))]
    provider.script = Script(steps, analyst=lambda sent: opened.wait(120) and Reply("A boat."))
    yield opened
    opened.set()


def test_questions_past_the_limit_wait_and_can_be_withdrawn(video, site, gate, provider):
    runs = [site.ask(video, f"Question {number}?") for number in range(5)]
    wait_until(lambda: len(provider.script.sent_to("analyst")) == 3)
    jobs = site.jobs()
    assert [(jobs[run]["state"], jobs[run]["ahead"]) for run in runs[2:]] == [
        ("running", 2), ("queued", 3), ("queued", 4),
    ]  # fmt: skip
    assert [frame["time"] for frame in jobs[runs[0]]["frames"]] == [5]

    site.post("jobs/stop", ids=[runs[0], runs[4]])
    gate.set()
    site.settle()
    states = {run["id"]: run["state"] for run in site.get("runs")["runs"]}
    assert [states.get(run) for run in runs] == ["interrupted", "answered", "answered", "answered", None]
    assert site.jobs()[runs[4]]["asked"]["question"] == "Question 4?"

    site.post(f"runs/{runs[0]}/resume"), site.post(f"jobs/{runs[4]}/retry")
    site.settle()
    assert [run["state"] for run in site.get("runs")["runs"]] == ["answered"] * 5
    assert len(provider.script.sent_to("analyst")) == 5  # The stopped run kept the look that it had paid for.


def test_a_run_that_is_stopped_in_its_first_step_shows_what_it_has_paid(video, site, provider):
    go_on = threading.Event()
    provider.script = Script(lambda sent: go_on.wait(120) and analyze(timestamps=[5]))
    run = site.ask(video)
    wait_until(lambda: provider.script.history)
    site.post("jobs/stop", ids=[run])
    wait_until(lambda: site.jobs()[run]["state"] == "stopping")
    go_on.set()
    site.settle()

    assert site.get(f"runs/{run}")["usage"]["input_tokens"] > 0


def test_a_server_that_is_stopped_names_the_runs_that_it_cut_short(video, site, gate, provider, capsys):
    run = site.ask(video)
    wait_until(lambda: provider.script.sent_to("analyst"))
    site.close()

    said = capsys.readouterr().err
    assert "may still be charged" in said and f"videoloop resume {run}" in said


def test_a_killed_server_loses_nothing(folder, video, start, gate, provider):
    server = process.start("serve", folder, "--no-browser", "--port", 0, "--json", *provider.flags())
    try:
        url = httpx.URL(json.loads(server.stdout.readline())["url"])
        ask = url.copy_with(path=f"/api/videos/{id_of(video)}/questions")
        with httpx.Client(trust_env=False, timeout=120) as client:
            assert url.host == "127.0.0.1" and "<title>VideoLoop" in client.get(url).text
            runs = [client.post(ask, json={"question": "What?"}).json()["id"] for _ in range(4)]
        wait_until(lambda: len(provider.script.sent_to("analyst")) == 3)
        assert not start().jobs()  # A second server leaves a living one's work alone.
    finally:
        server.send_signal(signal.SIGKILL)
        server.communicate()
    gate.set()
    assert url.params["token"] == stored_token(Home.at())

    elsewhere = start(folders=[])
    assert not elsewhere.jobs()
    elsewhere.close()
    site = start()
    site.settle()
    assert [site.get(f"runs/{run}")["state"] for run in runs] == [*["interrupted"] * 3, "answered"]
    site.post(f"runs/{runs[0]}/resume")
    site.settle()
    assert site.get(f"runs/{runs[0]}")["answer"]["moments"][0]["basis"] == ["picture"]


def test_search_never_waits_for_the_index_which_stops_and_goes_on(folder, start, stand_ins, monkeypatch):
    video = film(folder / "long.mp4", 250, [(20, 26, "red"), (242, 248, "red")], fps=1)
    reached, go_on, read = threading.Event(), threading.Event(), stand_ins.images
    monkeypatch.setattr(stand_ins, "images", lambda jpegs: reached.set() or (go_on.wait(120) and read(jpegs)))
    site = start()

    def found():
        reply = site.get("search", words="red", source="picture")
        return sorted(round(moment["start"], -1) for moment in reply["moments"]), len(reply["unindexed"])

    site.post("jobs", lane="index", ids=[id_of(folder)])
    reached.wait(120)
    assert found() == ([], 1)
    site.post("jobs/stop", ids=list(site.jobs()))
    go_on.set()
    site.settle()
    assert found() == ([20], 1)

    site.post("jobs", lane="index", ids=[id_of(video)])
    site.settle()
    assert found() == ([20, 240], 0)


def test_search_counts_every_occurrence(folder, video, site, stand_ins):
    lines = [Cue(at, at + 1, "The ferry is late." if at % 10 else "Ferries!") for at in range(30)]
    video.with_suffix(".srt").write_text(write_srt(lines))
    reply = site.get("search", words="ferry", all="true")
    assert reply["count"] == 30 and [moment["start"] for moment in reply["moments"]] == list(range(30))
    assert site.get("search", words='"ferries"', all="true")["count"] == 3


def test_search_reads_only_so_much_of_a_new_library(folder, video, site, stand_ins, monkeypatch):
    monkeypatch.setattr("videoloop.web.search_routes._QUICK_TO_OPEN_BYTES", 1.5 * video.stat().st_size)
    unread = shutil.copy(video, folder / "later.mp4")

    assert len(site.get("search", words="red")["unindexed"]) == 2
    assert [has_fingerprint(path, Home.at().cache) for path in (video, unread)] == [True, False]


def test_a_file_that_cannot_be_indexed_says_why_and_stops_no_other(folder, video, start, stand_ins):
    (folder / "broken.mp4").write_text("Not a video.")
    site = start()
    site.post("jobs", lane="index", ids=[id_of(folder)])
    site.settle()

    assert ["not a video" in job["error"] for job in site.jobs().values()] == [True]
    assert site.get(f"videos/{id_of(video)}")["seconds_to_index"] == {"picture": 0, "text": 0}


def test_first_use_names_the_model_and_its_downloads(start, monkeypatch):
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    about = start(model="local").get("readiness")
    needed = {download["needed_for"]: download["name"] for download in about["downloads"]}

    assert about["model"] == "local"
    assert "SmolVLM2" in needed["question"] and needed["transcribe"] == "openai/whisper-small"


def test_the_command_names_a_wrong_folder_or_port(video, folder):
    def error(*arguments):
        ran = CliRunner().invoke(main, ["serve", "--no-browser", *map(str, arguments)])
        assert ran.exit_code == 1
        return ran.stderr

    assert "There is no folder" in error(folder / "missing")
    assert "Give its folder" in error(video)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another with --port" in error(folder, "--port", taken.getsockname()[1])


def test_the_library_and_a_search_say_what_they_leave_out(folder, video, site, stand_ins, monkeypatch):
    (folder / "broken.mp4").write_text("Not a video.")
    locked = lock(folder / "locked", monkeypatch)

    assert site.get("library")["folders"][0]["warnings"] == [locked]
    first, broken = site.get("search", words="red")["warnings"]
    assert first == locked and "broken.mp4: Not searched." in broken
