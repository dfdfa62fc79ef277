"""Listening on loopback."""

import logging
import secrets
import signal
import socket
from collections.abc import Callable

import uvicorn

from videoloop.errors import InputError
from videoloop.media.video.cache import Cache, in_use
from videoloop.runs.store import Home
from videoloop.web.app import build_app
from videoloop.web.catalog import Catalog

HOST, DEFAULT_PORT = "127.0.0.1", 8642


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
