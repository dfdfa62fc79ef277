"""Providers in every mood, through the real clients."""

import json
import threading
import time
import traceback
from email.utils import formatdate

import pytest

from support.provider import ALL_SPECS, Raw, http_error
from support.script import Reply, Script, analyze, answer, append, call, edit, in_turn, transcribe
from support.videos import read_time
from videoloop import RunFailed, Settings, resume
from videoloop.memory.budget import count_tokens
from videoloop.models.chat.faults import diagnose
from videoloop.runs.store import Home

KEY = "sk-test-0123456789abcdef"


every_client = pytest.mark.parametrize("client", ALL_SPECS)
# Ollama has no content filter, and its client keeps no headers.
hosted_clients = pytest.mark.parametrize("client", [name for name in ALL_SPECS if name != "ollama"])


PASSING = {
    "429": http_error(429, retry_after=0),
    "500": http_error(500, retry_after=0),
    "503 in HTML": Raw(503, "<html>Busy</html>", {"Retry-After": "0"}),
    "dropped connection": Raw(None),
    "not JSON": Raw(200, "<html>Sign in</html>"),
    "an error in a 200": Raw(200, {"error": {"code": 502, "message": "Upstream failed."}}),
    "no choices": Raw(200, {"choices": [], "candidates": []}),
    "null choices": Raw(200, {"choices": None}),
}
UNUSABLE = {
    "empty": Reply(),
    "prose": Reply("I think it is B."),
    "truncated but parsable": Reply(calls=answer("wrong").calls, ending="length"),
    "malformed": Reply(calls=(("answer", '{"answer": wrong'),)),
    "a bad call among several": Reply(calls=transcribe().calls + call("watch").calls),
    "unknown tool": call("watch", question="?"),
    "missing argument": call("answer", thought="Hm."),
    "too many frames": analyze(start=0, end=10, count=33),
}


@every_client
@pytest.mark.parametrize("fault", PASSING)
def test_a_passing_fault_is_retried(serve, waits, fault):
    script = Script(in_turn(PASSING[fault], answer("right")))
    assert serve(script).answer == "right"
    assert len(script.history) == 2


@every_client
@pytest.mark.parametrize("fault", UNUSABLE)
def test_an_unusable_reply_is_asked_for_again(serve, fault):
    script = Script(in_turn(UNUSABLE[fault], answer("right")))
    result = serve(script)
    assert (result.answer, result.steps, result.usage.calls) == ("right", 1, 2)
    assert "Your last reply could not be used" in script.history[1].text


def test_asking_again_is_bounded_and_the_run_can_be_resumed(serve, provider):
    script = Script(in_turn(Reply("Chatter.")))
    with pytest.raises(RunFailed, match="no usable reply in 4 attempts") as failure:
        serve(script)
    assert len(script.history) == 4

    provider.script = Script([answer("right")])
    result = resume(failure.value.run_id)
    assert (result.answer, result.usage.calls) == ("right", 5)


@every_client
def test_there_is_one_retry_layer(serve, waits):
    script = Script(in_turn(http_error(503, retry_after=0)))
    with pytest.raises(RunFailed, match="HTTP 503"):
        serve(script)
    assert len(script.history) == len(waits) + 1 == 12


@hosted_clients
def test_retry_after_is_waited_out(serve, waits):
    serve(Script(in_turn(http_error(429, retry_after=1.5), answer())))
    assert waits == [1.5]


def test_a_lost_connection_is_given_seconds_and_not_minutes(serve, waits):
    with pytest.raises(RunFailed, match="Check that the server is running"):
        serve(Script(in_turn(Raw(None))))
    assert len(waits) == 5 and sum(waits) < 20


def test_long_waits_do_not_add_up_to_hours(serve, waits):
    with pytest.raises(RunFailed, match="Resume later"):
        serve(Script(in_turn(http_error(429, retry_after=250))))
    assert waits == [250, 250]


@pytest.mark.parametrize(
    "refusal",
    [
        http_error(429, retry_after=3600),
        http_error(429, retry_after=formatdate(time.time() + 7200, usegmt=True)),
        Raw(429, {"error": {"code": 429, "message": "Quota.", "details": [{"retryDelay": "3600s"}]}}),
    ],
)
def test_a_long_wait_stops_the_run_instead(serve, refusal):
    script = Script(in_turn(refusal))
    with pytest.raises(RunFailed, match=r"asks for a wait of \d{4} s"):
        serve(script)
    assert len(script.history) == 1


@every_client
def test_a_silent_server_times_out(serve, waits):
    done = threading.Event()
    script = Script(lambda sent: answer("right") if len(script.history) > 1 else done.wait(60) and Raw(None))
    try:
        assert serve(script, timeout=2).answer == "right"
    finally:
        done.set()


@pytest.mark.parametrize(
    ("status", "message", "advice"),
    [
        (401, "Incorrect API key.", "Check the API key"),
        (400, "API key not valid.", "Check the API key"),
        (404, "The model does not exist.", "Check the model's name"),
        (429, "insufficient_quota", "out of credit"),
        (400, "This model's maximum context length is 8192 tokens.", "--context-tokens"),
        (400, "At most 10 image(s) may be provided in one request.", "--max-images"),
    ],
)
@every_client
def test_a_lasting_fault_stops_at_once_with_its_cause(serve, status, message, advice):
    script = Script(in_turn(http_error(status, message)))
    with pytest.raises(RunFailed) as failure:
        serve(script)
    assert message in str(failure.value) and advice in str(failure.value)
    assert len(script.history) == 1


def test_a_failed_run_reports_the_calls_of_the_node_that_failed(serve):
    with pytest.raises(RunFailed) as failure:
        serve(script := Script(lambda sent: Reply("Let me think.")))
    assert Home.at().run(failure.value.run_id).status().usage.calls == len(script.history) == 4


@hosted_clients
def test_an_echoed_key_reaches_neither_errors_nor_disk(serve, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("GOOGLE_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    script = Script(in_turn(transcribe(), http_error(401, f"Bad key {KEY}.")))
    with pytest.raises(RunFailed) as failure:
        serve(script)

    assert KEY in json.dumps(script.history[0].headers)
    assert "Bad key [key]" in str(failure.value)
    assert KEY not in "".join(traceback.format_exception(failure.value))
    assert not [path for path in home.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


@pytest.mark.parametrize("how", ["reply", "request"])
def test_blocked_frames_become_an_observation(serve, client, how):
    refused = {
        "openai": http_error(400, "content_policy_violation"),
        "gemini": Raw(200, {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}),
    }
    blocked = Reply(ending="blocked") if how == "reply" else refused[client]
    script = Script([analyze(timestamps=[10]), answer("unknown", (9, 11))], analyst=in_turn(blocked))
    result = serve(script)

    assert "These frames were not seen" in script.observation(1)
    assert len(script.sent_to("analyst")) == 1
    assert not result.evidence[0].seen


@hosted_clients
def test_a_blocked_keyframe_is_left_out_rather_than_ending_the_run(serve):
    def unless_images(role):
        return lambda sent: Reply(ending="blocked") if sent.images else role(sent)

    script = Script(
        unless_images(lambda sent: answer("right") if sent.step == 2 else analyze(timestamps=[10])),
        orchestrator=unless_images(lambda sent: edit(append("Seen.", frame="10"))),
    )
    assert serve(script).answer == "right"
    assert "Seen. (from steps/001/observation.md) (keyframe" in script.history[-1].text


def test_an_orchestrator_that_never_edits_does_not_end_the_run(serve):
    script = Script([transcribe(), answer("right")], orchestrator=in_turn(Reply("Noted.")))
    assert serve(script).answer == "right"
    assert len(script.sent_to("orchestrator")) == 4
    assert "Unedited observation: The file has no audio" in script.history[-1].section("memory")


def test_a_refused_tool_choice_is_detected_once(serve):
    plain = Script([transcribe(), answer("right")])
    refusals = []

    def server(sent):
        if sent.forced:
            refusals.append(sent)
            return http_error(400, "tool_choice 'required' is incompatible with thinking enabled")
        return plain(sent)

    assert serve(server).answer == "right"
    assert len(refusals) == 1


def test_forcing_can_be_turned_off(serve):
    script = Script([transcribe(), answer()])
    serve(script, force_tool_choice=False)
    assert [sent.forced for sent in script.history] == [False] * 3


@every_client
def test_an_image_cap_splits_a_look_and_drops_no_frame(serve):
    times = list(range(1, 11))
    script = Script(
        [analyze(timestamps=times), answer()],
        orchestrator=lambda sent: edit(*(append("Seen.", frame=time) for time in times[:6])),
    )
    serve(script, max_images=4)

    assert max(len(sent.images) for sent in script.history) == 4
    assert [read_time(image) for sent in script.sent_to("analyst") for image in sent.images] == times


@every_client
def test_missing_usage_is_estimated_so_that_limits_still_hold(serve):
    script = Script(
        in_turn(Reply(calls=transcribe().calls, usage=False)),
        orchestrator=in_turn(Reply(calls=edit().calls, usage=False)),
    )
    result = serve(script, max_tokens=6000)
    assert (result.status, result.usage.estimated) == ("forced", True)
    assert result.steps < 5


def test_every_call_fits_a_small_context(serve, tmp_path):
    words = "the committee approved a larger budget for the eastern harbour wall"
    segments = [{"start": n / 20, "end": n / 20 + 0.05, "text": f"{n} {words}"} for n in range(1000)]
    (tmp_path / "long.json").write_text(json.dumps({"segments": segments}))
    script = Script(
        lambda sent: (
            transcribe(start=sent.step)
            if sent.step % 2
            else analyze(start=0, end=60, count=32, detail="high")
        ),
        analyst=lambda sent: Reply(f"{words}. " * 5),
        orchestrator=lambda sent: edit(*[append(words * 3, frame=None)] * 8),
    )
    serve(script, "What budget?", subtitles=tmp_path / "long.json", context_tokens=16_000, max_steps=8)

    sizes = [
        count_tokens(sent.system + sent.text + json.dumps(sent.tools)) + 1120 * len(sent.images)
        for sent in script.history
    ]
    assert max(sizes) < 16_000


def test_a_bug_in_an_apps_own_model_is_not_retried():
    assert diagnose(ValueError("Out of replies."), known_client=False).kind == "fatal"


def test_resuming_with_the_advised_context_size_fits_what_was_too_long(serve, provider, tmp_path):
    segments = [
        {"start": n / 20, "end": n / 20 + 0.05, "text": f"Line {n} of a long speech."} for n in range(1000)
    ]
    (tmp_path / "long.json").write_text(json.dumps({"segments": segments}))
    script = Script([transcribe(), answer("right")])
    too_long = http_error(400, "This model's maximum context length is 8192 tokens.")
    with pytest.raises(RunFailed, match="--context-tokens") as failure:
        serve(
            lambda sent: too_long if len(sent.text) > 10_000 else script(sent),
            subtitles=tmp_path / "long.json",
        )

    assert resume(failure.value.run_id, settings=Settings(context_tokens=8192)).answer == "right"
    assert "Cut to fit" in script.history[-1].text


def test_blocked_words_are_left_out_rather_than_ending_the_run(serve, captions):
    script = Script([transcribe(), answer("right")])
    result = serve(
        lambda sent: Reply(ending="blocked") if "ferry" in sent.text else script(sent), subtitles=captions
    )
    assert result.answer == "right" and "the provider blocked" in script.history[-1].text


def test_one_pass_does_not_answer_without_its_frames(serve):
    with pytest.raises(RunFailed, match="content filter"):
        serve(lambda sent: Reply(ending="blocked") if sent.images else answer(), mode="native")


def test_where_one_call_is_wanted_a_model_that_always_makes_two_gets_its_first(serve):
    script = Script(in_turn(Reply(calls=answer("first").calls + transcribe().calls)))
    assert serve(script, preset="paper", require_groundwork=False).answer == "first"
    assert len(script.history) == 4


@pytest.mark.parametrize(
    "evidence", ['[{"start": 60, "end": 60}]', [{"start": 60}], [{"start": "1:00", "end": None}]]
)
def test_an_answer_is_not_lost_over_the_form_of_a_citation(serve, evidence):
    result = serve(Script([call("answer", answer="right", evidence=evidence)]))
    assert [(cited.start, cited.end) for cited in result.evidence] == [(60, 60)]
