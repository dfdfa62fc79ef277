"""Made-up files in the shapes in which LVBench is released."""

import csv
import json

import pytest

from support.releases import lvbench_question, put, put_lvbench
from videoloop.errors import InputError
from videoloop.evaluation.datasets import load_dataset

META = "video_info.meta.jsonl"


def one(folder, **changes):
    put(folder / "videos/v.mp4")
    return load_dataset(put_lvbench(folder / META, ("v", "tv", [lvbench_question(55) | changes])))


@pytest.mark.parametrize(
    ("table", "video"),
    [
        (META, "videos/-k_1.mp4"),
        (META, "-k_1.webm"),
        (f"data/{META}", "all_videos/-k_1.mp4"),
        (f"data/{META}", "scripts/videos/00000/00000003.mp4"),
        ("data/train-00000-of-00001.parquet", "video_chunks/-k_1.mp4"),
    ],
)
def test_each_layout_gives_the_same_question(table, video, tmp_path):
    asked = lvbench_question("55", "00:15-00:19", ["entity recognition", "reasoning"], "D")
    if table.endswith(".parquet"):
        put(tmp_path / table, [{"video_path": "-k_1.mp4", **asked, "type": "cartoon", "key": "-k_1"}])
    else:
        put_lvbench(tmp_path / table, ("-k_1", "cartoon", [asked]))
    put(tmp_path / video)
    if "00000/" in video:
        put((tmp_path / video).with_suffix(".json"), {"url": "https://www.youtube.com/watch?v=-k_1"})
        put(tmp_path / "scripts/videos/00000/00000004.json", "{")

    for given in (tmp_path, tmp_path / table):
        dataset = load_dataset(given)
        (sample,) = dataset.samples
        assert (dataset.benchmark, dataset.warnings) == ("lvbench", [])
        assert (sample.id, sample.video, sample.answer) == ("55", tmp_path / video, "D")
        assert (sample.question, sample.spans) == ("What colour is flag 55?", ((15, 19),))
        assert sample.options == ("Red", "Blue", "Green", "White")
        assert sample.all_tags == {"question_type": ("entity recognition", "reasoning"), "type": ("cartoon",)}


@pytest.mark.parametrize(
    ("reference", "spans"),
    [
        ("61:05-61:20", ((3665, 3680),)),
        ("01:00:30-01:01:00", ((3630, 3660),)),
        ("59:50-01:00:10", ((3590, 3610),)),
        ("01:01-01:01", ((61, 62),)),
        ("00:01-00:05, 02:00-02:10", ((1, 5), (120, 130))),
        *((odd, ()) for odd in ("33:52-33:46", "08:17-None", "None-None", "N/A", "", None)),
    ],
)
def test_an_odd_time_reference_costs_only_the_citation_score(reference, spans, tmp_path):
    dataset = one(tmp_path, time_reference=reference)
    assert (dataset.samples[0].spans, dataset.samples[0].answer) == (spans, "A")
    assert ["id '55', whose time_reference" in warning for warning in dataset.warnings] == [True] * (
        not spans
    )


def test_only_the_closing_list_is_taken_for_options(tmp_path):
    text = "Order these:\n(A) eat\n(B) run\nWhich is right?\r\n(A) (A) then\nthat\n(B)(B) then (A)\n(C) N/A"
    (sample,) = one(tmp_path, question=text).samples
    assert sample.question == "Order these:\n(A) eat\n(B) run\nWhich is right?"
    assert sample.options == ("(A) then that", "(B) then (A)", "N/A")


def test_bad_rows_are_named_together(tmp_path):
    questions = [
        lvbench_question(1) | {"question": "Which?\n(A) Red\n(C) Blue"},
        lvbench_question(2, answer="E"),
    ]
    with pytest.raises(InputError) as refusal:
        load_dataset(put_lvbench(tmp_path / META, ("v", "tv", questions), ("w", "tv", "none")))
    assert str(refusal.value).splitlines()[1:] == [
        "  line 1, id '1': Its question does not end in options, "
        "each on a line that starts (A), (B) and so on.",
        "  line 1, id '2': The answer 'E' is none of its 4 options.",
        "  line 2: Its qa is not a list of questions.",
    ]


def test_an_evaluation_gives_categories_citations_and_both_submissions(
    evaluate, provider, minute, tmp_path, out
):
    both = ["reasoning", "temporal grounding"]
    seen = [lvbench_question(1, "00:12-00:12", both, "B"), lvbench_question(2, "00:40-00:50")]
    seen += [lvbench_question(3, "00:14-00:10", ["summarization"], "B")]
    gone = [lvbench_question(4, abilities=["summarization"], answer="B")]
    put_lvbench(tmp_path / "LVBench" / META, ("v", "tv", seen), ("gone", "sport", gone))
    (tmp_path / "LVBench/v.mp4").symlink_to(minute)
    code, summary, _ = evaluate(tmp_path / "LVBench", "--no-reports")

    full = summary["modes"]["full"]
    assert (code, summary["benchmark"], summary["accuracy"]) == (0, "lvbench", 0.5)
    assert {
        name: (one["value"], one["questions"]) for name, one in full["by_tag"]["question_type"].items()
    } == {
        "reasoning": (0.5, 2),
        "summarization": (0.5, 2),
        "temporal grounding": (1, 1),
    }
    assert (full["citation_hits"]["value"], full["citation_hits"]["questions"]) == (1 / 3, 3)
    assert "A question can count in several rows." in (out / "summary.md").read_text()
    first = next(csv.DictReader((out / "outcomes.csv").read_text().splitlines()))
    assert first["tag:question_type"] == "reasoning; temporal grounding"
    assert {path.name: json.loads(path.read_text()) for path in out.glob("submissions/full-1/*")} == {
        "lvbench-submission.json": {"1": "B", "2": "B", "3": "B", "4": ""},
        "result.json": {"TG": 1, "Rea": 0.5, "Sum": 0.5, "Overall": 0.5},
    }
    assert not any("00:40" in sent.text for sent in provider.script.history)
