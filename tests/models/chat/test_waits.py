"""A wait for a busy or silent provider is reported, and ends when the run is told to stop."""

import asyncio
import json
import os
import signal
import threading

import pytest
from click.testing import CliRunner

from support.process import finish, start, wait_until
from support.provider import ALL_SPECS, SPECS, http_error
from support.script import Script, answer, in_turn
from videoloop import RunFailed, Settings, aask, resume, stream
from videoloop.cli import main
from videoloop.events import Notice
from videoloop.models.chat import client as chat_client
from videoloop.models.chat import waiting
from videoloop.runs.store import Home


@pytest.fixture
def busy(provider):
    """Asks for longer than `finish` allows a process."""
    provider.script = Script(in_turn(http_error(503, retry_after=290), answer("right")))
    return provider


def test_ctrl_c_ends_a_wait(busy, minute):
    process = start("ask", minute, "What?", "--run-id", "waiting", *busy.flags())
    assert any("Trying again in 290" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    assert finish(process)[0] == 130
    assert len(busy.script.history) == 1
    assert resume("waiting").answer == "right"


def test_ctrl_c_ends_the_waits_of_an_evaluation(busy, minute, tmp_path):
    questions = tmp_path / "questions.jsonl"
    questions.write_text(
        json.dumps({"id": "one", "video": str(minute), "question": "What?", "answer": "right"})
    )
    process = start("eval", questions, "--out", tmp_path / "out", "--json", *busy.flags())
    wait_until(lambda: busy.script.history or process.poll() is not None)
    process.send_signal(signal.SIGINT)
    assert finish(process)[0] == 130
    assert len(busy.script.history) == 1


def test_leaving_a_stream_ends_a_wait(busy, minute):
    settings = Settings(model=SPECS["openai"])
    events = stream(minute, "What?", run_id="waiting", settings=settings, base_url=busy.url)
    next(event for event in events if isinstance(event, Notice) and "Trying again" in event.text)
    events.close()
    assert len(busy.script.history) == 1
    assert resume("waiting").answer == "right"


@pytest.fixture
def release(provider, monkeypatch):
    """The first request gets no reply until this is set."""
    monkeypatch.setattr(waiting, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(waiting, "REPORT_SECONDS", 0.05)
    monkeypatch.setattr(chat_client, "GRACE_SECONDS", 0)
    monkeypatch.setattr(chat_client, "REJOIN_SECONDS", 0)
    released = threading.Event()
    provider.script = script = Script(
        lambda sent: answer("second") if script.history[1:] else released.wait(60) and answer("first")
    )
    yield released
    released.set()


def stopped_while_waiting(minute, provider, client="openai"):
    settings = Settings(model=ALL_SPECS[client])
    events = stream(minute, "What?", run_id="waiting", settings=settings, base_url=provider.url)
    next(event for event in events if provider.script.history and "so far for a reply" in str(event))
    events.close()


def test_a_slow_model_is_reported_and_still_heard(minute, provider, release):
    notices = []

    def listen(event):
        if isinstance(event, Notice) and "so far" in event.text and provider.script.history:
            notices.append(event.text)
            release.set()

    settings = Settings(model=SPECS["openai"])
    result = asyncio.run(aask(minute, "What?", settings=settings, base_url=provider.url, on_event=listen))
    assert result.answer == "first" and notices[0].endswith(" s so far for a reply from gpt-5.5.")


@pytest.mark.parametrize("client", ALL_SPECS)
def test_a_stop_ends_a_request_that_hangs_and_a_resume_sends_another(minute, provider, release, client):
    stopped_while_waiting(minute, provider, client)
    assert Home.at().run("waiting").status().error is None
    assert resume("waiting").answer == "second"


def test_a_resume_takes_the_reply_that_came_after_the_stop(minute, provider, release, monkeypatch):
    stopped_while_waiting(minute, provider)
    monkeypatch.setattr(chat_client, "REJOIN_SECONDS", 60)
    release.set()
    result = resume("waiting")
    assert (result.answer, result.usage.calls, len(provider.script.history)) == ("first", 1, 1)


def test_cancelling_frees_the_run_though_its_request_hangs(minute, provider, release):
    async def cancel():
        settings = Settings(model=SPECS["openai"])
        task = asyncio.create_task(
            aask(minute, "What?", run_id="r", settings=settings, base_url=provider.url)
        )
        await asyncio.to_thread(wait_until, lambda: provider.script.history)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(cancel())
    assert resume("r").answer == "second"


def test_an_evaluation_reports_a_hang_and_ctrl_c_ends_it(minute, provider, release, tmp_path, monkeypatch):
    monkeypatch.setattr("videoloop.evaluation.publish.can_plot", lambda: False)
    interrupt = in_turn(lambda: os.kill(os.getpid(), signal.SIGINT), lambda: None)
    monkeypatch.setattr(
        "videoloop.control.Control.notify", lambda _, text: "so far" in text and interrupt(text)()
    )
    row = {"id": "one", "video": str(minute), "question": "What?", "answer": "right"}
    (tmp_path / "q.jsonl").write_text(json.dumps(row))
    command = ["eval", tmp_path / "q.jsonl", "--out", tmp_path / "out", "--json", *provider.flags()]
    ran = CliRunner().invoke(main, list(map(str, command)))
    assert (ran.exit_code, json.loads(ran.stdout)["unfinished"]) == (130, 1)
    assert "so far for a reply from gpt-5.5" in ran.stderr


def test_a_server_that_keeps_the_connection_alive_still_times_out(serve, release, waits, monkeypatch):
    monkeypatch.setattr(chat_client, "invoke", lambda *_: release.wait(60))
    with pytest.raises(RunFailed, match=r"no reply in 0\.05 s\. .* raise --timeout"):
        serve(Script(), timeout=0.05)
    assert len(waits) == 1
