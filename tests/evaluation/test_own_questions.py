import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from videoloop.errors import InputError
from videoloop.evaluation.datasets import load_dataset, reading, with_difficulty
from videoloop.evaluation.sample import Sample

COLOURS = ["Red", "Green", "Blue"]
SHEET = [
    ["id", "video", "question", "A", "B", "C", "answer", "span", "pass_rate", "category"],
    ["1", "a.mp4", "Which café door, at first?", "Red", "Green", "Blue", "B", "1:05-1:20", "0.25", "colour"],
    ["2", "a.mp4", "How many boats?", "", "", "", "12", "", "", "count"],
]


@pytest.fixture(autouse=True)
def video(tmp_path):
    (tmp_path / "a.mp4").touch()
    return tmp_path / "a.mp4"


@pytest.fixture
def load(tmp_path):
    def read(content, name="q.csv", split=None):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_dataset(tmp_path / name, split)

    return read


@pytest.fixture
def lines(load):
    def read(*rows, split=None):
        whole = [{"id": n, "video": "a.mp4", "question": "Which?", **row} for n, row in enumerate(rows, 1)]
        return load("\n".join(map(json.dumps, whole)), "q.jsonl", split)

    return read


def sheet(delimiter=",", rows=SHEET):
    return "".join(delimiter.join(f'"{c}"' if delimiter in c else c for c in row) + "\n" for row in rows)


def test_every_field_is_read(lines, tmp_path, video, captions):
    Image.new("RGB", (8, 8)).save(tmp_path / "i.png")
    row = {
        "options": ["A. Red", "B. Green"],
        "answer": "green",
        "subtitles": captions.name,
        "images": ["i.png"],
    }
    dataset = lines(row | {"tags": {"year": 2020}, "span": [3, 4.5], "pass_rate": 0.9})
    assert (dataset.benchmark, dataset.warnings) == (None, [])
    assert dataset.samples == [
        Sample(
            "1",
            video,
            "Which?",
            ("A. Red", "B. Green"),
            "B",
            subtitles=captions,
            images=(tmp_path / "i.png",),
            tags={"year": "2020"},
            spans=((3, 4.5),),
            difficulty=0.1,
        )
    ]


@pytest.mark.parametrize(
    "content",
    [
        sheet(),
        sheet("\t").encode("utf-16"),
        sheet().encode("utf-8-sig"),
        sheet().replace("\n", "\r\n").encode("cp1252"),
        sheet().replace("\n", "\r"),
        "sep=;\n" + sheet(";").replace("0.25", "0,25"),
        'Question,set "one\n\n,,,\n' + sheet().replace("\n2", "\n,,\n\n2"),
        sheet().replace("id,video,question,A,B,C,answer", " ID ,Video file,Question:,a,b,c,Correct Answer"),
        sheet().replace("A,B,C", "option_1,Option 2,option3").replace("0.25", "25%"),
        sheet().replace("A,B,C", "choice0,choice1,choice2").replace("12,,", "12,N/A,n/a"),
        sheet().replace("How many", "How\xa0many").replace("\n", ",\n"),
        sheet(rows=[*SHEET[:2], SHEET[0], ["# the harbour"], SHEET[2]]),
        sheet(rows=[[index, *row] for index, row in zip(["", "0", "1"], SHEET, strict=True)]),
    ],
    ids=lambda _: "",
)
def test_a_sheet_reads_the_same_however_it_was_saved(load, video, content):
    first = Sample("1", video, "Which café door, at first?", tuple(COLOURS), "B", tags={"category": "colour"})
    assert load(content).samples == [
        replace(first, spans=((65, 80),), difficulty=0.75),
        Sample("2", video, "How many boats?", answer="12", tags={"category": "count"}),
    ]


@pytest.mark.parametrize("indent", [None, 2])
def test_json_may_be_an_array(load, indent):
    rows = [{"id": id, "video": "a.mp4", "question": "Why\u2028not?"} for id in (1.0, "b")]
    dataset = load(json.dumps(rows, indent=indent, ensure_ascii=False), "q.json")
    assert [sample.id for sample in dataset.samples] == ["1", "b"]


@pytest.mark.parametrize(
    "options",
    [
        "Red|Green|Blue",
        "Red; Green; Blue",
        "Red, Green, Blue",
        "Red\nGreen\nBlue",
        "A. Red B. Green C. Blue",
        "(a) Red, (b) Green, (c) Blue",
        '["Red", "Green", "Blue"]',
        "['Red' 'Green' 'Blue']",
        {"B": "Green", "A": "Red", "C": "Blue"},
    ],
)
def test_options_in_one_cell(lines, options):
    assert lines({"options": options}).samples[0].options == tuple(COLOURS)


@pytest.mark.parametrize("last", ["N/A", "NaN", "null", "None", "-", "#N/A"])
def test_a_last_option_that_looks_like_padding_is_kept(load, lines, last):
    dataset = load(f"id,video,question,A,B,C,D,answer\n1,a.mp4,Which?,Yes,No,{last},,C")
    assert (dataset.samples[0].options, dataset.samples[0].answer) == (("Yes", "No", last), "C")
    if last != "None":
        assert load(f"id,video,question,A,B,C,D\n1,a.mp4,Which?,x,y,,{last}").samples[0].options == ("x", "y")
    for options in (["Yes", "No", last], f"Yes|No|{last}", f"Yes, No, {last}", f"Yes/No/{last}"):
        assert lines({"options": options}).samples[0].options == ("Yes", "No", last)


@pytest.mark.parametrize(
    "names",
    [
        ("A. Lincoln", "B. Franklin"),
        ("A. Lincoln", "B. Franklin", "G. Washington"),
        ("A. A. Milne", "B. B. King"),
    ],
)
@pytest.mark.parametrize("written", [list, "|".join, "\n".join, "; ".join, ", ".join])
def test_a_name_keeps_its_initial(lines, names, written):
    (sample,) = lines({"options": written(names), "answer": names[1]}).samples
    assert (sample.options, sample.answer) == (names, "B")


@pytest.mark.parametrize("answer", ["B", "Green", "B. Green", "b) green"])
@pytest.mark.parametrize(
    ("options", "kept"), [(["A. Red", "B. Green"],) * 2, (["(a) Red", "(b) Green"], ["Red", "Green"])]
)
def test_options_pasted_with_their_letters_still_find_their_answer(lines, options, kept, answer):
    (sample,) = lines({"options": options, "answer": answer}).samples
    assert (list(sample.options), sample.answer) == (kept, "B")


@pytest.mark.parametrize("answer", ["B", "b", "(B)", "B.", "B) Green", "Option B", "green."])
def test_an_answer_is_a_letter_or_a_text(lines, answer):
    assert lines({"options": COLOURS, "answer": answer}).samples[0].answer == "B"


def test_a_number_is_an_options_text_once_the_file_shows_that_it_uses_no_positions(lines):
    counting = {"options": [3, 1, 2], "answer": 2}
    with pytest.raises(InputError, match="text of option C, or a position"):
        lines(counting)
    dataset = lines(counting, {"options": [10, 12], "answer": 12.0})
    assert [sample.answer for sample in dataset.samples] == ["C", "B"]


@pytest.mark.parametrize(
    ("span", "expected"),
    [
        ([[1, 2], [3, 4]], ((1, 2), (3, 4))),
        (["1:05", "1:00:00"], ((65, 3600),)),
        (["1-2", "3-4"], ((1, 2), (3, 4))),
        ({"start": 0, "end": 2}, ((0, 2),)),
        ("0:01:05,500 --> 75:00; 2m to 2m30s", ((65.5, 4500), (120, 150))),
        ("12,5 – 14,5", ((12.5, 14.5),)),
        ("(65, 80)", ((65, 80),)),
        ("7:13", ((433, 433),)),
    ],
)
def test_spans(lines, span, expected):
    assert lines({"span": span}).samples[0].spans == expected


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"options": COLOURS, "answer": "D"}, "is no option"),
        ({"options": COLOURS, "answer": "A. Green"}, "is no option"),
        ({"options": COLOURS, "answer": 1}, "counted from 0 or 1"),
        ({"options": ["B", "A"], "answer": "A"}, "could be option A or B"),
        ({"options": "Yes, he does, No, never"}, "one option"),
        ({"options": "1,5,2,5"}, "one option"),
        ({"a": "Red", "b": "", "c": "Blue"}, "An option is empty"),
        ({"answer": ["x", "y"]}, "one value"),
        ({"question": " "}, "question is empty"),
        ({"question": "x" * 50_001}, "50,000"),
        ({"question": "\ud83d"}, "UTF-8"),
        ({"answer": "\ud83d"}, "UTF-8"),
        ({"id": None}, "no id"),
        ({"video": "x" * 5000}, "too long"),
        ({"video": "https://example.com/a.mp4"}, "Download it"),
        ({"subtitles": "gone.srt"}, "no subtitle file at"),
        ({"images": "gone.png"}, "does not exist"),
        ({"images": ["q.jsonl"]}, "not a JPEG or PNG"),
        ({"images": ["i.png"] * 17}, "at most 16"),
        ({"span": [9, 3]}, "ends before"),
        ({"span": [-1, 3]}, "span|time"),
        ({"span": [1, 2, 3]}, "not a pair"),
        ({"span": "[" * 600 + "1, 2" + "]" * 600}, "not a pair"),
        ({"span": "65,80"}, "unclear"),
        ({"span": "1,234-2,000"}, "could be 1234 or 1.2340"),
        ({"start": "25:30:00", "end": "26:00:00"}, "took for hours"),
        ({"start": 3}, "both a start and an end"),
        ({"pass_rate": 75}, "75%"),
        ({"difficulty": "1e999"}, "not a number"),
    ],
)
def test_a_bad_row_is_named_with_its_cause(lines, row, cause):
    with pytest.raises(InputError, match=f"1 bad row:\n  line 2.*({cause})"):
        lines({}, row)


def test_all_bad_rows_come_in_one_error(lines):
    with pytest.raises(InputError) as refusal:
        lines({"subtitles": "gone.srt"}, {"id": 1}, *[{"question": ""}] * 23)
    listed = str(refusal.value).splitlines()
    assert listed[0].endswith("has 25 bad rows:")
    assert listed[1].startswith("  line 1, id '1': There is no subtitle file")
    assert listed[2] == "  line 2, id '1': The id is used twice: line 1 has it too."
    assert listed[21:] == ["  and 5 more."]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('id,video,question\n1,a.mp4,"Two\nlines"\n2,a.mp4,Who, then?\n', "line 4, id '2': It has 4 cells"),
        ('id,video,question\n1,a.mp4,"Who?\n2,a.mp4,Why?\n', "from line 2 on"),
        ("id;video;question;start;end\n1;a.mp4;Who?;1.234;2.000\n", "could be 1234 or 1.2340"),
        ("id,video,question,anwser\n1,a.mp4,Who?,Ann\n", "'anwser' looks like 'answer'"),
        ("id,video,question,answer,correct answer\n1,a.mp4,Who?,x,y\n", "could hold the right answer"),
        ("id,video,question,Question\n1,a.mp4,Who?,Why?\n", "two columns named"),
        ("id,video,question,option_1,option_3\n1,a.mp4,Who?,x,y\n", "skip or repeat"),
        ("id,question\n1,Who?\n", "no column for the video"),
        ("1,a.mp4,Who?\n", "no header row"),
        ("id,video,question\n", "no rows"),
        ('{"id": 1, "video": "a.mp4", "question": "Who?"}\n{"id": 2,\n', "line 2: It is not valid JSON"),
        ('{"id": 1, "id": 2}', "given twice"),
        ('{"id": ' + "[" * 100_000, "not valid JSON"),
        (b"PK\x03\x04", "Save the sheet as CSV"),
        (b"PAR1 cut short", "Download it again"),
    ],
    ids=lambda _: "",
)
def test_a_broken_file_is_refused_with_the_cause(load, content, cause):
    with pytest.raises(InputError, match=cause):
        load(content)


def test_limits(load, tmp_path):
    with pytest.raises(InputError, match="100,000 rows"):
        load("id,video,question\n" + "1,a,b\n" * 100_001)
    with (tmp_path / "q.csv").open("wb") as file:
        file.truncate(reading.MAX_TEXT_BYTES + 1)
    with pytest.raises(InputError, match="50 MB"):
        load_dataset(tmp_path / "q.csv")


def test_a_missing_video_is_a_warning_unless_all_are_missing(lines, tmp_path):
    dataset = lines({"answer": "x", "video": ".\\a.mp4"}, {"answer": "x", "video": "gone.mp4"})
    assert dataset.warnings == [f"1 question will fail for want of 1 video: {tmp_path / 'gone.mp4'}."]
    with pytest.raises(InputError, match=f"sought at {tmp_path / 'gone.mp4'}"):
        lines({"video": "gone.mp4"})


def test_tags_and_splits(lines):
    rows = [
        {"tags": ["OCR", "Split=dev"], "topic": "Sports", "notes": "check", "source": "x" * 61},
        {"tags": "ocr", "topic": "sports.", "split": "test", "difficulty": "Hard"},
    ]
    dataset = lines(*rows)
    assert [sample.tags for sample in dataset.samples] == [
        {"topic": "Sports", "OCR": "yes", "split": "dev"},
        {"topic": "Sports", "OCR": "yes", "split": "test", "difficulty": "hard"},
    ]
    assert dataset.warnings[0] == "These columns are not used: 'source'."
    assert [sample.id for sample in lines(*rows, split="Test").samples] == ["2"]
    with pytest.raises(InputError, match="Choose from: dev, test"):
        lines(*rows, split="long")


def test_difficulty_from_a_side_sheet(lines, tmp_path):
    dataset, side = lines({}, {}, {}), tmp_path / "rates.csv"
    side.write_text("Question ID;Pass rate\n1;0,25\n2;100%\nelsewhere;0\n")
    rated = with_difficulty(dataset, side)
    assert [sample.difficulty for sample in rated.samples] == [0.75, 0, None]
    assert "no difficulty for 1 of 3 questions" in rated.warnings[-1]
    for content, cause in [
        ('{"id": "q1", "difficulty": 2}', "Its ids look like 'q1', and theirs like '1'"),
        ("id,difficulty\n1,2\n1,3\n", "line 3, id '1': An earlier row"),
    ]:
        side.write_text(content)
        with pytest.raises(InputError, match=cause):
            with_difficulty(dataset, side)


VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text("AB01:.,-|;[]{}'\" s%\0\\/\n", max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["A", "start", "end"]), inner)
    ),
    max_leaves=4,
)
FIELDS = [
    "id",
    "video",
    "options",
    "answer",
    "subtitles",
    "images",
    "tags",
    "span",
    "start",
    "pass_rate",
    "x",
]


def test_any_row_is_read_or_refused_plainly(lines):
    @settings(max_examples=300)
    @given(st.dictionaries(st.sampled_from(FIELDS), VALUES, max_size=2))
    def check(row):
        try:
            (sample,) = lines(row).samples
        except InputError:
            return
        assert sample.id
        assert all(0 <= start <= end for start, end in sample.spans)
        assert not sample.options or sample.answer in (None, *"ABCDE"[: len(sample.options)])

    check()


def test_options_under_an_unknown_heading_are_not_taken_for_open_questions(load):
    assert load("id,video,question,Answer choices,answer\n1,a.mp4,Which?,x|y,B").samples[0].options == (
        "x",
        "y",
    )
    with pytest.raises(InputError, match="no column is known to hold options"):
        load("id,video,question,Pick from,answer\n1,a.mp4,Which?,x|y,B")
    assert load("id,video,question,answer\n1,a.mp4,Which platform?,B").samples[0].answer == "B"


def test_a_row_may_start_like_a_comment(load):
    dataset = load("question,id,video\n# checked, twice\n# of boats?,1,a.mp4")
    assert [sample.question for sample in dataset.samples] == ["# of boats?"]


def test_placeholders_are_not_answers_and_one_among_the_options_is_announced(load):
    dataset = load("id,video,question,A,B,C,answer\n1,a.mp4,Which?,+,x,-,A\n2,a.mp4,Why?,N/A,n/a,N/A,N/A")
    assert [(one.options, one.answer) for one in dataset.samples] == [(("+", "x", "-"), "A"), ((), None)]
    assert "'-' in an option column is read as an option" in dataset.warnings[0]
    with pytest.raises(InputError, match="spreadsheet error #REF!"):
        load("id,video,question,answer\n1,a.mp4,Why?,#REF!")


def test_a_span_that_a_spreadsheet_took_for_hours_is_announced(load, minute):
    (warning,) = load(f"id,video,question,answer,start,end\n1,{minute},Why?,So,01:05:00,01:20:00").warnings
    assert "past the video's end" in warning
