"""Each recipe in docs/guides/models.md, against a server with that host's reported limits."""

import json
import re

import pytest
from click.testing import CliRunner

from support.process import ROOT
from support.provider import http_error
from support.script import Script, analyze, answer, transcribe
from videoloop.cli import main

GUIDE = (ROOT / "docs/guides/models.md").read_text()
RECIPES = dict(re.findall(r"^\| (\w+) \| `(--model .*)` \|$", GUIDE, re.MULTILINE))
# Whether the host takes a forced tool choice, and how many images.
HOSTS = {
    "Anthropic": (False, 100),
    "OpenRouter": (True, 10),
    "Kimi": (True, 32),
    "MiMo": (False, 32),
}


@pytest.mark.parametrize("host", HOSTS)
def test_a_recipe_completes_a_run(host, provider, minute, captions, monkeypatch):
    forcible, most_images = HOSTS[host]
    script = Script([transcribe(), analyze(start=0, end=60, count=32), answer("Nine")])

    def server(sent):
        refused = (sent.forced and not forcible) or len(sent.images) > most_images
        return http_error(400, "Unsupported.") if refused else script(sent)

    provider.script = server
    monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url)
    flags = re.sub(r"https?://[^/]+", provider.url, RECIPES[host]).split()
    ran = CliRunner().invoke(
        main, ["ask", str(minute), "When?", "--subtitles", str(captions), "--json", *flags]
    )

    assert json.loads(ran.stdout)["answer"] == "Nine"
    assert sum(len(sent.images) for sent in script.sent_to("analyst")) == 32
    route = {"Anthropic": "/v1/messages"}.get(host, "/v1/chat/completions")
    assert all(sent.path.endswith(route) for sent in script.history)


def test_the_local_recipe_completes_a_run(provider, minute, monkeypatch):
    name, model = re.search(r"ollama pull (\S+)\nexport VIDEOLOOP_MODEL=(\S+)", GUIDE).groups()
    monkeypatch.setenv("VIDEOLOOP_MODEL", model)
    monkeypatch.setenv("OLLAMA_HOST", provider.url)
    provider.script = script = Script([analyze(), answer("Nine")])
    ran = CliRunner().invoke(main, ["ask", str(minute), "When?", "--json"])

    assert json.loads(ran.stdout)["answer"] == "Nine"
    assert {(sent.path, sent.body["model"]) for sent in script.history} == {("/api/chat", name)}
