"""A folder's chosen videos are investigated at the same time, and still make one run."""

import threading

import pytest
from click.testing import CliRunner

from support.chat_model import ScriptedModel
from support.folder import QUESTION, FolderScript, combine, investigate, read_and_answer
from support.script import Script, answer, execute
from videoloop import RunFailed, RunPaused, Settings, events, resume, stream
from videoloop.cli import main
from videoloop.runs.store import Home


def meeting(count):
    """Videos whose first calls wait for one another."""
    together = threading.Barrier(count, timeout=60)

    def policy(sent):
        if sent.step == 1:
            together.wait()
        return read_and_answer(sent)

    return Script(policy)


def test_they_run_at_once_and_each_event_says_whose_it_is(ask_talks):
    told = []
    script = FolderScript(investigate(3, 1, 2), combine(), videos=meeting(3))
    result = ask_talks(script, on_event=told.append)

    videos = [str(one.video) for one in result.videos]
    assert [one.video.name for one in result.videos] == ["south.mp4", "bakery.mp4", "north.mp4"]
    assert {one.video for one in told if isinstance(one, events.Opened)} == set(videos)
    finished = [one for one in told if isinstance(one, events.StepFinished)]
    assert [one.step for one in finished] == list(range(1, 9))
    assert sorted(str(one.video) for one in finished) == sorted([*videos, *videos, "None", "None"])
    assert finished[-1].usage.calls == result.usage.calls == script.calls
    seconds = [Home.at().run(one.run_id).status().usage.seconds for one in result.videos]
    assert max(seconds) <= result.usage.seconds - finished[0].usage.seconds < sum(seconds)


def test_the_terminal_names_each_steps_video(provider, talks):
    provider.script = FolderScript()
    ran = CliRunner().invoke(main, ["ask", str(talks), QUESTION, *provider.flags(), "--index-wait", "0"])

    assert "  north.mp4: transcribe" in ran.stderr and "  south.mp4: answer: At noon." in ran.stderr


@pytest.mark.parametrize(("failing", "statuses"), [("north", "south north"), ("south", "north south")])
def test_when_the_provider_fails_one_the_others_finish(ask_talks, failing, statuses):
    script = FolderScript()

    def faulty(sent):
        if f"{failing}.srt" in sent.text:
            raise ValueError("No.")
        return script(sent)

    with pytest.raises(RunFailed, match=f"{failing}.mp4"):
        ask_talks(faulty, run_id="ferries")
    videos = Home.at().run("ferries").status().videos[:2]
    assert [(one.video.stem, one.status) for one in videos] == list(
        zip(statuses.split(), ["found", "opened"], strict=True)
    )
    assert resume("ferries", model=ScriptedModel(script=script)).usage.calls == script.calls == 8


def test_leaving_a_stream_stops_them_all(talks):
    model = ScriptedModel(script=(script := FolderScript(videos=meeting(2))))
    told = stream(talks, QUESTION, model=model, settings=Settings(index_wait=0), run_id="ferries")
    next(event for event in told if event.kind == "decided" and event.video)
    told.close()

    assert not any(run.is_running() or run.status().result for run in Home.at().runs())
    assert resume("ferries", model=model).usage.calls == script.calls == 8


def test_each_videos_code_is_put_to_the_person_in_turn(ask_talks):
    def policy(sent):
        return execute(f"print('north.srt' in {sent.text!r})") if sent.step == 1 else answer("Done.")

    script = FolderScript(videos=Script(policy))
    script.steps = investigate(2, 3), combine()
    given = {"model": ScriptedModel(script=script), "allow_unsandboxed": True}
    with pytest.raises(RunPaused) as first:
        ask_talks(script, run_id="ferries", pause_before_execute=True, allow_unsandboxed=True)
    with pytest.raises(RunPaused) as second:
        resume("ferries", approve=True, step=2, **given)
    result = resume("ferries", approve=False, step=4, **given)

    assert [held.value.pause.video.name for held in (first, second)] == ["north.mp4", "south.mp4"]
    ran, refused = (sent.section("newest_step") for sent in script.videos.sent_to("orchestrator"))
    assert "True" in ran.partition("Observation:")[2] and "False" not in refused.partition("Observation:")[2]
    assert (result.steps, result.usage.calls) == (6, script.calls)
