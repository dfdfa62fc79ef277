import pytest

from videoloop.models import limits
from videoloop.models.chat import connections
from videoloop.models.chat.client import ChatClient


@pytest.fixture(autouse=True)
def new_clients():
    """A client remembers what its server refused, and a later test's server can have the same port."""
    connections._client.cache_clear()
    yield
    limits._known.clear()


@pytest.fixture
def waits(monkeypatch):
    """The seconds between attempts, which are noted and not waited."""
    noted = []
    monkeypatch.setattr(ChatClient, "_sleep", lambda self, seconds: noted.append(seconds))
    return noted
