"""What a client's exception means, and what to do about it.

A code or a status decides wherever there is one for the case. Most causes of a 400 have none, so there the
provider's own message does.
"""

import re
from dataclasses import dataclass
from typing import Literal

from langchain_core.exceptions import ContextOverflowError

from videoloop.models.chat.error_bodies import ErrorBody, causes

FaultKind = Literal["busy", "passing", "blocked", "fatal"]
"""A busy provider is given minutes to recover, and a passing fault a few seconds."""
Refusal = Literal["forced-tool-choice", "chat-completions", "cache-marks"]
"""A part of a request that a server will not take, and that the request can do without."""

NO_CREDIT = "The account is out of credit. Add some, or choose another model."
CHECK_KEY = "Check the API key."
CHECK_NAME = "Check the model's name and the base URL."
SET_CONTEXT = "Give the model's context size with --context-tokens."
SET_IMAGES = "Give the server's limit with --max-images."
SET_THINKING = "The model does not take this level of thinking. Change --thinking, or leave it out."

_BLOCKED_CODES = {"invalid_prompt", "content_filter", "content_policy_violation", "data_inspection_failed"}
_BUSY_CODES = {"rate_limit_exceeded", "server_error", "overloaded_error"}
_ADVICE_BY_CODE = {
    "insufficient_quota": NO_CREDIT,
    "credit_balance_exhausted": NO_CREDIT,
    "billing_error": NO_CREDIT,
    "invalid_api_key": CHECK_KEY,
    "model_not_found": CHECK_NAME,
    "context_length_exceeded": SET_CONTEXT,
}
_ADVICE_BY_STATUS = {401: CHECK_KEY, 402: NO_CREDIT, 403: CHECK_KEY, 404: CHECK_NAME, 413: SET_IMAGES}

_BLOCKED = r"content[_ ](policy|filter|management)|safety system|moderation|inspection_failed|high risk"
_NO_TOOL_PARSER = "--enable-auto-tool-choice|--tool-call-parser"
_REFUSALS: dict[Refusal, str] = {
    "chat-completions": r"v1/responses|responses api",
    "cache-marks": r"prompt_cache_|cache_control",
    "forced-tool-choice": r"tool[_ -]?choice|parallel_tool_calls|function.?calling.?(mode|config)",
}
_ADVICE_BY_MESSAGE = {
    r"credit balance is too low": NO_CREDIT,
    r"api key not valid": CHECK_KEY,
    r"permission to access the file": "The uploaded file has expired or was deleted. Upload it again.",
    r"context (length|size|window)|maximum model length|too many tokens|is too long": SET_CONTEXT,
    r"(too many|at most|up to|maximum|limit|exceed).{0,60}image|image.{0,60}(limit|exceed|max)": SET_IMAGES,
    r"reasoning[_.]effort|effort parameter|thinking.?level|not support thinking": SET_THINKING,
    r"not support (tools|image)": "Choose a model that takes both images and tools.",
    r"(unsupported|unknown|invalid) model|not a valid model": CHECK_NAME,
}
_NETWORK_ERRORS = {"TransportError", "TimeoutError", "ConnectionError", "HTTPClientError"}
# How the clients fail on a 200 that holds no choices, no JSON, or JSON of the wrong shape or depth.
_BAD_BODY = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


@dataclass(frozen=True)
class Fault(Exception):
    kind: FaultKind
    cause: str
    advice: str = ""
    retry_after: float | None = None
    refused: Refusal | None = None


def diagnose(error: Exception, *, known_client: bool) -> Fault:
    body = ErrorBody.of(error)
    cause = f"HTTP {body.status}: {body.message}" if body.status else body.message
    if fault := _by_quota(body) or _by_code(body, cause):
        return fault
    if (body.status or isinstance(error, ValueError)) and (fault := _by_message(body, cause)):
        return fault
    if isinstance(error, ContextOverflowError):
        return Fault("fatal", cause, SET_CONTEXT)
    if body.status:
        return Fault("fatal", cause, _ADVICE_BY_STATUS.get(body.status, ""))
    if any(kind.__name__ in _NETWORK_ERRORS for link in causes(error) for kind in type(link).__mro__):
        return Fault("passing", cause, "Check that the server is running and can be reached.")
    if known_client and isinstance(error, _BAD_BODY):
        return Fault("passing", f"its reply could not be read ({cause})")
    return Fault("passing" if getattr(error, "is_retryable", False) else "fatal", cause)


def _by_quota(body: ErrorBody) -> Fault | None:
    """Gemini's message is left out: for every quota, it advises checking billing and waiting some seconds."""
    if body.status != 429 or not body.quotas:
        return None
    # A limit of 0 is given only in the message.
    if re.search(r"\blimit: 0\b", body.message) or any(quota.limit == "0" for quota in body.quotas):
        advice = "Turn on billing for its project, or choose another model."
        return Fault("fatal", "HTTP 429: this key has no free quota for the model", advice)
    for quota in body.quotas:
        if "PerDay" in quota.name:
            free = "FreeTier" in quota.name
            unit = ("free " if free else "") + ("tokens" if "Token" in quota.name else "requests")
            allowed = f"{quota.limit} {unit}" if quota.limit else unit
            remedy = "turn on billing" if free else "ask for a higher quota"
            advice = f"They return at midnight Pacific time. Resume then, {remedy}, or choose another model."
            return Fault("fatal", f"HTTP 429: this model's {allowed} a day are spent", advice)
    spent = ", ".join(quota.name for quota in body.quotas)
    return Fault("busy", f"HTTP 429: a rate limit is reached ({spent})", "Resume later.", body.retry_after)


def _by_code(body: ErrorBody, cause: str) -> Fault | None:
    if body.codes & _BLOCKED_CODES:
        return Fault("blocked", cause)
    for code, advice in _ADVICE_BY_CODE.items():
        # Some proxies pass on a code as the whole message.
        if code in body.codes or code == body.message:
            return Fault("fatal", cause, advice)
    if body.status in (408, 409, 425, 429) or (body.status or 0) >= 500 or body.codes & _BUSY_CODES:
        return Fault("busy", cause, "The model is busy. Resume later.", body.retry_after)
    if body.status in (401, 402):
        return Fault("fatal", cause, _ADVICE_BY_STATUS[body.status])
    return None


def _by_message(body: ErrorBody, cause: str) -> Fault | None:
    said = f"{body.parameter} {body.message}".lower()
    if re.search(_BLOCKED, said):
        return Fault("blocked", cause)
    if "failed_precondition" in body.codes and "active state" in said:
        return Fault("busy", cause, "The uploaded file is not ready. Resume later, or upload it again.")
    if re.search(_NO_TOOL_PARSER, said):
        advice = "Restart vLLM with both --enable-auto-tool-choice and --tool-call-parser NAME."
        return Fault("fatal", cause, advice)
    for refusal, pattern in _REFUSALS.items():
        if re.search(pattern, said):
            return Fault("fatal", cause, refused=refusal)
    for pattern, advice in _ADVICE_BY_MESSAGE.items():
        if re.search(pattern, said):
            return Fault("fatal", cause, advice)
    return None
