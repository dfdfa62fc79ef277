"""Installed outside the checkout, the package runs the main job with only what it ships."""

import graphlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import grimp
import pytest

from support.process import BIN, ROOT
from support.script import Script, analyze, answer, execute, transcribe


def run(*command, **options):
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


def newest_python():
    """Of this interpreter, those on PATH and those that pyenv has."""
    found = [sys.executable, *filter(None, (shutil.which(f"python3.{minor}") for minor in range(12, 20)))]
    found += Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")).glob("versions/3.*/bin/python")

    def version(python):
        asked = subprocess.run([python, "-c", "import sys; print(sys.hexversion)"], capture_output=True)
        return int(asked.stdout or 0)

    return max(found, key=version)


@pytest.fixture
def project(tmp_path):
    shutil.copytree(ROOT / "videoloop", tmp_path / "project/videoloop")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, tmp_path / "project")
    return tmp_path / "project"


def wheel_of(project):
    run(sys.executable, "-m", "build", "--no-isolation", cwd=project)
    return next(project.glob("dist/*.whl"))


@pytest.fixture
def check(provider, minute, captions, tmp_path):
    def ask_through(command, **environment):
        script = [transcribe(), analyze(timestamps=[52]), execute("print(6 * 7)"), answer("Nine", (50, 54))]
        provider.script = Script(script)
        flags = ["--subtitles", captions, "--json", "--report", "proof.html", *provider.flags()]
        printed = run(command, "ask", minute, "When?", *flags, cwd=tmp_path, env=os.environ | environment)

        assert json.loads(printed)["evidence"][0]["seen"]
        assert "42" in provider.script.observation(3)
        assert "data:video/mp4" in (tmp_path / "proof.html").read_text()

    return ask_through


@pytest.mark.unpinned
def test_the_wheel_works_with_the_newest_python_and_dependencies(project, check, tmp_path):
    # pip chooses the same versions, but takes minutes.
    run(BIN / "uv", "venv", "-q", "--python", newest_python(), tmp_path / "venv")
    run(BIN / "uv", "pip", "install", "-q", "--python", tmp_path / "venv", wheel_of(project), cwd=tmp_path)
    shutil.rmtree(project)
    check(tmp_path / "venv/bin/videoloop", PYTHONPATH="")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_answers_a_question(source, project, check, tmp_path):
    site = tmp_path / "site"
    if source == "wheel":
        package = wheel_of(project)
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

    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert run(sys.executable, "-c", "import videoloop; print(videoloop.__file__)", **outside).startswith(
        str(site)
    )
    check(site / "bin/videoloop", PYTHONPATH=str(site))


def test_no_modules_import_each_other_in_a_circle():
    """The layers that lint checks say nothing of the imports inside one folder."""
    graph = grimp.build_graph("videoloop", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(graphlib.TopologicalSorter(imports).static_order()) == graph.modules
