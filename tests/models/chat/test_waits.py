"""A wait for a busy provider ends when the run is told to stop."""

import json
import signal

import pytest

from support.process import finish, start, wait_until
from support.provider import SPECS, http_error
from support.script import Script, answer, in_turn
from videoloop import Settings, resume, stream
from videoloop.events import Notice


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
