"""What a client's exception means, and what to do about it."""

import contextlib
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Literal

from langchain_core.exceptions import ContextOverflowError

from videoloop.errors import explain
from videoloop.text import one_line

Kind = Literal["passing", "blocked", "tool-choice", "fatal"]

# Enough for the waits to outlast a per-minute quota.
RATE_LIMIT_PATIENCE = 4

_BLOCKED = re.compile(
    r"content[_ ](policy|filter|management)|safety system|moderation|inspection_failed|high risk"
)
_TOOL_CHOICE = re.compile(r"tool[_ -]?choice|parallel_tool_calls|function.?calling.?(mode|config)")
_TOO_LONG = re.compile(r"context (length|size|window)|maximum model length|too many tokens")
_TOO_MANY_IMAGES = re.compile(
    r"(too many|at most|up to|maximum|limit|exceed).{0,60}image|image.{0,60}(limit|exceed|max)"
)
_OUT_OF_CREDIT = re.compile(r"insufficient_quota")
_RETRY_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")
_NETWORK_ERRORS = {"TransportError", "TimeoutError", "ConnectionError"}
# How both clients fail on a 200 that holds an error, no choices, or no JSON.
_BAD_BODY = (ValueError, TypeError, LookupError, AttributeError)


@dataclass(frozen=True)
class Fault(Exception):
    kind: Kind
    cause: str
    advice: str = ""
    retry_after: float | None = None
    patience: int = 1
    """Multiplies the backoff."""


def diagnose(error: Exception, *, known_client: bool) -> Fault:
    said = one_line(explain(error))
    status = next(filter(None, map(_status, _chain(error))), None)
    cause = f"HTTP {status}: {said}" if status else said
    text = said.lower()
    if _OUT_OF_CREDIT.search(text) or status == 402:
        return Fault("fatal", cause, "The account is out of credit.")
    if status in (408, 409, 425, 429) or (status or 0) >= 500:
        return Fault(
            "passing",
            cause,
            retry_after=_retry_after(error),
            patience=RATE_LIMIT_PATIENCE if status == 429 else 1,
        )
    if (status or isinstance(error, ValueError)) and _BLOCKED.search(text):
        return Fault("blocked", cause)
    if status and _TOOL_CHOICE.search(text):
        return Fault("tool-choice", cause)
    if advice := _advice(error, status, text):
        return Fault("fatal", cause, advice)
    unreachable = any(
        kind.__name__ in _NETWORK_ERRORS for link in _chain(error) for kind in type(link).__mro__
    )
    garbled = known_client and isinstance(error, _BAD_BODY)
    if status is None and (unreachable or garbled or getattr(error, "is_retryable", False)):
        return Fault("passing", cause)
    return Fault("fatal", cause)


def _advice(error: Exception, status: int | None, text: str) -> str:
    if status in (401, 403) or "api key not valid" in text:
        return "Check the API key."
    if isinstance(error, ContextOverflowError) or _TOO_LONG.search(text):
        return "Give the model's context size with --context-tokens."
    if status == 413 or _TOO_MANY_IMAGES.search(text):
        return "Give the server's limit with --max-images."
    if status == 404:
        return "Check the model's name and the base URL."
    return ""


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _status(error: BaseException) -> int | None:
    body = error.args[0] if error.args and isinstance(error.args[0], dict) else {}
    codes = (getattr(error, "status_code", None), getattr(error, "code", None), body.get("code"))
    return next((code for code in codes if isinstance(code, int) and 400 <= code < 600), None)


def _retry_after(error: Exception) -> float | None:
    """From the header, in seconds or as a date, or from where Gemini puts it in the body."""
    for link in _chain(error):
        if header := getattr(getattr(link, "response", None), "headers", {}).get("retry-after"):
            with contextlib.suppress(ValueError):
                return max(0.0, float(header))
            with contextlib.suppress(ValueError):
                return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    delay = _RETRY_DELAY.search(f"{error} {getattr(error, 'body', '')}")
    return float(delay[1]) if delay else None
