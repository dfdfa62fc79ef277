"""All that each role is sent, in each mode. After a deliberate change, run with UPDATE_SNAPSHOTS=1."""

import json
import os
from pathlib import Path

import pytest

from support.chat_model import ScriptedModel
from support.script import Script, analyze, answer, append, call, edit, execute, transcribe
from videoloop import RunPaused, resume

pytestmark = pytest.mark.defaults

SNAPSHOTS = Path(__file__).parent / "snapshots"
QUESTION = {"question": "When does the ferry leave?", "options": ["Nine", "Ten"], "allow_unsandboxed": True}


def assert_as_before(name, history):
    lines, said = [], set()
    for sent in history:
        lines.append(f"======== {sent.role}, offered: {', '.join(sent.tools) or 'nothing'}")
        for fixed in (sent.system, *map(json.dumps, sent.tools.values())):
            lines += [] if fixed in said else [fixed, "--------"]
            said.add(fixed)
        lines += [part if isinstance(part, str) else "(an image)" for part in sent.parts]
    path, text = SNAPSHOTS / f"{name}.txt", "\n".join(lines) + "\n"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")


def keep_notes(sent):
    if sent.step == 1:
        return edit(append("It leaves at nine.", start=50, end=54), append("Which ferry?", "open_questions"))
    if sent.step == 2 and "search_artifacts" in sent.tools and not sent.section("your_lookup"):
        return call("search_artifacts", query="ferry")
    return edit(append("A clock.", start=52, frame="52")) if sent.step == 2 else edit()


def investigation():
    return Script([transcribe(), analyze(timestamps=[52]), execute("print(9)")], orchestrator=keep_notes)


@pytest.mark.parametrize("mode", ["full", "no-filesystem", "append-only", "native"])
def test_each_mode(play, captions, mode):
    script = investigation()
    play(script, **QUESTION, subtitles=captions, mode=mode, max_steps=3, native_frames=2)
    assert_as_before(mode, script.history)


def test_the_papers_preset(play, captions):
    script = Script([transcribe(), analyze(timestamps=[52]), answer()], orchestrator=keep_notes)
    play(script, **QUESTION, subtitles=captions, preset="paper", max_steps=3)
    assert_as_before("paper", script.history)


def test_a_follow_up_with_a_hint(play, captions):
    first = play(investigation(), **QUESTION, subtitles=captions, max_steps=2)
    script = Script([answer("Blue", (50, 54)), analyze(timestamps=[5]), answer("Red", (5, 5))])
    with pytest.raises(RunPaused) as held:
        play(script, "Its colour?", follow=first.run_id, pause_before_answer=True, allow_unsandboxed=True)
    with pytest.raises(RunPaused):
        resume(
            held.value.run_id, hint="Look first.", model=ScriptedModel(script=script), allow_unsandboxed=True
        )
    assert_as_before("follow-up", script.history)
