"""Forked workers, against a server that keeps connections open."""

import json

import pytest

from support.children import run_python
from support.provider import ALL_SPECS, Provider
from support.script import Script, answer

# A process of its own, since pytest's has threads that a fork would cut off.
APP = """
import json, multiprocessing, sys
from langchain.chat_models import init_chat_model
from videoloop import RunFailed, Settings, ask

video, url, spec, how = sys.argv[1:]

def new_model():
    return init_chat_model(spec, base_url=url, api_key="none")

shared = new_model() if how == "shared" else None

def work(question):
    try:
        if how == "named":
            return ask(video, question, settings=Settings(model=spec), base_url=url).answer
        return ask(video, question, model=shared or new_model()).answer
    except RunFailed as error:
        return str(error)

work("parent")
with multiprocessing.get_context("fork").Pool(4) as pool:
    print(json.dumps([*pool.map(work, "1234"), work("parent")]))
"""


def run_app(video, client, how):
    script = Script(lambda sent: answer(sent.section("question")))
    with Provider(script, keep_alive=True) as server:
        code, printed, errors = run_python(APP, video, server.url, ALL_SPECS[client], how)
    assert code == 0, errors
    return json.loads(printed), script.history


@pytest.mark.parametrize(
    ("client", "how"),
    [
        *((client, "named") for client in ("openai", "gemini", "anthropic", "ollama")),
        *((client, "made in each worker") for client in ("openai", "anthropic")),
    ],
)
def test_each_worker_has_its_own_connection_and_answer(minute, client, how):
    answers, (first, *children, _) = run_app(minute, client, how)
    assert answers == ["1", "2", "3", "4", "parent"]
    assert first.port not in {sent.port for sent in children}


def test_an_apps_client_from_before_the_fork_is_refused(minute):
    (*children, parent), history = run_app(minute, "openai", "shared")
    assert all("Create the model in each worker" in said for said in children)
    assert (parent, len(history)) == ("parent", 2)
