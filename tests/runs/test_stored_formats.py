"""What earlier releases stored still opens. These files are never regenerated."""

import json
import shutil

import pytest
from click.testing import CliRunner

from support.process import ROOT
from support.provider import http_error
from support.script import Script, analyze, answer, execute
from support.videos import read_time
from videoloop import RunFailed, RunPaused, build_graph, resume
from videoloop.cli import main
from videoloop.graph.checkpoints import open_checkpoints


def test_a_format_1_run_resumes_whole(provider, home):
    shutil.copytree(ROOT / "tests/data/run-format-1", home)
    script = provider.script = Script(
        [None] * 3 + [execute("print(open('note.txt').read())"), answer("B", (1, 2))]
    )
    result = resume("old", video=home / "video.mp4", base_url=provider.url)

    first = script.history[0]
    assert "Finding of step 3." in first.section("memory") and "leaves at nine" in first.section("steps")
    assert [read_time(image) for image in first.images] == [4]
    assert "kept" in script.observation(4)
    assert (result.answer, result.steps, result.evidence[0].seen, result.usage.calls) == ("Nine", 5, True, 10)


@pytest.fixture
def video(home):
    """Puts the runs `first`, `follow-up` and `paused` in the home folder."""
    return shutil.copytree(ROOT / "tests/data/more-runs-format-1", home) / "video.mp4"


def command(*arguments):
    ran = CliRunner().invoke(main, [*map(str, arguments), "--json"])
    assert ran.exit_code == 0, ran.stderr
    return json.loads(ran.stdout)


def test_stored_runs_are_listed_as_they_were_left(video):
    assert [
        (run["run_id"], run["status"], run["steps"], run["follows"]) for run in command("runs")["runs"]
    ] == [
        ("embedded", "interrupted", 2, None),
        ("paused", "paused", 2, None),
        ("follow-up", "interrupted", 1, "first"),
        ("first", "answered", 3, None),
    ]
    assert resume("first").answer == "Blue"


@pytest.mark.parametrize(
    ("run_id", "tools", "when", "shown_at", "note"),
    [
        ("first", ["analyze", "transcribe", "answer"], "20-24 s", "0:20–0:24", "The ferry leaves at nine."),
        ("paused", ["analyze", "transcribe"], "4-6 s", "0:04–0:06", "The ferry is blue."),
        ("follow-up", ["analyze"], "4-6 s", "0:04–0:06", "(Q1) The ferry is blue."),
        ("embedded", ["analyze", "transcribe"], "13 s", "0:13", "Seen: yellow tractor (match +2.0)"),
    ],
)
def test_a_stored_run_is_shown_and_reported(video, tmp_path, run_id, tools, when, shown_at, note):
    shown = command("show", run_id)
    assert [step["tool"] for step in shown["history"]] == tools and f"{when}: {note}" in shown["memory"]
    for moved in ([], ["--video", video]):
        command("report", run_id, "-o", tmp_path / "page.html", *moved)
        page = (tmp_path / "page.html").read_text()
        assert f"{shown_at}: {note}" in page and "0:30" in page and "data:image/webp" in page


def test_a_stored_pause_holds_until_it_is_approved(video, provider):
    script = provider.script = Script([None] * 3 + [answer("B", (20, 24))])
    with pytest.raises(RunPaused) as held:
        resume("paused", video=video, base_url=provider.url)
    assert (held.value.pause.step, held.value.pause.code, script.history) == (3, "print(6 * 7)", [])

    with pytest.raises(RunPaused) as next_pause:
        resume("paused", approve=True, step=3)
    assert "42" in script.observation(3) and next_pause.value.pause.before == "answer"
    result = resume("paused", approve=True, step=4)
    assert (result.answer, result.steps, result.evidence[0].seen, result.usage.calls) == ("Nine", 4, True, 8)


def test_a_stored_follow_up_resumes_with_what_it_inherited(video, provider):
    script = provider.script = Script(
        [None, analyze("Any gull?", timestamps=[3]), answer("A buoy", (20, 24))]
    )
    result = resume("follow-up", video=video, base_url=provider.url)

    first = script.history[0]
    assert "Which colour is the ferry?" in first.text and "(Q1) The ferry is blue." in first.section("memory")
    assert [read_time(image) for image in first.images] == [5, 12]
    assert "(Q1) A gull sits on the mast." in script.sent_to("orchestrator")[0].text
    assert (result.answer, result.steps, result.evidence[0].seen, result.unread) == ("A buoy", 3, True, [])


def test_a_stored_run_that_is_resumed_and_stopped_again_is_still_whole(video, provider, play, home):
    provider.script = Script([None, analyze(timestamps=[3]), http_error(400)])
    with pytest.raises(RunFailed):
        resume("follow-up", video=video, base_url=provider.url)
    record = json.loads((home / "runs/follow-up/run.json").read_text())
    assert (record["format"], record["first_format"]) == (3, 1)
    command("report", "follow-up", "-o", home / "page.html")
    assert "<ins>0:11–0:13: A red buoy floats by.</ins>" in (home / "page.html").read_text()

    script = provider.script = Script([None, None, answer("A buoy", (20, 24))])
    assert resume("follow-up", base_url=provider.url).evidence[0].seen
    assert BLUE in script.history[0].section("memory")
    play(script := Script([answer()]), "And?", video, follow="follow-up")
    assert BLUE in script.history[0].section("memory") and BUOY in script.history[0].section("memory")


def test_a_thread_that_an_app_checkpointed_goes_on_at_todays_format(video, provider, home):
    record = json.loads((path := home / "runs/follow-up/run.json").read_text())
    path.write_text(json.dumps(record | {"video": str(video), "app_objects": ["graph"]}))
    provider.script = Script([None, analyze(timestamps=[3]), answer("A buoy", (20, 24))])
    thread = {"configurable": {"thread_id": "run"}}
    with open_checkpoints(path.parent) as checkpointer:
        graph = build_graph(checkpointer=checkpointer, base_url=provider.url, folders=[home])
        output = graph.invoke(None, thread)
        state = graph.get_state(thread).values

    assert (output["answer"], output["evidence"][0]["basis"]) == ("A buoy", ["speech"])
    blue = state["memory"]["evidence"][0]
    assert (state["format"], blue["question"], blue["text"]) == (3, 1, "The ferry is blue.")


def test_reading_a_stored_run_needs_no_write(video, home, tmp_path, monkeypatch):
    def contents():
        return {path: path.read_bytes() for path in home.glob("runs/**/*") if path.is_file()}

    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr("videoloop.runs.store.FileLock.acquire", refuse)
    before = contents()
    assert command("show", "follow-up")["status"] == "interrupted"
    command("report", "follow-up", "-o", tmp_path / "page.html")
    assert contents() == before


BLUE = (
    "[E1] 4-6 s: (Q1) The ferry is blue. "
    "(from earlier/1/steps/001/observation.md) (keyframe earlier/1/steps/001/5s.jpg)"
)
NINE = "[E4] 20-24 s: (Q1) The ferry leaves at nine. (from earlier/1/steps/002/observation.md)"
BUOY = (
    "[E5] 11.5-13 s: (Q2) A red buoy floats by. "
    "(from earlier/2/steps/001/observation.md) (keyframe earlier/2/steps/001/12s.jpg)"
)


@pytest.mark.parametrize(
    ("run_id", "evidence", "keyframes"),
    [("first", [BLUE, NINE], [5]), ("paused", [BLUE, NINE], [5]), ("follow-up", [BLUE, BUOY], [5, 12])],
)
def test_a_stored_run_is_followed_up(video, play, run_id, evidence, keyframes):
    script = Script([analyze("Any gull?", timestamps=[3]), answer("Yes", (20, 24))])
    result = play(script, "Is there a bird?", video, follow=run_id)

    first = script.history[0]
    assert [line for line in first.section("memory").splitlines() if line.startswith("[E")] == evidence
    assert [read_time(image) for image in first.images] == keyframes
    assert "5 s: (Q1) A gull sits on the mast." in script.sent_to("orchestrator")[0].text
    assert (result.evidence[0].seen, result.unread) == (True, [])


def test_a_stored_transcript_page_gives_the_words_when_nothing_else_does(video, home, tmp_path):
    (home / "runs/first/inputs/subtitles.json").write_text("null")  # As for speech whose cache is gone.
    command("report", "first", "-o", tmp_path / "page.html")
    evidence = (tmp_path / "page.html").read_text().partition('id="step-1"')[0]
    assert "Welcome to the harbour." in evidence and "leaves at nine" not in evidence
