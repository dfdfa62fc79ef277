"""A damaged file of a run is named by each command that needs it, and troubles no other."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner
from PIL import Image

from support.damage import DAMAGE, damage
from support.provider import Provider, http_error
from support.script import Script, analyze, answer, append, edit, execute, transcribe
from videoloop import RunFailed, Settings, ask, resume
from videoloop.cli import main

STEPS = [analyze(timestamps=[5]), transcribe(), execute("open('note', 'w').write('x')")]

# Each file of an unfinished follow-up, and the commands that cannot do without it.
NEEDED_BY = {
    "run.json": "show report resume follow runs",
    "status.json": "show report resume follow runs remove",
    "attempt.json": "resume",
    "checkpoints.sqlite": "resume",
    "inputs/subtitles.json": "resume follow",
    "inputs/inheritance.json": "report",
    "inputs/image-1.jpg": "resume",
    "steps/001/5s.jpg": "resume",
    "steps/001/action.json": "show report",
    "steps/003/workspace.json": "resume follow",
    "steps/002/observation.json": "follow",
    "memory/000/memory.json": "report",
    "memory/003/memory.json": "show report follow",
    "memory/003/memory.md": "",
}
# Text that has lost its end is still text.
NEEDED_AS_TEXT_BY = {
    "steps/002/observation.md": "report resume",
    "steps/003/script.py": "resume",
    "earlier/1/steps/001/observation.md": "resume",
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory, minute):
    """A home with the finished run `done`, and `run`, which follows it and failed after three steps."""
    folder = tmp_path_factory.mktemp("stored")
    Image.effect_noise((64, 64), 50).save(folder / "picture.png")
    (folder / "words.srt").write_text("1\n00:00:02,000 --> 00:00:05,000\nWelcome.\n")
    with pytest.MonkeyPatch.context() as patch, Provider(Script([STEPS[0], answer()])) as server:
        patch.setenv("VIDEOLOOP_ESTIMATE_TOKENS", "1")
        given = {
            "home": folder / "home",
            "base_url": server.url,
            "settings": Settings(model="openai:scripted"),
        }
        ask(minute, "What?", subtitles=folder / "words.srt", run_id="done", **given)
        pin = edit(append("A ferry.", start=5, frame="steps/001/5s.jpg"))
        server.script = Script([*STEPS, http_error(400)], orchestrator=lambda sent: pin)
        with pytest.raises(RunFailed):
            ask(minute, "Who?", images=[folder / "picture.png"], follow="done", run_id="run", **given)
    return folder / "home"


@pytest.fixture
def runs(stored, home):
    return shutil.copytree(stored, home) / "runs"


def command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.mark.parametrize(
    ("name", "kind"),
    [*((name, kind) for name in NEEDED_BY for kind in DAMAGE), *((n, "garbled") for n in NEEDED_AS_TEXT_BY)],
)
def test_each_command_names_the_file_or_does_without_it(runs, provider, minute, tmp_path, name, kind):
    damage(runs / "run" / name, kind)
    provider.script = Script([answer(), None, None, analyze(timestamps=[9]), answer()])
    needed_by = (NEEDED_BY | NEEDED_AS_TEXT_BY)[name].split()
    ran = {
        "runs": command("runs"),
        "show": command("show", "run"),
        "report": command("report", "run", "-o", tmp_path / "page.html"),
        "follow": command("ask", minute, "And?", "--follow", "run", "--run-id", "next", *provider.flags()),
        "resume": command("resume", "run", *provider.flags()),
        "remove": command("remove", "--finished"),
    }

    if name == "steps/001/5s.jpg":
        assert f"{runs}/next/earlier/2/{name} is damaged" in ran.pop("follow").stderr
    if name.endswith(".jpg"):
        assert f"1 damaged picture, such as {name}" in ran["report"].stderr
    assert {one for one, ended in ran.items() if str(runs / "run" / name) in ended.stderr} == set(needed_by)
    assert {one for one, ended in ran.items() if ended.exit_code} == set(needed_by) - {"runs", "remove"}
    assert "done" in ran["runs"].stdout and not (runs / "done").exists()
    if (runs / "run").exists():
        assert command("remove", "run").exit_code == 0 and not (runs / "run").exists()


def test_a_run_goes_on_once_its_damaged_attempt_is_deleted_as_advised(runs, provider):
    damage(runs / "run/attempt.json", "cut")
    provider.script = Script([None] * 3 + [answer("Ann")])
    with pytest.raises(RunFailed, match="Delete it to go on"):
        resume("run", base_url=provider.url)
    (runs / "run/attempt.json").unlink()
    assert resume("run").answer == "Ann"


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE checkpoints SET checkpoint = zeroblob(40)",
        "UPDATE checkpoints SET type = 'other'",
        "UPDATE shared_values SET value = substr(value, 1, 40)",
        "UPDATE checkpoints SET parent_checkpoint_id = CAST(x'ff' AS TEXT)",
        "DELETE FROM shared_values",
    ],
)
def test_damage_inside_a_sound_database_is_named_before_any_call(runs, provider, statement):
    with closing(sqlite3.connect(runs / "run/checkpoints.sqlite")) as connection, connection:
        connection.execute(statement)
    provider.script = Script()
    with pytest.raises(RunFailed, match=r"checkpoints\.sqlite is damaged"):
        resume("run", base_url=provider.url)
    assert provider.script.history == []


@pytest.mark.parametrize("name", ["run.json", "status.json", "steps/001/action.json"])
@pytest.mark.parametrize("content", ["[]", "null", '{"format": "x", "steps": "x"}', "[" * 100_000], ids=len)
def test_json_of_another_shape_is_damage_too(runs, name, content):
    (runs / "run" / name).write_text(content)
    error = json.loads(command("show", "run", "--json").stdout)["error"]
    assert error.startswith(f"{runs / 'run' / name} is damaged")
