"""Typed events, as Python callers get them."""

import asyncio
import contextlib
import json
import threading

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from support.chat_model import ScriptedModel
from support.process import wait_until
from support.script import Script, analyze, answer, look_forever
from videoloop import Result, RunFailed, RunPaused, Settings, astream, build_graph, events, resume, stream
from videoloop.runs.reader import standing
from videoloop.runs.store import Home

TWO_STEPS = [events.Started, *[events.Decided, events.StepFinished] * 2]


def two_steps():
    return ScriptedModel(script=Script([analyze(sampling="distinct", count=2), answer("yes")]))


def kinds(items):
    return [type(item) for item in items if not isinstance(item, events.Working)]


def finish(run_id):
    run = Home.at().run(run_id)
    assert standing(run, run.status()) == "interrupted"
    return resume(run_id, model=ScriptedModel(script=Script([None, answer()])))


@pytest.mark.parametrize("way", ["sync", "async"])
def test_events_come_in_order_and_the_result_last(minute, way):
    async def collect():
        return [item async for item in astream(minute, "Is it?", model=two_steps())]

    items = list(stream(minute, "Is it?", model=two_steps())) if way == "sync" else asyncio.run(collect())
    assert kinds(items) == [*TWO_STEPS, Result]
    assert (items[0].run_id, items[1].tool, items[-1].answer) == (items[-1].run_id, "analyze", "yes")
    assert (items[-2].step, items[-2].usage.calls) == (2, 4)


def test_a_graph_streams_them_as_custom_data(minute):
    graph = build_graph(model=two_steps())
    assert kinds(graph.stream({"video": minute, "question": "Is it?"}, stream_mode="custom")) == TWO_STEPS


@pytest.mark.parametrize(
    ("settings", "answering", "text"),
    [({}, "act", "yes"), ({"max_steps": 1}, "finalize", "A"), ({"mode": "native"}, "finalize", "A")],
)
def test_a_graphs_updates_hold_the_whole_answer_and_the_runs_id(minute, settings, answering, text):
    graph, asked = build_graph(model=two_steps()), {"video": minute, "question": "Is it?"}
    updates = graph.stream(asked, context=Settings(**settings), stream_mode="updates")
    latest = {node: update for one in updates for node, update in one.items()}

    assert [latest[answering][key] for key in ("answer", "choice", "evidence")] == [text, None, []]
    assert (latest["finalize"]["run_id"], latest["finalize"]["found"]) == (latest["prepare"]["run_id"], True)


def test_an_answer_put_into_the_state_takes_the_place_of_the_single_pass(minute):
    script, thread = Script(), {"configurable": {"thread_id": "one"}}
    graph = build_graph(model=ScriptedModel(script=script), checkpointer=InMemorySaver())
    asked = {"video": minute, "question": "Is it?"}
    graph.invoke(asked, thread, context=Settings(mode="native"), interrupt_before=["finalize"])
    graph.update_state(thread, {"status": "answered", "answer": "Mine"})
    assert (graph.invoke(None, thread)["answer"], script.history) == ("Mine", [])


def test_leaving_a_stream_stops_the_run_before_its_next_call(minute):
    script = Script()
    for event in stream(minute, "What?", run_id="left", model=ScriptedModel(script=script)):
        if isinstance(event, events.StepFinished):
            wait_until(lambda: Home.at().run("left").status().steps)
            break
    assert [sent.role for sent in script.history] == ["policy", "analyst", "orchestrator"]
    assert finish("left").steps == 2


def test_closing_an_async_stream_keeps_the_decision_that_was_paid_for(minute):
    script = Script()

    async def leave():
        running = astream(minute, "What?", run_id="left", model=ScriptedModel(script=script))
        async with contextlib.aclosing(running):
            async for event in running:
                if isinstance(event, events.Decided):
                    break
        assert len(script.history) == 1
        return finish("left")

    assert asyncio.run(leave()).usage.roles["policy"].calls == 2


def test_cancelling_does_not_wait_for_the_model(minute):
    cancelled = threading.Event()
    script = Script(lambda sent: cancelled.wait(60) and look_forever(sent))

    async def read():
        return [
            item async for item in astream(minute, "?", run_id="left", model=ScriptedModel(script=script))
        ]

    async def cancel_midway():
        task = asyncio.create_task(read())
        await asyncio.to_thread(wait_until, lambda: script.history)
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        cancelled.set()

    asyncio.run(cancel_midway())
    wait_until(lambda: not Home.at().run("left").is_running())
    assert len(script.history) == 1 and finish("left").steps == 2


def test_failures_and_pauses_are_raised_and_a_resume_can_be_watched(minute):
    with pytest.raises(TypeError, match="max_steps"):
        stream(minute, "What?", max_steps=3)
    with pytest.raises(ValueError, match=r"absent\.mp4"):
        next(stream("absent.mp4", "What?", model=two_steps()))
    with pytest.raises(RunFailed, match="out of range"):
        list(stream(minute, "What?", model=ScriptedModel(script=Script([]))))
    with pytest.raises(RunPaused) as held:
        list(stream(minute, "What?", model=two_steps(), settings=Settings(pause_before_answer=True)))

    heard = []
    resume(held.value.run_id, approve=True, model=two_steps(), on_event=heard.append)
    assert kinds(heard) == [events.Started, events.StepFinished] and heard[0].steps_taken == 1


def test_every_item_can_be_dumped_as_json_and_events_still_match(minute):
    items = list(stream(minute, "Is it?", model=two_steps()))
    items += [events.Notice("Café"), events.Working("Indexing", 0.5), events.Opened("a.mp4", "run")]
    for item in items:
        assert json.loads(item.model_dump_json(indent=1)) == item.model_dump(mode="json")

    finished = next(item for item in items if item.kind == "step_finished")
    assert finished.model_dump(mode="json")["usage"]["roles"]["policy"]["calls"] == 1
    assert items[-3].model_dump() == {"text": "Café", "video": None, "kind": "notice"}
    match items[-2:]:
        case [events.Working(activity, fraction), events.Opened(run_id=run_id)]:
            assert (activity, fraction, run_id) == ("Indexing", 0.5, "run")
        case _:
            pytest.fail("The events did not match.")
