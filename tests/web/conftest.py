import shutil
import socket
import threading
from contextlib import ExitStack

import httpx
import pytest
import uvicorn

from support.process import wait_until
from support.provider import SPECS
from videoloop import Settings
from videoloop.web.catalog import Catalog, id_of
from videoloop.web.server import build_app

TOKEN = "the-test-token"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
PATIENCE_MS = 60_000
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


class Site:
    """The real server on a thread, and a client that has its token."""

    def __init__(self, library, max_upload, port):
        listening = socket.create_server(("127.0.0.1", port))
        self.port = listening.getsockname()[1]
        config = uvicorn.Config(
            build_app(library, TOKEN, max_upload), log_config=None, ws="none", timeout_graceful_shutdown=1
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listening],))
        self._thread.start()
        self.origin = f"http://127.0.0.1:{self.port}"
        self.url = f"{self.origin}/?token={TOKEN}"
        self.client = httpx.Client(base_url=self.origin, timeout=120, trust_env=False, verify=False)

    def close(self):
        self.client.close()
        self._server.should_exit = True
        self._thread.join()

    def send(self, method, path, params=None, **options):
        return self.client.request(
            method, f"/api/{path}", params={"token": TOKEN, **(params or {})}, **options
        )

    def get(self, path, **params):
        return self.send("GET", path, params).raise_for_status().json()

    def post(self, path, **body):
        return self.send("POST", path, json=body).raise_for_status().json()

    def ask(self, video, question="What happens?", **more):
        return self.post(f"videos/{id_of(video)}/questions", question=question, **more)["id"]

    def jobs(self):
        return {job["id"]: job for job in self.get("jobs")["jobs"]}

    def settle(self):
        wait_until(lambda: all(job["state"] in ("stopped", "failed") for job in self.jobs().values()))

    def watching(self, video):
        return f"{self.url}#/watch/{id_of(video)}"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "videos").mkdir()
    return tmp_path / "videos"


@pytest.fixture
def video(folder, minute):
    return shutil.copy(minute, folder / "harbour.mp4")


@pytest.fixture
def start(folder, provider):
    """Serves `folder` with the scripted provider as its model. Other keywords are settings."""
    with ExitStack() as stack:

        def run(folders=(folder,), max_upload=10**7, port=0, **settings):
            chosen = Settings(**{"model": SPECS["openai"], **settings})
            site = Site(Catalog.configured(list(map(str, folders)), chosen, provider.url), max_upload, port)
            stack.callback(site.close)
            return site

        yield run


@pytest.fixture
def site(start):
    return start()


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    sync_api.expect.set_options(timeout=PATIENCE_MS)
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[*QUIET, "--disable-sync"])


@pytest.fixture
def tab(browser):
    """It fails the test if a script throws, or if anything is fetched from elsewhere."""
    faults = []
    # Without animations, a browser that has no GPU costs a third as much.
    with browser.new_page(viewport={"width": 1000, "height": 700}, reduced_motion="reduce") as tab:
        tab.set_default_timeout(PATIENCE_MS)
        tab.add_init_script(
            "addEventListener('seeking', (e) => (window.sought = e.target.currentTime), true)"
        )
        tab.on("pageerror", faults.append)
        tab.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
        yield tab
    assert not faults
