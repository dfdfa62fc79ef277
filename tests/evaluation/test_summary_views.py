"""A summary as Markdown, a spreadsheet, plots and a page."""

import base64
import csv
import io
import re

import matplotlib
import pytest
from markdown_it import MarkdownIt
from PIL import Image

from support.outcomes import outcome, question, summary_of
from videoloop.evaluation.analysis.index_page import index_html
from videoloop.evaluation.analysis.plots import figures, png
from videoloop.evaluation.analysis.summary import summarize
from videoloop.evaluation.analysis.tables import markdown, outcomes_csv
from videoloop.evaluation.outcome import Outcome
from videoloop.evaluation.sample import Dataset
from videoloop.usage import Spend, Usage

AWKWARD = r"<b>x</b> | [a](b) ![c](d) *e* _f_ `g` \ &amp; ~~h~~ $\nope{$ ../中文 #"


@pytest.fixture(scope="module")
def batch():
    questions = [
        question("a1", tags={AWKWARD: AWKWARD, "length": "long"}, difficulty=0, spans=((1, 2),)),
        question("b1", tags={AWKWARD: "plain", "length": "long"}, difficulty=1, question=AWKWARD),
    ]
    spent = {"usage": Usage(input_tokens=1200, cost=None), "duration": 100, "frames": [5]}
    outcomes = [
        outcome(
            "a1", choice="A", run_id="one", retrievable=[False, True], judging=Spend(input_tokens=7), **spent
        ),
        outcome("b1", False, answer=AWKWARD, run_id="two", retrievable=[False], **spent),
        outcome("a1", mode="native", usage=Usage(input_tokens=300, cost=0.5)),
        outcome("b1", "failed", "native", error=f"{AWKWARD}\n# Heading"),
    ]
    dataset = Dataset(questions, "video-mme", "long")
    return summary_of(questions, outcomes, "video-mme", "long"), dataset, outcomes


def rows_of(text):
    """Each table row's cells, as a Markdown reader shows them."""
    rows = []
    for token in MarkdownIt("js-default", {"html": True}).parse(text):
        if token.type == "tr_open":
            rows.append([])
        if token.type == "inline":
            assert {child.type for child in token.children} <= {"text", "softbreak"}
            if token.level > 1:
                rows[-1].append("".join(child.content for child in token.children))
    return rows


def test_a_small_batch_has_a_small_report():
    questions = [question(f"{video}1") for video in "abcdefghij"]
    text = markdown(summary_of(questions, [outcome(sample.id) for sample in questions]))
    assert re.findall("^## (.*)", text, re.M) == ["Accuracy", "Cost of an answer", "Cost in all"]
    assert (
        "| mode | accuracy % |  95% interval | failed | unfinished |\n"
        "| ---- | ---------: | ------------: | -----: | ---------: |\n"
        "| full |      100.0 | 66.1 to 100.0 |      0 |          0 |\n"
    ) in text


def test_tables_show_the_figures(batch):
    text = markdown(batch[0])
    rows = rows_of(text)
    assert ["accuracy", "native", "Gemini 3 Flash", "80.7%", "50.0%"] in rows
    assert ["blind judge, hardest quartile", "full", "Gemini 3 Flash", "81.1%", "0.0%"] in rows
    assert ["full", "all", "0.0", "50.0 (0-100)"] in rows
    assert ["full", "2,400", "unknown", "0", "0", "2", "7", "0.0000"] in rows
    assert "By length" not in text


def test_tags_and_errors_stay_text_in_markdown(batch):
    rows = rows_of(markdown(batch[0]))
    assert [AWKWARD, "questions", "full", "native"] in rows
    assert [AWKWARD, "1", "100.0 (1-100)", "100.0 (1-100)"] in rows
    assert ["native", "b1", f"{AWKWARD} # Heading"] in rows


def test_failures_with_one_cause_share_a_row_and_cannot_drive_a_terminal():
    runs = [outcome(id, "failed", mode, error="\x1b[2Jgone") for mode in ("full", "native") for id in "ab"]
    assert rows_of(markdown(summary_of([question("a"), question("b")], runs)))[-1] == [
        "full, native",
        "a, b",
        "�[2Jgone",
    ]


def test_a_test_set_shows_no_accuracy():
    dataset, runs = Dataset([question("a1", answer=None)]), [outcome("a1", None)]
    summary = summary_of(dataset.samples, runs)
    assert "ccuracy" not in markdown(summary)
    assert "Accuracy" not in index_html(summary, dataset, runs, {}, {})
    assert figures(summary) == {}


def test_the_spreadsheet_has_a_row_an_outcome(batch):
    rows = list(csv.DictReader(io.StringIO(outcomes_csv(*batch[1:]).decode("utf-8-sig"))))
    shown = ("id", "mode", "correct", "citation_hit", "tokens", "dollars", "tag:length")
    assert [[row[name] for name in shown] for row in rows] == [
        ["a1", "full", "1", "0", "1200", "", "long"],
        ["b1", "full", "0", "", "1200", "", "long"],
        ["a1", "native", "1", "0", "300", "0.5", "long"],
        ["b1", "native", "0", "", "0", "0", "long"],
    ]


@pytest.mark.parametrize(
    ("text", "mark"),
    [(text, "'") for text in ("=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1", "\n=1")]
    + [(text, "") for text in ("-2.5", 'a "b", c\nd')],
)
def test_the_spreadsheet_holds_no_formula(text, mark):
    dataset = Dataset([question(text, question=text, answer=text, tags={"=tag": text})])
    sheet = outcomes_csv(dataset, [outcome(text, answer=text, error=text)]).decode("utf-8-sig")
    (row,) = csv.DictReader(io.StringIO(sheet, newline=""))
    assert {row[name] for name in ("id", "question", "answer", "expected", "error", "tag:=tag")} == {
        mark + text
    }


def test_no_table_holds_a_control_character():
    text = "\x1b[2J\x9b1m\x00\x07\x08\x0c\x7f\u202e\ud83d\r=1"
    dataset = Dataset([question("q", question=text, answer=text, tags={text: text})], warnings=[text])
    outcomes = [Outcome(id="q", mode="full", repeat=1, status="failed", error=text.replace("\ud83d", ""))]
    summary, sheet = (
        summarize(dataset, outcomes, "openai:\x1b[31m"),
        outcomes_csv(dataset, outcomes).decode("utf-8-sig"),
    )

    (row,) = csv.DictReader(io.StringIO(sheet, newline=""))
    shown = "�[2J�1m�������\n=1"
    assert row["question"] == row["expected"] == row[f"tag:{shown}"] == shown
    for table in (sheet, markdown(summary), index_html(summary, dataset, outcomes, {}, {})):
        assert not re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]", table)


@pytest.mark.filterwarnings("error")
def test_every_plot_draws_whatever_the_tags_and_the_users_style(batch):
    with matplotlib.rc_context({"text.usetex": True}):
        drawn = figures(batch[0])
        sizes = {name: Image.open(io.BytesIO(png(figure))).width for name, figure in drawn.items()}
        assert matplotlib.rcParams["text.usetex"]
    tag = "tag-01-b-x-b-a-b-c-d-e-f-g"
    names = [
        "accuracy",
        "cost",
        tag,
        "difficulty",
        "timeline",
        "retrievability",
        "retrievability-by-difficulty",
    ]
    assert sizes == dict.fromkeys(names, 1360)


def test_a_tag_stays_text_when_the_caller_saves_the_plot():
    tagged = [question(id, tags={"$^$": f"$^$ {id}"}) for id in "ab"]
    figure = figures(summary_of(tagged, [outcome("a"), outcome("b")]))["tag-01"]
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg := io.StringIO(), format="svg")
    assert ">$^$ b (n=1)</text>" in svg.getvalue()


def test_plots_show_the_figures(batch):
    drawn = figures(batch[0])
    marks = {line.get_label(): list(line.get_xdata()) for line in drawn["accuracy"].axes[0].lines}
    assert marks["The paper's, with Gemini 3 Flash"] == [0.858, 0.807]
    assert [bar.lines[0].get_xydata().tolist() for bar in drawn["cost"].axes[0].containers] == [
        [[1200, 0.5]],
        [[300, 0.5]],
    ]
    assert [bar.get_height() for bar in drawn["timeline"].axes[0].patches] == [1] + [0] * 9
    panels = drawn["retrievability-by-difficulty"].axes
    assert {axes.get_title(): list(axes.lines[0].get_ydata()) for axes in panels} == {
        "easiest (n=1)": [0, 1],
        "hardest (n=1)": [0, 0],
    }


def test_only_plots_with_data_are_drawn():
    assert list(figures(summary_of([question("a1")], [outcome("a1", "failed")]))) == ["accuracy"]


def test_the_page_holds_every_plot_and_links_the_reports_that_exist(batch):
    plots = {name: name.encode() for name in figures(batch[0])}
    page = index_html(*batch, plots, {"one": "reports/one.html"})
    embedded = re.findall('src="data:image/png;base64,(.*?)"', page)
    assert sorted(map(base64.b64decode, embedded)) == sorted(plots.values())
    assert re.findall('<a [^>]*href="([^#].*?)"', page) == ["reports/one.html"]
    assert re.findall('<tr class="(.*?)"', page) == ["", "wrong unanswered"]
    assert "<b>" not in page
    assert "&lt;b&gt;x&lt;/b&gt;" in page
