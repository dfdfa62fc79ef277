"""A new question that starts from an earlier run."""

import json
import shutil

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from langgraph.checkpoint.memory import InMemorySaver

from support.chat_model import ScriptedModel
from support.process import ROOT
from support.script import Reply, Script, analyze, answer, append, call, edit, execute, transcribe
from support.videos import make_video, read_time
from videoloop import RunFailed, build_graph, resume
from videoloop.cli import main
from videoloop.memory.document import SECTIONS, Entry, Memory
from videoloop.runs.migrate import parse_memory
from videoloop.utils.text import one_line

THREAD = {"configurable": {"thread_id": "one"}}


def investigation(*more):
    notes = [
        append("The ferry is blue, so B.", start=4, end=6, frame="5"),
        append("Is the hull really blue?", "open_questions"),
    ]
    return Script(
        [analyze(timestamps=[5]), transcribe(), *more, answer("B", (4, 6))],
        analyst=lambda sent: Reply("A blue ferry, and a heron on its rail."),
        orchestrator=lambda sent: edit(*notes) if sent.step == 1 else edit(),
    )


@pytest.fixture
def first(play, captions):
    return play(investigation(), "Which colour?", options=["Red", "Blue"], subtitles=captions, run_id="first")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_policy_starts_from_the_earlier_memory_and_is_told_whose_it_is(first, play):
    before = contents(first.run_dir)
    script = Script([answer("At nine", (4, 6), (50, 54), (30, 31))])
    result = play(script, "When does it leave?", follow="first")

    (sent,) = script.history
    assert (
        sent.section("earlier_questions")
        == "Q1: Which colour?\nIts options: A. Red B. Blue\nAnswer given: Blue\nIt cited: 4-6 s proof"
    )
    assert sent.section("question") == "When does it leave?" and "marked (Q1)" in sent.system
    assert "4-6 s: (Q1) The ferry is blue, so B. (from earlier/1/steps/001/obs" in sent.section("memory")
    assert "Transcript read: 0-60 s" in sent.section("memory") and "really blue" not in sent.text
    assert [read_time(image) for image in sent.images] == [5]
    assert sent.section("steps") == "" and "step 1 of 50" in sent.text
    assert [cited.seen for cited in result.evidence] == [True, True, False]
    assert (result.steps, result.usage.calls, result.unread) == (1, 1, [])
    assert contents(first.run_dir) == before


def test_it_keeps_words_files_and_workspace_without_the_earlier_run_in_another_home(
    play, captions, home, tmp_path
):
    first = play(
        investigation(execute("open('note', 'w').write('kept')")), subtitles=captions, run_id="first"
    )
    with pytest.raises(RunFailed):
        play(Script([]), "Any bird?", follow="first", run_id="second")
    assert CliRunner().invoke(main, ["remove", first.run_id]).exit_code == 0
    captions.unlink()
    shutil.copytree(home / "runs/second", tmp_path / "elsewhere/runs/second")
    shutil.rmtree(home)

    def look_up(sent):
        if sent.step > 1 or sent.section("your_lookup"):
            return edit()
        return call("search_artifacts", query="heron")

    code = (
        "import os; print(open('note').read(), os.listdir(os.environ['ARTIFACTS'] + '/earlier/1/steps/001'))"
    )
    script = Script([execute(code), transcribe(), answer("A heron")], orchestrator=look_up)
    resume("second", home=tmp_path / "elsewhere", model=ScriptedModel(script=script))

    assert "kept" in script.observation(1) and "5s.jpg" in script.observation(1)
    assert "leaves at nine" in script.observation(2)
    found = script.sent_to("orchestrator")[1].section("your_lookup")
    assert "From earlier/1/steps/001/observation.md" in found and "heron on its rail" in found


def test_a_chain_keeps_each_questions_entries_apart_and_shows_only_its_own_steps(
    first, play, minute, provider
):
    play(Script([analyze(timestamps=[20]), answer("Nine")]), "When?", follow="first", run_id="second")
    shutil.rmtree(first.run_dir)
    script = provider.script = Script([analyze(timestamps=[40]), answer("Calm", (4, 6), (20, 21))])
    arguments = ["ask", str(minute), "And the sea?", "--follow", "second", "--run-id", "third"]
    assert CliRunner().invoke(main, [*arguments, *provider.flags()]).exit_code == 0

    last = script.history[-1]
    assert "Q1: Which colour?" in last.text and "Q2: When?\nAnswer given: Nine" in last.text
    assert [
        line.partition(" (from ")[0] for line in last.section("memory").split("\n") if line[1] == "E"
    ] == [
        "[E1] 4-6 s: (Q1) The ferry is blue, so B.",
        "[E3] (Q2) Finding of step 1.",
        "[E4] Finding of step 1.",
    ]
    assert all(f"[{name}]" in last.section("memory") for name in ("q1step1", "q2step1", "step1"))
    assert [read_time(image) for image in last.images] == [5]
    shown = json.loads(CliRunner().invoke(main, ["show", "third", "--json"]).stdout)
    assert ([step["tool"] for step in shown["history"]], shown["follows"]) == (
        ["analyze", "answer"],
        "second",
    )
    assert [cited["seen"] for cited in shown["evidence"]] == [True, True]


def test_a_survey_is_not_steered_away_from_what_another_question_saw(play):
    scripts = [Script([analyze(sampling="distinct", count=3), answer()]) for _ in range(2)]
    play(scripts[1], follow=play(scripts[0]).run_id)
    assert scripts[0].sent_to("analyst")[0].images == scripts[1].sent_to("analyst")[0].images


def test_other_subtitles_have_not_been_read(first, play, tmp_path):
    (other := tmp_path / "other.srt").write_text("1\n00:00:30,000 --> 00:00:32,000\nBonjour.\n")
    result = play(Script([answer("x", (50, 54), (5, 5))]), follow="first", subtitles=other)
    assert [cited.seen for cited in result.evidence] == [False, True] and result.unread


def test_a_smaller_cap_holds_from_the_first_call(play):
    notes = [append(f"Fact number {number} about the harbour.") for number in range(200)]
    first = play(Script([analyze(timestamps=[5]), answer()], orchestrator=lambda sent: edit(*notes)))
    script = Script([answer()])
    result = play(script, follow=first.run_id, memory_tokens=400)
    assert parse_memory(script.history[0].section("memory")).tokens() <= 400
    assert "Fact number 0 " in (result.run_dir / "memory/000/removed.md").read_text()


def test_an_unfinished_run_of_an_earlier_release_can_be_followed(play, home):
    shutil.copytree(ROOT / "tests/data/run-format-1", home)
    before = contents(home / "runs/old")
    script = Script([execute("print(open('note.txt').read())"), answer()])
    play(script, video=home / "video.mp4", follow="old")

    assert "Answer given: none" in script.history[0].text and "kept" in script.observation(1)
    assert [read_time(image) for image in script.history[0].images] == [4]
    assert contents(home / "runs/old") == before


def test_what_cannot_be_followed_is_refused_and_leaves_no_run(first, play, home, tmp_path):
    play(Script([answer()]), mode="append-only", run_id="plain")
    with pytest.raises(RunFailed):
        play(Script([]), run_id="unbegun")
    refusals = {
        "different video": {"follow": "first", "video": make_video(tmp_path / "other.mp4", 2, fps=2)},
        "native mode has none": {"follow": "first", "mode": "native"},
        "append-only mode, which keeps no memory": {"follow": "plain"},
        "taken no step": {"follow": "unbegun"},
        "no run 'absent'": {"follow": "absent"},
        "cannot be a run id": {"follow": "../first"},
        "no earlier question here": {"follow": True},
    }
    for message, keywords in refusals.items():
        with pytest.raises(ValueError, match=message):
            play(Script([]), **keywords)
    assert sorted(run.name for run in (home / "runs").iterdir()) == ["first", "plain", "unbegun"]


def test_a_damaged_earlier_run_is_named(first, play, home):
    shutil.rmtree(first.run_dir / "steps/002")
    with pytest.raises(Exception, match="steps/002 is missing"):
        play(Script([]), follow="first", run_id="second")
    assert not list(home.glob("runs/second/[!.]*"))


def test_a_thread_follows_only_when_told_and_from_its_own_branch(minute):
    model = ScriptedModel(script=investigation())
    graph = build_graph(model=model, checkpointer=InMemorySaver())
    graph.invoke({"video": minute, "question": "Which colour?"}, THREAD)
    end, *history = graph.get_state_history(THREAD)
    model.script = Script([analyze(timestamps=[30]), answer("Fork")])
    graph.invoke(None, [one for one in history if one.next == ("observe",)][-1].config)

    script = model.script = Script([answer("Nine")])
    graph.invoke({"question": "When?", "follow": True}, end.config)
    graph.invoke({"question": "Afresh?"}, THREAD)
    followed, fresh = script.history
    assert "Answer given: B" in followed.text and "ferry is blue" in followed.text
    assert "ferry" not in fresh.text and "No frame has been looked at" in fresh.text
    assert "earlier_questions" not in fresh.text + fresh.system


def test_a_served_graph_reaches_no_run_whose_video_is_outside_its_folders(first, minute, tmp_path):
    (allowed := tmp_path / "allowed").mkdir()
    request = {"video": shutil.copy(minute, allowed), "question": "What?"}
    script = Script([answer()])
    graph = build_graph(model=ScriptedModel(script=script), folders=[allowed], checkpointer=InMemorySaver())
    for run_id in ("first", "absent"):
        with pytest.raises(ValueError, match=f"^There is no run '{run_id}' in the folders that"):
            graph.invoke(request | {"follow": run_id}, THREAD)

    own = graph.invoke(request, THREAD)["run_id"]
    graph.invoke(request | {"follow": own}, {"configurable": {"thread_id": "two"}})
    graph.update_state(THREAD, {"run_id": "first", "status": None}, as_node="check-budget")
    with pytest.raises(ValueError, match="no run 'first' in the folders"):
        graph.invoke(None, THREAD)
    assert len(script.history) == 2


@settings(max_examples=50)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(SECTIONS),
            st.text(min_size=1).map(one_line).filter(bool)
            | st.sampled_from(["## evidence", "At 3 s: (from x)"]),
            st.none() | st.integers(0, 10**8).map(lambda hundredths: hundredths / 100),
            st.none() | st.just("steps/001/observation.md"),
            st.none() | st.just("earlier/1/steps/002-2/4.5s.jpg"),
        )
    )
)
def test_memory_that_an_old_run_kept_as_text_reads_back(rows):
    memory = Memory()
    for section, text, start, source, frame in rows:
        memory.put(
            section, Entry(id=memory.new_id(section), text=text, start=start, source=source, frame=frame)
        )
    assert parse_memory(memory.render()) == memory


@pytest.mark.parametrize(
    "text",
    [
        "The advert",
        "30 s: the advert's length",
        "(Q7) Next",
        "A (keyframe steps/001/5s.jpg)",
        "Seen: x (match +9.0)",
    ],
)
def test_a_follow_up_inherits_an_entry_as_it_was_written(minute, text):
    script = Script([analyze(timestamps=[5]), answer()], orchestrator=lambda sent: edit(append(text)))
    graph = build_graph(model=ScriptedModel(script=script), checkpointer=InMemorySaver())
    graph.invoke({"video": minute, "question": "What?"}, THREAD)
    script.roles["policy"] = lambda sent: answer()
    graph.invoke({"video": minute, "question": "And then?", "follow": True}, THREAD)
    (entry,) = Memory(**graph.get_state(THREAD).values["memory"]).evidence
    assert entry == Entry(id="E1", text=text, question=1, source="earlier/1/steps/001/observation.md")


def test_a_follow_up_does_not_reuse_a_deleted_id(play):
    deleted = edit(append("Gone."), {"op": "DELETE", "section": "evidence", "id": "E1"})
    first = play(Script([analyze(timestamps=[5]), answer()], orchestrator=lambda sent: deleted))
    script = Script([analyze(timestamps=[5]), answer()])
    play(script, follow=first.run_id)
    assert "[E2] Finding of step 1." in script.history[-1].section("memory")


def earlier_questions(play, **given):
    result = play(script := Script([answer("At nine")]), "When does it leave?", follow="first", **given)
    return script.history[0].section("earlier_questions"), script.history[0], result


def test_a_guess_is_not_shown_as_the_answer_given(play):
    guess = call("answer", answer="B", found=False, evidence=[{"start": 8, "note": "A hull"}])
    play(Script([guess]), "Which colour?", options=["Red", "Blue"], run_id="first")
    shown, *_ = earlier_questions(play)
    assert "No answer was found. Best guess only: Blue\nIts leads: 8 s A hull" in shown
    assert "Answer given" not in shown


@pytest.mark.parametrize(
    ("given", "about"),
    [({}, "10-20 s"), ({"start": 30}, "30-60 s"), ({"end": 5}, "0-5 s"), ({"start": 0}, None)],
)
def test_a_follow_up_keeps_the_range_unless_it_is_given_another(play, given, about):
    play(Script([answer("Blue")]), "Which colour?", start=10, end=20, run_id="first")
    shown, sent, result = earlier_questions(play, **given)

    assert "Its range: 10-20 s" in shown
    assert f"It is only about {about} of" in sent.text if about else "It is only about" not in sent.text
    assert any("only about 0:10-0:20" in warning for warning in result.warnings) == (not given)
