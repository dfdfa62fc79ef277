import pytest

from support.cells import answer_all
from support.folder import combine, investigate
from support.script import Script, analyze, answer, call, transcribe


@pytest.fixture
def script(provider, monkeypatch):
    """A reader with a key, whose provider is the loopback server."""
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    steps = [transcribe(), analyze(timestamps=[5]), answer("A", (4, 6))]
    chapters = {"chapters": [{"title": "Q&A", "start": 0, "end": 59.9996}]}

    def policy(sent):
        if '"cells"' in sent.section("output_schema"):
            return answer_all(sent)
        return (
            call("answer", answer="One.", evidence=[{"start": 4, "end": 6}], output=chapters)
            if sent.section("output_schema")
            else steps[sent.step - 1]
        )

    def last_word(sent):
        """A folder's policy has no `analyze`, so it comes here too."""
        if not sent.section("videos"):
            return answer()
        return combine("A", (1, 4, 6)) if sent.section("findings") else investigate(1)

    provider.script = Script(policy, forced=last_word)
    return provider.script
