import pytest

from support.script import Script, analyze, answer, call, transcribe


@pytest.fixture
def script(provider, monkeypatch):
    """A reader with a key, whose provider is the loopback server."""
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    steps = [transcribe(), analyze(timestamps=[5]), answer("A", (4, 6))]
    chapters = {"chapters": [{"title": "Q&A", "start": 0, "end": 59.9996}]}

    def policy(sent):
        return (
            call("answer", answer="One.", output=chapters)
            if sent.section("output_schema")
            else steps[sent.step - 1]
        )

    provider.script = Script(policy)
    return provider.script
