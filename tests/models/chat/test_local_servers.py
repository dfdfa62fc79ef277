"""Models on local servers: replies held to a schema, and calls sized for a small model."""

import io
import json

import jsonschema
import pytest
from PIL import Image

from support.protocols import reply_schema
from support.provider import ALL_SPECS, Raw, http_error
from support.script import Reply, Script, analyze, answer, append, call, edit, in_turn, transcribe
from support.videos import make_video
from videoloop import RunFailed, Settings, ask
from videoloop.errors import InputError, VideoLoopError
from videoloop.models.limits import Served, describe

KINDS = ["Ollama", "llama.cpp", "LM Studio", "vLLM"]
ANSWER = {
    "thought": "So.",
    "tool": "answer",
    "answer": "A",
    "evidence": [{"start": 1, "end": 2}],
    "found": True,
}
LOOK = {"thought": "So.", "tool": "analyze", "question": "What?", "start": 0, "end": 60}


def about(kind, name="tiny", context=16_384, sees=True):
    """What each server says of its model. Ollama's and llama.cpp's are cut from real replies."""

    def listed(owner, **facts):
        return {"data": [{"id": name, "owned_by": owner, **facts}]}

    facts = {"general.architecture": "llama", "llama.context_length": context}
    abilities = {"models": [{"capabilities": ["completion"] + ["multimodal"] * sees}]}
    loaded = listed("", type="vlm" if sees else "llm", loaded_context_length=context)
    return {
        "Ollama": {"/api/show": {"model_info": facts, "capabilities": ["completion"] + ["vision"] * sees}},
        "llama.cpp": {"/v1/models": listed("llamacpp", meta={"n_ctx": context}) | abilities},
        "LM Studio": {"/v1/models": listed("organization_owner"), "/api/v0/models": loaded},
        "vLLM": {"/v1/models": listed("vllm", max_model_len=context)},
    }[kind]


def address(provider, kind, name="tiny"):
    return (f"ollama:{name}", provider.url) if kind == "Ollama" else (f"openai:{name}", f"{provider.url}/v1")


@pytest.fixture
def local(minute, provider):
    def run(script, kind="llama.cpp", name="tiny", context=16_384, sees=True, video=minute, **given):
        provider.script, provider.about = script, about(kind, name, context, sees)
        model, url = address(provider, kind, name)
        chosen = {key: given.pop(key) for key in list(given) if key in Settings.model_fields}
        return ask(video, "When?", base_url=url, settings=Settings(model=model, **chosen), **given)

    return run


def allows(sent, reply):
    return jsonschema.Draft202012Validator(reply_schema(sent.body)).is_valid(reply)


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_is_made_of_constrained_replies(local, captions, kind):
    script = Script([transcribe(), analyze(start=0, end=60), answer("Nine", (50, 54))])
    result = local(script, kind, subtitles=captions)

    assert (result.answer, result.evidence[0].seen, result.usage.calls) == ("Nine", True, 6)
    assert "Finding of step 2" in script.history[-1].section("memory")
    assert not any(sent.body.get("tools") for sent in script.history)
    assert [bool(reply_schema(sent.body)) for sent in script.history] == [True, True, True, False, True, True]
    assert "- question (string) What to look for" in script.history[0].system
    assert "letter" not in script.history[-1].system


def test_the_schema_admits_only_what_can_be_carried_out(local, captions):
    script = Script([transcribe(), answer()])
    local(script, subtitles=captions, options=["Nine", "Ten"])
    first, noting, second = script.history

    assert allows(first, LOOK) and allows(second, ANSWER) and not allows(first, ANSWER)
    assert list(second.tools["analyze"]["parameters"]["properties"])[:2] == ["thought", "tool"]
    for wrong in (
        ANSWER | {"answer": "C"},
        ANSWER | {"evidence": [{"start": 1, "end": 61}]},
        LOOK | {"start": -1},
        LOOK | {"count": 99},
        LOOK | {"question": ""},
        {"thought": "So.", "tool": "execute", "code": "1"},
    ):
        assert not allows(second, wrong)
    assert allows(noting, {"tool": "edit_memory", "edits": [append("Nine.", start=50, end=54)]})
    assert not allows(noting, {"tool": "edit_memory", "edits": [{"op": "DELETE", "section": "evidence"}]})


def test_a_small_model_is_kept_from_repeating_a_call(local):
    def stuck(sent):
        return analyze() if "analyze" in sent.tools else transcribe()

    script = Script(stuck, forced=lambda sent: answer("Enough"))
    result = local(script)
    assert (result.answer, result.steps, len(script.sent_to("analyst"))) == ("Enough", 3, 1)


def test_an_answer_that_the_schema_has_cut_says_so(local):
    script = Script([transcribe(), answer("on and " * 142 + "on and")])
    assert local(script).answer.endswith("on and… (cut short)")
    assert not allows(script.history[-1], ANSWER | {"answer": "n" * 1001})


def test_an_answer_that_is_found_must_fill_the_callers_schema(local):
    schema = {"type": "object", "properties": {"hour": {"type": "integer"}}, "required": ["hour"]}
    script = Script([transcribe(), call("answer", answer="Nine", output={"hour": 9})])
    assert local(script, "Ollama", schema=schema).output == {"hour": 9}

    sent = script.history[-1]
    assert allows(sent, ANSWER | {"output": {"hour": 9}}) and allows(sent, ANSWER | {"found": False})
    assert not allows(sent, ANSWER) and not allows(sent, ANSWER | {"output": {"hour": "nine"}})


@pytest.mark.parametrize(("name", "frames", "side"), [("tiny", 8, 512), ("huge-72b", 16, 768)])
def test_a_small_model_gets_fewer_and_smaller_frames_and_words(local, tmp_path, name, frames, side):
    video = make_video(tmp_path / "wide.mp4", 4, fps=5, size=(1280, 720))
    script = Script([analyze(), answer()], orchestrator=in_turn(edit()))
    local(script, "vLLM", name, context=131_072, video=video)

    (look,) = script.sent_to("analyst")
    assert [Image.open(io.BytesIO(image)).width for image in look.images] == [side] * frames
    assert (len(script.history[0].system) < 2500) == ("max_tokens" in look.body) == (name == "tiny")


@pytest.mark.parametrize("kind", KINDS)
def test_calls_fit_the_context_that_the_server_really_has(local, kind):
    script = Script([analyze(), answer()])
    local(script, kind, context=8192, context_tokens=64_000)
    assert [len(sent.images) for sent in script.sent_to("analyst")] == [2] * 4
    if kind == "Ollama":
        assert {sent.body["options"]["num_ctx"] for sent in script.history} == {8192}


def test_too_small_a_context_is_refused_before_a_run_exists(local, home):
    with pytest.raises(InputError, match=r"context of 4,096 tokens in LM Studio.*Load it with a context of"):
        local(Script(), "LM Studio", context=4096)
    assert not list(home.glob("runs/*"))


@pytest.mark.parametrize(("kind", "advice"), [("Ollama", "takes images"), ("llama.cpp", "--mmproj")])
def test_a_model_that_cannot_see_is_shown_no_frames_and_the_result_says_so(local, captions, kind, advice):
    script = Script([transcribe(), answer("Nine")])
    result = local(script, kind, sees=False, subtitles=captions)
    assert not any("analyze" in sent.tools for sent in script.history)
    assert any("cannot see" in warning and advice in warning for warning in result.warnings)

    with pytest.raises(RunFailed, match=f"cannot see images.*{advice}"):
        local(script, kind, sees=False, mode="native")


@pytest.mark.parametrize(
    ("kind", "refusal"),
    [
        ("LM Studio", Raw(400, {"error": "'response_format.type' must be 'text'"})),
        ("vLLM", http_error(422, "Not supported.")),
        ("llama.cpp", http_error(500, "Failed to parse grammar")),
        ("Ollama", Raw(500, {"error": "failed to load model vocabulary required for format"})),
    ],
)
def test_a_server_that_refuses_the_schema_is_given_tools_from_then_on(local, waits, kind, refusal):
    script, refused = Script([transcribe(), answer("Nine")]), []

    def server(sent):
        return (refused.append(sent) or refusal) if reply_schema(sent.body) else script(sent)

    assert local(server, kind).answer == "Nine"
    assert (len(refused), waits) == (1, []) and all(sent.body["tools"] for sent in script.history)


def test_a_server_that_ignores_the_schema_is_still_understood(local):
    loose = Reply(f"<think>Hm.</think>\n```json\n{json.dumps(ANSWER)}\n```")
    assert local(Script([transcribe(), loose])).answer == "A"


@pytest.mark.parametrize("given", [{"name": "huge:120b-cloud"}, {"force_tool_choice": False}])
def test_a_hosted_model_keeps_its_tool_calls_and_so_does_one_that_may_not_be_forced(local, given):
    local(script := Script([transcribe(), answer()]), "Ollama", **given)
    assert all(sent.body["tools"] and not reply_schema(sent.body) for sent in script.history)


def test_only_a_named_server_without_tls_is_asked_what_it_is(provider, monkeypatch):
    provider.about = about("llama.cpp", sees=False)
    assert describe(*address(provider, "llama.cpp")) == Served("llama.cpp", True, 16_384, False)
    provider.about = about("vLLM", "other")
    with pytest.raises(VideoLoopError, match=r"vLLM has no model tiny\. It has: other"):
        describe(*address(provider, "vLLM"))
    with pytest.raises(VideoLoopError, match="ollama pull tiny"):
        describe(*address(provider, "Ollama"))

    monkeypatch.setattr("httpx.get", lambda *_, **__: pytest.fail("A host was asked."))
    assert (
        describe("openai:any", None) is describe("openai:any", provider.url.replace("http", "https")) is None
    )


@pytest.mark.defaults
@pytest.mark.parametrize(("small", "batches"), [("analyst_model", [8, 4]), ("model", [8])])
def test_the_analyst_and_the_main_model_each_keep_to_their_own_limits(
    provider, minute, monkeypatch, small, batches
):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key")
    models = dict.fromkeys(["model", "analyst_model"], ALL_SPECS["anthropic"]) | {small: "ollama:tiny"}
    steps = [analyze(start=0, end=60, count=12), answer("A", (1, 19), (20, 39), (40, 59))]
    provider.script, provider.about = (script := Script(steps)), about("Ollama", context=131_072)
    ask(minute, "What?", base_url=provider.url, settings=Settings(**models))

    assert [len(sent.images) for sent in script.sent_to("analyst")] == batches
    assert len(script.sent_to("checker")[0].images) <= 8


def test_an_analyst_that_cannot_see_is_refused_before_any_call(provider, minute):
    provider.about = about("llama.cpp", sees=False)
    settings = Settings(model="openai:large", analyst_model="openai:tiny")
    with pytest.raises(InputError, match="openai:tiny cannot see"):
        ask(minute, "What?", base_url=f"{provider.url}/v1", settings=settings)
