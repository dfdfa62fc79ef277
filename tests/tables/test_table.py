import csv
import re
import shutil
import signal
import threading
from pathlib import Path

import pytest

import videoloop
from support.cells import answer_all, asked, cell, cells, one_look
from support.chat_model import ScriptedModel
from support.process import finish, start, wait_until
from support.provider import http_error
from support.script import call, in_turn, look_forever, verdicts
from support.site import Site
from videoloop import Settings
from videoloop.control import Control
from videoloop.runs.library import Library
from videoloop.runs.store import Home
from videoloop.tables.filling import Logistics, TableJob
from videoloop.tables.questions import read_questions


def answers(table):
    return {Path(row["video"]).name: [one["answer"] for one in row["cells"]] for row in table["rows"]}


def statuses(table):
    return [row["status"] for row in table["rows"]]


def begun(script):
    """The questions of each run that was begun."""
    return sorted(asked(sent) for sent in script.sent_to("policy") if sent.step == 1)


def sheet(name="out.csv"):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_one_investigation_gives_each_cell_its_own_answer_and_moments(run, script, folder):
    questions = ["Who?", "Is there a dragon?", "=1+1"]
    code, table, _ = run("-o", "out.csv", "-o", "out.html", questions=questions)

    assert (code, statuses(table), begun(script)) == (0, ["answered"] * 2, [questions] * 2)
    who, dragon, total = table["rows"][1]["cells"]
    assert (who["question"], who["answer"], who["found"]) == ("Who?", "WHO?", True)
    assert [(one["start"], one["seen"], one["video"]) for one in total["evidence"]] == [
        (3, True, str(folder / "b.mp4"))
    ]
    assert (dragon["found"], dragon["evidence"], dragon["leads"][0]["start"]) == (False, [], 2)
    header, first, _ = sheet()
    assert header[:3] + header[5:] == [
        "video",
        "Who?",
        "Who? (times)",
        "'=1+1",
        "'=1+1 (times)",
        "status",
        "notes",
    ]
    assert first[:3] + first[5:] == [
        str(folder / "a.mp4"),
        "WHO?",
        "0:01-0:01",
        "'=1+1",
        "0:03-0:03",
        "answered",
        "",
    ]
    assert first[3].startswith("Not found") and first[4] == "Moments worth checking: 0:02-0:02"
    page = Path("out.html").read_text()
    assert page.count('<img src="data:image/webp') == 6 and "Proof 3." in page


def test_text_stays_text_in_the_page(run, folder):
    (folder / "a.mp4").rename(folder / "<i>.mp4")
    run("-o", "out.html", questions=["<script>alert(1)</script>", "<b>?"])

    assert not re.search(r"(?i)<script>alert|<b>\?|<i>", Path("out.html").read_text())


def test_again_it_pays_only_for_new_videos_and_questions(run, script, folder, clips):
    run("-o", "out.csv")
    (folder / "a.mp4").rename(folder / "moved.mp4")
    code, table, _ = run(
        "-o", "out.csv", "--timeout", "9", "--max-steps", "9", questions=["Where?", " Who? "]
    )
    assert (code, script.history, answers(table)["moved.mp4"]) == (0, [], ["WHERE?", "WHO?"])
    assert table["rows"][1]["cells"][0]["evidence"][0]["video"] == str(folder / "moved.mp4")

    (folder / "c.mp4").write_bytes(clips[2])
    shutil.copy(folder / "c.mp4", folder / "copy.mp4")
    code, table, _ = run("-o", "out.csv", questions=["Who?", "Why?", "Where?"])
    assert begun(script) == [["Who?", "Why?", "Where?"], ["Why?"], ["Why?"]]
    assert list(answers(table).values()) == [["WHO?", "WHY?", "WHERE?"]] * 4 and len(sheet()) == 5


def test_a_changed_video_subtitle_or_model_is_noticed(run, script, folder, clips, captions):
    run()
    (folder / "a.mp4").write_bytes(clips[2])
    assert run()[0] == 0 and len(begun(script)) == 1
    (folder / "b.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nHello.\n")
    assert run()[0] == 0 and len(begun(script)) == 1
    assert run("--model", "openai:another")[0] == 0 and len(begun(script)) == 2


def test_a_forced_row_is_asked_again_only_under_a_higher_limit(run, script):
    _, table, _ = run("--max-steps", "1")
    assert statuses(table) == ["forced"] * 2 and "A limit ended" in table["rows"][0]["warnings"][0]
    assert run("--max-steps", "1")[1] == table and not script.history
    assert statuses(run()[1]) == ["answered"] * 2


def test_broken_videos_are_failed_rows_and_stop_nothing(run, folder):
    for number in range(6):
        (folder / f"{number}.mp4").write_text(f"Not a video {number}." * number)
    code, table, said = run("gone.mp4", "-o", "out.csv", "-o", "out.html", "--workers", "1")

    assert (code, table["error"]) == (1, None) and "7 of 9 rows are not filled" in said
    assert statuses(table) == [*["failed"] * 6, "answered", "answered", "failed"]
    assert sheet()[-1][1:-1] == ["", "", "", "", "failed"] and "does not exist" in sheet()[-1][-1]


def test_a_common_failure_stops_the_table_and_the_next_attempt_continues(run, script, folder, clips):
    for number, content in enumerate(clips[2:]):
        (folder / f"c{number}.mp4").write_bytes(content)
    script.roles["policy"] = lambda sent: one_look(sent) if sent.step == 1 else http_error(401)
    code, table, _ = run("--workers", "1")
    assert (code, statuses(table)) == (1, ["failed"] * 5 + ["unfinished"] * 2) and "in a row" in table[
        "error"
    ]

    script.roles["policy"] = one_look
    assert (run()[0], len(begun(script)), len(Home.at().runs())) == (0, 2, 7)


def test_a_question_that_fails_every_run_costs_no_earlier_file_and_can_be_dropped(run, script):
    run("-o", "out.csv")
    script.roles["policy"] = lambda sent: http_error(400) if "Taboo?" in asked(sent) else one_look(sent)

    assert "is kept as it was" in run("-o", "out.csv", questions=["Why?", "Taboo?"])[2]
    assert sheet()[1][1] == "WHO?" and run("-o", "out.csv", questions=["Why?"])[0] == 0


def test_a_url_is_a_row_that_shows_no_secret(run, script, clips):
    with Site() as site:
        site.pages = {"/c.mp4": clips[2], "/c.mp4?key=sesame": clips[2]}
        for _ in range(2):
            code, table, said = run(f"{site.url}/c.mp4?key=sesame", "-o", "out.html")

    assert (code, script.history, said.count("answered before")) == (0, [], 3)
    assert "sesame" not in f"{table}{said}" and Path("out.html").read_text().count("<img src") == 6


def test_the_spending_cap_stops_it_and_nothing_is_paid_for_twice(run, script):
    code, table, _ = run("--spending-cap", "0.000001", "--workers", "1")
    assert (code, statuses(table), len(script.history)) == (1, ["unfinished"] * 2, 1)
    assert "spending cap" in table["error"]

    assert run()[0] == 0 and len(script.history) == 2 * 4 - 1


def test_ctrl_c_writes_the_rows_so_far(run, script, provider, folder):
    released = threading.Event()
    script.roles["policy"] = lambda sent: (len(begun(script)) < 2 or released.wait(60)) and one_look(sent)
    flags = ["-q", "Who?", "-q", "Where?", "-o", "out.csv", "--workers", "1", "--no-briefing", "--no-check"]
    process = start("table", folder, *flags, "--json", *provider.flags())
    wait_until(lambda: len(begun(script)) == 2)
    process.send_signal(signal.SIGINT)
    code, table, _ = finish(process)
    released.set()

    assert (code, table["error"], statuses(table)) == (130, "Interrupted.", ["answered", "unfinished"])
    assert [row[1] for row in sheet()[1:]] == ["WHO?", ""]


def test_a_control_stops_it_and_a_callers_error_leaves_nothing_running(folder, script):
    control, library = Control(), Library.configured(model=ScriptedModel(script=script))
    script.roles["policy"] = lambda sent: control.stop() or look_forever(sent)
    job = TableJob.of(library, folder, ["Who?", "Where?"], Logistics())
    assert job.fill(control).error == "Interrupted."

    script.roles["policy"] = lambda sent: answer_all(sent) if "4 s long" in sent.text else look_forever(sent)
    with pytest.raises(ZeroDivisionError):
        job.fill(Control(), lambda row: 1 / 0)
    assert [row.status for row in job.stored().rows] == ["answered", "unfinished"]
    assert not any(run.is_running() for run in Home.at().runs())


@pytest.mark.parametrize("name", ["out.csv", "out.html"])
def test_only_its_own_unedited_output_is_replaced(run, script, name):
    Path(name).write_text("My own notes.")
    code, refusal, _ = run("-o", name)
    assert (code, script.history, Path(name).read_text()) == (1, [], "My own notes.")
    assert "--force" in refusal["error"]

    assert run("-o", name, "--force")[0] == 0 and run("-o", name, questions=["Who?"])[0] == 0
    Path(name).write_bytes(edited := Path(name).read_bytes().replace(b"WHO?", b"Ada"))
    assert run("-o", name)[0] == 1 and Path(name).read_bytes() == edited


@pytest.mark.parametrize(
    ("flags", "questions", "cause"),
    [
        (["-o", "out.xlsx"], ["Who?"], ".csv or .html"),
        ([], [" "], "empty"),
        ([], [], "--question"),
        ([], [f"Who is {number}?" for number in range(51)], "from 1 to 50"),
        (["--spending-cap", "nan"], ["Who?"], "above 0"),
        (["--spending-cap", "1", "--model", "openai:unpriced"], ["Who?"], "price"),
        (["--questions", "gone.txt"], [], "does not exist"),
    ],
)
def test_bad_input_is_refused_before_any_call(run, script, flags, questions, cause):
    code, refusal, _ = run(*flags, questions=questions)
    assert code and cause in refusal["error"] and not script.history


def test_an_answer_that_skips_a_question_or_cites_outside_the_video_is_sent_back(run, script, folder):
    (folder / "b.mp4").unlink()
    first, second = cell(1, "Who?"), cell(2, "Where?")
    replies = [
        cells(first, first),
        cells(first, second | {"evidence": [{"start": 90, "end": 91, "note": ""}]}),
        cells(first, second | {"evidence": [{"start": -5, "end": 1, "note": ""}]}),
        cells(first, second | {"answer": " "}),
        cells(first, second),
    ]
    script.roles["policy"] = in_turn(*replies)

    assert answers(run()[1]) == {"a.mp4": ["WHO?", "WHERE?"]} and len(script.sent_to("policy")) == 5
    steps = script.sent_to("policy")[-1].section("steps")
    assert "exactly one cell for each question" in steps and "Cite only times in the video" in steps


def test_a_run_that_finds_nothing_at_all_fills_every_cell(run, script):
    script.roles["policy"] = lambda sent: call("answer", answer="It is blank.", found=False)
    code, table, _ = run()

    assert code == 0
    assert [(one["answer"], one["found"]) for one in table["rows"][0]["cells"]] == [
        ("It is blank.", False)
    ] * 2


def test_a_contradicted_cell_alone_is_not_found(run, script, folder):
    (folder / "b.mp4").unlink()
    script.roles["checker"] = verdicts("supports", "contradicts")
    _, table, _ = run("--check", "-o", "out.csv")

    who, where = table["rows"][0]["cells"]
    assert (who["found"], who["evidence"][0]["support"]) == (True, "supports")
    assert (where["found"], where["evidence"], where["leads"][0]["support"]) == (False, [], "contradicts")
    [check] = script.sent_to("checker")
    assert re.search(r"(?s)Who\?.*WHO\?.*Where\?.*WHERE\?", check.text) and "cells" not in check.text
    assert "It contradicts." in script.sent_to("policy")[-1].text
    assert "WHERE?" not in sheet()[1] and "It contradicts." in sheet()[1][4]


def test_a_cell_is_not_mended_by_dropping_what_contradicted_it(run, script, folder):
    (folder / "b.mp4").unlink()
    first, second = (cell(number, "Yes") for number in (1, 2))
    script.roles["policy"] = in_turn(cells(first, second), cells(first, second | {"evidence": []}))
    script.roles["checker"] = verdicts("unclear", "contradicts")

    assert [one["found"] for one in run("--check")[1]["rows"][0]["cells"]] == [True, False]


def test_a_claim_to_be_complete_is_tested_for_its_cell_alone(run, script, folder):
    (folder / "b.mp4").unlink()
    script.roles["policy"] = lambda sent: cells(cell(1, "Who?"), cell(2, "Twice") | {"complete": True})
    [row] = run()[1]["rows"]

    assert "Question 2: It claims to be complete" in script.sent_to("policy")[-1].text
    assert row["warnings"][-1] == "Q2: There may be more: no frame was looked at."


def test_python_takes_a_model_a_list_or_a_file(folder, script):
    Path("questions.txt").write_text("Who?\nWhere?\n")
    model = ScriptedModel(script=script)
    table = videoloop.table(folder, Path("questions.txt"), "out.csv", model=model)

    assert [one.answer for one in table.rows[0].cells] == ["WHO?", "WHERE?"] == sheet()[1][1:4:2]
    assert videoloop.table(folder, "questions.txt", model=model) == table
    assert videoloop.table([folder / "b.mp4"], "Who?", model=model).rows[0].cells == table.rows[1].cells[:1]
    with pytest.raises(ValueError, match="cannot wait"):
        videoloop.table(folder, ["Who?"], model=model, settings=Settings(pause_before_answer=True))


QUESTIONS = ["Who speaks, and when?", 'Is "café" said?', "3 or 4 cars?"]


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("q.txt", "{}\r\n\r\n  {} \r\n{}", "utf-8-sig"),
        ("q.txt", "Questions:\n1. {}\n2) {}\nQ3: {}\n", "utf-16"),
        ("q.md", "# Round one\n\n- {}\n* {}\n---\n• {}\n", "utf-8"),
        ("q.csv", 'Question\n"{0}"\n"Is ""café"" said?"\n{2}\n\n', "utf-8"),
        ("q.csv", 'My study\nid;Questions\n1;{0}\n2;"Is ""café"" said?"\n3;{2}\n;\n', "utf-8"),
    ],
)
def test_a_file_of_questions_as_people_save_it(tmp_path, name, text, encoding):
    (path := tmp_path / name).write_bytes(text.format(*QUESTIONS).encode(encoding))
    assert read_questions(path) == QUESTIONS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("q.txt", rb"{\rtf1\ansi Who?}", "not plain text"),
        ("q.xlsx", b"PK\x03\x04\0\0", "as CSV"),
        ("q.csv", b"Who?\nWhere?\n", "no header"),
        ("q.csv", b"id,question\n1,Who, and why?\n2,Where?\n", "line 2"),
    ],
)
def test_an_ambiguous_file_of_questions_is_refused(tmp_path, name, content, cause):
    (path := tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        read_questions(path)
