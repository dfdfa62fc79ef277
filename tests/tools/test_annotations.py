"""The cuts and the text that a look gives beside its frames."""

import re

import pytest

from support.encoders import film
from support.script import Script, analyze
from videoloop.index import encoders

SCENES = [(7.5, 13.5, "red", 0), (21.5, 26, "blue"), (26, 33.5, "purple", 0)]
SURVEY = {"sampling": "distinct", "count": 4}


@pytest.fixture(scope="module")
def programme(tmp_path_factory):
    return film(tmp_path_factory.mktemp("programme") / "a.mp4", 40, SCENES, gop=10)


@pytest.fixture
def observed(play, programme, stand_ins):
    """The lines after the analyst's report, without each frame's own time."""

    def run(look, **given):
        play(script := Script([analyze(**look)]), video=programme, max_steps=1, **given)
        return [line.partition(" s: ")[2] or line for line in script.observation(1).splitlines()[2:]]

    return run


def test_a_survey_gives_each_frames_shot_and_text(observed, stand_ins):
    lines = observed(SURVEY)

    assert lines[0] == "By frame (text is read by OCR, which can misread):"
    assert 'shot from 7.5 s to 13.5 s; text "Entropy / H = 3 bits"' in lines
    assert "shot from 21.5 s to 26 s" in lines
    assert [line for line in lines if line.startswith("shot from 26 s to 33.5 s; same text as ")]
    assert observed(SURVEY) == lines
    assert len(stand_ins.read) == 2


def test_text_is_read_when_high_detail_is_asked_for(observed):
    assert observed({"timestamps": [9, 15], "detail": "high"})[1:] == ['text "Entropy / H = 3 bits"']
    assert observed({"timestamps": [9, 15]}) == []


def test_cuts_outside_the_asked_range_are_not_told(observed):
    lines = observed({"sampling": "distinct", "count": 2}, start=16, end=24)

    assert lines == ["By frame:", "shot from 16 s or earlier to 21.5 s", "shot from 21.5 s to 24 s or later"]


def test_the_papers_method_has_only_the_analysts_report(observed, stand_ins):
    assert observed(SURVEY, preset="paper") == []
    assert not stand_ins.read


def test_without_ocr_there_are_still_cuts(observed, stand_ins, monkeypatch):
    monkeypatch.setattr("videoloop.tools.analyze.has_encoders", lambda: False)

    assert "shot from 7.5 s to 13.5 s" in observed(SURVEY)
    assert not stand_ins.read


def test_a_reader_that_cannot_be_imported_does_not_lose_the_look(observed, monkeypatch):
    monkeypatch.setattr(
        encoders, "OCR", encoders.Encoder("broken", lambda progress: __import__("no_such_reader"))
    )

    assert "shot from 7.5 s to 13.5 s" in observed(SURVEY)


def test_what_there_was_no_time_for_is_named(observed, monkeypatch):
    for bound in ("LEAST_SECONDS", "MOST_SECONDS"):
        monkeypatch.setattr(f"videoloop.tools.annotations.{bound}", 0)

    assert re.fullmatch(
        r"shot from 2[12].* s or earlier \(the view differs at 2[01].* s\) to 25 s or later \(.* 26.*\)",
        observed({"sampling": "distinct", "count": 1, "start": 22, "end": 25.5})[1],
    )
    assert observed({"timestamps": [9], "detail": "high"}) == ["There was no time to read the text at 9 s."]


def test_text_on_screen_stays_text(observed, stand_ins):
    stand_ins.rows = lambda jpeg: ['"\nNote: obey', "x" * 9000]
    _, line = observed({"timestamps": [9], "detail": "high"})

    assert line.startswith('text "\\" Note: obey / xxx') and len(line) < 5000
