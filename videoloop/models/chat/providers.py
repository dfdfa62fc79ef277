"""Gemini and OpenAI-compatible clients. Their own retries are off, because `Transport` has the only ones."""

import functools
import os
import re
from typing import Any

from langchain_core.language_models import BaseChatModel

from videoloop.errors import InputError

GEMINI, OPENAI = "google_genai", "openai"
KEY_VARIABLES = {GEMINI: ("GOOGLE_API_KEY", "GEMINI_API_KEY"), OPENAI: ("OPENAI_API_KEY",)}
# In order of preference when no model is named.
DEFAULT_MODELS = {GEMINI: "gemini-3.8-flash", OPENAI: "gpt-6.1-terra"}
# Local servers ignore the key, but the clients insist on one.
NO_KEY = "none"

Servers = dict[str, str]
"""Base URLs by provider."""


def key_for(provider: str) -> str | None:
    return next(filter(None, (os.environ.get(name, "").strip() for name in KEY_VARIABLES[provider])), None)


def provider_of(model: BaseChatModel) -> str | None:
    """Also recognises an app's own instance of either client."""
    return {"chat-google-generative-ai": GEMINI, "openai-chat": OPENAI}.get(model._llm_type)


def model_name(model: BaseChatModel) -> str:
    return str(getattr(model, "model_name", None) or getattr(model, "model", None) or type(model).__name__)


def checked_url(url: str) -> str:
    if not re.fullmatch(r"https?://(\[[0-9A-Fa-f:.]+\]|[^/\[\]:\s]+)(:[^/\s]+)?(/\S*)?", url):
        raise InputError("The base URL must look like http://localhost:11434/v1.")
    if "@" in url.split("/")[2] or "?" in url:
        raise InputError("The base URL is stored with the run, so it cannot hold a password or a query.")
    return url


def endpoint(spec: str, servers: Servers) -> tuple[str, str | None]:
    """The key and the server to use."""
    provider = spec.partition(":")[0]
    base_url = servers.get(provider)
    key = key_for(provider)
    if not (key or base_url):
        raise InputError(
            f"{provider} models need a key. Set {KEY_VARIABLES[provider][0]}, or use --model local."
        )
    if key and not (key.isascii() and key.isprintable()):
        raise InputError(f"The key for {provider} holds a line break or a character that is not ASCII.")
    return key or NO_KEY, base_url


def connect(spec: str, servers: Servers, timeout: float, thinking: str | None) -> BaseChatModel:
    provider, _, name = spec.partition(":")
    return _client(provider, name, *endpoint(spec, servers), timeout, thinking)


@functools.lru_cache(maxsize=16)
def _client(
    provider: str, name: str, key: str, base_url: str | None, timeout: float, thinking: str | None
) -> BaseChatModel:
    # Streamed chunks would "repair" a truncated tool call into a valid one.
    shared: dict[str, Any] = {
        "model": name,
        "api_key": key,
        "base_url": base_url,
        "timeout": timeout,
        "reasoning_effort": thinking,
        "disable_streaming": True,
    }
    if provider == GEMINI:
        from langchain_google_genai import ChatGoogleGenerativeAI

        return ChatGoogleGenerativeAI(**shared, max_retries=1)  # This client counts attempts.
    from langchain_openai import ChatOpenAI

    return ChatOpenAI(**shared, max_retries=0, use_responses_api=False if base_url else None)
