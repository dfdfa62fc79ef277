"""Which model plays which role."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from pydantic import ValidationError

from videoloop.control import Control
from videoloop.errors import InputError, explain
from videoloop.index import has_encoders
from videoloop.media.video.cache import Cache
from videoloop.memory.budget import ContextBudget
from videoloop.models.calls import ModelCall
from videoloop.models.chat.analyst import ChatAnalyst
from videoloop.models.chat.checker import ChatChecker
from videoloop.models.chat.client import ChatClient
from videoloop.models.chat.connections import connect
from videoloop.models.chat.folder import ChatFolderPolicy
from videoloop.models.chat.orchestrator import ChatOrchestrator
from videoloop.models.chat.policy import ChatPolicy
from videoloop.models.chat.pricing import price
from videoloop.models.chat.small import SmallAnalyst, SmallOrchestrator, SmallPolicy
from videoloop.models.chat.uploads import Uploads
from videoloop.models.folder import FolderPolicy
from videoloop.models.limits import can_see, check_context, for_analyst, within_limits
from videoloop.models.providers import (
    OLLAMA,
    OPENAI,
    PROVIDERS,
    Servers,
    model_name,
    provider_named,
    video_limits,
)
from videoloop.models.roles import Roles
from videoloop.settings import LOCAL, Settings
from videoloop.tools import TOOLS
from videoloop.tools.base import Checker, Tool
from videoloop.usage import Meter, Role, Spend

Model = BaseChatModel | str

_CHAT_ROLES = ChatPolicy, ChatAnalyst, ChatOrchestrator
_SMALL_ROLES = SmallPolicy, SmallAnalyst, SmallOrchestrator


def model_from_environment() -> str | None:
    try:
        return Settings(model=os.environ.get("VIDEOLOOP_MODEL", "").strip() or None).model
    except ValidationError as error:
        raise InputError(f"VIDEOLOOP_MODEL is not a usable {explain(error)}.") from None


def default_model() -> str:
    if named := model_from_environment():
        return named
    with_key = {name: row for name, row in PROVIDERS.items() if row.default_model and row.key()}
    return next((f"{name}:{row.default_model}" for name, row in with_key.items()), LOCAL)


def name_models(
    settings: Settings, model: BaseChatModel | None, memory_model: BaseChatModel | None
) -> Settings:
    """Fills in the default model. An app's own model takes the place of a name, which is then unset."""
    return settings.model_copy(
        update={
            "model": (settings.model or default_model()) if model is None else None,
            "memory_model": settings.memory_model if memory_model is None else None,
        }
    )


def choose_models(
    settings: Settings,
    model: BaseChatModel | None,
    memory_model: BaseChatModel | None,
    base_url: str | None,
    known: Servers,
) -> tuple[Settings, Servers]:
    """Settings that name the models for good, and their servers, once it is clear that they can be used."""
    if base_url and model is None and not (settings.models or model_from_environment()):
        raise InputError("A base URL needs the name of a model on that server, as in --model openai:NAME.")
    settings = name_models(settings, model, memory_model)
    servers = known | servers_for(settings, base_url)
    for name in settings.providers - servers.keys():
        if url := provider_named(name).base_url():
            servers[name] = url
    if settings.native_video:
        if not settings.mode_spec.single_pass:
            raise InputError(f"Native video goes with native mode, and not with {settings.mode}.")
        _check_takes_uploads(model or str(settings.model), settings, servers)
    for chosen in (model or settings.model, memory_model or settings.memory_model):
        if chosen is not None:
            _check_usable(chosen, settings, servers)
    if settings.analyst_model:
        _check_analyst(settings.analyst_model, settings, servers)
    check_context(settings, servers)
    return settings, servers


def tools_for(settings: Settings) -> dict[str, Tool[Any]]:
    """By name. A model may bring its own way of carrying one out."""
    tools = {tool.name: tool for tool in TOOLS}
    if settings.model == LOCAL:
        from videoloop.embedded import WIDE_SEARCH

        tools[WIDE_SEARCH.name] = WIDE_SEARCH
    return tools


def _check_usable(model: Model, settings: Settings, servers: Servers) -> None:
    if model == LOCAL:
        if not has_encoders():
            raise InputError(
                "The embedded model is not installed. Install VideoLoop with its `local` extra "
                '(pip install ".[local]"), or set GOOGLE_API_KEY or OPENAI_API_KEY.'
            )
        return
    client = _client(model, within_limits(settings, servers), servers)
    if settings.max_cost and price(client, Spend()) is None:
        raise InputError(
            f"The price of {model_name(client)} is not known, so a cost limit cannot hold. Use --max-tokens."
        )


def _check_analyst(spec: str, settings: Settings, servers: Servers) -> None:
    if LOCAL in (settings.model, spec):
        raise InputError(
            "The embedded model looks only for itself. With --analyst-model, name chat models for both, "
            "such as --model openai:NAME --analyst-model ollama:NAME."
        )
    if not can_see(spec, servers):
        raise InputError(f"{spec} cannot see, so it cannot be the analyst's model.")
    _check_usable(spec, for_analyst(settings, servers), servers)


def _check_takes_uploads(model: Model, settings: Settings, servers: Servers) -> None:
    if not video_limits(model):
        name = model if isinstance(model, str) else model_name(model)
        raise InputError(f"{name} cannot be sent video. Name a Gemini model, or leave out --native-video.")
    client: Any = _client(model, within_limits(settings, servers), servers)
    if client.client.vertexai:
        raise InputError("--native-video uploads to Gemini's own API, which Vertex AI does not offer.")


def _client(model: Model, settings: Settings, servers: Servers) -> BaseChatModel:
    if not isinstance(model, str):
        return model
    return connect(model, servers, settings.timeout, settings.thinking, settings.context_tokens)


def servers_for(settings: Settings, base_url: str | None) -> Servers:
    """A base URL is one provider's, so that no other's key goes there. Of two, the self-hosted one has it."""
    if not base_url:
        return {}
    named = settings.providers
    owners = named & {OPENAI} or named & {OLLAMA} or named
    if len(owners) > 1:
        raise InputError(
            f"The base URL could be {' or '.join(sorted(owners))}'s, and the other's key must not go there. "
            "Give it in that provider's own variable instead, such as ANTHROPIC_BASE_URL."
        )
    return dict.fromkeys(owners, base_url)


@dataclass(frozen=True)
class ModelFactory:
    settings: Settings
    analyst_settings: Settings
    """Each within its own model's limits."""
    servers: Servers
    meter: Meter
    keep: Callable[[Role, ModelCall], None] | None
    control: Control

    def roles(self, model: BaseChatModel | None, memory_model: BaseChatModel | None, cache: Cache) -> Roles:
        roles = self._played_by(self._main(model), cache)
        if looker := self.settings.analyst_model:
            roles = replace(roles, analyst=self._for_analyst()._played_by(looker, cache).analyst)
        if (for_memory := memory_model or self.settings.memory_model) is None:
            return roles
        return Roles(roles.policy, roles.analyst, self._played_by(for_memory, cache).orchestrator)

    def checker(self, model: BaseChatModel | None) -> Checker | None:
        if not self.settings.checks:
            return None
        clients = [self._chat_client(self._main(model), "checker")]
        if looker := self.settings.analyst_model:
            clients.append(self._for_analyst()._chat_client(looker, "checker"))
        return ChatChecker(clients)

    def _for_analyst(self) -> "ModelFactory":
        return replace(self, settings=self.analyst_settings)

    def folder_policy(self, model: BaseChatModel | None) -> FolderPolicy:
        if (main := self._main(model)) == LOCAL:
            from videoloop.embedded.folder import EmbeddedFolderPolicy

            return EmbeddedFolderPolicy()
        return ChatFolderPolicy(self._chat_client(main, "policy"), self.settings)

    def _main(self, model: BaseChatModel | None) -> Model:
        if (main := model or self.settings.model) is None:
            raise InputError("This run uses an app's own model. Pass it again as model=.")
        return main

    def _played_by(self, model: Model, cache: Cache) -> Roles:
        settings = self.settings
        if model == LOCAL:
            from videoloop.embedded import embedded_roles

            return embedded_roles(self.meter, cache, self.control.progress, self.keep)
        uploads = Uploads(cache, settings.timeout, self.control.progress, self.control.notify)
        deciding = replace(self._chat_client(model, "policy"), uploads=uploads)
        is_small = deciding.served and deciding.served.is_small and settings.preset != "paper"
        policy, analyst, orchestrator = _SMALL_ROLES if is_small else _CHAT_ROLES
        return Roles(
            policy(deciding, settings),
            analyst(self._chat_client(model, "analyst"), ContextBudget.of(settings)),
            orchestrator(self._chat_client(model, "orchestrator"), settings),
        )

    def _chat_client(self, model: Model, role: Role) -> ChatClient:
        meter, keep = functools.partial(self.meter, role), self.keep and functools.partial(self.keep, role)
        client = _client(model, self.settings, self.servers)
        return ChatClient(client, self.settings.force_tool_choice, meter, self.control, keep)
