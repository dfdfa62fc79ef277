"""No file and no reply can make a prompt outgrow its budget, or end a run in a raw error."""

import json
import re

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from support.chat_model import ScriptedModel
from support.children import run_command
from support.script import Reply, Script, analyze, answer, append, call, edit, execute, transcribe
from videoloop import RunFailed, build_graph
from videoloop.memory.budget import count_tokens
from videoloop.utils.text import well_formed


def words(count, first=0):
    return " ".join(f"w{number}" for number in range(first, first + count))


CROWDED = {
    "cues that start together": [words(4, 4 * number) for number in range(5000)],
    "one long cue": [words(20_000)],
}
RUNAWAYS = {
    "analyst": {"analyst": lambda sent: Reply(words(100_000))},
    "thought": {"look": {"thought": words(20_000)}},
    "request": {"look": {"question": words(20_000)}},
    "edit": {"orchestrator": lambda sent: edit(append(words(100_000)))},
    "rejected edits": {"orchestrator": lambda sent: edit(*[{"op": words(300)}] * 50)},
    "lookup": {
        "orchestrator": lambda sent: (
            call("search_artifacts", query=words(20_000)) if "search_artifacts" in sent.tools else edit()
        )
    },
}


def subtitles_at_zero(folder, texts):
    path = folder / "crowded.srt"
    path.write_text("".join(f"1\n00:00:00,000 --> 00:00:50,000\n{text}\n\n" for text in texts))
    return path


def assert_within_budget(script, context_tokens):
    for sent in script.history:
        if context_tokens:
            assert count_tokens(sent.system + sent.text + json.dumps(sent.tools)) < context_tokens
        else:
            assert len(sent.section("newest_step") or sent.section("speech")) < 90_000
            assert len(sent.text) < 125_000


@pytest.mark.parametrize("context_tokens", [None, 8000])
@pytest.mark.parametrize("kind", CROWDED)
def test_crowded_subtitles_fit(play, tmp_path, kind, context_tokens):
    script = Script([transcribe(), analyze(timestamps=[5]), transcribe(query="w19999"), answer()])
    subtitles = subtitles_at_zero(tmp_path, CROWDED[kind])
    result = play(script, subtitles=subtitles, context_tokens=context_tokens)

    assert_within_budget(script, context_tokens)
    assert "w19999" in script.observation(3).partition("\n")[2]
    assert [(gap.start, gap.end) for gap in result.unread] == [(0, 60)]


@pytest.mark.parametrize("kind", CROWDED)
def test_paging_through_them_reads_every_word_once(play, tmp_path, kind):
    def policy(sent):
        if sent.step == 1:
            return transcribe()
        more = re.search(r"start=0 skip=(\d+)\.$", script.observation(sent.step - 1))
        return transcribe(start=0, skip=int(more[1])) if more else answer()

    script = Script(policy)
    result = play(script, subtitles=subtitles_at_zero(tmp_path, CROWDED[kind]))

    read = [word for step in range(1, result.steps) for word in re.findall(r"w\d+", script.observation(step))]
    assert result.steps > 2 and sorted(read) == sorted(words(20_000).split())
    assert result.unread == []


@pytest.mark.parametrize("context_tokens", [None, 8000])
@pytest.mark.parametrize("kind", RUNAWAYS)
def test_a_runaway_reply_is_cut(play, kind, context_tokens):
    roles = dict(RUNAWAYS[kind])
    script = Script([analyze(timestamps=[5], **roles.pop("look", {})), answer()], **roles)
    assert play(script, context_tokens=context_tokens).status == "answered"
    assert_within_budget(script, context_tokens)


def test_absurd_times_give_a_result_and_a_report(play, tmp_path):
    script = Script(
        [
            analyze(timestamps=[5, 1e308, -1e308]),
            analyze(start=-1e308, end=1e308, count=2),
            transcribe(start=1e308),
            answer("yes", (1e308, 1e308), (4, 1e308)),
            answer("yes", (4, 1e308)),
        ],
        orchestrator=lambda sent: edit(append("Far away.", start=1e308)),
    )
    result = play(script)

    assert [(moment.start, moment.end, moment.seen) for moment in result.evidence] == [(4, 60, True)]
    assert "Far away" not in script.history[-1].section("memory")
    assert run_command("report", result.run_id, "-o", tmp_path / "proof.html", "--json")[0] == 0


def test_deeply_nested_strings_are_refused_in_words(play):
    nested = "[" * 100_000
    script = Script(
        [analyze(timestamps=[5]), analyze(timestamps=nested)],
        orchestrator=lambda sent: call("edit_memory", edits=nested),
    )
    with pytest.raises(RunFailed, match="analyze had bad arguments"):
        play(script)
    assert "Unedited observation" in script.history[-1].section("memory")


def test_no_checkpoint_holds_nul(minute):
    script = Script(
        [execute("print('a\\0b')"), answer("y\0es")], orchestrator=lambda sent: edit(append("c\0d"))
    )
    graph = build_graph(model=ScriptedModel(script=script), checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "one"}}
    assert graph.invoke({"video": str(minute), "question": "Is\0 it?"}, thread)["answer"] == "yes"
    for snapshot in graph.get_state_history(thread):
        assert snapshot.values == well_formed(snapshot.values)


def test_only_real_nul_is_removed():
    assert well_formed(["a\0\0b", r"\u0000", "\\\0"]) == ["ab", r"\u0000", "\\"]


def test_a_question_too_long_for_the_context_is_refused(play):
    with pytest.raises(ValueError, match="over 800 tokens"):
        play(Script(), words(2000), context_tokens=8000)
