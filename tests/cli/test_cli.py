"""The command line."""

import json
import subprocess
import sys
from typing import get_args

import pytest
from click.testing import CliRunner

from support.provider import http_error
from support.script import Script, analyze, answer
from videoloop import Settings
from videoloop.cli import flags, main
from videoloop.models.factory import default_model
from videoloop.runs.store import Home
from videoloop.settings import WhisperModel


def videoloop(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def ask(provider, minute):
    def run(script, *more):
        provider.script = script
        return videoloop("ask", minute, "Which colour?", *provider.flags(), *more)

    return run


def test_progress_goes_to_stderr_and_the_answer_to_stdout(ask):
    ran = ask(
        Script([analyze(timestamps=[5]), answer("B", (4, 6), (50, 55))]),
        "--option",
        "Red",
        "--option",
        "Blue",
    )

    assert "on openai:gpt-5.5 at http://127.0.0.1" in ran.stderr.splitlines()[0]
    assert "1  analyze 1 frame" in ran.stderr and "memory" in ran.stderr and "3,300 tokens" in ran.stderr
    assert ran.stdout.splitlines()[:3] == [
        "B. Blue",
        "  0:04-0:06  proof",
        "  0:50-0:55  proof (unconfirmed)",
    ]
    assert "Note: Where a moment is unconfirmed, the run saw no frame and read no words." in ran.stdout


def test_json_is_one_object(ask, home, minute):
    printed = json.loads(ask(Script([answer("Blue", (4, 6))]), "--json", "--run-id", "one").stdout)
    usage = printed.pop("usage")

    assert printed == {
        "run_id": "one",
        "status": "answered",
        "answer": "Blue",
        "leads": [],
        "choice": None,
        "evidence": [
            {"start": 4, "end": 6, "note": "proof", "seen": False, "basis": [], "video": str(minute)}
            | {"support": None, "reason": None}
        ],
        "complete": None,
        "coverage": {"frames": 0, "longest_gap": 60},
        "asked_range": {"start": 0, "end": 60},
        "files": [],
        "found": True,
        "output": None,
        "videos": [],
        "steps": 1,
        "run_dir": str(home / "runs/one"),
        "unread": [],
        "warnings": [],
    }
    assert usage["calls"] == usage["roles"]["policy"]["calls"] == 1


def test_a_failed_run_is_listed_shown_resumed_and_removed(ask, provider, home):
    failed = ask(Script([analyze(timestamps=[5]), http_error(401, "No.")]), "--json", "--run-id", "one")
    assert (failed.exit_code, json.loads(failed.stdout)["run_id"]) == (1, "one")
    assert failed.stderr.endswith("Check the API key.\nContinue with: videoloop resume one\n")

    assert videoloop("runs").stdout.split() == ["one", "failed", "1", "step", "Which", "colour?"]
    assert "Finding of step 1." in videoloop("show", "one").stdout
    assert "HTTP 401" in videoloop("show", "one").stdout
    assert videoloop("remove", "--finished").stdout == ""

    provider.script = Script([None, answer("Blue")])
    assert videoloop("resume", "one").stdout.startswith("Blue\n")
    shown = json.loads(videoloop("show", "one", "--json").stdout)
    assert (shown["answer"], [step["tool"] for step in shown["history"]]) == ("Blue", ["analyze", "answer"])

    assert videoloop("remove", "--finished", "--cache").exit_code == 0
    assert [path for path in home.rglob("*") if path.is_file()] == []


def test_a_run_in_progress_is_not_removed(ask):
    ask(Script([answer()]), "--run-id", "busy")
    with Home.at().run("busy").locked():
        assert "already running" in videoloop("remove", "busy").stderr
        assert "in use by run busy" in videoloop("remove", "--cache").stderr
    assert videoloop("show", "busy").exit_code == 0


def test_a_run_from_a_newer_version_is_named_and_hides_no_other(ask, home):
    for name in ("old", "new"):
        ask(Script([answer()]), "--run-id", name)
    (home / "runs/new/run.json").write_text('{"format": 99}')
    listed = videoloop("runs", "--json")
    assert [row["run_id"] for row in json.loads(listed.stdout)["runs"]] == ["old"]
    assert "newer VideoLoop" in listed.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ["ask", "absent.mp4", "What?", "--model", "openai:x", "--base-url", "http://127.0.0.1:9"],
            "absent.mp4",
        ),
        (["ask", "a.mp4", "What?", "--model", "gpt"], "--model: 'gpt' is not google_genai:NAME"),
        (["ask", "a.mp4", "What?", "--model", "openai:x"], "Set OPENAI_API_KEY"),
        (["ask", "a.mp4", "What?", "--max-steps", "0"], "--max-steps: "),
        (["ask", "a.mp4", "What?", "--max-steps", "few"], "not a valid integer"),
        (["resume", "absent"], "There is no run 'absent'"),
        (["show", "../.."], "cannot be a run id"),
    ],
)
def test_a_refusal_is_one_plain_message(arguments, message):
    ran = videoloop(*arguments, "--json")
    assert ran.exit_code != 0 and message in ran.stderr and "videoloop resume" not in ran.stderr
    assert message in json.loads(ran.stdout)["error"]


def test_a_models_text_cannot_drive_the_terminal(ask):
    ran = ask(Script([analyze("[/bold] \x1b]0;title\x07", timestamps=[1]), answer("\x1b]0;title\x07")]))
    assert "\x1b" not in ran.output and "[/bold]" in ran.stderr


def test_the_default_model_follows_the_keys(monkeypatch):
    chosen = [default_model()]
    for name in ("OPENAI_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.setenv(name, "key")
        chosen.append(default_model())
    assert [spec.partition(":")[0] for spec in chosen] == ["local", "openai", "google_genai"]


def test_every_setting_has_a_flag():
    assert set(Settings.model_fields) <= {parameter.name for parameter in main.commands["ask"].params}
    assert list(get_args(WhisperModel)) == flags.WHISPER_MODELS


def test_help_imports_nothing_heavy():
    code = "import sys, videoloop.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pydantic", "langgraph", "av", "numpy", "rich"} & set(loaded.split())


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        (["A. Lincoln", "B. Franklin"], ["A. Lincoln", "B. Franklin"]),
        (["A. Lincoln", "G. Washington"], ["A. A. Lincoln", "B. G. Washington"]),
        (["(a) then (b)", "(b) then (a)"], ["A. (a) then (b)", "B. (b) then (a)"]),
        (["0", "N/A"], ["A. 0", "B. N/A"]),
    ],
)
def test_an_option_is_never_altered_and_is_lettered_once(provider, minute, options, shown):
    script = provider.script = Script([answer("B")])
    given = [word for option in options for word in ("--option", option)]
    asked = CliRunner().invoke(
        main, ["ask", str(minute), "Who?", "--run-id", "who", *given, *provider.flags()]
    )

    assert script.history[0].section("question").splitlines() == ["Who?", *shown]
    assert asked.stdout.splitlines()[0] == shown[1]
    assert CliRunner().invoke(main, ["show", "who"]).stdout.splitlines()[2:4] == shown
    stored = json.loads(CliRunner().invoke(main, ["show", "who", "--json"]).stdout)
    assert (stored["options"], stored["choice"], stored["answer"]) == (options, "B", options[1])


def test_a_report_and_a_reel_say_how_far_they_are(provider, minute, tmp_path):
    def progress(*arguments):
        ran = CliRunner().invoke(main, [*map(str, arguments), "--json"])
        assert ran.exit_code == 0 and json.loads(ran.stdout)["run_id"] == "r"
        return [line.strip() for line in ran.stderr.splitlines() if line.endswith("%")]

    provider.script = Script([analyze(timestamps=[5, 20]), answer("Yes", (4, 6), (19, 21))])
    page = tmp_path / "page.html"
    asked = progress("ask", minute, "What?", "--run-id", "r", "--report", page, *provider.flags())
    reported = progress("report", "r", "-o", page)
    assert asked[-len(reported) :] == reported
    assert reported == [
        "Writing the report: 0%",
        "Adding the evidence to the report: 50%",
        "Cutting the report's clips: 0%",
        "Cutting the report's clips: 50%",
        "Adding the steps to the report: 50%",
    ]
    cut = progress("reel", "r", "-o", tmp_path / "reel.mp4")
    assert [int(line.removeprefix("Cutting the reel: ")[:-1]) // 25 for line in cut] == [0, 1, 2, 3]


def test_a_citation_keeps_its_note_when_the_answer_repeats_it(ask):
    printed = ask(Script([answer("The proof\nis here.", (4, 6))])).stdout
    assert "  0:04-0:06  proof" in printed
