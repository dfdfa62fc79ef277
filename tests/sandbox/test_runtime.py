"""Hosts installed in different ways, each in a project that holds keys."""

import os
import pickle
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import psutil
import pytest

import videoloop

HOST = (
    "import pickle, sys; sandbox, job = pickle.load(sys.stdin.buffer); print(sandbox.run(job).output, end='')"
)


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def site_folder(prefix):
    return Path(sysconfig.get_path("purelib", "venv", {"base": str(prefix)}))


@pytest.mark.parametrize("venv_name", [".venv", "."], ids=["venv-in-project", "project-is-the-venv"])
def test_packages_are_there_and_the_project_is_not(isolating, job, tmp_path, venv_name):
    project, user_base, target = tmp_path / "project", tmp_path / "user", tmp_path / "project" / "vendor"
    venv.create(project / venv_name, symlinks=True, system_site_packages=True)
    site = site_folder(project / venv_name)
    ours = [Path(psutil.__file__).parents[1], Path(videoloop.__file__).parents[1]]
    write(site / "ours.pth", "\n".join(map(str, ours)))

    write(site / "plain.py")
    write(Path(sysconfig.get_path("purelib", "posix_user", {"userbase": str(user_base)})) / "of_user.py")
    write(site / "by_path.pth", str(project))
    write(project / "by_path" / "__init__.py", "from . import inner")
    write(project / "by_path" / "inner" / "__init__.py")
    write(project / "lone.py")
    write(site / "lone-1.dist-info" / "METADATA", "Name: lone")
    write(site / "lone-1.dist-info" / "direct_url.json", '{"dir_info": {"editable": true}}')
    write(target / "vendored.py")
    write(target / "vendored-1.dist-info" / "RECORD", "vendored.py,,")
    private = [
        project / name for name in (".env", "keys.py", "by_path/inner/.env", "lib/notes", "vendor/.env")
    ]
    for path in private:
        write(path, "KEY=canary")

    code = f"""
        import subprocess, sys
        import by_path, lone, of_user, plain, vendored
        subprocess.run(["python", "-c", "import plain, sys; print(sys.prefix)"])
        for path in {list(map(str, private))}:
            try:
                print(open(path).read())
            except OSError:
                pass
    """
    output = subprocess.check_output(
        [project / venv_name / "bin" / "python", "-c", HOST],
        input=pickle.dumps((isolating, job(code))),
        cwd=project,
        env={**os.environ, "PYTHONUSERBASE": str(user_base), "PYTHONPATH": str(target)},
    )
    assert output.decode() == f"{project / venv_name}\n"


def test_a_dotenv_file_further_up_is_not_tripped_over(isolating, job, tmp_path, workspace):
    # moviepy has python-dotenv search upwards from the caller, which here is a module in the workspace.
    write(tmp_path / ".env", "KEY=canary")
    write(workspace / "caller.py", "import dotenv; dotenv.load_dotenv()")
    assert isolating.run(job("import caller, os; print(os.getenv('KEY'))")).output == "None\n"


def test_the_interpreter_is_the_hosts(sandbox, job):
    outcome = sandbox.run(job("import sys; print(sys.version, sys.prefix)"))
    assert outcome.output == f"{sys.version} {sys.prefix}\n"
