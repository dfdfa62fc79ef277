"""A home that an earlier release's server left when it was killed. It is never regenerated."""

import os
from pathlib import Path

import pytest

from support.script import Script, analyze, answer
from support.stored import STORED_AT, command, restore
from videoloop import resume
from videoloop.runs.store import Home
from videoloop.web.catalog import id_of

ANSWERED, GULL = "20270102-110625-e84115", "20270102-110627-dde068"
WAITING, WITHDRAWN = "20270102-110628-9689b3", "20270102-110628-1f88fb"


@pytest.fixture
def site(home, start, provider):
    restore("page-format-1", home)
    provider.script = Script([analyze(timestamps=[12]), answer("B", (11, 13))])
    site = start(folders=[])
    site.settle()
    return site


def test_the_upload_keeps_its_words_and_its_answer(site, home):
    video = id_of(home / "uploads/harbour.mp4")
    assert "harbour.mp4" in str(site.get("library"))
    assert "The ferry leaves at nine." in str(site.get(f"videos/{video}/words"))
    assert site.get(f"runs/{ANSWERED}")["answer"]["moments"][0]["basis"] == ["picture"]
    assert "A yellow ferry." in site.send("GET", f"runs/{ANSWERED}/report").text


def test_waiting_work_is_taken_over(site, provider):
    states = {run["id"]: run["state"] for run in site.get("runs")["runs"]}
    assert (states[ANSWERED], states[WAITING], states[GULL], len(states)) == (
        "answered", "answered", "interrupted", 5,
    )  # fmt: skip
    asked = provider.script.history[0]
    assert "When does it leave?" in asked.text and "(Q1) Finding of step 1." in asked.section("memory")
    assert resume(WAITING).answer == "Nine"

    assert [job["asked"]["question"] for job in site.jobs().values()] == ["Who is the captain?"]
    site.post(f"jobs/{WITHDRAWN}/retry")
    site.settle()
    assert site.get(f"runs/{WITHDRAWN}")["state"] == "answered"
    assert command("resume", GULL, "--base-url", provider.url)["steps"] == 2


def test_a_table_keeps_its_questions(home, start, monkeypatch):
    tables = restore("page-table-format-1", home) / "web/tables"
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "realpath", str)  # On macOS, /tmp is a link.
        stored = tables / f"{id_of(Path(STORED_AT, 'uploads'))}.txt"
    stored.rename(tables / f"{id_of(home / 'uploads')}.txt")
    assert start(folders=[]).get("tables")[0]["questions"] == ["Who speaks?", "Où est le bac ?"]


@pytest.mark.parametrize("name", ["later-runs-format-1", "runs-format-2"])
def test_runs_that_commands_stored_are_all_shown(name, home, start):
    site = start(folders=[restore(name, home)])
    own = {run.id for run in Home.at().runs() if not run.record().parent}
    assert {run["id"] for run in site.get("runs")["runs"]} == own
    assert all(site.get(f"runs/{one}")["question"] for one in own)
