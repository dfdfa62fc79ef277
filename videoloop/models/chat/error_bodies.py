"""A provider's error reply, recovered from whichever exception its client raised."""

import contextlib
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

from pydantic import BaseModel
from pydantic_core import from_json

from videoloop.errors import explain
from videoloop.utils.text import one_line, well_formed

JsonObject = dict[str, Any]

YEAR_SECONDS = 365 * 86_400


@dataclass(frozen=True)
class Quota:
    """One of Gemini's quotas that a request went over."""

    name: str
    limit: int | None


@dataclass(frozen=True)
class ErrorBody:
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
