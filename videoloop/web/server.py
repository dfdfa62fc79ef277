"""The web application, with the page's files, its API and the queue behind it, on loopback."""

import asyncio
import logging
import mimetypes
import secrets
import signal
import socket
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import asdict
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from videoloop.errors import InputError, VideoLoopError
from videoloop.media.video.cache import Cache, in_use
from videoloop.runs.servers import main_model
from videoloop.runs.store import Home
from videoloop.settings import LOCAL
from videoloop.web import (
    export_routes,
    job_routes,
    run_routes,
    search_routes,
    table_routes,
    uploads,
    video_routes,
)
from videoloop.web.catalog import Catalog
from videoloop.web.guard import LOOPBACK_NAMES, Guard
from videoloop.web.jobs import Lane, Queue
from videoloop.web.readiness import readiness
from videoloop.web.replies import Site, failure, reply, site_of
from videoloop.web.work import Work

HOST, DEFAULT_PORT = "127.0.0.1", 8642
STATIC = Path(__file__).with_name("static")
REPORT_STYLES = Path(__file__).parents[1] / "report" / "templates"
HOSTED_QUESTIONS_AT_ONCE = 3
CONVERSIONS_AT_ONCE = 2
MAX_BODY_BYTES = 1_000_000
SECONDS_TO_FINISH = 3
_CUT_SHORT = {
    "question": "Stopped a question. Go on with it on the page, or run `videoloop resume {job.id}`.",
    "table": "Stopped the table of {job.path}. Fill it in again to go on.",
}
_LOST_CALL = "Any model call that was under way is lost, and may still be charged."

mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise, and modules then fail.


def serve(catalog: Catalog, port: int | None, max_upload: int, announce: Callable[[str], None]) -> None:
    """Runs until a signal ends the process. `announce` is given the URL once it can be opened."""
    with _listen(port) as listening, in_use(catalog.library.home.cache, "serve"):
        token = stored_token(catalog.library.home)
        app = build_app(catalog, token, max_upload)
        # The access log would hold the token. A player keeps a download open for as long as it likes.
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        # The clients log warnings about faults that a run reports in its own words.
        logging.getLogger().addHandler(logging.NullHandler())
        # Uvicorn raises the signal again when it has stopped. Python's own exit would wait for models.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        announce(f"http://{HOST}:{listening.getsockname()[1]}/?token={token}")
        uvicorn.Server(config).run([listening])


def stored_token(home: Home) -> str:
    """It outlasts the server, so that links and open pages do too."""
    path = home.path / "web" / "token"
    return Cache(path.parent).remember(path.name, lambda: secrets.token_urlsafe(24).encode()).decode()


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise InputError(f"Port {port} is in use or not allowed. Choose another with --port.") from error


def build_app(catalog: Catalog, token: str, max_upload: int) -> Starlette:
    library = catalog.library
    work = Work(catalog)
    is_local = main_model(library, library.settings) == LOCAL
    room: dict[Lane, int] = {
        "question": 1 if is_local else HOSTED_QUESTIONS_AT_ONCE,
        "index": 1,
        "transcribe": 1,
        "table": 1,
    }
    queue = Queue(library.home.path / "web" / "queues", room, work.do)
    queue.recover(lambda job: library.access.holds(job.path), work.is_outdated)
    uploads.remove_abandoned(catalog.uploads)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        queue.advance()
        yield
        for job in await queue.close(SECONDS_TO_FINISH):
            if job.lane in _CUT_SHORT:
                print(_CUT_SHORT[job.lane].format(job=job), _LOST_CALL, file=sys.stderr)

    api = [
        Route("/readiness", _readiness),
        *(
            route
            for module in (video_routes, search_routes, run_routes, export_routes, table_routes, job_routes)
            for route in module.ROUTES
        ),
    ]
    app = Starlette(
        routes=[
            Route("/", lambda request: FileResponse(STATIC / "index.html")),
            Route("/static/report.css", lambda request: FileResponse(REPORT_STYLES / "style.css")),
            Route("/static/math.css", lambda request: FileResponse(REPORT_STYLES / "math.css")),
            Mount("/static", StaticFiles(directory=STATIC)),
            Mount("/api", routes=api),
        ],
        middleware=[Middleware(TrustedHostMiddleware, LOOPBACK_NAMES), Middleware(Guard, token)],
        exception_handlers=dict.fromkeys([VideoLoopError, OSError, ClientDisconnect, Exception], failure),
        lifespan=lifespan,
        max_body_size=MAX_BODY_BYTES,
    )
    app.state.site = Site(catalog, queue, max_upload, asyncio.Semaphore(CONVERSIONS_AT_ONCE))
    return app


def _readiness(request: Request) -> Response:
    catalog = site_of(request).catalog
    folders = [{"path": one.as_posix().rstrip("/"), "name": catalog.title(one)} for one in catalog.folders]
    return reply({**asdict(readiness(catalog.library)), "folders": folders})
