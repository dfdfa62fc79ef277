import json
import re
import shutil
import sys
from collections import Counter
from itertools import pairwise

import av
import numpy as np
import pysubs2
import pytest
from click.testing import CliRunner
from PIL import ImageColor

from support.script import Script, answer, transcribe
from videoloop.cli import main
from videoloop.errors import InputError, VideoLoopError
from videoloop.evaluation import suite
from videoloop.evaluation.suite import filming, generate
from videoloop.evaluation.suite.drawing import COLOURS, SHAPES, frame_at
from videoloop.evaluation.suite.puzzles import NOTICES, compose
from videoloop.evaluation.suite.story import Scene, Story, Thing
from videoloop.index.ocr import Ocr

KINDS = ["scene", "text", "spoken", "two-hop", "order", "counting", "distractors"]


def rows(questions):
    return [json.loads(line) for line in questions.read_text().splitlines()]


def right(row):
    return row["options"]["ABCD".index(row["answer"])]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def colour_of(image):
    pixels = np.asarray(image.reduce(4), int)
    near = {name: np.abs(pixels - ImageColor.getrgb(code)).max(-1) < 30 for name, code in COLOURS.items()}
    return max(near, key=lambda name: near[name].sum())


def outline(image):
    pixels = np.asarray(image.reduce(4), int)
    return np.abs(pixels - pixels[0, 0]).max(-1) > 40


OUTLINES = {
    name: outline(frame_at(Story(0, 1, [Scene(0, 1, Thing(name, "blue", "00" * (name == "bus")))]), 0))
    for name in SHAPES
}


def thing_in(image):
    return next((name for name, known in OUTLINES.items() if (known != outline(image)).mean() < 0.02), None)


class Made:
    """A generated video, known only from its files."""

    def __init__(self, questions):
        self.folder = questions.parent
        self.rows = {row["tags"]["kind"]: row for row in rows(questions)}
        self.cues = pysubs2.load(self.folder / "seed-3.srt")
        with av.open(self.folder / "seed-3.mp4") as container:
            self.seconds = container.duration / av.time_base
            self.frames = [frame.to_image() for frame in container.decode(video=0) if frame.time % 1 == 0]
        self.ocr = Ocr()
        self.things = list(map(thing_in, self.frames))

    def said(self, span):
        return " ".join(cue.text for cue in self.cues if span[0] <= cue.start / 1000 < span[1])

    def read(self, span):
        self.frames[span[0]].save(self.folder.parent / "frame.jpg")
        return " / ".join(self.ocr.rows((self.folder.parent / "frame.jpg").read_bytes()))

    def showings(self, name):
        edges = np.diff([0, *(thing == name for thing in self.things), 0]).nonzero()[0]
        return edges.reshape(-1, 2).tolist()


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return Made(generate(tmp_path_factory.mktemp("suite") / "made", [3], 2, subtitles=True))


@pytest.fixture
def unfilmed(monkeypatch):
    monkeypatch.setattr(suite, "fetch_voice", lambda progress: None)
    monkeypatch.setattr(suite, "film", lambda *arguments: None)


def test_there_is_a_question_of_each_kind(made):
    assert list(made.rows) == KINDS
    assert {row["video"] for row in made.rows.values()} == {"seed-3.mp4"}
    assert made.seconds == 120


def test_the_scene_has_the_right_colour_and_is_shown_only_then(made):
    row = made.rows["scene"]
    assert made.showings(re.search(r"the (.*)\?", row["question"])[1]) == [row["span"]]
    assert colour_of(made.frames[row["span"][0]]) == right(row).lower()


def test_the_notice_reads_the_answer_beside_what_is_asked(made):
    row = made.rows["text"]
    [label] = [label for n in NOTICES for label, asked in n.questions.items() if asked == row["question"]]
    assert f"{label} {right(row)}" in made.read(row["span"]).split(" / ")


def test_the_answer_is_said_at_its_span_and_the_wrong_options_elsewhere(made):
    row = made.rows["spoken"]
    assert [option for option in row["options"] if option.lower() in made.said(row["span"]).lower()] == [
        right(row)
    ]
    assert all(option.lower() in made.said([0, 120]).lower() for option in row["options"])


def test_two_hops_lead_from_the_voice_to_the_board(made):
    row = made.rows["two-hop"]
    person = re.search(r"(\w+)'s", row["question"])[1]
    [town] = re.findall(rf"{person} is taking the train to (\w+)", " ".join(map(made.said, row["span"])))
    [board] = {text for text in map(made.read, row["span"]) if text.startswith("Departures")}
    assert f"{town} {right(row)}" in board.split(" / ")
    assert all(option in board for option in row["options"])


def test_the_things_come_in_the_right_order(made):
    row = made.rows["order"]
    shown = [made.things[start] for start, _ in row["span"]]
    assert ", ".join(shown).lower() == right(row).lower()
    assert [made.showings(name) for name in shown] == [[span] for span in sorted(row["span"])]


def test_the_count_is_right(made):
    row = made.rows["counting"]
    assert made.showings(re.search(r"the (.*) appear", row["question"])[1]) == row["span"]
    assert ["Twice", "Three times", "Four times", "Five times"].index(right(row)) + 2 == len(row["span"])


def test_each_option_is_on_a_bus_and_the_right_one_has_the_colour(made):
    row = made.rows["distractors"]
    buses = {colour_of(made.frames[span[0]]): (made.read(span), span) for span in made.showings("bus")}
    assert sorted(number for number, _ in buses.values()) == sorted(row["options"])
    assert buses[re.search(r"(\w+) bus", row["question"])[1]] == (right(row), row["span"])


@pytest.mark.parametrize("seconds", [120, 139, 1200])
def test_no_scene_or_sentence_touches_another(seconds):
    for seed in range(100):
        story, _ = compose(seed, seconds)
        for events in (story.scenes, story.lines):
            edges = [edge for span in sorted((event.start, event.end) for event in events) for edge in span]
            assert all(earlier < later for earlier, later in pairwise([-1, *edges, seconds + 1]))


@pytest.mark.usefixtures("unfilmed")
def test_neither_an_options_letter_nor_its_rank_gives_the_answer_away(tmp_path):
    asked = rows(generate(tmp_path, range(100), 2))
    assert all(len(set(row["options"])) == 4 for row in asked)
    for kind in KINDS:
        alike = [row for row in asked if row["tags"]["kind"] == kind]
        for places in ([r["answer"] for r in alike], [sorted(r["options"]).index(right(r)) for r in alike]):
            assert len(Counter(places)) == 4
            assert max(Counter(places).values()) < 40


@pytest.mark.usefixtures("unfilmed")
def test_a_seed_gives_the_same_questions_in_any_company_and_release(made, tmp_path):
    assert rows(generate(tmp_path, [2, 3, 3], 2))[7:] == list(made.rows.values())
    assert [(right(row), row["span"]) for row in made.rows.values()][:3] == [
        ("Orange", [108, 113]),
        ("990", [6, 11]),
        ("The bookcase", [78, 83]),
    ]


def test_running_again_keeps_the_videos_and_can_add_one(made, tmp_path):
    for name, content in contents(made.folder).items():
        (tmp_path / name).write_bytes(content if name.endswith("mp4") else content.replace(b"\n", b"\r\n"))
    command = [
        "suite",
        str(tmp_path),
        "--seed",
        "3",
        "--seed",
        "4",
        "--minutes",
        "2",
        "--subtitles",
        "--json",
    ]
    ran = CliRunner().invoke(main, command)
    assert json.loads(ran.stdout) == {"questions": str(tmp_path / "questions.jsonl")}
    assert "seed-4.mp4" in ran.stderr
    assert "seed-3.mp4" not in ran.stderr
    assert len(rows(tmp_path / "questions.jsonl")) == 14


@pytest.mark.parametrize(
    ("seeds", "minutes", "subtitles", "message"),
    [
        ([3], 3, True, "is not a list of these"),
        ([4, 3], 2, False, "is not the video of this seed"),
        ([4], 2, True, "is not a list of these"),
        ([], 2, True, "at least one seed"),
        ([-3], 2, True, "none below 0"),
        ([3], 1, True, "from 2 to 600 minutes"),
        ([3], float("nan"), True, "from 2 to 600 minutes"),
    ],
)
def test_a_refusal_changes_nothing(made, seeds, minutes, subtitles, message):
    before = contents(made.folder)
    with pytest.raises(InputError, match=message):
        generate(made.folder, seeds, minutes, subtitles=subtitles)
    assert contents(made.folder) == before


@pytest.mark.parametrize("name", ["seed-1.mp4", "seed-1.srt", "questions.jsonl"])
def test_a_users_own_file_is_left_alone(tmp_path, name):
    (tmp_path / name).write_bytes(b"mine \xff")
    with pytest.raises(InputError, match=name):
        generate(tmp_path, [1], 2, subtitles=True)
    assert contents(tmp_path) == {name: b"mine \xff"}


def test_force_replaces_other_questions_and_keeps_their_mode(made, tmp_path):
    folder = shutil.copytree(made.folder, tmp_path / "copy")
    (questions := folder / "questions.jsonl").write_text("mine")
    questions.chmod(0o600)
    assert rows(generate(folder, [3], 2, subtitles=True, force=True)) == list(made.rows.values())
    assert questions.stat().st_mode & 0o777 == 0o600


def test_without_piper_the_extra_is_named_and_no_half_video_is_left(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "piper", None)
    filming.speak.cache_clear()
    filming._voice.cache_clear()
    with pytest.raises(VideoLoopError, match=r"\.\[suite\]"):
        generate(tmp_path, [1], 2)
    assert not contents(tmp_path)


@pytest.mark.weights
def test_whisper_hears_the_answer_at_its_span(tmp_path, play):
    [row] = [row for row in rows(generate(tmp_path, [3], 2)) if row["tags"]["kind"] == "spoken"]
    assert not list(tmp_path.glob("*.srt"))
    script = Script([transcribe(start=row["span"][0], end=row["span"][1]), answer()])
    play(script, video=tmp_path / row["video"], whisper_model="tiny")
    assert "behind the bookcase" in script.observation(1)
