"""Which models a graph's callers may name."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from support.provider import ALL_SPECS
from support.script import Script, answer
from videoloop import RunFailed, Settings, build_graph

CLAUDE = ALL_SPECS["anthropic"]


@pytest.fixture
def question(minute, provider, monkeypatch):
    provider.script = Script(lambda sent: answer("right"))
    for variable in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "OLLAMA_HOST"):
        monkeypatch.setenv(variable, provider.url)
    return {"video": str(minute), "question": "What?"}


@pytest.mark.parametrize(
    "context",
    [{"model": CLAUDE}, {"model": "huggingface:any"}, {"model": "openai:any", "memory_model": "ollama:any"}],
)
def test_other_providers_are_refused_by_default(question, home, context):
    with pytest.raises(ValueError, match=r"does not offer \w+ models.*VIDEOLOOP_PROVIDERS"):
        build_graph().invoke(question, context=context)
    assert not list(home.glob("runs/*"))


@pytest.mark.parametrize("by", ["argument", "environment"])
def test_the_owner_lists_the_providers(question, monkeypatch, by):
    monkeypatch.setenv("VIDEOLOOP_PROVIDERS", "anthropic, ollama" if by == "environment" else "openai")
    graph = build_graph(providers=["anthropic", "ollama"] if by == "argument" else None)
    assert graph.invoke(question, context={"model": CLAUDE})["answer"] == "right"
    for context, refused in [({"model": "openai:any"}, "openai"), ({}, "local")]:
        with pytest.raises(ValueError, match=f"does not offer {refused} models"):
            graph.invoke(question, context=context)


def test_the_owners_own_model_needs_no_listing(question):
    graph = build_graph(settings=Settings(model=CLAUDE))
    assert graph.invoke(question)["answer"] == "right"
    with pytest.raises(ValueError, match="does not offer anthropic models"):
        graph.invoke(question, context={"model": "anthropic:claude-opus-5-6"})


def test_a_caller_cannot_change_provider_in_mid_run(question, provider):
    graph, thread = build_graph(checkpointer=InMemorySaver()), {"configurable": {"thread_id": "one"}}
    graph.invoke(question, thread, context={"model": "openai:any", "pause_before_answer": True})
    with pytest.raises(RunFailed, match="does not offer anthropic models"):
        graph.invoke(Command(resume="refuse"), thread, context={"model": CLAUDE})
    assert len(provider.script.history) == 1


def test_the_owners_server_is_not_sent_another_providers_key(question, provider):
    graph = build_graph(settings=Settings(model=ALL_SPECS["ollama"]), base_url=provider.url)
    with pytest.raises(ValueError, match="base URL is for ollama models only"):
        graph.invoke(question, context={"model": "openai:any"})
    with pytest.raises(ValueError, match="Allow only one provider"):
        build_graph(providers=["anthropic", "openai"], base_url=provider.url)
