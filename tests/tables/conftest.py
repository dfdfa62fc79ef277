import json

import pytest
from click.testing import CliRunner

from support.cells import answer_all, one_look
from support.script import Script
from support.videos import make_video
from videoloop.cli import main


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """Seven, which differ in length."""
    folder = tmp_path_factory.mktemp("clips")
    return [make_video(folder / f"{length}.mp4", length, fps=2).read_bytes() for length in range(4, 11)]


@pytest.fixture
def folder(tmp_path, clips, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "videos").mkdir()
    for name, content in zip("ab", clips, strict=False):
        (folder / f"{name}.mp4").write_bytes(content)
    return folder


@pytest.fixture
def script(provider):
    provider.script = Script(one_look, forced=answer_all)
    return provider.script


@pytest.fixture
def run(folder, provider, script):
    """Runs `videoloop table` on the folder, and returns its exit code, object and progress."""

    def run(*flags, questions=("Who?", "Where?")):
        script.history.clear()
        columns = [part for question in questions for part in ("--question", question)]
        arguments = ["table", folder, *columns, "--json", *provider.flags(), *flags]
        ran = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        return ran.exit_code, json.loads(ran.stdout), ran.stderr

    return run
