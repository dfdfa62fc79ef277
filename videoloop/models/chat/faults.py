"""What a client's exception means, and what to do about it.

A code or a status decides wherever there is one for the case. Most causes of a 400 have none, so there the
provider's own message does.
"""

import contextlib
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from langchain_core.exceptions import ContextOverflowError
from pydantic import BaseModel
from pydantic_core import from_json

from videoloop.errors import explain
from videoloop.models.limits import LEAST_CONTEXT_TOKENS
from videoloop.utils.text import one_line, well_formed

JsonObject = dict[str, Any]

YEAR_SECONDS = 365 * 86_400

FaultKind = Literal["busy", "passing", "silent", "blocked", "fatal"]
"""A busy provider is given minutes to recover, a passing fault a few seconds, and a timeout one more try."""
Refusal = Literal["forced-tool-choice", "chat-completions", "cache-marks", "reply-schema"]
"""A part of a request that a server will not take, and that the request can do without."""

NO_CREDIT = "The account is out of credit. Add some, or choose another model."
CHECK_KEY = "Check the API key."
CHECK_NAME = "Check the model's name and the base URL."
RAISE_CAP = "Raise the spending cap in the provider's console, or choose another model."
SET_CONTEXT = "Give the model's context size with --context-tokens."
SET_IMAGES = "Give the server's limit with --max-images."
SET_THINKING = "The model does not take this level of thinking. Change --thinking, or leave it out."

_ESTIMATE_MARGIN = 1.1

_BLOCKED_CODES = {"invalid_prompt", "content_filter", "content_policy_violation", "data_inspection_failed"}
_BUSY_CODES = {"rate_limit_exceeded", "server_error", "overloaded_error"}
_ADVICE_BY_CODE = {
    "insufficient_quota": NO_CREDIT,
    "credit_balance_exhausted": NO_CREDIT,
    "billing_error": NO_CREDIT,
    "billing_not_active": NO_CREDIT,
    "exceeded_current_quota_error": NO_CREDIT,
    "billing_hard_limit_reached": RAISE_CAP,
    "invalid_api_key": CHECK_KEY,
    "model_not_found": CHECK_NAME,
    "context_length_exceeded": SET_CONTEXT,
}
_ADVICE_BY_STATUS = {401: CHECK_KEY, 402: NO_CREDIT, 403: CHECK_KEY, 404: CHECK_NAME, 413: SET_IMAGES}

_BLOCKED = r"content[_ ](policy|filter|management)|safety system|moderation|inspection_failed|high risk"
_NO_SCHEMAS = r"(\b|_)format|schema|grammar|structured.?output|guided"
_NO_TOOL_PARSER = "--enable-auto-tool-choice|--tool-call-parser"
_REFUSALS: dict[Refusal, str] = {
    "chat-completions": r"v1/responses|responses api",
    "cache-marks": r"prompt[_ ]cach|cache_control|cachepoint",
    "forced-tool-choice": r"tool[_ -]?choice|parallel_tool_calls|function.?calling.?(mode|config)",
}
# Waiting cannot mend these, though they come with the status of a busy server.
_LASTING_BY_MESSAGE = {
    r"spend(ing)? (cap|limit)|api usage limits|budget (has been )?exceeded": RAISE_CAP,
    r"credits? (are|is) depleted|balance is too low|insufficient (balance|credit|funds)": NO_CREDIT,
    r"free-models-per-day": "The day's free requests are spent. Resume tomorrow, or add credit.",
    r"mmproj": "Start llama-server with --mmproj and the model's projector file, so that it can see frames.",
    r"--jinja": "Start llama-server with --jinja.",
    r"n_ctx|available context size|context size has been exceeded|loaded with context length": (
        "Load the model with a larger context, such as 16384, and give that size with --context-tokens."
    ),
    r"requires more system memory": "Choose a smaller model, or lower --context-tokens.",
    r"required for image input": "Choose a model that takes images.",
    r"^model '.*' not found": "Check the model's name, or download it with `ollama pull`.",
    r"only supports one image": "Add --max-images 1.",
}
_ADVICE_BY_MESSAGE = {
    r"api key not valid": CHECK_KEY,
    r"permission to access the file": "The uploaded file has expired or was deleted. Upload it again.",
    r"context (length|size|window)|maximum model length|too many tokens|is too long": SET_CONTEXT,
    r"(too many|at most|up to|maximum|limit|exceed).{0,60}image|image.{0,60}(limit|exceed|max)": SET_IMAGES,
    r"reasoning[_.]effort|effort parameter|thinking.?level|not support thinking": SET_THINKING,
    r"not support (tools|image)": "Choose a model that takes both images and tools.",
    r"(unsupported|unknown|invalid) model|not a valid model": CHECK_NAME,
}
_TIMEOUTS = {"TimeoutError", "TimeoutException", "ReadTimeoutError"}
_NETWORK_ERRORS = {"TransportError", "ConnectionError", "HTTPClientError"}
# How the clients fail on a 200 that holds no choices, no JSON, or JSON of the wrong shape or depth.
_BAD_BODY = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


@dataclass(frozen=True)
class Quota:
    """One of Gemini's quotas that a request went over."""

    name: str
    limit: int | None


@dataclass(frozen=True)
class ErrorBody:
    """A provider's error reply, recovered from whichever exception its client raised."""

    status: int | None
    message: str
    codes: frozenset[str]
    """Its `code`, `type` and `status`, in lower case. Providers differ in which one tells most."""
    parameter: str
    quotas: list[Quota]
    retry_after: float | None

    @classmethod
    def of(cls, error: BaseException) -> "ErrorBody":
        body = next(filter(None, map(_body, causes(error))), {})
        statuses = [status for link in causes(error) for status in _statuses(link)] + [body.get("code")]
        message = str(body.get("message") or explain(error))
        # OpenRouter says only "Provider returned error", and passes on the host's reply as a string.
        metadata = _object(body.get("metadata"))
        if raw := metadata.get("raw"):
            body = body | (upstream := _unwrapped(raw))
            message = f"{metadata.get('provider_name') or message}: {upstream.get('message') or raw}"
        details = _objects(body.get("details"))
        return cls(
            status=next(
                (int(code) for code in statuses if isinstance(code, int) and 400 <= code < 600), None
            ),
            message=one_line(well_formed(message)),
            codes=frozenset(str(body[name]).lower() for name in ("code", "type", "status") if body.get(name)),
            parameter=str(body.get("param") or ""),
            quotas=[
                Quota(str(violation.get("quotaId")), _count(violation.get("quotaValue")))
                for detail in details
                for violation in _objects(detail.get("violations"))
            ],
            retry_after=next(
                (max(0.0, wait) for wait in _waits(error, details) if abs(wait) < YEAR_SECONDS), None
            ),
        )


def causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _body(error: BaseException) -> JsonObject:
    """Most SDKs have `body`, Gemini's has `details`, and an error inside a 200 is the first argument."""
    body = getattr(error, "body", None)
    places = [body, getattr(error, "details", None), *error.args[:1]]
    # OpenAI's SDK takes `error` out of the reply, and in LM Studio's that is the message itself.
    bare = {"message": body} if body and isinstance(body, str) else {}
    return next(filter(None, map(_unwrapped, places)), bare)


def _unwrapped(body: object) -> JsonObject:
    if isinstance(body, str):
        with contextlib.suppress(ValueError):
            body = from_json(well_formed(body))
    if isinstance(body, list) and body:  # As from Gemini's imitation of OpenAI.
        body = body[0]
    outer = _object(dict(body) if isinstance(body, BaseModel) else body)
    if not outer.get("message") and isinstance(said := outer.get("error") or outer.get("detail"), str):
        return outer | {"message": said}
    return _object(outer.get("error")) or outer


def _statuses(error: BaseException) -> list[object]:
    from_boto = _object(_object(getattr(error, "response", None)).get("ResponseMetadata"))
    return [
        getattr(error, "status_code", None),
        getattr(error, "code", None),
        from_boto.get("HTTPStatusCode"),
    ]


def _waits(error: BaseException, details: list[JsonObject]) -> Iterator[float]:
    """From the header, in seconds or as a date, or from where Gemini puts it in the body."""
    for link in causes(error):
        headers = getattr(getattr(link, "response", link), "headers", None)
        if isinstance(headers, Mapping) and (header := headers.get("retry-after")):
            with contextlib.suppress(ValueError):
                yield float(header)
            with contextlib.suppress(ValueError, OverflowError):
                yield parsedate_to_datetime(header).timestamp() - time.time()
    for detail in details:
        with contextlib.suppress(ValueError):
            yield float(str(detail.get("retryDelay")).removesuffix("s")) + 1  # Gemini rounds it down.


def _count(value: object) -> int | None:
    return int(str(value)) if str(value).isdecimal() else None


def _object(value: object) -> JsonObject:
    return value if isinstance(value, dict) else {}


def _objects(value: object) -> list[JsonObject]:
    return [_object(item) for item in value] if isinstance(value, list) else []


@dataclass(frozen=True)
class Fault(Exception):
    kind: FaultKind
    cause: str
    advice: str = ""
    retry_after: float | None = None
    refused: Refusal | None = None
    quota: int | None = None
    """The key's tokens a minute, if this one request is more than that."""


def diagnose(error: Exception, *, known_client: bool, tokens: int = 0) -> Fault:
    """`tokens` is an estimate of the request's size."""
    body = ErrorBody.of(error)
    cause = f"HTTP {body.status}: {body.message}" if body.status else body.message
    if fault := _too_large(body, tokens) or _by_quota(body) or _by_code(body, cause):
        return fault
    if (body.status or isinstance(error, ValueError)) and (fault := _by_message(body, cause)):
        return fault
    if isinstance(error, ContextOverflowError):
        return Fault("fatal", cause, SET_CONTEXT)
    if body.status:
        return Fault("fatal", cause, _ADVICE_BY_STATUS.get(body.status, ""))
    kinds = {kind.__name__ for link in causes(error) for kind in type(link).__mro__}
    if kinds & _TIMEOUTS:
        return Fault("silent", cause, "Check that the server is running. For a slow model, raise --timeout.")
    if kinds & _NETWORK_ERRORS:
        return Fault("passing", cause, "Check that the server is running and can be reached.")
    if known_client and isinstance(error, _BAD_BODY):
        return Fault("passing", f"its reply could not be read ({cause})")
    return Fault("passing" if getattr(error, "is_retryable", False) else "fatal", cause)


def refuses_schema(error: Exception, fault: Fault) -> bool:
    """Of a request with a reply schema. Servers word it in many ways, and some say it with a 500."""
    body = ErrorBody.of(error)
    is_unexplained = fault.kind == "fatal" and not (fault.advice or fault.refused)
    return bool(body.status and (is_unexplained or re.search(_NO_SCHEMAS, body.message.lower())))


def _too_large(body: ErrorBody, tokens: int) -> Fault | None:
    """A request above the key's tokens a minute never goes through. Only Gemini does not say that it is."""
    limits = [
        quota.limit
        for quota in body.quotas
        if re.search("Token.*PerMinute", quota.name)
        and quota.limit
        and quota.limit < tokens * _ESTIMATE_MARGIN
    ]
    if said := re.search(r"request too large.*limit (\d+), requested \d+", body.message, re.IGNORECASE):
        limits.append(int(said[1]))
    if not limits:
        return None
    limit = min(limits)
    cause = f"HTTP {body.status}: one request is more than this key's {limit:,} tokens a minute"
    shrink = f"Add --context-tokens {limit}" if limit >= LEAST_CONTEXT_TOKENS else "Choose another model"
    return Fault("fatal", cause, f"{shrink}, or ask the provider for a higher limit.", quota=limit)


def _by_quota(body: ErrorBody) -> Fault | None:
    """Gemini's message is left out: for every quota, it advises checking billing and waiting some seconds."""
    if body.status != 429 or not body.quotas:
        return None
    # A limit of 0 is given only in the message.
    if re.search(r"\blimit: 0\b", body.message) or any(quota.limit == 0 for quota in body.quotas):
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
    for pattern, advice in _LASTING_BY_MESSAGE.items():
        if re.search(pattern, body.message.lower()):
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
