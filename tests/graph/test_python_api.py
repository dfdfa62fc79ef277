"""`ask`, `aask`, `resume` and `build_graph`, as apps use them."""

import asyncio
import inspect
import json
from typing import TypedDict

import pytest
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from pydantic import ValidationError

import videoloop
from support.chat_model import ScriptedModel
from support.provider import SPECS
from support.script import Script, analyze, answer, transcribe
from videoloop import Result, RunFailed, RunPaused, Settings, ask, build_graph, resume
from videoloop.runs.store import Home

THREAD = {"configurable": {"thread_id": "one"}}


def test_the_public_names():
    assert videoloop.__all__ == [
        *("Result", "RunFailed", "RunPaused", "Settings", "VideoToolkit"),
        *("aask", "aresume", "ask", "astream", "build_folder_graph", "build_graph", "build_index"),
        *("events", "export", "resume", "search", "stream", "table", "transcribe", "video_tool"),
    ]
    assert all(getattr(videoloop, name).__name__.endswith(name) for name in videoloop.__all__)
    parameters = inspect.signature(ask).parameters
    assert list(parameters)[:3] == ["video", "question", "options"] and "checkpointer" in parameters
    for form in (videoloop.aask, videoloop.stream, videoloop.astream):
        assert inspect.signature(form).parameters == parameters
    assert inspect.iscoroutinefunction(videoloop.aask) and "follow" in ask.__doc__
    nodes = ["prepare", "observe", "act", "orchestrate-memory", "check-budget", "finalize"]
    assert list(build_graph().get_graph().nodes) == ["__start__", *nodes, "__end__"]


@pytest.mark.parametrize("way", ["invoke", "ainvoke", "invoke in a tool", "ask in a tool"])
def test_fifty_steps(minute, way):
    script = Script()
    model, request = ScriptedModel(script=script), {"video": str(minute), "question": "What?"}
    graph = build_graph(model=model, checkpointer=InMemorySaver())

    @tool
    def watch(question: str) -> dict:
        """An app's own tool."""
        return (
            ask(minute, question, model=model).model_dump() if "ask" in way else graph.invoke(request, THREAD)
        )

    if way == "invoke":
        output = graph.invoke(request, THREAD)
    elif way == "ainvoke":
        output = asyncio.run(graph.ainvoke(request, THREAD))
    else:
        app = StateGraph(dict).add_node("call", lambda state: watch.invoke(state)).add_edge(START, "call")
        output = app.compile(InMemorySaver()).invoke({"question": "What?"}, {**THREAD, "recursion_limit": 25})

    assert set(output) == set(Result.model_fields)
    assert (output["status"], output["steps"], len(script.sent_to("policy"))) == ("forced", 50, 50)


def test_as_a_subgraph_of_an_app_with_its_own_context(minute):
    class AppState(TypedDict):
        video: str
        question: str
        answer: str

    agent = build_graph(model=ScriptedModel(script=Script([transcribe(), answer("yes")])))
    app = (
        StateGraph(AppState, dict).add_node("agent", agent).add_edge(START, "agent").compile(InMemorySaver())
    )
    assert (
        app.invoke({"video": str(minute), "question": "Is it?"}, THREAD, context={"user": 7})["answer"]
        == "yes"
    )


def test_a_second_question_on_one_thread_starts_fresh(minute, captions):
    model = ScriptedModel(script=Script([analyze(timestamps=[5]), answer("B", (4, 6))]))
    graph = build_graph(model=model, checkpointer=InMemorySaver())
    request = {"video": minute, "question": "First?", "options": ["Red", "Blue"], "subtitles": captions}
    first = graph.invoke(request, THREAD, context=Settings(max_steps=7))
    script = model.script = Script([answer("Open", (4, 6))])
    second = graph.invoke({"video": minute, "question": "Second?"}, THREAD)

    (sent,) = script.history
    assert sent.section("question") == "Second?" and "step 1 of 50" in sent.text
    assert "Finding" not in sent.text and "captions.srt" not in sent.text
    assert second["run_id"] != first["run_id"]
    assert (second["choice"], second["steps"], second["usage"]["calls"], second["evidence"][0]["seen"]) == (
        None,
        1,
        1,
        False,
    )


def test_a_threads_next_input_needs_its_own_question(minute):
    script = Script([answer("yes")])
    graph = build_graph(model=ScriptedModel(script=script), checkpointer=InMemorySaver())
    graph.invoke({"video": minute, "question": "First?"}, THREAD)
    with pytest.raises(ValueError, match="question: Field required"):
        graph.invoke({"video": minute}, THREAD)
    assert len(script.history) == 1 and graph.get_state(THREAD).values["asked"] == "First?"


def test_state_is_json_and_keeps_its_settings_when_resumed_without_context(minute):
    graph = build_graph(model=ScriptedModel(script=Script()), checkpointer=InMemorySaver())
    graph.invoke(
        {"video": str(minute), "question": "What?"},
        THREAD,
        context=Settings(max_steps=2),
        interrupt_after=["act"],
    )
    assert graph.invoke(None, THREAD)["steps"] == 2
    for snapshot in graph.get_state_history(THREAD):
        assert json.loads(json.dumps(snapshot.values)) == snapshot.values


def test_a_worker_with_another_home_gets_a_clear_error(minute, tmp_path):
    shared = {"model": ScriptedModel(script=Script()), "checkpointer": InMemorySaver()}
    build_graph(**shared).invoke({"video": minute, "question": "What?"}, THREAD, interrupt_after=["act"])
    with pytest.raises(RunFailed, match="same VIDEOLOOP_HOME"):
        build_graph(**shared, home=tmp_path / "other").invoke(None, THREAD)


def test_an_app_passes_its_own_objects_again(minute):
    own = {"memory_model": ScriptedModel(script=Script()), "checkpointer": InMemorySaver()}
    with pytest.raises(RunFailed, match="list index out of range") as failure:
        ask(minute, "What?", model=ScriptedModel(script=Script([transcribe()])), **own)
    with pytest.raises(ValueError, match="passing model= again"):
        resume(failure.value.run_id, **own)

    result = resume(failure.value.run_id, model=ScriptedModel(script=Script([None, answer("yes")])), **own)
    assert (result.answer, result.steps, len(own["memory_model"].script.history)) == ("yes", 2, 1)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"question": " "}, "question is empty"),
        ({"question": "x" * 50_001}, "over 50,000 characters"),
        ({"options": ["Yes", ""]}, "option is empty"),
        ({"question": "caf\udce9?"}, "not valid UTF-8"),
        ({"video": "caf\udce9.mp4"}, "not valid UTF-8"),
        ({"base_url": "http://[::1:8000/v1"}, "must look like"),
        ({"options": "Yes"}, "options"),
        ({"video": "absent.mp4"}, "absent.mp4"),
        ({"video": __file__}, "test_python_api.py"),
        ({"subtitles": "absent.srt"}, "absent.srt"),
        ({"images": [__file__]}, "JPEG or PNG"),
        ({"images": ["a.png"] * 17}, "at most 16"),
        ({"run_id": "../escape"}, "cannot be a run id"),
        ({"run_id": ".."}, "cannot be a run id"),
        ({"base_url": "http://me:secret@127.0.0.1/v1"}, "cannot hold a password"),
        ({"max_cost": 1}, "price of ScriptedModel is not known"),
    ],
)
def test_bad_input_is_refused_before_any_call_and_leaves_no_run(play, home, given, message):
    script = Script()
    with pytest.raises(ValueError, match=message):
        play(script, **given)
    assert script.history == [] and not (home / "runs").exists()


def test_a_run_id_is_not_reused(play):
    first = play(Script([answer("first")]), run_id="same")
    with pytest.raises(ValueError, match="already exists"):
        play(Script([answer("second")]), run_id="same")
    assert resume("same") == first


def test_a_served_graph_reads_only_its_folders(minute, captions, tmp_path):
    (allowed := tmp_path / "allowed").mkdir()
    (allowed / "own.mp4").write_bytes(minute.read_bytes())
    (allowed / "link.mp4").symlink_to(minute)
    graph = build_graph(model=ScriptedModel(script=Script([answer("yes")])), folders=[allowed])
    inside = {"video": allowed / "own.mp4", "question": "Is it?"}

    assert graph.invoke(inside)["answer"] == "yes"
    for outside in (
        {"video": minute},
        {"video": allowed / "link.mp4"},
        {"subtitles": allowed / "../captions.srt"},
        {"images": [captions]},
    ):
        with pytest.raises(ValueError, match="outside the folders"):
            graph.invoke(inside | outside)
    (allowed / "own.srt").symlink_to(captions)
    with pytest.raises(ValueError, match="outside the folders"):
        graph.invoke(inside)


@pytest.mark.parametrize("name", ["base_url", "home", "folders", "allow_unsandboxed", "allow_urls"])
def test_settings_cannot_carry_what_belongs_to_the_owner(name):
    with pytest.raises(ValidationError):
        Settings(**{name: "x"})


def test_a_model_can_be_given_by_name(minute, provider):
    provider.script = Script([analyze(timestamps=[5]), answer("yes")])
    named = {"model": SPECS["openai"], "memory_model": "openai:small", "base_url": provider.url}
    with pytest.raises(RunPaused) as held:
        ask(minute, "Is it?", settings=Settings(model="local", pause_before_answer=True), **named)
    run = Home.at().run(held.value.run_id)
    assert (run.record().settings.model, run.record().settings.memory_model) == (
        SPECS["openai"],
        "openai:small",
    )

    assert resume(run.id, approve=True, model="openai:other").answer == "yes"  # No object is passed again.
    assert (run.record().settings.model, run.record().app_objects) == ("openai:other", [])
    assert build_graph(**named).invoke({"video": minute, "question": "Is it?"})["answer"] == "yes"
    with pytest.raises(ValueError, match="model: 'gpt' is not google_genai:NAME"):
        ask(minute, "Is it?", model="gpt")
