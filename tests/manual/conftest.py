import pytest

from support.script import Script, analyze, answer, transcribe


@pytest.fixture
def script(provider, monkeypatch):
    """A reader with a key, whose provider is the loopback server."""
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    provider.script = Script([transcribe(), analyze(timestamps=[5]), answer("A", (4, 6))])
    return provider.script
