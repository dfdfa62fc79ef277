"""Installed outside the checkout, the package runs the main job with only what it ships."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from support.process import ROOT
from support.script import Script, analyze, answer, execute, transcribe


def run(*command, **options):
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_answers_a_question(source, provider, minute, captions, tmp_path):
    project, site = tmp_path / "project", tmp_path / "site"
    shutil.copytree(ROOT / "videoloop", project / "videoloop")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, project)
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", cwd=project)
        (package,) = project.glob("dist/*.whl")
    elif shutil.which("git"):
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Release"]):
            run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *step, cwd=project)
        package = f"git+{project.as_uri()}"
    else:
        pytest.skip("git is not installed")
    run(
        sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", site, package
    )
    shutil.rmtree(project)

    provider.script = Script(
        [transcribe(), analyze(timestamps=[52]), execute("print(6 * 7)"), answer("Nine", (50, 54))]
    )
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert run(sys.executable, "-c", "import videoloop; print(videoloop.__file__)", **outside).startswith(
        str(site)
    )
    printed = run(
        site / "bin/videoloop",
        "ask",
        minute,
        "When?",
        "--subtitles",
        captions,
        "--json",
        *provider.flags(),
        **outside,
    )

    assert json.loads(printed)["evidence"][0]["seen"]
    assert "42" in provider.script.observation(3)
