"""Made-up files in the shapes of the releases, from loading to submission."""

import io
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from support.releases import put
from videoloop.errors import InputError
from videoloop.evaluation.datasets import load_dataset
from videoloop.evaluation.inputs import request_for
from videoloop.evaluation.outcome import Outcome
from videoloop.evaluation.publish import submission
from videoloop.evaluation.sample import Dataset, Sample
from videoloop.media.cues import Cue
from videoloop.media.subtitles.find import read_subtitles


def submitted(dataset, *answers):
    outcomes = [
        Outcome(
            id=id, mode="full", repeat=1, status="answered" if text else "failed", answer=text, choice=choice
        )
        for id, text, choice in answers
    ]
    name, content = submission(dataset, outcomes)
    assert name == f"{dataset.benchmark}-{dataset.split}-submission.json".replace("-None", "")
    return json.loads(content)


@pytest.fixture
def video_mme(tmp_path):
    rows = [
        {
            "video_id": id[:3],
            "duration": duration,
            "domain": "Knowledge",
            "sub_category": "Law",
            "url": "",
            "videoID": name,
            "question_id": id,
            "task_type": "Counting Problem",
            "question": "How many?",
            "options": ["A. 2.", "B. 1.", "C. 4.", "D. 3."],
            "answer": answer,
        }
        for id, duration, name, answer in [
            ("001-1", "short", "-x1", "C"),
            ("601-1", "long", "y2", "A"),
            ("601-2", "long", "y2", "A"),
            ("601-3", "long", "y2", "D"),
        ]
    ]
    put(tmp_path / "mme/videomme/test-00000-of-00001.parquet", rows)
    put(tmp_path / "mme/data/-x1.mkv")
    put(tmp_path / "mme/data/y2.mp4")
    put(tmp_path / "mme/subtitle/y2.srt")
    return tmp_path / "mme"


def test_video_mme(video_mme):
    dataset = load_dataset(video_mme)
    short, long = dataset.samples[:2]
    assert (dataset.benchmark, dataset.warnings) == ("video-mme", [])
    assert (short.video, short.subtitles) == (video_mme / "data/-x1.mkv", None)
    assert (long.id, long.options, long.answer) == ("601-1", ("2.", "1.", "4.", "3."), "A")
    assert long.subtitles == video_mme / "subtitle/y2.srt"
    assert list(long.tags.values()) == ["long", "Knowledge", "Law", "Counting Problem"]
    table = video_mme / "videomme/test-00000-of-00001.parquet"
    assert load_dataset(table, "Long") == Dataset(dataset.samples[1:], "video-mme", "long")
    with pytest.raises(InputError, match="Choose from: short, long"):
        load_dataset(video_mme, "longest")


def test_a_submission_that_lacks_questions_is_named_so(video_mme):
    assert submission(load_dataset(video_mme, "long", limit=1), [])[0] == "video-mme-long-partial.json"


def test_a_release_that_is_not_unpacked_says_where_its_videos_belong(video_mme):
    (video_mme / "data").rename(video_mme / "elsewhere")
    with pytest.raises(InputError, match=f"sought at {video_mme}/data/y2.mp4"):
        load_dataset(video_mme, "long")


def test_a_table_may_be_a_link_into_the_hubs_cache(video_mme, tmp_path):
    table = video_mme / "videomme/test-00000-of-00001.parquet"
    table.symlink_to(table.rename(tmp_path / "blob"))
    assert load_dataset(table).warnings == []


def test_parquet_names_its_extra(video_mme, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(InputError, match=r"\.\[eval\]"):
        load_dataset(video_mme)


def test_video_mmes_scorer_is_given_a_wrong_letter_for_each_failure(video_mme):
    (video,) = submitted(load_dataset(video_mme, "long"), ("601-1", "2.", "A"), ("601-2", None, None))
    questions = video.pop("questions")
    assert video == {"video_id": "601", "duration": "long", "domain": "Knowledge", "sub_category": "Law"}
    assert questions[0] == {
        "question_id": "601-1",
        "task_type": "Counting Problem",
        "question": "How many?",
        "options": ["A. 2.", "B. 1.", "C. 4.", "D. 3."],
        "answer": "A",
        "response": "A",
    }
    assert [[c for c in failure["response"] if c.isupper()] for failure in questions[1:]] == [["B"], ["A"]]


@pytest.mark.parametrize("as_parquet", [False, True])
def test_longvideobench(tmp_path, as_parquet):
    candidates = ["1", "0", "0", "3"]
    spread = {f"option{index}": text for index, text in enumerate([*candidates, "N/A"])}

    def rows(part, **answer):
        return [
            {
                "id": f"{part}_{group}",
                "question": "Which?",
                **(spread if as_parquet else {"candidates": candidates}),
                **answer,
                "video_path": "@v.mp4",
                "subtitle_path": f"{group}_en.json",
                "question_category": "TOS",
                "duration_group": group,
                "starting_timestamp_for_subtitles": 100.125,
            }
            for group in (15, 3600)
        ]

    if as_parquet:
        put(tmp_path / "validation-00000-of-00001.parquet", rows("val", correct_choice=0))
        test = put(tmp_path / "test-00000-of-00001.parquet", rows("test", correct_choice=-1))
    else:
        put(tmp_path / "lvb_val.json", rows("val", correct_choice=0))
        test = put(tmp_path / "lvb_test_wo_gt.json", rows("test"))
    video, subtitles = put(tmp_path / "videos/@v.mp4"), put(tmp_path / "subtitles/3600_en.json")

    (long,) = load_dataset(tmp_path, "long").samples
    assert (long.id, long.video, long.options, long.answer) == ("val_3600", video, tuple(candidates), "A")
    assert (long.subtitles, long.subtitle_offset) == (subtitles, 100.125)
    assert long.tags == {"duration_group": "3600", "question_category": "TOS"}
    assert [sample.subtitles for sample in load_dataset(tmp_path).samples] == [None, subtitles]
    assert [(s.id, s.answer) for s in load_dataset(tmp_path, "test-long").samples] == [("test_3600", None)]
    assert load_dataset(test, "long").split == "test-long"
    assert submitted(load_dataset(tmp_path, "test"), ("test_15", "3", "D")) == {
        "test_15": "D",
        "test_3600": "",
    }
    with pytest.raises(InputError, match="Choose from: validation, long, test, test-long, 15"):
        load_dataset(tmp_path, "short")
    with pytest.raises(InputError, match="does not hold the validation questions"):
        load_dataset(test, "validation")


def test_videommmu(tmp_path):
    Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "PNG")
    id = "validation_Art_Theory_3"
    row = {"id": id, "question": "Why?", "question_type": "multiple-choice", "answer": "J", "qa_type": "OCR"}
    open_row = {**row, "options": [], "question_type": "open", "answer": "3.5"}
    tracks = {
        "Perception": [{**row, "options": [f"{letter}.text {letter}" for letter in "ABCDEFGHIJ"]}],
        "Comprehension": [{**row, "options": ["x", "", "z"], "answer": "C", "question_type": "None"}],
        "Adaptation": [{**open_row, "image": {"bytes": picture.getvalue(), "path": None}}],
    }
    for track, rows in tracks.items():
        put(tmp_path / track / "test-00000-of-00001.parquet", rows)
    video = put(tmp_path / "Art" / f"{id}.mp4")

    dataset = load_dataset(tmp_path)
    adaptation, comprehension, perception = dataset.samples
    assert {sample.video for sample in dataset.samples} == {video}
    assert (perception.id, perception.options[9], perception.answer) == (f"Perception-{id}", "text J", "J")
    assert comprehension.options == ("x", "(blank)", "z")
    assert (adaptation.options, adaptation.answer) == ((), "3.5")
    assert list(adaptation.tags.values()) == ["Adaptation", "Art", "Art_Theory", "OCR"]
    assert load_dataset(tmp_path, "perception").samples == [perception]
    assert submitted(dataset, (adaptation.id, "3.50", None), (perception.id, "text J", "J")) == {
        "Adaptation": {id: "3.50"},
        "Comprehension": {id: ""},
        "Perception": {id: "J"},
    }

    with ThreadPoolExecutor(8) as pool:
        requests = list(pool.map(request_for, [adaptation] * 8, [tmp_path / "staged"] * 8))
    (image,) = (tmp_path / "staged").iterdir()
    assert image.read_bytes() == picture.getvalue()
    assert all(request.images == [str(image)] for request in requests)

    put(tmp_path / "Adaptation/test-00000-of-00001.parquet", [{**open_row, "image": None}])
    assert "has no JPEG or PNG image" in load_dataset(tmp_path).warnings[0]
    put(tmp_path / "Perception/test-00000-of-00001.parquet", [{**row, "options": ["x", "y"]}])
    with pytest.raises(InputError, match=r"Perception/test-00000-of-00001\.parquet, row 1.*none of its 2"):
        load_dataset(tmp_path)


def test_own_questions_have_no_submission():
    assert submission(Dataset([Sample("1", Path("a.mp4"), "Why?")]), []) is None


@pytest.mark.parametrize(
    "entry",
    [
        lambda start, end, text: {"timestamp": [start, end], "text": text},
        lambda start, end, text: {"start": f"00:{start // 60}:{start % 60}.000", "end": end, "line": text},
    ],
)
def test_subtitles_are_moved_to_the_videos_clock_and_cut_to_its_length(tmp_path, minute, entry):
    cues = [(5, 9, "before"), (98, 102, "across"), (130, None, "inside"), (161, 165, "after")]
    subtitles = put(tmp_path / "s.json", [entry(*cue) for cue in cues])
    sample = Sample("1", minute, "Why?", subtitles=subtitles, subtitle_offset=100, released_subtitles=True)
    staged = Path(request_for(sample, tmp_path / "staged").subtitles)
    assert read_subtitles(staged).cues == (Cue(0, 2, "across"), Cue(30, 61, "inside"))


@pytest.mark.parametrize(
    ("content", "offset"),
    [
        ("", 0),
        ("[]", 9),
        ("[{", 0),
        ([{"timestamp": [1, 2], "text": "x"}], 9),
        ([{"timestamp": [70, 72], "text": "x"}], 0),
    ],
)
def test_useless_released_subtitles_are_left_out(tmp_path, minute, content, offset):
    subtitles = put(tmp_path / "s.json", content)
    sample = Sample("1", minute, "Why?", subtitles=subtitles, subtitle_offset=offset, released_subtitles=True)
    assert request_for(sample, tmp_path / "staged").subtitles is None


def test_subtitles_that_fit_are_not_copied(tmp_path, minute, captions):
    own = Sample("1", minute, "Why?", subtitles=captions)
    for sample in (own, replace(own, released_subtitles=True)):
        assert request_for(sample, tmp_path / "staged").subtitles == str(captions)
    assert not (tmp_path / "staged").exists()


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"candidates": ["A. Lincoln", "B. Franklin", "N/A"]}, ("A. Lincoln", "B. Franklin", "N/A")),
        ({"candidates": ["A. Lincoln", "B. Franklin"]}, ("A. Lincoln", "B. Franklin")),
        ({"option0": "0", "option1": "-", "option2": "NaN", "option3": "N/A"}, ("0", "-", "NaN")),
        ({"options": ["A. A. Lincoln", "B. B. Franklin"]}, ("A. Lincoln", "B. Franklin")),
        ({"options": ["A. Yes", "B. N/A"]}, ("Yes", "N/A")),
        ({"options": ["A.D. 800", "B.C. 44"]}, ("A.D. 800", "B.C. 44")),
    ],
)
def test_only_a_releases_own_padding_and_prefixes_are_dropped(tmp_path, columns, expected):
    video_mme = {"videoID": "v", "question_id": "1", "task_type": "OCR"}
    longvideobench = {"id": "1", "video_path": "v.mp4", "duration_group": 15, "question_category": "TOS"}
    row = {"question": "Which?", **columns, **(video_mme if "options" in columns else longvideobench)}
    put(tmp_path / "videos/v.mp4")
    (sample,) = load_dataset(put(tmp_path / "questions.json", [row])).samples
    assert sample.options == expected == tuple(request_for(sample, tmp_path).options)
