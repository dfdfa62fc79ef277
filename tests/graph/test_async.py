"""`aask`, `aresume`, `astream` and `ainvoke` inside an app's event loop."""

import asyncio
import inspect
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from support.chat_model import ScriptedModel
from support.process import ROOT
from support.script import Script, analyze, answer, look_forever
from videoloop import RunPaused, Settings, aask, aresume, astream, build_graph, resume
from videoloop.runs.store import Home


async def until(condition):
    async with asyncio.timeout(120):
        while not condition():
            await asyncio.sleep(0.02)


async def cancel(task):
    task.cancel()
    with pytest.raises(asyncio.CancelledError) as stopped:
        await task
    return stopped.value


@pytest.mark.parametrize("way", ["aask", "astream", "ainvoke"])
def test_every_call_starts_and_the_apps_executor_stays_free(minute, way):
    release = threading.Event()
    script = Script(lambda sent: release.wait(120) and answer(sent.section("question")))
    model = ScriptedModel(script=script)

    async def call(question):
        if way == "ainvoke":
            return (await build_graph(model=model).ainvoke({"video": minute, "question": question}))["answer"]
        if way == "astream":
            return [item async for item in astream(minute, question, model=model)][-1].answer
        return (await aask(minute, question, model=model)).answer

    async def app():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        calls = asyncio.gather(*map(call, "abcdefgh"))
        await until(lambda: len(script.history) == 8)
        await asyncio.to_thread(release.set)
        return await calls

    assert asyncio.run(app()) == list("abcdefgh")


@pytest.mark.parametrize("way", ["aask", "ainvoke"])
def test_resuming_a_cancelled_call_waits_for_its_model_call(minute, way):
    release = threading.Event()
    script = Script(lambda sent: answer() if release.is_set() else release.wait(120) and look_forever(sent))
    model, thread = ScriptedModel(script=script), {"configurable": {"thread_id": "one"}}
    graph = build_graph(model=model, checkpointer=InMemorySaver())

    async def app():
        request = {"video": minute, "question": "What?"}
        task = asyncio.create_task(
            aask(**request, model=model) if way == "aask" else graph.ainvoke(request, thread)
        )
        await until(lambda: script.history)
        cancelled = await cancel(task)
        asyncio.get_running_loop().call_later(1, release.set)
        if way == "aask":
            return (await aresume(cancelled.run_id, model=model)).model_dump()
        return await graph.ainvoke(None, thread)

    result = asyncio.run(app())
    assert (result["status"], result["usage"]["roles"]["policy"]["calls"]) == ("answered", 2)


def test_a_call_cancelled_before_its_run_begins_names_none(minute, monkeypatch):
    from videoloop.runs import create as intake

    opening, release, open_video = threading.Event(), threading.Event(), intake.open_video
    monkeypatch.setattr(
        intake, "open_video", lambda *given: opening.set() or (release.wait(120) and open_video(*given))
    )
    before = set(threading.enumerate())

    async def app():
        task = asyncio.create_task(aask(minute, "What?", model=ScriptedModel(script=Script())))
        await until(opening.is_set)
        (worker,) = set(threading.enumerate()) - before
        return worker, await cancel(task)

    worker, cancelled = asyncio.run(app())
    release.set()
    worker.join(120)
    assert cancelled.run_id is None and Home.at().runs() == []


CANCELS_AND_EXITS = """
import asyncio, sys, threading
from support.chat_model import ScriptedModel
from videoloop import aask

async def app():
    called = threading.Event()
    model = ScriptedModel(script=lambda sent: called.set() or threading.Event().wait())
    task = asyncio.create_task(aask(sys.argv[1], "What?", model=model, run_id="left"))
    await asyncio.to_thread(called.wait)
    task.cancel()

asyncio.run(app())
"""


def test_a_model_that_never_replies_does_not_hold_up_exit(minute):
    subprocess.run(
        [sys.executable, "-c", CANCELS_AND_EXITS, minute], cwd=ROOT / "tests", check=True, timeout=120
    )
    assert resume("left", model=ScriptedModel(script=Script([answer("yes", (1, 2))]))).answer == "yes"


def test_aresume_takes_a_reply(minute):
    assert inspect.signature(resume) == inspect.signature(aresume)
    model = ScriptedModel(script=Script([analyze(timestamps=[5]), answer("yes")]))

    async def app():
        with pytest.raises(RunPaused) as held:
            await aask(minute, "Is it?", model=model, settings=Settings(pause_before_answer=True))
        with pytest.raises(TypeError, match="approved"):
            await aresume(held.value.run_id, approved=True)
        return await aresume(held.value.run_id, approve=True, model=model)

    assert asyncio.run(app()).answer == "yes"
