"""A folder's run on the command line."""

import json

import pytest
from click.testing import CliRunner

from support.folder import QUESTION, FolderScript
from support.provider import http_error
from videoloop.cli import main
from videoloop.runs.store import Home


def videoloop(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def stopped(provider, talks, one_at_a_time):
    """Run `ferries` failed inside its second video."""
    script = FolderScript()
    provider.script = lambda sent: http_error(401) if script.calls == 5 else script(sent)
    flags = [*provider.flags(), "--index-wait", 0, "--keep-prompts"]
    ran = videoloop("ask", talks, QUESTION, "--run-id", "ferries", *flags)
    provider.script = script
    return ran


def test_a_stopped_run_is_shown_kept_and_resumed_as_one(stopped):
    assert "harbour/south.mp4: " in stopped.stderr and stopped.stderr.endswith("videoloop resume ferries\n")
    shown = videoloop("show", "ferries").stdout
    assert "Found in: harbour/north.mp4\nUnfinished: harbour/south.mp4\nNot opened: bakery.mp4" in shown
    videos = json.loads(videoloop("show", "ferries", "--json").stdout)["videos"]
    assert [one["status"] for one in videos] == ["found", "opened", "unopened"]
    assert videoloop("remove", "--finished").stdout == ""

    assert videoloop("resume", "ferries").stdout.splitlines()[:5] == [
        "At nine and at noon.",
        "  harbour/north.mp4  0:50-0:54  proof (heard)",
        "  harbour/south.mp4  0:50-0:54  proof (heard)",
        "Found in: harbour/north.mp4, harbour/south.mp4",
        "Not opened: bakery.mp4",
    ]
    history = json.loads(videoloop("show", "ferries", "--json").stdout)["history"]
    assert [(step["step"], step["tool"]) for step in history] == [(1, "investigate"), (6, "answer")]
    assert "<findings>" in videoloop("show", "ferries", "--step", 6).stdout
    first, second, third = videoloop("runs").stdout.splitlines()
    assert first.endswith(QUESTION) and second.endswith("north.mp4, for ferries") and "south.mp4" in third
    assert "one video's run" in videoloop("reel", "ferries").stderr

    assert videoloop("remove", "ferries", videos[0]["run_id"]).stdout == "Removed run ferries\n"
    assert not list(Home.at().path.glob("runs/*"))
