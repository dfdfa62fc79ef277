import re
import shlex
import shutil
import subprocess
from pathlib import Path

import skills_ref
from click.testing import CliRunner

from support.process import ROOT
from videoloop.cli import main

SKILL = (ROOT / "skills/videoloop/SKILL.md").read_text()


def blocks(language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", SKILL, re.DOTALL | re.MULTILINE))


def test_the_manuals_line_installs_a_valid_skill(tmp_path):
    [line] = re.findall(r"^mkdir .*skills.*", (ROOT / "docs/guides/agents.md").read_text(), re.MULTILINE)
    subprocess.run(line.replace("~", str(tmp_path)), shell=True, cwd=ROOT, check=True)

    assert skills_ref.validate(tmp_path / ".claude/skills/videoloop") == []


def test_its_commands_run(minute, captions, stand_ins, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lectures").mkdir()
    for name in ("talk", "lectures/1"):
        shutil.copy(minute, f"{name}.mp4")
        shutil.copy(captions, f"{name}.srt")
    Path("moments.json").write_text(blocks("json"))

    for line in blocks("sh").splitlines():
        ran = CliRunner().invoke(main, shlex.split(line)[1:], catch_exceptions=False)
        assert ran.exit_code == 0, f"{line}\n{ran.stderr}"
    assert "ticket prices" in Path("notes.md").read_text() and list(Path("clips").glob("*.mp4"))


def test_its_prose_names_only_commands_and_flags_that_exist():
    flags = {flag for command in main.commands.values() for option in command.params for flag in option.opts}

    assert set(re.findall(r"`videoloop (\w+)", SKILL)) <= set(main.commands)
    assert set(re.findall(r"`(--[\w-]+)", SKILL)) <= {*flags, "--help"}
