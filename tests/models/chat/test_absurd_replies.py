"""Replies that no sane server sends end in an answer or in a plain error."""

import json

import pytest

from support.protocols import protocol_at
from support.provider import ALL_SPECS, Raw, http_error
from support.script import Reply, Script, analyze, answer, append, call, edit, in_turn, transcribe
from videoloop import RunFailed

every_client = pytest.mark.parametrize("client", ALL_SPECS)


def rewritten(reply, old, new):
    """The reply in the protocol that it was asked in, with text replaced in its JSON."""
    return lambda sent: Raw(200, json.dumps(protocol_at(sent.path)[1](reply)).replace(old, new))


def then(first, *later):
    roles = in_turn(first, *later)
    return lambda sent: role(sent) if callable(role := roles(sent)) else role


def nested(depth):
    return "[" * depth + "]" * depth


@every_client
@pytest.mark.parametrize("count", ["-5", "1e308", '"many"', "NaN", "9" * 400])
def test_absurd_usage_is_never_believed(serve, waits, count):
    result = serve(
        Script(then(rewritten(answer("right"), ": 100", f': {count}, "was": 100'), answer("right")))
    )
    assert result.answer == "right"
    assert 0 < result.usage.input_tokens < 10_000 and 0 < result.usage.output_tokens < 1000
    assert 0 <= result.usage.cost < 1


@every_client
@pytest.mark.parametrize("depth", [100, 900, 100_000])
def test_deep_arguments_are_asked_for_again(serve, waits, depth):
    deep = call("answer", answer="wrong", evidence="DEEP")
    as_text = rewritten(deep, '\\"DEEP\\"', nested(depth))
    as_json = rewritten(deep, '"DEEP"', nested(depth))
    in_a_string = call("answer", answer="wrong", evidence=nested(depth))
    assert serve(Script(then(as_text, as_json, in_a_string, answer("right")))).answer == "right"


@pytest.mark.parametrize("depth", [100, 900, 100_000])
def test_deep_edits_are_asked_for_again(serve, depth):
    deep = call("edit_memory", edits=f'[{{"op": "APPEND", "text": {nested(depth)}}}]')
    script = Script([transcribe(), answer()], orchestrator=in_turn(deep, edit(append("Kept."))))
    serve(script)
    assert "could not be used" in script.sent_to("orchestrator")[1].text
    assert "Kept." in script.history[-1].section("memory")


@every_client
@pytest.mark.parametrize("status", [200, 400])
@pytest.mark.parametrize(
    "body",
    [nested(100_000), f'{{"error": {{"message": {nested(900)}}}}}', "null", '{"error": [5]}'],
    ids=["deep", "deep message", "null", "list"],
)
def test_an_unreadable_body_ends_in_a_plain_error(serve, waits, status, body):
    with pytest.raises(RunFailed, match=r"^\S+ (failed:|gave no usable reply)") as failure:
        serve(Script(in_turn(Raw(status, body))))
    assert len(str(failure.value)) < 700


@pytest.mark.parametrize("wait", ["inf", "nan", "1e308", "soon"])
def test_an_absurd_wait_is_ignored(serve, waits, wait):
    serve(Script(in_turn(http_error(429, retry_after=wait), answer())))
    assert waits == [pytest.approx(0.5, abs=0.25)]


def test_nul_is_removed_from_every_reply(serve):
    script = Script(
        [
            analyze(thought="Lo\0ok.", timestamps=[1]),
            call("answer", answer="ri\0ght", evidence=json.dumps([{"start": 1, "note": "pro\0of"}])),
        ],
        analyst=in_turn(Reply("\0"), Reply("A bo\0at.")),
        orchestrator=in_turn(call("edit_memory", edits=json.dumps([append("Se\0en.")]))),
    )
    result = serve(script)
    assert (result.answer, result.evidence[0].note) == ("right", "proof")
    assert all(text in script.history[-1].text for text in ("Look.", "A boat.", "Seen."))


def test_nul_is_removed_from_an_error(serve):
    with pytest.raises(RunFailed, match="Bad request"):
        serve(Script(in_turn(http_error(400, "Bad re\0quest."))))
