"""Failures, kills and pauses: a folder's run goes on without paying twice."""

import asyncio
import os
import signal
import threading

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from support.chat_model import ScriptedModel
from support.children import spawn
from support.folder import QUESTION, FolderScript, combine, investigate, read_and_answer
from support.provider import SPECS, http_error
from support.script import Script, answer, execute
from videoloop import RunFailed, RunPaused, Settings, aask, ask, resume, stream
from videoloop.runs.store import Home

OPENAI = Settings(model=SPECS["openai"], index_wait=0)
CALLS = 8


def interrupting(script, number, fault):
    """Call `number` is not answered, once."""
    left = [fault]
    return lambda sent: left.pop()() if left and script.calls == number - 1 else script(sent)


@pytest.mark.parametrize("number", [1, 6, 8])
def test_a_provider_failure_stops_the_run_and_repeats_nothing(provider, talks, number, one_at_a_time):
    provider.script = interrupting(script := FolderScript(), number, lambda: http_error(401))
    with pytest.raises(RunFailed) as failure:
        ask(talks, QUESTION, settings=OPENAI, base_url=provider.url, run_id="ferries")
    assert failure.value.run_id == "ferries"
    assert Home.at().run("ferries").status().usage.calls == number - 1

    moved = talks.rename(talks.with_name("moved"))
    with pytest.raises(ValueError, match="Resume with --video and the folder's new path"):
        resume("ferries")
    result = resume("ferries", video=moved)
    assert (result.steps, result.usage.calls, script.calls, len(Home.at().runs())) == (6, CALLS, CALLS, 3)
    assert [cited.video for cited in result.evidence] == [one.video for one in result.videos[:2]]
    assert all(cited.video.is_file() for cited in result.evidence)
    assert resume("ferries") == result


def test_a_kill_among_videos_side_by_side_repeats_nothing(provider, talks):
    script, both = FolderScript(), threading.Barrier(2, lambda: os.kill(process.pid, signal.SIGKILL), 60)

    def killing(sent):
        if "This is step 2" not in sent.text:
            return script(sent)
        both.wait()
        return http_error(500)

    provider.script = killing
    process = spawn("ask", talks, QUESTION, settings=OPENAI, base_url=provider.url, run_id="ferries")
    process.join()
    status = Home.at().run("ferries").status()
    assert (process.exitcode, status.steps) == (-signal.SIGKILL, 3)
    assert [one.status for one in status.videos] == ["opened", "opened", "unopened"]

    provider.script = script
    result = resume("ferries")
    assert (result.found, result.usage.calls, script.calls) == (True, CALLS, CALLS)


def test_leaving_a_stream_stops_the_video_too(talks, one_at_a_time):
    model = ScriptedModel(script=(script := FolderScript()))
    for event in (
        told := stream(talks, QUESTION, model=model, settings=Settings(index_wait=0), run_id="ferries")
    ):
        if event.kind == "step_finished" and event.step == 2:
            break
    told.close()
    assert script.calls == 3
    assert resume("ferries", model=model).usage.calls == script.calls == CALLS


def test_a_cancelled_call_stops_the_video_too(talks, one_at_a_time):
    script, reached, go_on = FolderScript(), threading.Event(), threading.Event()

    def waiting(sent):
        if script.calls == 1 and not reached.is_set():
            reached.set()
            go_on.wait()
        return script(sent)

    async def cancel():
        asking = aask(talks, QUESTION, model=model, settings=Settings(index_wait=0), run_id="ferries")
        task = asyncio.create_task(asking)
        await asyncio.to_thread(reached.wait)
        task.cancel()
        await asyncio.wait([task])
        go_on.set()

    model = ScriptedModel(script=waiting)
    asyncio.run(cancel())
    with Home.at().run("ferries").locked():
        assert script.calls == 2
    assert resume("ferries", model=model).usage.calls == script.calls == CALLS


def paused(call, *arguments, **given):
    with pytest.raises(RunPaused) as raised:
        call(*arguments, **given)
    assert raised.value.run_id == "ferries"
    return raised.value.pause


def test_code_in_any_video_waits_for_a_reply_to_the_folder(ask_talks):
    videos = Script([execute("print(6 * 7)"), execute("print(2)"), answer("Done.")])
    given = {
        "model": ScriptedModel(script=(script := FolderScript(investigate(2), combine(), videos=videos))),
        "allow_unsandboxed": True,
    }

    first = paused(ask_talks, script, run_id="ferries", pause_before_execute=True, allow_unsandboxed=True)
    assert (first.step, first.code, first.video.name) == (2, "print(6 * 7)", "north.mp4")
    assert paused(resume, "ferries", **given) == first
    assert paused(resume, "ferries", approve=True, step=2, **given).step == 3
    with pytest.raises(ValueError, match="paused at step 3"):
        resume("ferries", approve=True, step=2, **given)
    result = resume("ferries", hint="No code.", **given)

    assert "42" in videos.observation(1) and "No code." in videos.observation(2)
    assert (result.steps, result.usage.calls) == (5, script.calls)


def test_only_the_folders_answer_waits_and_a_hint_can_reopen_a_video(ask_talks):
    steps = investigate(2), combine("Early.", (2, 50, 54)), investigate(2), combine("Later.")
    model = ScriptedModel(script=(script := FolderScript(*steps, videos=Script(read_and_answer))))

    first = paused(ask_talks, script, run_id="ferries", pause_before_answer=True)
    assert (first.step, first.answer, first.evidence[0].video.name) == (4, "Early.", "north.mp4")
    assert paused(resume, "ferries", hint="Look again.", model=model).answer == "Later."
    result = resume("ferries", approve=True, model=model)

    assert "Look again." in script.asked[-1].section("hints")
    assert "(Q1)" in script.videos.history[-1].section("memory")
    assert (result.answer, result.steps, result.usage.calls) == ("Later.", 8, script.calls)


def test_an_apps_checkpointer_holds_the_videos_runs_too(talks):
    def fail():
        raise ValueError("No.")

    model = ScriptedModel(script=interrupting(script := FolderScript(), 6, fail))
    own = {"model": model, "checkpointer": InMemorySaver()}
    with pytest.raises(RunFailed):
        ask(talks, QUESTION, settings=Settings(index_wait=0), run_id="ferries", **own)

    assert resume("ferries", **own).usage.calls == script.calls == CALLS
    assert not list(Home.at().path.glob("runs/*/checkpoints.sqlite"))
