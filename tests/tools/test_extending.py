"""A tool is one file and one list entry, and a mode is one row."""

import json

import pytest
from click.testing import CliRunner
from pydantic import Field

from support.script import Script, analyze, answer, call
from videoloop.cli import main
from videoloop.modes import MODES, ModeSpec
from videoloop.tools import TOOLS
from videoloop.tools.base import Action, Observation, Tool, ToolError


class Share(Action):
    """Give the time that lies a share of the way through the video."""

    tool = "share"

    fraction: float = Field(description="From 0 to 1.")


def share(action, context):
    if action.fraction > 1:
        raise ToolError("That is past the end.")
    time = action.fraction * context.video.duration
    return Observation(f"That is at {time:.0f} s.", summary=f"share: {time:.0f} s")


@pytest.fixture
def toy():
    tool = Tool(
        Share, share, available=lambda context: context.step < 3, guidance="Use `share` to find the middle."
    )
    TOOLS.append(tool)
    yield
    TOOLS.remove(tool)


def test_a_new_tool_is_offered_run_shown_and_reported(toy, play, tmp_path):
    script = Script([call("share", thought="Halve it.", fraction=0.5), call("share", fraction=2), answer()])
    result = play(script)

    first, _, last = script.sent_to("policy")
    assert first.tools["share"]["parameters"]["properties"].keys() == {"thought", "fraction"}
    assert "- Use `share` to find the middle.\n" in first.system
    assert "share" not in last.tools and "`share`" not in last.system
    assert (script.observation(1), script.observation(2)) == ("That is at 30 s.", "That is past the end.")

    assert "1  share: 30 s\n     Halve it." in CliRunner().invoke(main, ["show", result.run_id]).stdout
    shown = json.loads(CliRunner().invoke(main, ["show", result.run_id, "--json"]).stdout)
    assert shown["history"][0]["arguments"] == {"fraction": 0.5}
    CliRunner().invoke(main, ["report", result.run_id, "-o", str(tmp_path / "page.html")])
    page = (tmp_path / "page.html").read_text()
    assert ">share</span>" in page and "That is at 30 s." in page


def test_a_new_mode_is_one_row(play, monkeypatch):
    monkeypatch.setitem(
        MODES, "everything", ModeSpec(has_memory=True, reads_files=True, keeps_all_steps=True)
    )
    script = Script([analyze(timestamps=[5]), analyze(timestamps=[6]), answer()])
    play(script, mode="everything", window=1)

    last = script.history[-1]
    assert "### Step 1" in last.section("steps") and "Finding of step 2." in last.section("memory")
