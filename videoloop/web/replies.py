"""What every route shares: its context, checked parameters, and replies in JSON."""

import asyncio
import json
import logging
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import quote

from pydantic import BaseModel
from pydantic_core import to_jsonable_python
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from videoloop.errors import VideoLoopError, as_input_error, explain
from videoloop.runs.library import Library
from videoloop.utils.redaction import redact
from videoloop.web.catalog import Catalog, NotFound
from videoloop.web.jobs import Queue
from videoloop.web.uploads import NeedsConsent, TooLarge

Fields = TypeVar("Fields", bound=BaseModel)
_STATUSES = {NotFound: 404, NeedsConsent: 409, TooLarge: 413, VideoLoopError: 400, ClientDisconnect: 400}
UNCHANGING = {"Cache-Control": "private, max-age=31536000, immutable"}


@dataclass(frozen=True)
class Site:
    catalog: Catalog
    queue: Queue
    max_upload: int
    conversions: asyncio.Semaphore

    @property
    def library(self) -> Library:
        return self.catalog.library


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def query_of(request: Request, kind: type[Fields]) -> Fields:
    with as_input_error():
        return kind.model_validate(dict(request.query_params))


async def body_of(request: Request, kind: type[Fields]) -> Fields:
    with as_input_error():
        return kind.model_validate_json(await request.body() or b"{}")


def reply(content: object, status: int = 200) -> Response:
    """As ASCII, which can also spell a file name that is not UTF-8."""
    return Response(json.dumps(content, default=to_jsonable_python), status, media_type="application/json")


def attachment(name: str) -> dict[str, str]:
    """The headers of a download, which a browser saves and never shows."""
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='', errors='replace')}"
    return {"Content-Type": "application/octet-stream", "Content-Disposition": disposition}


def failure(request: Request, error: Exception) -> Response:
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
    if status == 500:
        logging.getLogger(__name__).error("%s failed.", request.url.path, exc_info=error)
    return reply({"error": redact(explain(error))}, status)
