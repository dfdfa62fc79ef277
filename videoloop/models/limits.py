"""What a run's models can take, as settings, and what its user should know of that."""

from videoloop.errors import InputError
from videoloop.models.local_servers import LEAST_CONTEXT_TOKENS, Served, served
from videoloop.models.providers import OLLAMA, Servers, provider_named
from videoloop.settings import Settings

SMALL_IMAGES = 8
SMALL_CONTEXT_TOKENS = 32_768
LOCAL_TIMEOUT = 1200
"""Without a GPU, one reply can take many minutes."""


def within_limits(settings: Settings, servers: Servers) -> Settings:
    """Takes the limits that `settings` leaves unset from its providers, and from what local servers say."""
    rows = [provider_named(name) for name in settings.providers]
    local = _local_models(settings, servers).values()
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


def check_context(settings: Settings, servers: Servers) -> None:
    for spec, model in _local_models(settings, servers).items():
        if model.context_tokens and model.context_tokens < LEAST_CONTEXT_TOKENS:
            remedy = "Choose another model" if model.kind == "Ollama" else "Load it with a context of 16384"
            raise InputError(
                f"{spec} has a context of {model.context_tokens:,} tokens in {model.kind}, "
                f"and a run needs {LEAST_CONTEXT_TOKENS:,}. {remedy}."
            )


def model_warnings(settings: Settings, servers: Servers, has_picture: bool) -> list[str]:
    warnings, model = [], served(settings.model, servers)
    if model and model.has_vision is False and has_picture:
        warnings.append(f"{settings.model} cannot see, so it is shown no frames. {model.vision_advice}")
    if model and model.kind == "Ollama" and OLLAMA not in settings.providers:
        warnings.append(
            "Through /v1, Ollama cannot be told a context size, and may cut prompts without saying so. "
            "Name the model as ollama:NAME, and leave /v1 off the base URL."
        )
    return warnings


def _local_models(settings: Settings, servers: Servers) -> dict[str, Served]:
    specs = filter(None, (settings.model, settings.memory_model))
    return {spec: model for spec in specs if (model := served(spec, servers))}


def _least(*limits: int | None) -> int | None:
    return min(filter(None, limits), default=None)
