"""Which model plays which role."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass

from langchain_core.language_models import BaseChatModel

from videoloop.errors import InputError
from videoloop.media.cache import Cache
from videoloop.models.chat.analyst import ChatAnalyst
from videoloop.models.chat.orchestrator import ChatOrchestrator
from videoloop.models.chat.policy import ChatPolicy
from videoloop.models.chat.pricing import price
from videoloop.models.chat.providers import (
    DEFAULT_MODELS,
    OPENAI,
    Servers,
    checked_url,
    connect,
    endpoint,
    key_for,
    model_name,
)
from videoloop.models.chat.transport import Transport
from videoloop.models.embedded import embedded_roles, has_embedded_model
from videoloop.models.roles import Roles
from videoloop.progress import Progress
from videoloop.settings import LOCAL, Settings
from videoloop.sizes import Sizes
from videoloop.usage import Meter, Role, Spend

Model = BaseChatModel | str


def default_model() -> str:
    return next(
        (f"{provider}:{name}" for provider, name in DEFAULT_MODELS.items() if key_for(provider)), LOCAL
    )


def choose_models(
    settings: Settings,
    model: BaseChatModel | None,
    memory_model: BaseChatModel | None,
    base_url: str | None,
    known: Servers,
) -> tuple[Settings, Servers]:
    """Settings that name the models for good, and their servers, once it is clear that they can be used.

    An app's own model takes the place of a name, which is then unset.
    """
    if base_url and model is None and not settings.model and not settings.memory_model:
        raise InputError("A base URL needs the name of a model on that server, as in --model openai:NAME.")
    settings = settings.model_copy(
        update={
            "model": (settings.model or default_model()) if model is None else None,
            "memory_model": settings.memory_model if memory_model is None else None,
        }
    )
    servers = known | servers_for(settings, base_url)
    if OPENAI in settings.providers and OPENAI not in servers and (url := os.environ.get("OPENAI_BASE_URL")):
        servers[OPENAI] = checked_url(url)
    for chosen in (model or settings.model, memory_model or settings.memory_model):
        if chosen is not None:
            _check_usable(chosen, settings, servers)
    return settings, servers


def _check_usable(model: Model, settings: Settings, servers: Servers) -> None:
    if model == LOCAL:
        if not has_embedded_model():
            raise InputError(
                "The embedded model is not installed. Install VideoLoop with its `local` extra "
                '(pip install ".[local]"), or set GOOGLE_API_KEY or OPENAI_API_KEY.'
            )
        return
    if isinstance(model, str):
        endpoint(model, servers)
    name = model.partition(":")[2] if isinstance(model, str) else model_name(model)
    if settings.max_cost and price(name, Spend()) is None:
        raise InputError(f"The price of {name} is not known, so a cost limit cannot hold. Use --max-tokens.")


def servers_for(settings: Settings, base_url: str | None) -> Servers:
    """With a model of each provider, the base URL is the OpenAI-compatible one's."""
    owners = {OPENAI} & settings.providers or settings.providers
    return dict.fromkeys(owners, base_url) if base_url else {}


@dataclass(frozen=True)
class Casting:
    settings: Settings
    servers: Servers
    meter: Meter
    progress: Progress
    notify: Callable[[str], None]
    before_request: Callable[[], None]

    def roles(self, model: BaseChatModel | None, memory_model: BaseChatModel | None, cache: Cache) -> Roles:
        main = model or self.settings.model
        if main is None:
            raise InputError("This run uses an app's own model. Pass it again as model=.")
        roles = self._played_by(main, cache)
        if (for_memory := memory_model or self.settings.memory_model) is None:
            return roles
        return Roles(roles.policy, roles.analyst, self._played_by(for_memory, cache).orchestrator)

    def _played_by(self, model: Model, cache: Cache) -> Roles:
        settings = self.settings
        if model == LOCAL:
            return embedded_roles(self.meter, cache, self.progress)
        if isinstance(model, str):
            model = connect(model, self.servers, settings.timeout, settings.thinking)
        return Roles(
            ChatPolicy(self._transport(model, "policy"), settings),
            ChatAnalyst(self._transport(model, "analyst"), Sizes.of(settings)),
            ChatOrchestrator(self._transport(model, "orchestrator"), settings),
        )

    def _transport(self, model: BaseChatModel, role: Role) -> Transport:
        meter = functools.partial(self.meter, role)
        return Transport(model, self.settings.force_tool_choice, meter, self.notify, self.before_request)
