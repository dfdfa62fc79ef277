"""A run of the embedded model that an earlier release stored. Its files are never regenerated."""

import shutil

import pytest

from support.process import ROOT
from videoloop import Settings, ask, resume


@pytest.fixture
def video(home, film):
    film.scenes = dict.fromkeys([10, 15], "yellow tractor")
    return shutil.copytree(ROOT / "tests/data/more-runs-format-1", home) / "video.mp4"


def outcome(result):
    return result.answer, result.found, result.evidence[0].start


def test_it_resumes_to_the_answer_of_an_undisturbed_run(video, captions):
    result = resume("embedded", video=video)
    captions.write_text(captions.read_text().replace(":00:5", ":00:2"))
    asked = {"options": ["Red", "Yellow"], "subtitles": captions, "settings": Settings(model="local")}
    assert outcome(result) == outcome(ask(video, "What colour is the tractor?", **asked))
    assert result.answer == "Yellow" and all(
        10 <= cited.start < 25 and cited.seen for cited in result.evidence
    )


def test_its_scores_do_not_decide_a_follow_up(video):
    asked = {"options": ["Yes", "No"], "follow": "embedded", "settings": Settings(model="local")}
    result = ask(video, "Does a submarine appear?", **asked)
    assert (result.answer, result.evidence) == ("No", [])
