"""What we know about particular providers. One that has no row here gets the defaults of `Provider`."""

import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.language_models import BaseChatModel

from videoloop.errors import InputError
from videoloop.settings import Detail
from videoloop.tools.base import VideoLimits

GEMINI, OPENAI, OLLAMA = "google_genai", "openai", "ollama"

Options = dict[str, Any]
Servers = dict[str, str]
"""Base URLs by provider."""

_GEMINI_VIDEO = VideoLimits(
    clip_bytes=11_000_000,  # It takes 20 MB a request, of which base64 uses a quarter.
    upload_bytes=2_000_000_000,  # On a free key.
    context_tokens=1_000_000,
    frames=10_800,
    frame_tokens={"low": 70, "high": 280},  # A quarter as much as a still.
    sound_tokens_a_second=32,
    formats={
        "video/mp4": ("mov", {"h264", "hevc", "av1", "mpeg4"}, {"aac", "mp3"}),
        "video/webm": ("matroska", {"vp8", "vp9", "av1"}, {"opus", "vorbis"}),
    },
)
_AGENTIC_MODELS = ("gemini-3.5-flash-lite", "gemini-3.6-flash", "gemini-3.7-flash", "gemini-3.8-flash")


@dataclass(frozen=True)
class Connection:
    """Everything that a client is built from."""

    provider: str
    model: str
    key: str | None = field(repr=False)
    base_url: str | None
    timeout: float
    thinking: str | None
    context_tokens: int | None


def _usual(to: Connection) -> Options:
    """The client's own retries are off, because `ChatClient` has the only ones."""
    return {
        "api_key": to.key,
        "base_url": to.base_url,
        "timeout": to.timeout,
        "reasoning_effort": to.thinking,
        "max_retries": 0,
    }


def _gemini(to: Connection) -> Options:
    return _usual(to) | {"max_retries": 1}  # This client counts attempts.


def _openai(to: Connection) -> Options:
    """Many other servers lack /responses, so they get it only once they ask for it."""
    return _usual(to) | {"use_responses_api": not to.base_url}


def _azure(to: Connection) -> Options:
    return _usual(to) | {"base_url": None, "azure_endpoint": to.base_url}


def _ollama(to: Connection) -> Options:
    return {
        "base_url": to.base_url,
        "client_kwargs": {"timeout": to.timeout},
        "reasoning": to.thinking,
        "num_ctx": to.context_tokens,
    }


def _openrouter(to: Connection) -> Options:
    return _usual(to) | {
        "timeout": math.ceil(to.timeout * 1000),
        "reasoning_effort": None,
        "reasoning": to.thinking and {"effort": to.thinking},
    }


def _bedrock(to: Connection) -> Options:
    return _usual(to) | {"timeout": math.ceil(to.timeout), "base_url": None, "endpoint_url": to.base_url}


@dataclass(frozen=True)
class Caching:
    """How to mark where the part of a prompt to cache ends."""

    mark: Mapping[str, Any]
    is_own_block: bool = False
    """If not, the mark is added to that part's last block."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Turns off the caching of everything else."""


_CACHE_CONTROL = Caching({"cache_control": {"type": "ephemeral"}})
_CACHE_POINT = Caching({"cachePoint": {"type": "default"}}, is_own_block=True)
_BREAKPOINT = Caching(
    {"prompt_cache_breakpoint": {"mode": "explicit"}}, options={"prompt_cache_options": {"mode": "explicit"}}
)


def _for_claude(model: BaseChatModel, caching: Caching = _CACHE_CONTROL) -> Caching | None:
    """Claude caches nothing that is not marked, whoever hosts it."""
    return caching if "claude" in model_name(model).lower() else None


def _openai_caching(model: BaseChatModel) -> Caching | None:
    cache = (model.profile or {}).get("cache")
    return _BREAKPOINT if isinstance(cache, dict) and "explicit" in cache else _for_claude(model)


@dataclass(frozen=True)
class Provider:
    module: str | None = None
    """The LangChain package, as it is imported."""
    llm_type: str | None = None
    """Recognises an instance of the client, also when an app made it."""
    key_variables: tuple[str, ...] = ()
    needs_key: bool = False
    """If not, the client finds its own credentials, and `key_variables` only tells `doctor` of them."""
    url_variables: tuple[str, ...] = ()
    """These count as a base URL."""
    default_model: str | None = None
    client_options: Callable[[Connection], Options] = _usual
    call_options: Callable[[Detail], Options] = lambda detail: {}
    image_options: Callable[[Detail], Options] = lambda detail: {}
    forcing_options: Mapping[str, Any] = field(default_factory=dict)
    """Sent with a forced tool choice."""
    has_responses_route: bool = False
    caching: Callable[[BaseChatModel], Caching | None] = lambda model: None
    max_images: int | None = None
    video_models: Mapping[str, VideoLimits] = field(default_factory=dict)
    """For the models that take video and sound, by what their names have in them. The first counts."""
    context_tokens: int | None = None
    """The default for a server that must be told its context size."""
    price_list: str | None = None
    """The provider's id in genai-prices, if the model's name does not show it."""
    is_free: bool = False

    def key(self) -> str | None:
        return _first_set(self.key_variables)

    def base_url(self) -> str | None:
        return checked_url(url) if (url := _first_set(self.url_variables)) else None


_OPENAI_PROTOCOL: Options = {
    "module": "langchain_openai",
    "needs_key": True,
    "image_options": lambda detail: {"detail": detail},
    "has_responses_route": True,
    "caching": _openai_caching,
}
_BEDROCK: Options = {
    "module": "langchain_aws",
    "client_options": _bedrock,
    "max_images": 20,
    "price_list": "aws",
}

# The first with a default model and a key is used when no model is named.
PROVIDERS = {
    GEMINI: Provider(
        module="langchain_google_genai",
        llm_type="chat-google-generative-ai",
        key_variables=("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        needs_key=True,
        default_model="gemini-3.8-flash",
        client_options=_gemini,
        video_models={
            **dict.fromkeys(_AGENTIC_MODELS, replace(_GEMINI_VIDEO, is_agentic=True)),
            "gemini": _GEMINI_VIDEO,  # Its Gemma models take none.
        },
        # The client sends this only when it is given call by call.
        call_options=lambda detail: {"media_resolution": f"MEDIA_RESOLUTION_{detail.upper()}"},
    ),
    OPENAI: Provider(
        **_OPENAI_PROTOCOL,
        llm_type="openai-chat",
        key_variables=("OPENAI_API_KEY",),
        url_variables=("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        default_model="gpt-6.1-terra",
        client_options=_openai,
        forcing_options={"parallel_tool_calls": False},
    ),
    # Given no key, this client would send OpenAI's.
    "azure_openai": Provider(
        **_OPENAI_PROTOCOL,
        llm_type="azure-openai-chat",
        key_variables=("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
        url_variables=("AZURE_OPENAI_ENDPOINT",),
        client_options=_azure,
        max_images=50,
    ),
    "anthropic": Provider(
        module="langchain_anthropic",
        llm_type="anthropic-chat",
        key_variables=("ANTHROPIC_API_KEY",),
        needs_key=True,
        url_variables=("ANTHROPIC_API_URL", "ANTHROPIC_BASE_URL"),
        forcing_options={"parallel_tool_calls": False},
        caching=lambda model: _CACHE_CONTROL,
        max_images=100,
    ),
    OLLAMA: Provider(
        module="langchain_ollama",
        llm_type="chat-ollama",
        key_variables=("OLLAMA_API_KEY",),
        client_options=_ollama,
        call_options=lambda detail: {"stream": False},  # This client ignores `disable_streaming`.
        context_tokens=32_768,
        is_free=True,
    ),
    "openrouter": Provider(
        module="langchain_openrouter",
        llm_type="openrouter-chat",
        key_variables=("OPENROUTER_API_KEY",),
        needs_key=True,
        url_variables=("OPENROUTER_API_BASE",),
        client_options=_openrouter,
        call_options=lambda detail: {"retries": None},  # Otherwise its SDK retries for an hour.
        caching=_for_claude,
    ),
    "bedrock_converse": Provider(
        **_BEDROCK,
        llm_type="amazon_bedrock_converse_chat",
        key_variables=("AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID", "AWS_PROFILE"),
        caching=lambda model: _for_claude(model, _CACHE_POINT),
    ),
    "bedrock": Provider(**_BEDROCK, llm_type="amazon_bedrock_chat", caching=_for_claude),
    "google_vertexai": Provider(
        module="langchain_google_vertexai",
        llm_type="vertexai",
        key_variables=("GOOGLE_APPLICATION_CREDENTIALS",),
    ),
}
OTHER = Provider()


def provider_named(name: str) -> Provider:
    return PROVIDERS.get(name, OTHER)


def provider_of(model: BaseChatModel) -> Provider:
    return next((row for row in PROVIDERS.values() if row.llm_type == model._llm_type), OTHER)


def model_name(model: BaseChatModel) -> str:
    names = (getattr(model, name, None) for name in ("model_name", "model", "model_id"))
    return str(next(filter(None, names), type(model).__name__))


def video_limits(model: BaseChatModel | str | None) -> VideoLimits | None:
    """Given a client, or its name as PROVIDER:NAME. None if it takes no video."""
    if isinstance(model, BaseChatModel):
        provider, name = provider_of(model), model_name(model)
    else:
        prefix, _, name = (model or "").partition(":")
        provider = provider_named(prefix)
    return next((limits for word, limits in provider.video_models.items() if word in name.lower()), None)


def checked_url(url: str) -> str:
    if not re.fullmatch(r"https?://(\[[0-9A-Fa-f:.]+\]|[^/\[\]:\s]+)(:[^/\s]+)?(/\S*)?", url):
        raise InputError("The base URL must look like http://localhost:11434/v1.")
    if "@" in url.split("/")[2] or "?" in url:
        raise InputError("The base URL is stored with the run, so it cannot hold a password or a query.")
    return url


def _first_set(variables: tuple[str, ...]) -> str | None:
    return next(filter(None, (os.environ.get(name, "").strip() for name in variables)), None)
