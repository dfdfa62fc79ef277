"""Gemini's other routes, which would lose the video or have no place for it."""

import pytest
from langchain_google_genai import ChatGoogleGenerativeAI

from support.gemini import Gemini, media_part
from support.script import Script
from videoloop import Settings, ask
from videoloop.errors import InputError

ATTACH = Settings(mode="native", native_video=True, agentic_video=False)


def test_an_apps_own_client_is_kept_off_the_route_that_drops_the_frame_rate(minute):
    with Gemini(script := Script()) as server:
        model = ChatGoogleGenerativeAI(
            model="gemini-3.8-flash", api_key="none", base_url=server.url, use_interactions_api=True
        )
        ask(minute, "What?", model=model, settings=ATTACH)

    assert media_part(script.history[0])["videoMetadata"] == {"fps": 1}


def test_vertex_is_refused_before_any_work(minute, monkeypatch):
    with Gemini(Script()) as server:
        model = ChatGoogleGenerativeAI(model="gemini-3.8-flash", api_key="none", base_url=server.url)
        # A real Vertex client would look for Google Cloud's credentials.
        monkeypatch.setattr(type(model.client), "vertexai", True)
        with pytest.raises(InputError, match="Vertex AI"):
            ask(minute, "What?", model=model, settings=ATTACH)

    assert not server.log
