"""What earlier releases stored still opens. These files are never regenerated."""

import json
import shutil

import pytest

from support.children import run_command
from support.process import ROOT
from support.quiz import FINDING, investigator, number_of, outcomes_in
from support.script import Script, answer, verdicts


def test_a_format_1_evaluation_continues_and_pays_only_for_the_rest(provider, tmp_path):
    folder = shutil.copytree(ROOT / "tests/data/evaluation-format-1", tmp_path / "moved")
    guess = investigator().roles["forced"]
    script = provider.script = investigator(policy=guess)
    models = ["--model", "openai:gpt-5.5", "--judge", "openai:judge", "--base-url", provider.url]
    command = ["eval", folder / "quiz.jsonl", "--out", folder / "results", "--json", *models]
    code, summary, _ = run_command(*command, "--mode", "no-video", "--mode", "full")

    assert (code, summary["error"]) == (0, None)
    assert [(number_of(sent), sent.role) for sent in script.history] == [(2, "policy"), *[(2, "forced")] * 2]
    assert FINDING in script.history[0].section("memory")
    assert {mode: rows["accuracy"]["value"] for mode, rows in summary["modes"].items()} == {
        "no-video": 0,
        "full": 1,
    }
    runs = [outcome for outcome in outcomes_in(folder / "results") if outcome["mode"] == "full"]
    assert [(run["steps"], run["frames"], run["retrievable"]) for run in runs] == [
        (2, [4], [False, True])
    ] * 2
    assert summary["modes"]["full"]["costs"]["tokens"]["total"] == 8800


@pytest.mark.defaults
def test_a_format_1_evaluation_keeps_to_no_briefing_and_no_check(evaluate, provider, out, tmp_path):
    folder = shutil.copytree(ROOT / "tests/data/evaluation-format-1", tmp_path / "moved")
    (folder / "results").rename(out)
    provider.script = investigator(policy=investigator().roles["forced"])
    command = [folder / "quiz.jsonl", "--model", "openai:gpt-5.5", "--mode", "no-video", "--mode", "full"]

    assert evaluate(*command)[0] == 0
    stored = json.loads((out / "evaluation.json").read_text())
    assert [stored["plan"]["settings"][name] for name in ("briefing", "check", "agentic_video")] == [
        False
    ] * 3
    assert "--check was False" in evaluate(*command, "--check")[1]["error"]
    assert "would repeat full" in evaluate(*command, "--mode", "no-check")[1]["error"]


@pytest.mark.defaults
def test_a_format_2_evaluation_continues_and_pays_only_for_the_rest(evaluate, provider, out, tmp_path):
    folder = shutil.copytree(ROOT / "tests/data/evaluation-format-2", tmp_path / "moved")
    (folder / "results").rename(out)
    script = provider.script = Script(lambda sent: answer("B", (3, 5)), checker=verdicts("unclear"))
    code, summary, _ = evaluate(folder / "quiz.jsonl", "--mode", "full", "--mode", "no-check", "--no-reports")

    assert (code, {number_of(sent) for sent in script.history}) == (0, {2})
    assert [outcome["support"] for outcome in outcomes_in(out)] == ["supports", None, "unclear", None]
    assert summary["modes"]["full"]["by_support"]["supports"]["questions"] == 1


@pytest.mark.parametrize(
    ("columns", "continues"),
    [
        ({"options": ["A. Red", "B. Blue"]}, True),
        ({"A": "Red", "B": "Blue", "C": "N/A"}, True),
        ({"A": "(a) Red", "B": "(b) Blue", "C": "NaN"}, True),
        ({"options": ["Red", "Blue", "Green"]}, False),
    ],
)
def test_it_continues_where_its_release_read_the_options_differently(
    evaluate, provider, out, tmp_path, columns, continues
):
    """Release 0.1.0 read the first three as the Red and Blue that are stored."""
    folder = shutil.copytree(ROOT / "tests/data/evaluation-format-1", tmp_path / "moved")
    (folder / "results").rename(out)
    rows = [json.loads(line) for line in (folder / "quiz.jsonl").read_text().splitlines()]
    rows = [{name: cell for name, cell in row.items() if name != "options"} | columns for row in rows]
    (folder / "quiz.jsonl").write_text("\n".join(map(json.dumps, rows)))
    script = provider.script = investigator(policy=investigator().roles["forced"])

    for _ in range(2):
        _, summary, _ = evaluate(
            folder / "quiz.jsonl", "--model", "openai:gpt-5.5", "--mode", "no-video", "--mode", "full"
        )
        assert summary["error"] is None if continues else "had other words, options" in summary["error"]
    assert len(script.history) == continues
