"""Error replies in the shapes that providers are reported to send, each through its real client."""

import pytest

from support.provider import Raw
from support.script import Script, analyze, answer, append, edit, in_turn, transcribe
from videoloop import RunFailed, Settings, ask, resume
from videoloop.events import Notice

OPENAI = "openai:gpt-5.4"
GEMINI = "google_genai:gemini-3.8-flash"
ANTHROPIC = "anthropic:claude-haiku-4-5"
AZURE = "azure_openai:gpt-5.5"
OVER_QUOTA = "You exceeded your current quota, please check your plan and billing details."
NOT_WHILE_THINKING = "tool_choice 'required' is incompatible with thinking enabled"


def openai(status, message, type="invalid_request_error", code=None, param=None):
    return Raw(status, {"error": {"message": message, "type": type, "param": param, "code": code}})


def openrouter(status, raw):
    metadata = {"raw": raw, "provider_name": "Upstream"}
    return Raw(
        status, {"error": {"message": "Provider returned error", "code": status, "metadata": metadata}}
    )


def gemini(status, name, message, *details):
    return Raw(status, {"error": {"code": status, "message": message, "status": name, "details": details}})


def gemini_quota(limit, *periods):
    violations = [
        {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}
        | ({"quotaValue": str(limit)} if limit else {})
        for period in periods
    ]
    return gemini(
        429,
        "RESOURCE_EXHAUSTED",
        f"{OVER_QUOTA}\n* Quota exceeded, limit: {limit}, model: m\nPlease retry in 21.4s.",
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": violations},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "21s"},
    )


def anthropic(status, type, message):
    return Raw(status, {"type": "error", "error": {"type": type, "message": message}})


@pytest.fixture
def run(minute, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_VERSION", "2025-04-01-preview")

    def run(model, script, **given):
        provider.script = script
        return ask(minute, "What?", settings=Settings(model=model), base_url=provider.url, **given)

    return run


# The model, its reply, what the user is told, and what would mislead them.
LASTING = {
    "no credit": (
        OPENAI,
        openai(429, OVER_QUOTA, "insufficient_quota", "insufficient_quota"),
        "out of credit",
        "busy",
    ),
    "no credit, by type alone": (
        OPENAI,
        openai(429, "You have none remaining.", "insufficient_quota", "something_new"),
        "out of credit",
        "busy",
    ),
    "no credit left": (
        OPENAI,
        openai(429, "You have no credits remaining.", "insufficient_quota", "credit_balance_exhausted"),
        "out of credit",
        "busy",
    ),
    "no credit at Anthropic": (
        ANTHROPIC,
        anthropic(400, "invalid_request_error", "Your credit balance is too low to access the API."),
        "out of credit",
        "key",
    ),
    "unsupported effort": (
        OPENAI,
        openai(400, "Unsupported value: 'minimal'.", code="unsupported_value", param="reasoning_effort"),
        "Change --thinking",
        "responses",
    ),
    "an upstream's image cap": (
        OPENAI,
        openrouter(400, '{"error": {"message": "Model \'k2\' supports at most 1 image per prompt."}}'),
        "Upstream: Model 'k2' supports at most 1 image per prompt. Give the server's limit with --max-images",
        "Provider returned error",
    ),
    "a spent day": (
        GEMINI,
        gemini_quota(20, "Day"),
        "20 free requests a day are spent. They return at midnight Pacific time. Resume then",
        "21",
    ),
    "no free tier": (
        GEMINI,
        gemini_quota(0, "Day", "Minute"),
        "no free quota for the model. Turn on billing for its project, or choose another model",
        "midnight",
    ),
    "an expired file": (
        GEMINI,
        gemini(
            403, "PERMISSION_DENIED", "You do not have permission to access the File a or it may not exist."
        ),
        "Upload it again",
        "key",
    ),
    "a retired model": (
        OPENAI,
        Raw(400, {"error": {"code": "400", "message": "Unsupported model mimo-v2.5"}}),
        "Check the model's name",
        "key",
    ),
    "no tool parser": (
        OPENAI,
        openai(
            400,
            '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set',
            "BadRequestError",
            400,
        ),
        "Restart vLLM with both --enable-auto-tool-choice and --tool-call-parser",
        "key",
    ),
    "a model that Ollama lacks": (
        "ollama:llava",
        Raw(404, {"error": "model 'llava' not found"}),
        "Check the model's name",
        "key",
    ),
    "a model with no tools": (
        "ollama:llava",
        Raw(400, {"error": "llava:latest does not support tools"}),
        "takes both images and tools",
        "key",
    ),
}


@pytest.mark.parametrize("case", LASTING)
def test_a_lasting_error_stops_after_one_request_with_true_advice(run, waits, case):
    model, reply, advice, misleading = LASTING[case]
    script = Script(in_turn(reply))
    with pytest.raises(RunFailed) as failure:
        run(model, script)
    assert advice in str(failure.value) and misleading not in str(failure.value)
    assert (len(script.history), waits) == (1, [])


# The model, its reply, the first wait, and what the user is told meanwhile.
TEMPORARY = {
    "a rate limit": (
        OPENAI,
        openai(429, "Rate limit reached. This is not insufficient_quota.", "tokens", "rate_limit_exceeded"),
        0.5,
        "Rate limit reached",
    ),
    "an upstream's rate limit": (
        OPENAI,
        openrouter(429, "glm is temporarily rate-limited upstream."),
        0.5,
        "Upstream: glm is temporarily rate-limited upstream.",
    ),
    "a spent minute": (GEMINI, gemini_quota(5, "Minute"), 22, "a rate limit is reached"),
    "a file that is not ready": (
        GEMINI,
        gemini(400, "FAILED_PRECONDITION", "The File a is not in an ACTIVE state and usage is not allowed."),
        0.5,
        "not in an ACTIVE state",
    ),
}


@pytest.mark.parametrize("case", TEMPORARY)
def test_a_temporary_error_is_waited_out(run, waits, case):
    model, reply, wait, told = TEMPORARY[case]
    events = []
    assert run(model, Script(in_turn(reply, answer("right"))), on_event=events.append).answer == "right"
    assert waits == [pytest.approx(wait, abs=0.25)]
    assert any(told in event.text for event in events if isinstance(event, Notice))


@pytest.mark.parametrize(
    ("model", "reply"),
    [
        (GEMINI, gemini(503, "UNAVAILABLE", "This model is currently experiencing high demand.")),
        (ANTHROPIC, anthropic(529, "overloaded_error", "Overloaded")),
    ],
)
def test_a_busy_model_is_given_minutes_and_can_then_be_resumed(run, provider, waits, model, reply):
    with pytest.raises(RunFailed, match=r"The model is busy\. Resume later") as failure:
        run(model, Script(in_turn(reply)))
    assert sum(waits) == pytest.approx(305, abs=3) and max(waits) == 60

    provider.script = Script([answer("right")])
    assert resume(failure.value.run_id).answer == "right"


@pytest.mark.parametrize(
    ("model", "reply"),
    [
        (OPENAI, openai(400, "Invalid prompt: your prompt was flagged.", code="invalid_prompt")),
        (AZURE, openai(400, "The response was filtered.", None, "content_filter", "prompt")),
    ],
)
def test_a_flagged_prompt_is_sent_without_frames_and_then_without_words(run, captions, model, reply):
    steps = [analyze(timestamps=[10]), transcribe(), answer("right")]
    script = Script(
        lambda sent: reply if "ferry" in sent.text else steps[sent.step - 1],
        orchestrator=lambda sent: edit(append("Seen.", frame="10")) if sent.step == 1 else edit(),
    )
    assert run(model, script, subtitles=captions).answer == "right"
    shown = [(len(sent.images), "ferry" in sent.text) for sent in script.sent_to("policy") if sent.step == 3]
    assert shown == [(1, True), (0, True), (0, False)]


@pytest.mark.parametrize("model", [OPENAI, AZURE])
@pytest.mark.parametrize(
    "remedy",
    [
        "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
        "Please use /v1/responses.",
    ],
)
def test_a_model_that_needs_the_responses_route_keeps_to_it(run, model, remedy):
    said = f"Function tools with reasoning_effort are not supported in /v1/chat/completions. {remedy}"
    script = Script(in_turn(openai(400, said, param="reasoning_effort"), transcribe(), answer("right")))
    assert run(model, script).answer == "right"
    routes = [("/responses" in sent.path, sent.body.get("store")) for sent in script.history]
    assert routes == [(False, None), *[(True, False)] * 3]


@pytest.mark.parametrize(
    ("model", "reply"),
    [
        (OPENAI, openai(400, NOT_WHILE_THINKING)),
        (OPENAI, openrouter(400, f'{{"error": {{"message": "{NOT_WHILE_THINKING}"}}}}')),
        (
            ANTHROPIC,
            anthropic(
                400, "invalid_request_error", "Thinking may not be enabled when tool_choice forces tool use."
            ),
        ),
    ],
)
def test_a_refused_tool_choice_is_not_sent_again(run, model, reply):
    script = Script(in_turn(reply, transcribe(), answer("right")))
    assert run(model, script).answer == "right"
    assert [sent.forced for sent in script.history] == [True, False, False, False]


def test_a_refusal_that_outlasts_its_remedy_ends_the_run(run):
    script = Script(in_turn(openai(400, NOT_WHILE_THINKING)))
    with pytest.raises(RunFailed, match="incompatible with thinking"):
        run(OPENAI, script)
    assert len(script.history) == 2
