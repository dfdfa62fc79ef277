import json
import re
from pathlib import Path

import pytest

from support.outcomes import outcome, question, summary_of
from videoloop.evaluation.analysis import schema
from videoloop.evaluation.analysis.measures import by_difficulty, hits
from videoloop.outcome import Evidence
from videoloop.usage import Spend, Usage

FOUR = [question(id) for id in ("a1", "a2", "b1", "b2")]


def answers(*verdicts, **given):
    return [outcome(sample.id, verdict, **given) for sample, verdict in zip(FOUR, verdicts, strict=True)]


def cited(*spans):
    return [Evidence(start=start, end=end, note="", seen=True) for start, end in spans]


def values(estimates):
    return {name: estimate.value for name, estimate in estimates.items()}


def test_failed_and_unfinished_questions_count_as_wrong():
    lost = [outcome("b1", "failed", error="No such video.", run_id="r"), outcome("b2", "unfinished")]
    summary = summary_of(FOUR, [outcome("a1"), outcome("a2", False), *lost])
    stored = json.loads(summary.model_dump_json())
    assert [stored[name] for name in ("accuracy", "total", "failed", "unfinished")] == [0.25, 4, 1, 1]
    assert stored["modes"]["full"]["failures"] == [
        {"id": "b1", "repeat": 1, "run_id": "r", "error": "No such video.", "answered": False}
    ]
    # The videos score 0.5 and 0.
    assert stored["modes"]["full"]["accuracy"]["standard_error"] == 0.25
    assert schema.Summary.model_validate(stored) == summary


def test_an_answer_that_lacks_its_grade_does_not_pass_unnoticed():
    ungraded = [outcome("a1", None, error="The grader is down."), outcome("a2", None)]
    summary = summary_of(FOUR, [*ungraded, outcome("b1", error="The judge is down."), outcome("b2")])
    assert (summary.accuracy, summary.failed, summary.unfinished) == (0.5, 1, 1)
    assert [(each.id, each.answered) for each in summary.modes["full"].failures] == [
        ("a1", True),
        ("b1", True),
    ]


@pytest.mark.parametrize(("second", "main", "accuracy"), [("full", "full", 1), ("no-video", "native", 0)])
def test_the_main_mode_is_full_or_else_the_first(second, main, accuracy):
    summary = summary_of(FOUR[:1], [outcome("a1", False, "native"), outcome("a1", True, second)])
    assert (summary.mode, summary.accuracy) == (main, accuracy)


def test_repeats_are_averaged_and_are_not_further_questions():
    first = answers(True, True, True, False)
    summary = summary_of(FOUR, first + answers(True, False, "failed", False, repeat=2))
    full = summary.modes["full"]
    assert (summary.accuracy, summary.total, summary.repeats, summary.failed) == (0.5, 4, 2, 1)
    assert full.by_repeat == [0.75, 0.25]
    assert full.repeat_deviation == pytest.approx(0.125**0.5)

    copied = summary_of(FOUR, first + answers(True, True, True, False, repeat=2))
    assert copied.modes["full"].accuracy == summary_of(FOUR, first).modes["full"].accuracy


def test_differences_are_paired_by_question_in_any_order():
    native = answers(False, False, True, "failed", mode="native")[::-1]
    (gain,) = summary_of(FOUR, native + answers(True, True, True, False)).differences
    # The videos gain 1 and 0.
    assert (gain.mode, gain.baseline) == ("full", "native")
    assert (gain.accuracy.value, gain.accuracy.standard_error) == (0.5, 0.5)


def test_without_right_answers_accuracy_is_null():
    withheld = [question("a1", answer=None, tags={"kind": "x"})]
    runs = [outcome("a1", None), outcome("a1", "failed", "native")]
    summary = summary_of(withheld, runs, "video-mme", "long")
    assert (summary.accuracy, summary.total, summary.unfinished) == (None, 1, 0)
    assert (summary.modes["native"].accuracy, summary.modes["native"].failed) == (None, 1)
    assert summary.differences == summary.paper == summary.modes["full"].by_repeat == []


def test_a_question_without_a_right_answer_is_not_wrong():
    summary = summary_of([question("a1"), question("a2", answer=None)], [outcome("a1"), outcome("a2", None)])
    assert (summary.accuracy, summary.total, summary.modes["full"].accuracy.questions) == (1, 2, 1)


def test_every_tag_has_a_breakdown():
    tags = [{"length": "3600", "kind": "x"}, {"length": "600"}, {"length": "3600"}, {}]
    tagged = [question(sample.id, tags=own) for sample, own in zip(FOUR, tags, strict=True)]
    by_tag = summary_of(tagged, answers(True, False, "failed", True)).modes["full"].by_tag
    assert list(values(by_tag["length"]).items()) == [("600", 0), ("3600", 0.5)]
    assert values(by_tag["kind"]) == {"x": 1}


@pytest.mark.parametrize(
    ("levels", "quartiles"),
    [
        (
            [8, 7, 6, 5, 4, 3, 2, 1],
            {"easiest": [2, 1], "easier": [4, 3], "harder": [6, 5], "hardest": [8, 7]},
        ),
        (
            [1, 2, 2, 2, 3, 3, 4, 5],
            {"easiest": [1], "easier": [2, 2, 2], "harder": [3, 3], "hardest": [4, 5]},
        ),
        ([0, 1, 1, 1, 1, None], {"easiest": [0], "hardest": [1, 1, 1, 1]}),
        ([0, 0, 0, 0, 1], {"easiest": [0, 0, 0, 0], "hardest": [1]}),
        ([3, 3, 3], {}),
        ([None], {}),
    ],
)
def test_quartiles_never_part_equally_hard_questions(levels, quartiles):
    groups = by_difficulty([question(f"a{at}", difficulty=level) for at, level in enumerate(levels)])
    assert {name: [sample.difficulty for sample in group] for name, group in groups.items()} == quartiles


def test_means_are_over_answers_and_totals_over_everything():
    def spent(tokens, cost):
        return Usage(input_tokens=tokens - 10, output_tokens=10, cost=cost, seconds=tokens / 10)

    runs = [
        outcome(
            "a1", usage=spent(100, 0.1), steps=2, frames=[1, 2, 3], judging=Spend(input_tokens=8, cost=1)
        ),
        outcome("a2", False, usage=spent(300, 0.2), steps=5),
        outcome("b1", "failed", usage=spent(50, 0.05), steps=1),
        outcome("b2", "unfinished"),
    ]
    assert summary_of(FOUR, runs).modes["full"].costs.model_dump() == {
        "tokens": {"mean": 200, "total": 450},
        "dollars": {"mean": 0.15, "total": 0.35},
        "seconds": {"mean": 20, "total": 45},
        "steps": {"mean": 3.5, "total": 8},
        "frames": {"mean": 1.5, "total": 3},
        "judge_tokens": {"mean": 4, "total": 8},
        "judge_dollars": {"mean": 0.5, "total": 1},
        "estimated": False,
    }


def test_an_unknown_price_stays_unknown():
    runs = [outcome("a1", usage=Usage(cost=2)), outcome("a2", usage=Usage(cost=None))]
    assert summary_of(FOUR[:2], runs).modes["full"].costs.dollars == schema.Amount(mean=None, total=None)


def test_frames_are_placed_by_their_own_videos_length():
    runs = [outcome("a1", duration=100, frames=[0, 50, 100]), outcome("a2", duration=1000, frames=[50])]
    assert summary_of(FOUR[:2], runs).modes["full"].timeline == [0.5, 0, 0, 0, 0, 0.25, 0, 0, 0, 0.25]


@pytest.mark.parametrize(
    ("spans", "citations", "duration", "hit"),
    [
        ([(100, 110)], [(105, 105)], 3600, True),
        ([(100, 110)], [(111, 120)], 3600, False),
        ([(100, 110)], [], 3600, False),
        ([(100, 110)], [(70, 140)], 3600, True),
        ([(100, 110)], [(70, 141)], 3600, False),
        ([(100, 110)], [(100, 110), (500, 561)], 3600, False),
        ([(100, 110)], [(70, 130), (75, 135)], 3600, True),
        ([(100, 400)], [(100, 400)], 3600, True),
        ([(100, 110), (900, 910)], [(899, 905)], 3600, True),
        ([(100, 110)], [(0, 3600)], 3600, False),
        ([(10, 20)], [(0, 40)], 40, False),
        ([(10, 20)], [(5, 30)], 40, True),
    ],
)
def test_a_citation_hits_when_it_touches_the_span_and_little_else(spans, citations, duration, hit):
    assert hits(outcome("a1", evidence=cited(*citations), duration=duration), spans) is hit


def test_citations_are_scored_on_the_questions_that_have_spans():
    located = [question("a1", spans=((5, 9),)), question("a2", spans=((5, 9),)), question("b1")]
    runs = [outcome("a1", False, evidence=cited((6, 7))), outcome("a2", "failed"), outcome("b1")]
    modes = summary_of(located, runs + [outcome(sample.id, mode="no-video") for sample in located]).modes
    assert (modes["full"].citation_hits.value, modes["full"].citation_hits.questions) == (0.5, 2)
    assert modes["no-video"].citation_hits is None


def test_a_run_that_has_ended_keeps_its_last_verdict():
    rated = [question(sample.id, difficulty=level) for sample, level in zip(FOUR, [0, 0, 1, 1], strict=True)]
    runs = [
        outcome("a1", retrievable=[False, True]),
        outcome("a2", retrievable=[True, False]),
        outcome("b1", retrievable=[False, False, False, True]),
        outcome("b2", "failed"),
    ]
    modes = summary_of(rated, runs + answers(True, True, True, True, mode="native")).modes
    assert {name: [step.value for step in curve] for name, curve in modes["full"].retrievability.items()} == {
        "all": [0.25, 0.25, 0.25, 0.5],
        "easiest": [0.5, 0.5, 0.5, 0.5],
        "hardest": [0, 0, 0, 0.5],
    }
    assert values(modes["full"].by_difficulty) == {"easiest": 1, "hardest": 0.5}
    assert modes["native"].retrievability == {}


@pytest.mark.parametrize(
    ("benchmark", "split", "mode", "reported"),
    [
        ("video-mme", "long", "append-only", [("Gemini 3 Flash", 0.819), ("Gemini 3 Flash", 614_900)]),
        ("videommmu", None, "native", [("Gemini 3 Flash", 0.836), ("Gemini 3.1 Pro", 0.846)]),
        ("longvideobench", "long", "full", [("Gemini 3 Flash", 0.738), ("Gemini 3.1 Pro", 0.809)]),
        ("longvideobench", "long", "append-only", []),
        ("videommmu", "perception", "full", []),
        ("video-mme", None, "full", []),
        (None, "long", "full", []),
    ],
)
def test_the_papers_figures_appear_only_where_they_apply(benchmark, split, mode, reported):
    summary = summary_of(FOUR[:1], [outcome("a1", mode=mode)], benchmark, split)
    assert [(figure.model, figure.value) for figure in summary.paper] == reported


def test_every_public_field_is_documented():
    manual = (Path(__file__).parents[2] / "docs/guides/evaluation.md").read_text(encoding="utf-8")
    fields = {name for model in schema.Frozen.__subclasses__() for name in model.model_fields}
    assert fields - set(re.findall(r"`(\w+)`", manual)) == set()
