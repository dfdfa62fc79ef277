from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from videoloop.evaluation.sample import Sample
from videoloop.evaluation.scoring import is_correct


def scored(right, answer, benchmark=None):
    return is_correct(Sample("1", Path("a.mp4"), "What is at gate 7?", answer=right), answer, None, benchmark)


def test_options_are_scored_by_letter_alone():
    sample = Sample("1", Path("a.mp4"), "Which?", ("B", "x"), "B")
    assert is_correct(sample, "x", "B", None) is True
    assert is_correct(sample, "B", "A", "videommmu") is False
    assert scored(None, "anything") is None


@pytest.mark.parametrize(
    ("right", "answer"),
    [
        ("12", "Twelve."),
        ("12", "There are 12.0 boats at gate 7, seen at 433 s and 7:13."),
        ("1200", "$1,200"),
        ("0.5", ".50"),
        ("12 kg", "It weighs 12kg"),
        ("the red car", "A RED car."),
        ("red", "No, it is red, not blue."),
        ("no", "No, she stays."),
        ("yes", "**Yes**"),
        ("yes", "Yes it is red"),
        ("TRUE", "Yes, it is red."),
        ("7:13", "At 7:13."),
        ("café", "the cafe\u0301"),
        ("红色", "车是红色的"),
        ("A", "Vitamin A"),
    ],
)
def test_own_answers_that_are_right(right, answer):
    assert scored(right, answer) is True


@pytest.mark.parametrize(
    ("right", "answer"),
    [
        *[
            ("12", said)
            for said in ("120", "1.12", "12.5", "12,5", "-12", "12,000", "12:30", "12/5", "B12", "")
        ],
        ("12", "11 or 12"),
        ("12", "12 red and 3 blue, so 15"),
        ("12", "more than 12"),
        ("12", "12 thousand"),
        ("7", "Gate 7 has 3"),
        ("5", "thirty-five"),
        ("no", "I don't know"),
        ("no", "No one can tell"),
        ("no", "Yes, there is no doubt"),
        ("red", "bored"),
        ("red", "It isn’t red"),
        ("red", "No red is seen"),
        ("red", "red or blue"),
        ("red car", "a red bus and a car"),
        ("can", "He can't"),
        ("C", "C++"),
        ("A", "a dog"),
        ("कम", "काम"),
    ],
)
def test_own_answers_that_only_look_right(right, answer):
    assert scored(right, answer) is False


@pytest.mark.parametrize(
    ("right", "answer", "expected"),
    [
        ("3.43", "x = 3.429", True),
        ("3.43", "3.44", False),
        ("1200", "The total is $1,200.", True),
        ("0.05", "5e-2", True),
        ("12", "120", False),
        ("12", "From 12 parts, the answer is 15", False),
        ("Mitosis", "It is called mitosis.", True),
        ("ion", "fusion", True),
        ("C", "C", True),
        ("C", "back", False),
        ("x", "", False),
    ],
)
def test_videommmus_own_rule(right, answer, expected):
    assert scored(right, answer, "videommmu") is expected


@given(st.text(min_size=1).filter(str.strip), st.text())
def test_the_right_answer_itself_is_right_and_no_text_raises(right, other):
    assert scored(right, right) is True
    assert {scored(right, other), scored(right, other, "videommmu")} <= {True, False}
