"""Providers by name: their routes, limits, caches and keys."""

import json
import sys

import pytest
from click.testing import CliRunner
from langchain_openai import ChatOpenAI

from support.protocols import protocol_at
from support.provider import ALL_SPECS, Provider, Raw, http_error
from support.script import Reply, Script, analyze, answer, call, in_turn, transcribe
from support.videos import read_time
from videoloop import RunFailed, Settings, ask
from videoloop.cli import checkup, main
from videoloop.control import Control
from videoloop.models.chat.client import ChatClient, Prompt
from videoloop.models.chat.connections import connect
from videoloop.models.providers import PROVIDERS

OPENAI_KEY = "sk-openai-0123456789"


def using(client):
    return pytest.mark.parametrize("client", [client])


def with_usage(reply, **usage):
    return lambda sent: Raw(200, protocol_at(sent.path)[1](reply) | {"usage": usage})


def marked_blocks(sent, mark):
    user = (sent.body.get("messages") or sent.body["input"])[-1]
    return [block["text"] for block in user["content"] if mark in block]


@pytest.mark.parametrize("client", ["responses", "anthropic", "ollama"])
def test_a_run_looks_reads_and_answers(serve, captions):
    script = Script([transcribe(), analyze(timestamps=[10, 20]), answer("Nine", (50, 54))])
    result = serve(script, subtitles=captions)

    assert [read_time(image) for image in script.sent_to("analyst")[0].images] == [10, 20]
    assert (result.answer, result.usage.input_tokens, result.usage.estimated) == ("Nine", 6000, False)


@using("ollama")
def test_ollama_shows_each_frame_after_its_time_whatever_the_words_hold(serve, tmp_path):
    (tmp_path / "a.srt").write_text("1\n00:00:09,000 --> 00:00:11,000\nType [img] or [img-0] here.\n")
    script = Script([transcribe(), analyze("Is [img] shown?", timestamps=[10, 20]), answer()])
    serve(script, subtitles=tmp_path / "a.srt")

    (sent,) = script.sent_to("analyst")
    before, first, between, second, after = sent.parts
    assert (before.split("\n\n")[-2], read_time(first)) == ("10 s:", 10)
    assert (between.strip(), read_time(second)) == ("20 s:", 20)
    assert "Is [ img] shown?" in after and not any("[img" in one.text for one in script.history)


@using("ollama")
def test_ollama_is_told_the_shape_of_an_object_argument(serve):
    schema = {"type": "object", "properties": {"boats": {"type": "integer"}}, "required": ["boats"]}
    script = Script([call("answer", answer="Two", output={"boats": 2})])
    serve(script, schema=schema, model="ollama:large-cloud")
    output = script.history[0].tools["answer"]["parameters"]["properties"]["output"]
    assert json.loads(output["description"].partition("Its schema: ")[2]) == schema


def test_openai_itself_is_asked_on_the_responses_route(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", OPENAI_KEY)
    model = connect("openai:gpt-5.4", {}, 30, "high")
    with Provider(Script(analyst=in_turn(Reply("Hello.")))) as server:
        model.root_client.base_url = server.url
        ChatClient(model, True, lambda spend: None, Control()).send(Prompt("Greet.", ["Hi."], "low"))
    (sent,) = server.script.history
    assert (sent.path, sent.body["store"], sent.body["reasoning"]) == (
        "/responses",
        False,
        {"effort": "high"},
    )


@pytest.mark.parametrize("store", [None, True])
def test_an_apps_own_client_stores_replies_only_if_it_asks_to(minute, provider, store):
    provider.script = Script([answer()])
    ask(
        minute,
        "What?",
        model=ChatOpenAI(model="gpt-6.1-terra", base_url=provider.url, api_key="-", store=store),
    )
    assert [(sent.path, sent.body["store"]) for sent in provider.script.history] == [
        ("/responses", bool(store))
    ]


@using("responses")
def test_a_refusal_block_counts_as_blocked(serve):
    message = {"type": "message", "id": "m", "content": [{"type": "refusal", "refusal": "No."}]}
    script = Script(in_turn(Raw(200, {"id": "r", "status": "completed", "output": [message]})))
    with pytest.raises(RunFailed, match=r"content filter blocked the request \(refusal\)"):
        serve(script)
    assert len(script.history) == 1


@using("responses")
def test_a_failed_response_is_decided_by_its_code(serve, waits):
    def failed(code):
        return Raw(
            200, {"id": "r", "status": "failed", "output": [], "error": {"code": code, "message": "No."}}
        )

    with pytest.raises(RunFailed, match="out of credit"):
        serve(Script(in_turn(failed("server_error"), failed("insufficient_quota"))))
    assert len(waits) == 1


@pytest.mark.parametrize(
    ("client", "mark"), [("responses", "prompt_cache_breakpoint"), ("anthropic", "cache_control")]
)
def test_only_what_later_calls_repeat_is_cached(serve, client, mark, captions):
    script = Script([transcribe(), analyze(timestamps=[1]), transcribe()])
    serve(script, subtitles=captions, pin_transcript=True, max_steps=3)

    question = "<question>\nWhat happens?\n</question>"
    first, second, third = (marked_blocks(sent, mark) for sent in script.sent_to("policy"))
    assert first == [question] and second == third and second[0].endswith("</transcript>")
    assert [marked_blocks(sent, mark) for sent in script.sent_to("orchestrator")] == [[question]] * 3
    assert [marked_blocks(script.sent_to(role)[0], mark) for role in ("analyst", "forced")] == [[], []]
    if client == "responses":
        assert all(sent.body["prompt_cache_options"] == {"mode": "explicit"} for sent in script.history)


@using("openai")
def test_a_model_whose_cache_writes_are_free_gets_no_marks(serve):
    serve(script := Script([answer()]))
    assert "prompt_cache" not in json.dumps(script.history[0].body)


@using("openai")
def test_claude_gets_its_marks_through_a_reseller(serve):
    serve(script := Script([answer()]), model="openai:anthropic/claude-sonnet-5.5")
    assert marked_blocks(script.history[0], "cache_control") == ["<question>\nWhat happens?\n</question>"]


@using("responses")
def test_cache_marks_that_a_proxy_refuses_are_dropped(serve):
    script = Script(in_turn(http_error(400, "Unknown parameter: 'prompt_cache_options'."), answer()))
    serve(script)
    assert ["prompt_cache" in json.dumps(sent.body) for sent in script.history] == [True, False]


@pytest.mark.parametrize(
    ("client", "model", "usage"),
    [
        (
            "openai",
            "openai:gpt-6.1-terra",
            {"prompt_tokens": 100_000, "prompt_tokens_details": {"cache_write_tokens": 100_000}},
        ),
        ("anthropic", ALL_SPECS["anthropic"], {"input_tokens": 0, "cache_creation_input_tokens": 100_000}),
        (
            "anthropic",
            ALL_SPECS["anthropic"],
            {
                "cache_creation_input_tokens": 100_000,
                "cache_creation": {"ephemeral_5m_input_tokens": 100_000},
            },
        ),
    ],
)
def test_a_cache_write_costs_a_quarter_more(serve, model, usage):
    assert serve(Script(with_usage(answer(), **usage)), model=model).usage.cost == pytest.approx(0.125)


@using("anthropic")
@pytest.mark.parametrize(
    ("name", "limit", "shown"), [("anthropic", None, 100), ("anthropic", 7, 7), ("azure_openai", None, 50)]
)
def test_a_provider_is_sent_no_more_images_than_it_takes(serve, monkeypatch, name, limit, shown):
    monkeypatch.setenv("OPENAI_API_VERSION", "2025-04-01-preview")
    serve(script := Script(), model=f"{name}:any", mode="native", native_frames=120, max_images=limit)
    assert len(script.history[0].images) == shown


@using("anthropic")
def test_a_claude_that_cannot_be_forced_is_not(serve):
    serve(script := Script([answer()]), model="anthropic:claude-sonnet-5-5", thinking="low")
    (sent,) = script.history
    assert (sent.forced, sent.body["output_config"]) == (False, {"effort": "low"})


@using("ollama")
@pytest.mark.parametrize(("given", "context", "batches"), [(None, 32_768, [20, 12]), (64_000, 64_000, [32])])
def test_ollama_is_told_the_context_that_its_calls_fit(serve, given, context, batches):
    script = Script([analyze(start=0, end=60, count=32), answer()])
    result = serve(script, model="ollama:deepseek-r1:70b", context_tokens=given, thinking="low", max_cost=1)

    assert {(sent.body["options"]["num_ctx"], sent.body["think"]) for sent in script.history} == {
        (context, "low")
    }
    assert [len(sent.images) for sent in script.sent_to("analyst")] == batches
    assert result.usage.cost == 0


@pytest.mark.parametrize("name", ["anthropic", "azure_openai", "google_genai", "ollama", "openai"])
@pytest.mark.parametrize("has_own_key", [True, False])
def test_a_server_gets_its_own_providers_key_and_no_other(minute, provider, monkeypatch, name, has_own_key):
    monkeypatch.setenv("OPENAI_API_VERSION", "2025-04-01-preview")
    keys = {other: f"key-of-{other}-0123" for other, row in PROVIDERS.items() if row.needs_key or row.is_free}
    for other, key in keys.items():
        if has_own_key or other != name:
            monkeypatch.setenv(PROVIDERS[other].key_variables[0], key)
    provider.script = Script([answer()])
    ask(minute, "What?", settings=Settings(model=f"{name}:any"), base_url=provider.url)

    headers = json.dumps(provider.script.history[0].headers)
    assert [other for other, key in keys.items() if key in headers] == [name] * has_own_key


def test_of_two_providers_the_self_hosted_one_has_the_base_url(minute, provider, monkeypatch):
    provider.script = Script([transcribe(), answer()])
    settings = Settings(model=ALL_SPECS["ollama"], memory_model=ALL_SPECS["anthropic"])
    with Provider(Script()) as other:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", other.url)
        ask(minute, "What?", settings=settings, base_url=provider.url)
    assert [sent.role for sent in provider.script.history] == ["policy", "policy"]
    assert [sent.role for sent in other.script.history] == ["orchestrator"]


def test_a_base_url_that_could_be_either_providers_is_refused(minute, provider):
    settings = Settings(model=ALL_SPECS["gemini"], memory_model=ALL_SPECS["anthropic"])
    with pytest.raises(ValueError, match="could be anthropic or google_genai's"):
        ask(minute, "What?", settings=settings, base_url=provider.url)


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ("groq:any", "pip install langchain-groq"),
        ("gemini:any", "Supported model providers are: anthropic"),
        ("anthropic:any", "Set ANTHROPIC_API_KEY"),
        ("azure_openai:any", "Set AZURE_OPENAI_API_KEY"),
    ],
)
def test_a_model_that_cannot_be_used_is_refused_before_a_run_exists(minute, home, monkeypatch, model, said):
    monkeypatch.setitem(sys.modules, "langchain_groq", None)
    ran = CliRunner().invoke(main, ["ask", str(minute), "What?", "--model", model])
    assert ran.exit_code == 1 and said in ran.stderr
    assert not list(home.glob("runs/*"))


@pytest.mark.parametrize(
    ("installed", "keys", "models"),
    [
        (True, ("ok", None), "warning"),
        (False, ("warning", "For anthropic, run: pip install langchain-anthropic"), "error"),
    ],
)
def test_doctor_knows_another_providers_key(monkeypatch, installed, keys, models):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-0123456789")
    monkeypatch.setattr(checkup, "has_encoders", lambda: False)
    monkeypatch.setattr(checkup, "find_spec", lambda module: installed)
    checks = {
        one["name"]: one
        for one in json.loads(CliRunner().invoke(main, ["doctor", "--json"]).stdout)["checks"]
    }

    assert checks["keys"]["detail"] == "Set for anthropic; not tried."
    assert (checks["keys"]["status"], checks["keys"]["fix"]) == keys
    assert checks["models"]["status"] == models
    assert ("--model anthropic:NAME" in checks["models"]["fix"]) == installed
