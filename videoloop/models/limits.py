"""What a run's models can take, by their providers and by what a local server says of them.

Only a server that the user has named is ever asked.
"""

import contextlib
import re
import time
from dataclasses import dataclass
from typing import Any, Literal

import httpx

from videoloop.errors import InputError, VideoLoopError, explain
from videoloop.models.providers import OLLAMA, OPENAI, PROVIDERS, Servers, provider_named
from videoloop.settings import LOCAL, Settings
from videoloop.utils.redaction import redact

LEAST_CONTEXT_TOKENS = 8000
SMALL_BELOW_PARAMETERS = 20e9
_TIMEOUT = 5
_FRESH_SECONDS = 30

Kind = Literal["Ollama", "llama.cpp", "LM Studio", "vLLM"]
_KINDS_BY_OWNER: dict[str, Kind] = {
    "library": "Ollama",
    "llamacpp": "llama.cpp",
    "organization_owner": "LM Studio",
    "vllm": "vLLM",
}
# How a reply of another shape than we expect fails to be read.
_ODD_REPLY = (ValueError, TypeError, LookupError, AttributeError)

SMALL_IMAGES = 8
SMALL_CONTEXT_TOKENS = 32_768
LOCAL_TIMEOUT = 1200
"""Without a GPU, one reply can take many minutes."""


@dataclass(frozen=True)
class Served:
    """A model on a local server. None stands for what the server does not say."""

    kind: Kind
    is_small: bool
    context_tokens: int | None = None
    has_vision: bool | None = None

    @property
    def vision_advice(self) -> str:
        if self.kind == "llama.cpp":
            return "Start llama-server with --mmproj and the model's projector file."
        return "Choose a model that takes images."


_known: dict[tuple[str, str | None], tuple[float, Served | None]] = {}


def served(spec: str | None, servers: Servers) -> Served | None:
    """For runs, which ask at every step. While a server does not answer, what it last said holds."""
    if not spec:
        return None
    provider, _, name = spec.partition(":")
    key = spec, servers.get(provider)
    assumed = Served("Ollama", _is_small(name)) if provider == OLLAMA and not _is_cloud(*key) else None
    asked_at, known = _known.get(key, (None, assumed))
    if asked_at is None or time.monotonic() - asked_at > _FRESH_SECONDS:
        with contextlib.suppress(VideoLoopError):  # The call to the model reports it.
            known = describe(*key)
        _known[key] = time.monotonic(), known
    return known


def describe(spec: str, base_url: str | None) -> Served | None:
    """None for a hosted model, or a server of a kind that we do not know."""
    provider, _, name = spec.partition(":")
    try:
        if provider == OLLAMA and not _is_cloud(spec, base_url):
            return _from_ollama(name, base_url)
        # Hosts use HTTPS, and some list thousands of models.
        if provider == OPENAI and base_url and base_url.startswith("http://"):
            return _from_model_list(name, base_url.rstrip("/"))
    except (httpx.HTTPError, httpx.InvalidURL, ConnectionError) as error:
        server = f"The server at {base_url}" if base_url else "Ollama"
        cause = redact(explain(error)).rstrip(".")
        raise VideoLoopError(f"{server} does not answer ({cause}). Check that it is running.") from None
    return None


def _is_cloud(spec: str, base_url: str | None) -> bool:
    """Ollama's hosted models ignore a schema."""
    return spec.endswith((":cloud", "-cloud")) or "//ollama.com" in (base_url or "")


def _is_small(name: str, parameters: float | None = None) -> bool:
    """Where the server does not count them, a name such as qwen3.5:4b tells. Most local models are small."""
    named = re.search(r"(\d+(?:\.\d+)?)b\b", name, re.IGNORECASE)
    return (parameters or (float(named[1]) * 1e9 if named else 0)) < SMALL_BELOW_PARAMETERS


def _from_ollama(name: str, base_url: str | None) -> Served:
    try:
        import ollama
    except ImportError:
        raise VideoLoopError('Ollama needs the `ollama` extra: pip install ".[ollama]"') from None
    try:
        shown = ollama.Client(base_url, timeout=_TIMEOUT).show(name)
    except ollama.ResponseError as error:
        advice = f"Run: ollama pull {name}" if error.status_code == 404 else redact(explain(error))
        raise VideoLoopError(f"Ollama cannot serve {name}. {advice}") from None
    except _ODD_REPLY:
        raise VideoLoopError(f"The server at {base_url or 'OLLAMA_HOST'} is not Ollama.") from None
    facts = shown.modelinfo or {}
    return Served(
        "Ollama",
        _is_small(name, facts.get("general.parameter_count")),
        facts.get(f"{facts.get('general.architecture')}.context_length"),
        "vision" in shown.capabilities if shown.capabilities else None,
    )


def _from_model_list(name: str, base_url: str) -> Served | None:
    with contextlib.suppress(*_ODD_REPLY):
        listing = _get(f"{base_url}/models")
        models = {model["id"]: model for model in listing["data"]}
        model = models.get(name) or models.get(f"{name}:latest") or listing["data"][0]
        kind = _KINDS_BY_OWNER[model["owned_by"]]
        if kind == "llama.cpp":  # It answers to any name.
            facts, abilities = model.get("meta") or {}, listing.get("models", [{}])[0].get("capabilities")
            has_vision = "multimodal" in abilities if abilities else None
            return Served(kind, _is_small(name, facts.get("n_params")), facts.get("n_ctx"), has_vision)
        if model["id"].removesuffix(":latest") != name.removesuffix(":latest"):
            raise VideoLoopError(f"{kind} has no model {name}. It has: {', '.join(models)}.")
        if kind == "LM Studio":
            return _from_lm_studio(name, base_url)
        return Served(kind, _is_small(name), model.get("max_model_len"))
    return None


def _from_lm_studio(name: str, base_url: str) -> Served:
    with contextlib.suppress(*_ODD_REPLY):
        listing = _get(f"{base_url.removesuffix('/v1')}/api/v0/models")
        model = {model["id"]: model for model in listing["data"]}[name]
        return Served(
            "LM Studio", _is_small(name), model.get("loaded_context_length"), model["type"] == "vlm"
        )
    return Served("LM Studio", _is_small(name))


def _get(url: str) -> Any:
    key = PROVIDERS[OPENAI].key()
    reply = httpx.get(url, headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=_TIMEOUT)
    if reply.status_code == 503:  # llama.cpp, while it loads its model.
        reply.raise_for_status()
    return reply.json()


def within_limits(settings: Settings, servers: Servers) -> Settings:
    """Takes the limits that `settings` leaves unset from its providers, and from what local servers say."""
    own = settings.model_copy(update={"analyst_model": None})  # Its limits are `for_analyst` alone.
    rows = [provider_named(name) for name in own.providers]
    local = _local_models(own, servers).values()
    is_small, main = any(model.is_small for model in local), served(settings.model, servers)
    images = _least(SMALL_IMAGES if main and main.is_small else None, *(row.max_images for row in rows))
    context = _least(SMALL_CONTEXT_TOKENS if is_small else None, *(row.context_tokens for row in rows))
    real = [max(model.context_tokens, LEAST_CONTEXT_TOKENS) for model in local if model.context_tokens]
    is_default = settings.timeout == Settings.model_fields["timeout"].default
    limits = {
        "max_images": settings.max_images or images,
        "context_tokens": _least(settings.context_tokens or context, *real),
        "timeout": LOCAL_TIMEOUT if local and is_default else settings.timeout,
    }
    return settings.model_copy(update=limits)


def for_analyst(settings: Settings, servers: Servers) -> Settings:
    """As if the analyst's model were the only one."""
    alone = {"model": settings.analyst_model, "memory_model": None}
    return within_limits(settings.model_copy(update=alone), servers)


def can_see(spec: str | None, servers: Servers) -> bool:
    model = served(spec, servers)
    return model is None or model.has_vision is not False


def has_local_model(settings: Settings, servers: Servers) -> bool:
    return LOCAL in settings.models or bool(_local_models(settings, servers))


def check_context(settings: Settings, servers: Servers) -> None:
    for spec, model in _local_models(settings, servers).items():
        if model.context_tokens and model.context_tokens < LEAST_CONTEXT_TOKENS:
            remedy = "Choose another model" if model.kind == "Ollama" else "Load it with a context of 16384"
            raise InputError(
                f"{spec} has a context of {model.context_tokens:,} tokens in {model.kind}, "
                f"and a run needs {LEAST_CONTEXT_TOKENS:,}. {remedy}."
            )


def model_warnings(settings: Settings, servers: Servers, has_picture: bool) -> list[str]:
    warnings, looker = [], settings.analyst_model or settings.model
    if (model := served(looker, servers)) and model.has_vision is False and has_picture:
        warnings.append(f"{looker} cannot see, so it is shown no frames. {model.vision_advice}")
    local = _local_models(settings, servers)
    if any(one.kind == "Ollama" and not spec.startswith(f"{OLLAMA}:") for spec, one in local.items()):
        warnings.append(
            "Through /v1, Ollama cannot be told a context size, and may cut prompts without saying so. "
            "Name the model as ollama:NAME, and leave /v1 off the base URL."
        )
    return warnings


def _local_models(settings: Settings, servers: Servers) -> dict[str, Served]:
    return {spec: model for spec in sorted(settings.models) if (model := served(spec, servers))}


def _least(*limits: int | None) -> int | None:
    return min(filter(None, limits), default=None)
