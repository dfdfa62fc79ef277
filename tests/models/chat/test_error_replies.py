"""Error replies in the shapes that providers are reported to send, each through its real client."""

import pytest

from support.provider import Raw
from support.script import Reply, Script, analyze, answer, append, edit, in_turn, transcribe
from videoloop import RunFailed, Settings, ask, resume
from videoloop.control import Control
from videoloop.errors import VideoLoopError
from videoloop.events import Notice
from videoloop.models.chat.client import ChatClient, Prompt
from videoloop.models.chat.connections import connect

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


def tokens_a_minute(limit):
    violation = {"quotaId": "GenerateContentInputTokensPerModelPerMinute-FreeTier", "quotaValue": str(limit)}
    return gemini(429, "RESOURCE_EXHAUSTED", OVER_QUOTA, {"violations": [violation]}, {"retryDelay": "0s"})


TOO_LARGE = "Request too large for m in organization o on tokens per min (TPM): Limit {}, Requested 38324."
NO_PROJECTOR = (
    "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj"
)
OVER_CONTEXT = (
    "The number of tokens to keep is greater than the context length (n_keep: 9000 >= n_ctx: 4096)."
)
# Most have the status of a busy server. The model, its reply, and what the user is told.
HOPELESS = {
    "a spending cap": (
        GEMINI,
        gemini(429, "RESOURCE_EXHAUSTED", "Your project has exceeded its monthly spending cap."),
        "monthly spending cap. Raise the spending cap",
    ),
    "a spent prepayment": (
        GEMINI,
        gemini(429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted."),
        "out of credit",
    ),
    "an empty balance": (OPENAI, openai(429, "Insufficient balance. Please recharge."), "out of credit"),
    "more than a minute's tokens": (
        OPENAI,
        openai(429, TOO_LARGE.format(30000), "tokens", "rate_limit_exceeded"),
        "30,000 tokens a minute. Add --context-tokens 30000",
    ),
    "too few tokens for any context": (
        OPENAI,
        openai(413, TOO_LARGE.format(6000), "tokens", "rate_limit_exceeded"),
        "6,000 tokens a minute. Choose another model",
    ),
    "more than a minute's tokens at Gemini": (GEMINI, tokens_a_minute(9000), "Add --context-tokens 9000"),
    "no projector": (OPENAI, openai(500, NO_PROJECTOR, "server_error", 500), "with --mmproj"),
    "LM Studio's context": (
        OPENAI,
        Raw(400, {"error": OVER_CONTEXT}),
        f"HTTP 400: {OVER_CONTEXT} Load the model with a larger context",
    ),
    "too little memory": (
        "ollama:llava",
        Raw(500, {"error": "model requires more system memory (9 GiB) than is available (4 GiB)"}),
        "Choose a smaller model",
    ),
    "a message in a list": (
        OPENAI,
        Raw(400, [{"error": {"message": "No such field."}}]),
        "400: No such field.",
    ),
    "a message as a detail": (OPENAI, Raw(422, {"detail": "No such field."}), "422: No such field."),
}


def send(model, provider, reply):
    provider.script = Script(analyst=in_turn(reply, Reply("Seen.")))
    connected = connect(model, {model.partition(":")[0]: provider.url}, 30, None)
    prompt = Prompt("Look.", ["word " * 10_000], "low")
    return ChatClient(connected, True, lambda spend: None, Control()).send(prompt)


@pytest.mark.parametrize("case", HOPELESS)
def test_what_waiting_cannot_mend_is_not_waited_for(provider, waits, case):
    model, reply, told = HOPELESS[case]
    with pytest.raises(VideoLoopError) as failure:
        send(model, provider, reply)
    assert told in str(failure.value) and len(provider.script.history) == 1


def test_a_request_that_fits_a_minutes_tokens_waits_for_the_next_minute(provider, waits):
    assert send(GEMINI, provider, tokens_a_minute(250_000)).text == "Seen."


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
