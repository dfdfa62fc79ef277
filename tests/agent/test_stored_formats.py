"""What earlier releases stored still opens. These files are never regenerated."""

import shutil

from support.process import ROOT
from support.script import Script, answer, execute
from support.videos import read_time
from videoloop import resume


def test_a_format_1_run_resumes_whole(provider, home):
    shutil.copytree(ROOT / "tests/data/run-format-1", home)
    script = provider.script = Script(
        [None] * 3 + [execute("print(open('note.txt').read())"), answer("B", (1, 2))]
    )
    result = resume("old", video=home / "video.mp4", base_url=provider.url)

    first = script.history[0]
    assert "Finding of step 3." in first.section("memory") and "leaves at nine" in first.section("steps")
    assert [read_time(image) for image in first.images] == [4]
    assert "kept" in script.observation(4)
    assert (result.answer, result.steps, result.evidence[0].seen, result.usage.calls) == ("Nine", 5, True, 10)
