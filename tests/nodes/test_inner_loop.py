"""How the graph uses the orchestrator, in each mode."""

import re

from support.script import Script, analyze, answer, append, call, edit, execute, transcribe
from support.videos import read_time
from videoloop.memory.budget import count_tokens

TWO_LOOKS = [analyze(timestamps=[1]), analyze(timestamps=[2]), answer()]


def last_memory(script):
    return script.sent_to("policy")[-1].section("memory")


def test_edits_address_ids_and_what_leaves_memory_stays_on_file(play):
    edits = {
        1: [append("Red.", start=1), append("Wrong."), append("Which?", "open_questions")],
        2: [
            {"op": "UPDATE", "section": "evidence", "id": "E1", "text": "Crimson."},
            {"op": "DELETE", "section": "evidence", "id": "E2"},
        ],
    }
    script = Script(TWO_LOOKS, orchestrator=lambda sent: edit(*edits[sent.step]))
    result = play(script)

    assert "## evidence\n[E1] 1 s: Crimson. (from steps/001/observation.md)\n## coverage" in last_memory(
        script
    )
    assert "[O3] Which?" in last_memory(script)
    assert (result.run_dir / "memory/002/memory.md").read_text() == last_memory(script)
    assert re.findall(r"Red|Wrong", (result.run_dir / "memory/002/removed.md").read_text()) == [
        "Red",
        "Wrong",
    ]


def test_a_bad_edit_gets_one_repair_and_the_good_ones_stay(play):
    bad = {"op": "UPDATE", "section": "evidence", "id": "E99", "text": "Lost?"}

    def orchestrator(sent):
        return (
            edit(append("Repaired."), bad)
            if sent.section("rejected_edits")
            else edit(append("Good."), bad, 7)
        )

    script = Script([transcribe(), answer()], orchestrator=orchestrator)
    play(script)

    _, repair = script.sent_to("orchestrator")
    assert "evidence has no entry with the id 'E99'" in repair.section("rejected_edits")
    assert re.findall(r"Good|Repaired|Lost", last_memory(script)) == ["Good", "Repaired"]


def test_over_the_cap_compaction_is_asked_for_once_and_then_code_evicts(play):
    flood = edit(
        append("Still open?", "open_questions"), *(append(f"Detail {n}.", start=n) for n in range(60))
    )
    script = Script(
        [transcribe(), answer()], orchestrator=lambda sent: edit() if "Compact" in sent.text else flood
    )
    result = play(script, memory_tokens=600)

    _, compaction = script.sent_to("orchestrator")
    assert "against a cap of 600" in compaction.text
    assert count_tokens(last_memory(script)) <= 600
    assert "Still open?" in last_memory(script) and "Detail 59." in last_memory(script)
    assert "Detail 0." in (result.run_dir / "memory/001/removed.md").read_text()


def test_the_orchestrator_can_edit_what_code_keeps_and_code_puts_it_right(play):
    lie = {"op": "UPDATE", "section": "coverage", "id": "frames", "text": "All seen."}
    script = Script(TWO_LOOKS, orchestrator=lambda sent: edit(lie) if sent.step == 1 else edit())
    play(script)

    assert "All seen." in script.sent_to("policy")[1].section("memory")
    assert "[frames] Seen at least every 5 s: 1-2 s." in last_memory(script)
    assert "[video] Length 60 s" in last_memory(script) and "[step2] analyze 1 frame in 2 s" in last_memory(
        script
    )


def test_lookups_are_bounded(play):
    def orchestrator(sent):
        return call("search_artifacts", query="more") if "search_artifacts" in sent.tools else edit()

    script = Script([transcribe(), answer()], orchestrator=orchestrator)
    play(script)
    assert [len(sent.tools) for sent in script.sent_to("orchestrator")] == [3, 3, 3, 1]


def test_without_the_filesystem_nothing_can_read_earlier_artifacts(play):
    listing = execute("import os; print(os.listdir(os.environ['ARTIFACTS']))")
    script = Script([analyze("Otter?", timestamps=[1]), listing, answer()])
    play(script, "Otter?", mode="no-filesystem")

    last = script.sent_to("orchestrator")[-1]
    assert list(last.tools) == ["edit_memory"]
    assert re.findall(r"^<(\w+)>", last.text, re.MULTILINE) == ["question", "memory", "newest_step"]
    assert script.observation(2).endswith("[]")


def test_append_only_has_every_step_and_no_orchestrator(play):
    script = Script()
    play(script, mode="append-only", max_steps=12)

    (forced,) = script.sent_to("forced")
    assert len(re.findall("Report on Question", forced.text)) == 12
    assert (script.sent_to("orchestrator"), forced.section("memory")) == ([], "")


def test_native_is_one_call_with_uniform_frames_and_the_transcript(play, captions):
    script = Script(forced=lambda sent: answer("Nine", (50, 54)))
    result = play(script, mode="native", subtitles=captions)

    (only,) = script.history
    times = [read_time(image) for image in only.images]
    assert len(times) == 32 and times == sorted(times) and times[0] < 2 and times[-1] > 58
    assert "ferry" in only.section("transcript")
    assert (result.status, result.steps, result.evidence[0].seen) == ("answered", 0, True)
    assert not any("frames" in warning for warning in result.warnings)


def test_native_says_when_a_limit_takes_frames_away(play):
    result = play(script := Script(), mode="native", max_images=8)
    assert len(script.history[0].images) == 8
    assert "The model's context or image limit leaves room for 8 of 32 frames." in result.warnings


def test_a_pin_that_fails_does_not_cost_its_finding(play):
    def orchestrator(sent):
        return edit() if sent.section("rejected_edits") else edit(append("Kept.", frame="steps/009/1s.jpg"))

    script = Script([transcribe(), answer()], orchestrator=orchestrator)
    play(script)
    assert "applied as E1, but not pinned" in script.sent_to("orchestrator")[1].text
    assert "[E1] Kept. (from steps/001/observation.md)\n" in last_memory(script)
