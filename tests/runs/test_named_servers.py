"""A key goes only to a server that its user has named for it."""

import shutil

import pytest

from support.provider import SPECS, Provider, http_error
from support.script import Script, answer
from videoloop import RunFailed, Settings, ask, build_graph, resume
from videoloop.errors import InputError

KEY = "sk-for-openai-alone"


@pytest.fixture
def stopped(provider, minute, home, monkeypatch):
    """The folder of a run whose first call failed."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    provider.script = lambda sent: http_error(400)
    with pytest.raises(RunFailed):
        ask(minute, "What?", run_id="own", base_url=provider.url, settings=Settings(model=SPECS["openai"]))
    provider.script = Script([answer("Yes")])
    return home / "runs/own"


def test_ones_own_run_goes_on_at_its_server_even_if_renamed(stopped):
    stopped.rename(stopped.with_name("renamed"))
    assert resume("renamed").answer == "Yes"


@pytest.mark.parametrize("named_by", ["argument", "variable", "having no key"])
def test_a_copied_run_waits_for_its_server_to_be_named(stopped, provider, monkeypatch, named_by):
    shutil.copytree(stopped, stopped.with_name("copy"))
    with pytest.raises(InputError, match=f"your openai key .* to {provider.url}.*--base-url"):
        resume("copy")
    assert not provider.script.history

    if named_by == "variable":
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    elif named_by == "having no key":
        monkeypatch.delenv("OPENAI_API_KEY")
    assert resume("copy", base_url=provider.url if named_by == "argument" else None).answer == "Yes"


def test_a_server_written_into_the_record_is_not_called(stopped, provider):
    with Provider(Script([answer("No")])) as other:
        record = stopped / "run.json"
        record.write_text(record.read_text().replace(provider.url, other.url))
        with pytest.raises(InputError, match="not named for it here"):
            resume("own")
        assert not other.script.history


def test_a_caller_cannot_choose_whose_key_goes_to_the_owners_server(provider, minute, monkeypatch):
    script = provider.script = Script(lambda sent: answer("Yes"))
    question, gemini = {"video": str(minute), "question": "What?"}, {"model": SPECS["gemini"]}
    assert build_graph(base_url=provider.url).invoke(question, context=gemini)["answer"] == "Yes"

    monkeypatch.setenv("GOOGLE_API_KEY", "for-google-alone")
    with pytest.raises(InputError, match="Allow only one provider"):
        build_graph(base_url=provider.url).invoke(question, context=gemini)
    assert "for-google-alone" not in str([sent.headers for sent in script.history])

    only_gemini = build_graph(base_url=provider.url, providers=["google_genai"])
    assert only_gemini.invoke(question, context=gemini)["answer"] == "Yes"


def test_the_default_model_can_come_from_the_environment(provider, minute, monkeypatch):
    script = provider.script = Script(lambda sent: answer("Yes"))
    monkeypatch.setenv("GOOGLE_API_KEY", "for-google-alone")
    monkeypatch.setenv("VIDEOLOOP_MODEL", "ollama:seeing")
    ask(minute, "What?", base_url=provider.url)
    build_graph(base_url=provider.url).invoke({"video": str(minute), "question": "What?"})
    ask(minute, "What?", base_url=provider.url, settings=Settings(model="openai:named"))
    assert [sent.body["model"] for sent in script.history] == ["seeing", "seeing", "named"]

    monkeypatch.setenv("VIDEOLOOP_MODEL", "seeing")
    with pytest.raises(InputError, match="VIDEOLOOP_MODEL is not a usable model"):
        ask(minute, "What?")
