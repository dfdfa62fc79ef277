import gc
import os
from pathlib import Path

import certifi
import huggingface_hub
import pytest
from hypothesis import settings

from support.chat_model import ScriptedModel
from support.encoders import use_stand_ins
from support.provider import ALL_SPECS, PROVIDER_VARIABLES, SPECS, Provider
from support.shortcuts import brief_and_check, install_parakeet, read_text_on_screen, skip_flushes
from support.videos import make_video
from videoloop import Settings, ask

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure():
    skip_flushes()
    brief_and_check(by_default=False)  # Some test modules make their settings as they are imported.
    gc.disable()  # Importing leaves little garbage, and looking for it takes a third of the time.


def pytest_collection_finish():
    """Each full collection of garbage would otherwise walk all that has been imported."""
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()


def pytest_runtest_setup(item):
    read_text_on_screen(really=bool(item.get_closest_marker("weights")))
    install_parakeet(really=bool(item.get_closest_marker("parakeet")))
    is_on = bool(item.get_closest_marker("defaults"))
    os.environ["BRIEF_AND_CHECK"] = "1" * is_on  # For child processes.
    brief_and_check(by_default=is_on)


def pytest_sessionfinish():
    gc.freeze()  # Both pytest and Python collect several times on their way out.


@pytest.fixture(scope="session")
def one_certificate(tmp_path_factory):
    path, end = tmp_path_factory.mktemp("trust") / "one.pem", "-----END CERTIFICATE-----"
    path.write_text(Path(certifi.where()).read_text().partition(end)[0] + end)
    return path


@pytest.fixture(autouse=True)
def quick_clients(request, one_certificate, monkeypatch):
    """Each new client loads every trusted certificate, which takes longer than most tests."""
    if not {"weights", "unpinned"} & {mark.name for mark in request.node.iter_markers()}:
        monkeypatch.setenv("SSL_CERT_FILE", str(one_certificate))
    yield
    huggingface_hub.close_session()  # It would keep that one certificate.


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test has its own data folder and none of the developer's keys or settings."""
    for name in list(os.environ):
        if name.startswith(("VIDEOLOOP_", "LANGSMITH_", "LANGCHAIN_", *PROVIDER_VARIABLES)):
            monkeypatch.delenv(name)
    monkeypatch.setenv("VIDEOLOOP_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def minute(tmp_path_factory):
    """A minute of video with the time drawn in, and no sound."""
    return make_video(tmp_path_factory.mktemp("minute") / "minute.mp4", 60, fps=5, gop=10)


@pytest.fixture
def stand_ins(monkeypatch):
    """Takes the place of the index's models."""
    return use_stand_ins(monkeypatch)


@pytest.fixture
def captions(tmp_path):
    path = tmp_path / "captions.srt"
    path.write_text(
        "1\n00:00:02,000 --> 00:00:05,000\nWelcome to the harbour.\n\n"
        "2\n00:00:50,000 --> 00:00:54,000\nThe ferry leaves at nine.\n"
    )
    return path


@pytest.fixture
def play(minute):
    """Runs a script as an app's own model. Keywords are settings, unless `ask` takes them."""

    def run(script, question="What happens?", video=minute, **given):
        chosen = Settings(**{name: given.pop(name) for name in list(given) if name in Settings.model_fields})
        return ask(video, question, model=ScriptedModel(script=script), settings=chosen, **given)

    return run


@pytest.fixture
def provider():
    with Provider() as server:
        yield server


@pytest.fixture(params=list(SPECS))
def client(request):
    return request.param


@pytest.fixture
def serve(minute, provider, client):
    """Like `play`, through each real client and a loopback server."""

    def run(script, question="What happens?", video=minute, **given):
        provider.script = script
        chosen = {name: given.pop(name) for name in list(given) if name in Settings.model_fields}
        return ask(
            video,
            question,
            base_url=provider.url,
            settings=Settings(**{"model": ALL_SPECS[client], **chosen}),
            **given,
        )

    return run
