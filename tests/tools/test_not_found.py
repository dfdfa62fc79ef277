"""A run that finds no answer says so everywhere, cites nothing, and offers its leads."""

import csv
import json

import pytest
from click.testing import CliRunner

from support.chat_model import ScriptedModel
from support.script import Script, analyze, answer, call
from videoloop import RunPaused, video_tool
from videoloop.cli import main

GUESS = call("answer", answer="B", found=False, evidence=[{"start": 4, "end": 6, "note": "A dog runs by"}])
OPTIONS = ["Rex", "Fido"]


def videoloop(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.mark.parametrize("limit", [{}, {"max_steps": 1}, {"mode": "native"}])
def test_the_guess_is_kept_and_its_citations_become_leads(play, limit):
    script = Script([analyze(timestamps=[5]), GUESS], forced=lambda sent: GUESS)
    result = play(script, options=OPTIONS, **limit)
    assert (result.found, result.choice, result.answer, result.evidence) == (False, "B", "Fido", [])
    assert [(lead.start, lead.end, lead.note, lead.seen) for lead in result.leads] == [
        (4, 6, "A dog runs by", True)
    ]


def test_there_are_three_leads_at_most_and_all_in_the_video(play):
    moments = [{"start": start} for start in (40, 900, 10, 20, 30)]
    result = play(Script([call("answer", answer="I could not tell.", found=False, evidence=moments)]))
    assert [lead.start for lead in result.leads] == [40, 10, 20]


def test_an_answer_is_found_unless_the_model_says_otherwise(play):
    result = play(Script([answer("Yes")]))
    assert result.found and result.leads == []


def test_people_are_told(play, tmp_path):
    result = play(Script([GUESS]), options=OPTIONS)
    shown = videoloop("show", result.run_id).stdout
    assert "Not found in what was seen and read.\nBest guess: B. Fido" in shown
    assert "Moments worth checking:\n  0:04-0:06  A dog runs by" in shown
    videoloop("report", result.run_id, "-o", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert ">Not found<" in page and "Best guess: Fido" in page and 'class="chosen"' not in page
    assert "<h2>Leads" in page and "A dog runs by" in page and "<video" in page and ">Answered<" not in page
    assert "A dog runs by" in result._repr_html_()
    assert "Not found in what was seen and read. Best guess: B. Fido" in result._repr_html_()
    with pytest.raises(RunPaused) as held:
        play(Script([GUESS]), options=OPTIONS, pause_before_answer=True)
    assert "Best guess: B. Fido" in videoloop("show", held.value.run_id).stdout


def test_other_agents_are_told(minute):
    tool = video_tool(folders=[minute.parent], model=ScriptedModel(script=Script([GUESS])))
    told = tool.invoke({"video": minute.name, "question": "The dog's name?", "options": OPTIONS})
    assert told.splitlines()[:4] == [
        "Not found in what was seen and read.",
        "Best guess: B. Fido",
        "Moments worth checking:",
        "- 0:04-0:06 (unconfirmed): A dog runs by",
    ]


def test_an_evaluation_scores_the_guess_and_counts_the_owning_up(provider, minute, tmp_path):
    provider.script = Script(lambda sent: answer("B") if "sure" in sent.section("question") else GUESS)
    rows = [
        {"id": text, "video": str(minute), "question": text, "options": OPTIONS, "answer": right}
        for text, right in {"sure": "B", "lucky": "B", "unlucky": "A"}.items()
    ]
    (tmp_path / "quiz.jsonl").write_text("\n".join(map(json.dumps, rows)))
    ran = videoloop("eval", tmp_path / "quiz.jsonl", "--out", tmp_path / "out", *provider.flags())

    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["accuracy"] == pytest.approx(2 / 3) and "Found and not found" in ran.stdout
    assert summary["modes"]["full"]["honesty"] == {
        "found": 1,
        "not_found": 2,
        "accuracy_when_found": 1,
        "accuracy_when_not_found": 0.5,
    }
    with (tmp_path / "out/outcomes.csv").open(encoding="utf-8-sig") as table:
        assert [row["found"] for row in csv.DictReader(table)] == ["1", "0", "0"]
