"""What each mode, the blind judge and the grader are sent in an evaluation."""

import json

import pytest

from support.provider import Provider, http_error
from support.quiz import FINDING, investigator, outcomes_in, write_quiz
from support.script import Reply, Script, answer, call
from videoloop import Settings
from videoloop.evaluation.datasets import load_dataset
from videoloop.evaluation.evaluate import Evaluation, Logistics
from videoloop.evaluation.plan import Plan

JUDGE = ["--judge", "openai:judge"]


def sent_to_model(script, name):
    return [sent for sent in script.history if sent.body["model"] == name]


def test_each_mode_sends_what_it_should(evaluate, provider, minute, captions, tmp_path):
    quiz, flags, sent = write_quiz(tmp_path, [minute], subtitles=str(captions)), ["--window", 1], {}
    for mode in ("full", "no-filesystem", "append-only", "native", "no-video"):
        sent[mode] = provider.script = investigator()
        summary = evaluate(quiz, *(flags := [*flags, "--mode", mode]))[1]

    for mode, tools in {"full": 3, "no-filesystem": 1}.items():
        last, revision = sent[mode].sent_to("policy")[-1], sent[mode].sent_to("orchestrator")[-1]
        assert FINDING in last.section("memory") and "### Step 1" not in last.text
        assert (len(revision.tools), bool(revision.section("manifest"))) == (tools, mode == "full")
    last = sent["append-only"].sent_to("policy")[-1]
    assert "### Step 1" in last.text and not last.section("memory")
    assert not sent["append-only"].sent_to("orchestrator")
    (native,), (blind,) = sent["native"].history, sent["no-video"].history
    assert len(native.images) == 32 and "leaves at nine" in native.text
    assert blind.parts == ["<question>\nWhat colour is flag 1?\nA. Red\nB. Blue\n</question>"]

    assert [mode["accuracy"]["value"] for mode in summary["modes"].values()] == [1, 1, 1, 0, 0]
    paired = {(row["mode"], row["baseline"]): row["accuracy"]["value"] for row in summary["differences"]}
    assert (paired["full", "native"], paired["full", "append-only"]) == (1, 0)


def test_the_blind_judge_reads_each_frozen_context_and_nothing_else(
    evaluate, provider, minute, tmp_path, out
):
    with Provider(judge := investigator()) as elsewhere:
        quiz = write_quiz(tmp_path, [minute], pass_rate=0.2)
        summary = evaluate(quiz, "--mode", "all", *JUDGE, "--judge-base-url", elsewhere.url)[1]

    assert len(judge.history) == 9 and not sent_to_model(provider.script, "judge")
    for sent in judge.history:
        assert (sent.images, list(sent.tools)) == ([], ["answer"]) and "Done." not in sent.text
    assert [outcome["retrievable"] for outcome in outcomes_in(out)] == [*[[False, False, True]] * 3, []]
    full = summary["modes"]["full"]
    assert [point["value"] for point in full["retrievability"]["all"]] == [0, 0, 1]
    assert (full["costs"]["judge_tokens"]["total"], full["costs"]["tokens"]["total"]) == (3300, 7700)


def test_the_last_context_of_a_forced_run_is_judged(evaluate, minute, tmp_path, out):
    evaluate(write_quiz(tmp_path, [minute]), "--max-steps", 2, *JUDGE)
    (outcome,) = outcomes_in(out)
    assert (outcome["status"], outcome["retrievable"]) == ("forced", [False, False, True])


def test_a_judge_can_be_added_later_and_continues_where_it_failed(evaluate, provider, minute, tmp_path):
    quiz = write_quiz(tmp_path, [minute])
    evaluate(quiz)
    provider.script = Script(forced=lambda sent: http_error(402) if FINDING in sent.text else answer("A"))
    code, summary, _ = evaluate(quiz, *JUDGE)
    assert (code, summary["accuracy"]) == (1, 1) and "could not be judged" in summary["error"]

    script = provider.script = investigator()
    code, summary, _ = evaluate(quiz, *JUDGE)
    assert (code, len(script.history)) == (0, 1)
    assert [point["value"] for point in summary["modes"]["full"]["retrievability"]["all"]] == [0, 0, 1]


def test_a_judge_that_never_answers_is_an_error_and_its_calls_count(evaluate, provider, minute, tmp_path):
    provider.script = investigator(forced=lambda sent: Reply("Let me think."))
    code, summary, _ = evaluate(write_quiz(tmp_path, [minute]), *JUDGE)
    full = summary["modes"]["full"]
    assert (code, full["retrievability"], full["costs"]["judge_tokens"]["total"]) == (1, {}, 4400)


def test_open_answers_are_scored_by_rule_or_by_a_grader(evaluate, provider, minute, tmp_path):
    quiz = tmp_path / "open.jsonl"
    quiz.write_text(
        json.dumps({"id": 1, "video": str(minute), "question": "Which colour?", "answer": "blue"})
    )
    script = provider.script = Script(
        [answer("Like the sky")], forced=lambda sent: call("grade", correct=True)
    )
    assert evaluate(quiz)[1]["accuracy"] == 0
    for _ in range(2):
        assert evaluate(quiz, "--grader", "openai:grader")[1]["accuracy"] == 1

    (graded,) = sent_to_model(script, "grader")
    shown = [graded.section(tag) for tag in ("question", "reference", "given")]
    assert shown == ["Which colour?", "blue", "Like the sky"]


def test_the_judges_server_is_not_sent_the_key_of_the_graders_provider(
    evaluate, provider, minute, tmp_path, monkeypatch
):
    quiz = tmp_path / "open.jsonl"
    quiz.write_text(json.dumps({"id": 1, "video": str(minute), "question": "What colour?", "answer": "Red"}))
    provider.script = Script([answer("Crimson")])
    judge, grader = Script(forced=lambda sent: answer("Scarlet")), lambda sent: call("grade", correct=True)
    with Provider(judge) as judges, Provider(grader) as anthropic:
        monkeypatch.setenv("ANTHROPIC_API_KEY", "a-key-for-anthropic")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", anthropic.url)
        graded = ["--grader", "anthropic:claude-haiku-4-5", "--judge-base-url", judges.url]
        summary = evaluate(quiz, *JUDGE, *graded)[1]

    assert summary["error"] is None
    assert [sent.body["model"] for sent in judge.history] == ["judge"]
    assert summary["accuracy"] == 1


def test_the_judges_server_is_one_providers(minute, tmp_path, monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", "for-google-alone")
    plan = Plan(settings=Settings(), modes=["full"], judge="google_genai:judge", grader="openai:grader")
    logistics = Logistics(out=tmp_path / "out", judge_base_url="http://127.0.0.1:9/v1")
    evaluation = Evaluation.of(load_dataset(write_quiz(tmp_path, [minute])), plan, logistics)
    assert evaluation.batch.judge_servers == {"openai": "http://127.0.0.1:9/v1"}


@pytest.mark.defaults
def test_one_command_shows_the_worth_of_the_briefing_and_the_check(evaluate, provider, minute, tmp_path, out):
    def model(sent):
        if "verdicts" in sent.tools:
            support = "supports" if "Blue" in sent.section("answer") else "contradicts"
            return call("verdicts", verdicts=[{"citation": 1, "support": support, "reason": "So."}])
        if "edit_memory" in sent.tools:
            return call("edit_memory", edits=[])
        is_mended = "sent back" in sent.text and "flag 1" in sent.text
        return answer("B" if is_mended else "A", (11, 13))

    provider.script = model
    modes = ["--mode", "full", "--mode", "no-briefing", "--mode", "no-check"]
    code, summary, _ = evaluate(write_quiz(tmp_path, [minute, minute]), *modes)

    assert code == 0
    assert [mode["accuracy"]["value"] for mode in summary["modes"].values()] == [0.5, 0.5, 0]
    assert [bool(outcome["frames"]) for outcome in outcomes_in(out)] == [True, False, True] * 2
    assert [outcome["support"] for outcome in outcomes_in(out)][::3] == ["supports", "contradicts"]
    checked = summary["modes"]["full"]["by_support"]
    assert {name: one["value"] for name, one in checked.items()} == {"supports": 1, "contradicts": 0}
    assert checked["supports"]["low"] < 1 and summary["modes"]["no-check"]["by_support"] == {}
    assert "Checked answers" in (out / "summary.md").read_text()
