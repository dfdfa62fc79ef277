"""`videoloop eval`: nothing is lost, and nothing is paid for twice."""

import json
import os
import shutil
import signal
import threading
import time
from collections import Counter
from unittest import mock

import pytest

from support.children import run_command
from support.process import finish, start, wait_until
from support.provider import http_error
from support.quiz import investigator, number_of, outcomes_in, write_quiz
from support.script import Script, analyze, answer, transcribe
from support.speech import SENTENCE, add_speech
from support.videos import make_video
from videoloop.evaluation.ledger import Ledger
from videoloop.media.speech.whisper import Whisper
from videoloop.report.page import write_report

CALLS_A_RUN = 7


def test_a_batch_reports_accuracy_costs_and_citations(evaluate, minute, tmp_path, out):
    code, summary, progress = evaluate(write_quiz(tmp_path, [minute] * 2), "--repeats", 2)

    assert (code, summary["accuracy"], summary["total"], summary["failed"]) == (0, 1, 2, 0)
    full = summary["modes"]["full"]
    assert full["costs"]["tokens"] == {"mean": 1100 * CALLS_A_RUN, "total": 4 * 1100 * CALLS_A_RUN}
    assert (full["costs"]["steps"]["mean"], full["costs"]["frames"]["mean"]) == (3, 2)
    assert full["timeline"] == [0, 0, 0.5, 0, 0, 0, 0, 0.5, 0, 0]
    assert (full["citation_hits"]["value"], full["by_repeat"]) == (1, [1, 1])
    assert "4/4  4 right, 0 failed, $" in progress
    assert progress.index("Writing reports") < progress.index("4/4") < progress.index("Writing the tables")
    assert {**json.loads((out / "summary.json").read_text()), "error": None} == summary
    for outcome in outcomes_in(out):
        report = f"reports/{outcome['run_id']}.html"
        assert report in (out / "index.html").read_text() and "Blue" in (out / report).read_text()


def test_a_bad_video_fails_only_its_questions_and_they_count_as_wrong(evaluate, provider, minute, tmp_path):
    broken = tmp_path / "broken.mp4"
    broken.write_text("Not a video.")
    quiz = write_quiz(tmp_path, [broken, minute, tmp_path / "absent.mp4", minute])
    code, summary, _ = evaluate(quiz)

    assert (code, summary["accuracy"], summary["failed"]) == (0, 0.5, 2)
    failures = summary["modes"]["full"]["failures"]
    assert [failure["id"] for failure in failures] == ["q1", "q3"] and "broken.mp4" in failures[0]["error"]

    shutil.copy(minute, broken)
    assert evaluate(quiz)[1]["accuracy"] == 0.75
    assert len(provider.script.history) == 3 * CALLS_A_RUN


def test_bad_rows_are_named_before_any_call(evaluate, provider, minute, tmp_path, out):
    sheet = tmp_path / "quiz.csv"
    sheet.write_text(f"id,video,question,A,B,answer\n1,{minute},Which?,x,y,A\n2,{minute},Which?,x,y,F\n")
    code, printed, _ = evaluate(sheet)
    assert code == 1 and "'F'" in printed["error"]
    assert not provider.script.history and not out.exists()


def test_a_sheet_cannot_name_files_outside_the_allowed_folders(
    evaluate, provider, minute, tmp_path, monkeypatch
):
    monkeypatch.setenv("VIDEOLOOP_FOLDERS", str(tmp_path))
    code, printed, _ = evaluate(write_quiz(tmp_path, [minute]))
    assert code == 1 and "outside the folders" in printed["error"] and not provider.script.history


def test_a_killed_batch_continues_mid_question(provider, minute, tmp_path, out):
    def kill_at_the_second_step(sent):
        if (number_of(sent), sent.step) == (2, 2) and batch.poll() is None:
            batch.kill()
            batch.wait()
        return steps(sent)

    steps = investigator().roles["policy"]
    script = provider.script = investigator(policy=kill_at_the_second_step)
    quiz = write_quiz(tmp_path, [minute] * 3)
    command = ["eval", quiz, "--out", out, "--workers", 1, "--json", *provider.flags()]
    batch = start(*command, "--no-briefing", "--no-check")
    assert finish(batch)[0] == -signal.SIGKILL

    code, summary, _ = run_command(*command)
    assert (code, summary["accuracy"]) == (0, 1)
    asked = Counter((number_of(sent), sent.step) for sent in script.sent_to("policy"))
    assert [step for step, times in asked.items() if times > 1] == [(2, 2)]
    assert len(script.history) == 3 * CALLS_A_RUN + 1
    assert (out / "plots/accuracy.png").read_bytes().startswith(b"\x89PNG")


def test_ctrl_c_lets_the_call_in_flight_end(evaluate, provider, minute, tmp_path, out):
    def interrupt_once(sent):
        if len(script.history) == 1:
            os.kill(os.getpid(), signal.SIGINT)
            wait_until((out / ".stop").exists)
        return steps(sent)

    steps = investigator().roles["policy"]
    script = provider.script = investigator(policy=interrupt_once)
    quiz = write_quiz(tmp_path, [minute] * 2)
    code, summary, _ = evaluate(quiz, "--workers", 1)
    assert (code, summary["unfinished"], summary["failed"], len(script.history)) == (130, 2, 0, 1)

    assert evaluate(quiz)[1]["accuracy"] == 1
    assert len(script.history) == 2 * CALLS_A_RUN


def test_a_finished_batch_is_free_to_repeat_rescore_and_extend(evaluate, provider, minute, tmp_path):
    first = evaluate(write_quiz(tmp_path, [minute]))[1]
    assert evaluate(write_quiz(tmp_path, [minute]))[1] == first
    assert evaluate(write_quiz(tmp_path, [minute], answer="A"))[1]["accuracy"] == 0
    assert len(provider.script.history) == CALLS_A_RUN

    summary = evaluate(write_quiz(tmp_path, [minute] * 2), "--mode", "full", "--mode", "native")[1]
    assert (summary["total"], list(summary["modes"])) == (2, ["full", "native"])
    assert len(provider.script.history) == 2 * CALLS_A_RUN + 2


@pytest.mark.parametrize(
    ("flags", "question", "named"),
    [
        (["--max-steps", 9], {}, "--max-steps was 50"),
        (["--model", "openai:other"], {}, "--model was openai:gpt-5.5"),
        (["--mode", "native"], {}, "--mode was full"),
        ([], {"options": ["Blue", "Red"]}, "'q1' had other words, options"),
    ],
)
def test_different_settings_in_one_folder_are_refused(
    evaluate, provider, minute, tmp_path, out, flags, question, named
):
    evaluate(write_quiz(tmp_path, [minute]), "--no-reports")
    before = {path: path.read_bytes() for path in out.rglob("*.json*")}
    code, printed, _ = evaluate(write_quiz(tmp_path, [minute], **question), *flags)
    assert code == 1 and named in printed["error"]
    assert {path: path.read_bytes() for path in out.rglob("*.json*")} == before
    assert len(provider.script.history) == CALLS_A_RUN


def test_a_mistyped_video_or_judge_can_be_corrected(evaluate, provider, minute, tmp_path):
    provider.script = investigator(forced=lambda sent: http_error(404))
    assert evaluate(write_quiz(tmp_path, [minute, "typo.mp4"]), "--judge", "openai:typo")[0] == 1

    provider.script, quiz = investigator(), write_quiz(tmp_path, [minute] * 2)
    assert evaluate(quiz, "--judge", "openai:judge")[1]["accuracy"] == 1
    assert len(provider.script.sent_to("policy")) == 3
    assert evaluate(quiz)[0] == 0
    assert "--judge was openai:judge" in evaluate(quiz, "--judge", "openai:other")[1]["error"]


def test_files_may_move_but_their_content_is_fixed_by_an_answer(
    evaluate, provider, minute, captions, tmp_path
):
    video = shutil.copy(minute, tmp_path / "a.mp4")
    evaluate(write_quiz(tmp_path, [video], subtitles=str(captions)))
    quiz = write_quiz(tmp_path, [video := video.rename(tmp_path / "b.mp4")], subtitles=str(captions))
    assert evaluate(quiz, "--judge", "openai:judge")[0] == 0

    make_video(video, 20)
    assert "'q1' was about another video" in evaluate(quiz)[1]["error"]
    captions.write_text(captions.read_text().replace("nine", "ten"))
    assert "'q1' had other words" in evaluate(quiz)[1]["error"]


def test_a_failed_run_starts_again_on_a_replaced_video(evaluate, provider, minute, tmp_path, out):
    quiz = write_quiz(tmp_path, [video := make_video(tmp_path / "cut.mp4", 2)])
    provider.script = Script(lambda sent: http_error(400))
    assert evaluate(quiz)[1]["failed"] == 1

    shutil.copy(minute, video)
    provider.script = investigator()
    assert evaluate(quiz)[1]["accuracy"] == 1
    assert (len(list(out.glob("runs/*/run.json"))), outcomes_in(out)[0]["duration"]) == (2, 60)


def test_scattered_failures_stay_failures_when_the_batch_is_repeated(evaluate, provider, minute, tmp_path):
    videos = [shutil.copy(minute, tmp_path / f"{number}.mp4") for number in range(12)]
    provider.script = Script(lambda sent: http_error(400) if number_of(sent) % 2 else answer("B"))
    for _ in range(2):
        code, summary, _ = evaluate(write_quiz(tmp_path, videos), "--workers", 1, "--no-reports")
        assert (code, summary["failed"], summary["unfinished"]) == (0, 6, 0)


def test_a_report_is_written_while_its_worker_asks_the_next_question(
    evaluate, provider, minute, tmp_path, out, monkeypatch
):
    def once_all_is_asked(*arguments, **options):
        wait_until(lambda: len(provider.script.history) == 2 * CALLS_A_RUN)
        return write_report(*arguments, **options)

    monkeypatch.setattr("videoloop.evaluation.worker.write_report", once_all_is_asked)
    assert evaluate(write_quiz(tmp_path, [minute] * 2), "--workers", 1)[0] == 0
    assert len(list(out.glob("reports/*.html"))) == 2


def test_a_report_that_fails_costs_no_answer_and_is_written_next_time(
    evaluate, provider, minute, tmp_path, out
):
    quiz = write_quiz(tmp_path, [minute])
    with mock.patch("videoloop.evaluation.worker.write_report", side_effect=OSError("No room")):
        assert evaluate(quiz)[0] == 1
    assert (outcomes_in(out)[0]["status"], outcomes_in(out)[0]["error"]) == ("answered", "No room")

    assert evaluate(quiz)[0] == 0
    assert (len(list(out.glob("reports/*.html"))), len(provider.script.history)) == (1, CALLS_A_RUN)


def test_a_folder_of_other_files_is_refused(evaluate, minute, tmp_path, out):
    out.mkdir()
    (out / "index.html").write_text("Mine.")
    assert "holds other files" in evaluate(write_quiz(tmp_path, [minute]))[1]["error"]
    assert (out / "index.html").read_text() == "Mine."


def test_the_spending_cap_stops_a_batch_and_holds_when_it_is_run_again(evaluate, provider, minute, tmp_path):
    quiz, history = write_quiz(tmp_path, [minute] * 3), provider.script.history
    a_run = evaluate(quiz, "--limit", 1)[1]["modes"]["full"]["costs"]["dollars"]["total"]
    for _ in range(2):
        code, summary, _ = evaluate(quiz, "--workers", 1, "--spending-cap", a_run * 1.5)
        assert (code, summary["unfinished"], len(history)) == (1, 2, CALLS_A_RUN + 4)
        assert "spending cap" in summary["error"]

    assert evaluate(quiz, "--spending-cap", a_run * 4)[1]["accuracy"] == 1
    assert len(history) == 3 * CALLS_A_RUN


def test_a_cap_is_refused_where_the_price_is_unknown(evaluate, minute, tmp_path):
    printed = evaluate(write_quiz(tmp_path, [minute]), "--model", "openai:mine", "--spending-cap", 1)[1]
    assert "price of mine is not known" in printed["error"]


def test_the_rate_limit_gives_every_request_its_own_turn(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1000)
    assert [Ledger(tmp_path, requests_a_minute=30).book_turn() for _ in range(3)] == [1000, 1002, 1004]


def test_a_stop_ends_the_wait_for_a_turn(evaluate, provider, minute, tmp_path, out):
    def stop_the_batch(sent):
        wait_until(lambda: json.loads((out / "ledger.json").read_text())["next_request"] > time.time() + 1e4)
        Ledger(out).stop("Enough.")
        return analyze(timestamps=[1])

    provider.script = Script(stop_the_batch)
    code, summary, _ = evaluate(write_quiz(tmp_path, [minute] * 2), "--rate-limit", 0.01)
    assert (code, summary["unfinished"], summary["failed"], len(provider.script.history)) == (1, 2, 0, 1)


def test_every_request_waits_for_its_turn(evaluate, provider, minute, tmp_path, monkeypatch):
    turns = []
    monkeypatch.setattr(Ledger, "book_turn", lambda ledger: turns.append(ledger.requests_a_minute) or 0)
    modes = ["--mode", "full", "--mode", "no-video"]
    evaluate(write_quiz(tmp_path, [minute]), "--rate-limit", 30, "--judge", "openai:judge", *modes)
    assert turns == [30] * len(provider.script.history)


def test_workers_run_side_by_side(evaluate, provider, minute, tmp_path):
    together = threading.Barrier(3, timeout=60)
    provider.script = Script(lambda sent: (together.wait(), answer("B"))[1])
    assert evaluate(write_quiz(tmp_path, [minute] * 3), "--workers", 3)[1]["accuracy"] == 1


def test_a_bad_key_stops_the_batch_early_and_reaches_no_file(
    evaluate, provider, minute, tmp_path, out, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-not-a-real-key-0123456789")
    videos = [shutil.copy(minute, tmp_path / f"{number}.mp4") for number in range(8)]
    provider.script = Script(lambda sent: http_error(401, f"Incorrect API key: {key}"))
    code, summary, _ = evaluate(write_quiz(tmp_path, videos), "--workers", 1)
    assert (code, summary["failed"], summary["unfinished"]) == (1, 5, 3)
    assert "5 videos in a row" in summary["error"]
    assert not [path for path in out.rglob("*") if path.is_file() and key.encode() in path.read_bytes()]

    provider.script = Script([answer("B")])
    assert evaluate(write_quiz(tmp_path, videos))[1]["accuracy"] == 1


@pytest.mark.weights
def test_each_video_is_transcribed_once(evaluate, provider, minute, tmp_path, monkeypatch):
    heard, words = [], Whisper.words
    monkeypatch.setattr(Whisper, "words", lambda *arguments: (heard.append(1), words(*arguments))[1])
    add_speech(minute, spoken := tmp_path / "spoken.mp4", 20)
    script = provider.script = Script([transcribe(), analyze(timestamps=[1]), answer("B")])
    evaluate(write_quiz(tmp_path, [spoken] * 4), "--whisper-model", "tiny", "--language", "en")

    pages = [sent for sent in script.sent_to("orchestrator") if sent.step == 1]
    assert [SENTENCE[-14:-1] in sent.text for sent in pages] == [True] * 4
    assert len(heard) == 1
