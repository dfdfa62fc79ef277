"""The embedded model goes on from runs that an earlier release stored. They are never regenerated."""

import pytest

from support.stored import restore
from videoloop import Settings, ask, resume


@pytest.fixture
def video(home, film):
    film.scenes = {10: "yellow tractor"}
    return restore("later-runs-format-1", home) / "video.mp4"


def test_an_interrupted_run_resumes_to_its_answer(video):
    result = resume("embedded-interrupted", video=video)
    assert (result.answer, result.choice) == ("Yellow", "B")
    assert result.evidence and all(9 <= cited.start < 20 and cited.seen for cited in result.evidence)


@pytest.mark.parametrize("run_id", ["embedded-choice", "embedded-open", "embedded-not-found"])
def test_a_finished_run_is_followed_up(video, run_id):
    asked = {"options": ["Eight", "Nine"], "follow": run_id, "settings": Settings(model="local")}
    result = ask(video, "When does the ferry leave?", **asked)
    assert (result.answer, [(cited.start, cited.end) for cited in result.evidence]) == ("Nine", [(50, 54)])
