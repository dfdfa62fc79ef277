"""`--verbose`, and the prompts that a run keeps."""

import json

from click.testing import CliRunner

from support.provider import http_error
from support.script import Reply, Script, analyze, answer
from videoloop.cli import main

KEY = "sk-a-key-that-must-stay-out"


def videoloop(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), env={"OPENAI_API_KEY": KEY})


def test_a_steps_prompts_and_replies_are_kept_and_printed(provider, minute, home):
    script = provider.script = Script(
        [analyze(timestamps=[5]), answer("yes")], analyst=lambda sent: Reply(f"It shows {KEY}.")
    )
    videoloop("ask", minute, "Is it?", "--run-id", "kept", "--keep-prompts", *provider.flags())

    calls = json.loads(videoloop("show", "kept", "--step", 1, "--json").stdout)["calls"]
    assert [call["role"] for call in calls] == ["policy", "analyst", "orchestrator"]
    assert [call["system"] for call in calls] == [sent.system for sent in script.history[:3]]
    assert "\n\n".join(calls[0]["prompt"]).split() == script.history[0].text.split()
    assert calls[0]["tool_calls"][0]["arguments"]["timestamps"] == [5]
    assert {"image": "steps/001/5s.jpg"} in calls[1]["prompt"] and calls[1]["reply"] == "It shows [key]."
    printed = videoloop("show", "kept", "--step", 2).stdout
    assert "Step 2, policy" in printed and "Finding of step 1." in printed and '"answer": "yes"' in printed


def test_prompts_are_not_kept_unless_asked_for(provider, minute, home):
    provider.script = Script([answer()])
    asked = videoloop("ask", minute, "Is it?", "--run-id", "plain", *provider.flags())
    assert not (home / "runs/plain/calls").exists() and "videoloop." not in asked.stderr
    assert "--keep-prompts" in videoloop("show", "plain", "--step", 1).stderr


def test_a_failure_is_logged_and_kept_without_the_key(provider, minute, home):
    provider.script = lambda sent: http_error(401, f"Incorrect key {KEY}.")
    failed = videoloop(
        "ask", minute, "?", "--run-id", "bad", "--keep-prompts", "--verbose", *provider.flags()
    )

    assert "videoloop.graph.node: Run bad, after step 0: observe" in failed.stderr
    assert "Traceback" in failed.stderr and KEY not in failed.stderr
    (kept,) = (home / "runs/bad/calls/001").iterdir()
    assert "Incorrect key [key]" in json.loads(kept.read_text())["error"]
