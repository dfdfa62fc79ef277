"""A damaged file of one question is named as that question's error, and the others go on."""

import json

import pytest

from support.children import run_command
from support.damage import DAMAGE, damage
from support.provider import http_error
from support.quiz import investigator, number_of, outcomes_in, write_quiz
from videoloop.evaluation.batch import FAILING_VIDEOS
from videoloop.runs.store import Home

JUDGE = ["--judge", "openai:judge"]


@pytest.mark.parametrize("kind", DAMAGE)
def test_each_damaged_question_is_named_and_the_others_finish(
    evaluate, provider, minute, tmp_path, out, kind
):
    files = ["runs/q1-*/status.json", "runs/q2-*/run.json", "marks/q3-*", "runs/q4-*/checkpoints.sqlite"]
    files += ["runs/q5-*/inputs/subtitles.json"]
    quiz = write_quiz(tmp_path, [minute] * 6)
    # In a process of its own, since this one would remember the subtitles that it had read.
    run_command("eval", quiz, "--out", out, "--limit", 5, "--no-reports", "--json", *provider.flags())
    damaged = [next(out.glob(pattern)) for pattern in files]
    for path in damaged:
        damage(path, kind)
    provider.script = investigator()
    _, summary, progress = evaluate(quiz, *JUDGE)

    *broken, whole = outcomes_in(out)
    for outcome, path in zip(broken, damaged, strict=True):
        assert outcome["error"].startswith(f"{path} is damaged") and outcome["error"] in progress
    assert [outcome["status"] for outcome in broken] == ["failed", *["answered"] * 4]
    assert (whole["error"], whole["correct"], whole["retrievable"]) == (None, True, [False, False, True])
    assert summary["failed"] == 1 and set(map(number_of, provider.script.sent_to("policy"))) == {6}


def test_many_damaged_runs_are_not_taken_for_a_bad_key(evaluate, provider, minute, tmp_path, out):
    videos = [tmp_path / f"{number}.mp4" for number in range(FAILING_VIDEOS + 1)]
    for video in videos:
        video.symlink_to(minute)
    quiz = write_quiz(tmp_path, videos)
    provider.script = investigator(policy=lambda sent: http_error(400))
    evaluate(quiz, "--limit", FAILING_VIDEOS, "--no-reports")
    for run in Home(out).runs():
        run.save(run.status().model_copy(update={"error": None}))  # As a kill leaves it.
        damage(run.path / "checkpoints.sqlite", "cut")
    provider.script = investigator()

    code, summary, _ = evaluate(quiz, "--workers", 1, "--no-reports")
    assert (code, summary["failed"], outcomes_in(out)[-1]["correct"]) == (0, FAILING_VIDEOS, True)


def test_a_removed_run_is_asked_and_judged_again(evaluate, provider, minute, tmp_path, out):
    quiz = write_quiz(tmp_path, [minute])
    evaluate(quiz, *JUDGE)
    Home(out).runs()[0].remove()
    provider.script = investigator(policy=investigator().roles["forced"])
    evaluate(quiz, *JUDGE)
    assert [(one["choice"], one["retrievable"]) for one in outcomes_in(out)] == [("A", [False])]


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_report_is_written_again(evaluate, minute, tmp_path, out, kind):
    quiz = write_quiz(tmp_path, [minute])
    evaluate(quiz)
    (report,) = out.glob("reports/*.html")
    whole = report.read_bytes()
    damage(report, kind)
    assert evaluate(quiz)[0] == 0 and report.read_bytes() == whole


@pytest.mark.parametrize("kind", ["cut", "empty"])
def test_a_damaged_ledger_is_counted_again_and_the_cap_still_holds(
    evaluate, provider, minute, tmp_path, out, kind
):
    quiz = write_quiz(tmp_path, [minute] * 2)
    flags = ["--model", "openai:gpt-5.5", "--judge", "openai:gpt-5.5", "--mode", "full", "--mode", "no-video"]
    evaluate(quiz, *flags, "--limit", 1, "--no-reports")
    ledger = out / "ledger.json"
    spent = json.loads(ledger.read_text())["dollars"]
    damage(ledger, kind)
    provider.script = investigator()

    code, summary, progress = evaluate(quiz, *flags, "--spending-cap", spent * 0.99, "--no-reports")
    assert f"{ledger} is damaged" in progress
    assert json.loads(ledger.read_text())["dollars"] == pytest.approx(spent)
    assert code == 1 and "spending cap" in summary["error"] and not provider.script.history


def test_a_damaged_plan_is_checked_against_the_runs_and_nothing_is_asked_again(
    evaluate, provider, minute, tmp_path, out
):
    quiz = write_quiz(tmp_path, [minute] * 2)
    evaluate(quiz, *JUDGE, "--no-reports")
    whole = (out / "evaluation.json").read_text()
    damage(out / "evaluation.json", "cut")
    provider.script = investigator()

    assert "--max-steps was 50" in evaluate(quiz, "--max-steps", 9)[1]["error"]
    code, summary, progress = evaluate(quiz, *JUDGE, "--limit", 1, "--no-reports")
    assert (code, summary["accuracy"]) == (0, 1) and f"{out / 'evaluation.json'} is damaged" in progress

    reworded = tmp_path / "reworded.jsonl"
    reworded.write_text(quiz.read_text().replace("flag 2", "flag 3"))
    assert "'q2' had other words" in evaluate(reworded, *JUDGE)[1]["error"]
    assert evaluate(quiz, *JUDGE, "--no-reports")[1]["accuracy"] == 1 and not provider.script.history
    assert (out / "evaluation.json").read_text() == whole
