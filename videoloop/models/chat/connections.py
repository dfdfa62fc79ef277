"""LangChain's clients: built from a name, kept for their connections, and never shared across a fork."""

import functools
import math
import os
import sys
import weakref
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import cast

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from videoloop.errors import InputError, VideoLoopError, explain
from videoloop.models.chat.faults import Refusal
from videoloop.models.limits import Served, served
from videoloop.models.providers import (
    OTHER,
    Connection,
    Servers,
    model_name,
    provider_named,
    provider_of,
)
from videoloop.utils.redaction import redact
from videoloop.utils.text import excerpt, one_line

# Local servers ignore the key, but the clients insist on one.
NO_KEY = "none"
# These packages give all their models the same HTTP client. In the others, each model has its own.
_SHARED_HTTP_CLIENTS = {
    "langchain_openai.chat_models._client_utils": "_cached_sync_httpx_client",
    "langchain_anthropic._client_utils": "_get_cached_httpx_client",
}


def connect(
    spec: str, servers: Servers, timeout: float, thinking: str | None, context_tokens: int | None = None
) -> BaseChatModel:
    name, _, model = spec.partition(":")
    provider, base_url = provider_named(name), servers.get(name)
    key = _key(name, base_url) if provider.needs_key else None
    context_tokens = context_tokens or provider.context_tokens
    client = _client(os.getpid(), Connection(name, model, key, base_url, timeout, thinking, context_tokens))
    history = history_of(client)
    history.timeout, history.served = timeout, served(spec, servers)
    return client


def _key(name: str, base_url: str | None) -> str:
    provider = provider_named(name)
    key = provider.key()
    if not (key or base_url):
        raise InputError(f"{name} models need a key. Set {provider.key_variables[0]}, or use --model local.")
    if key and not (key.isascii() and key.isprintable()):
        raise InputError(f"The key for {name} holds a line break or a character that is not ASCII.")
    return key or NO_KEY


@functools.lru_cache(maxsize=16)
def _client(process: int, to: Connection) -> BaseChatModel:
    """Takes `process` because forked processes that share a socket read each other's replies."""
    from langchain.chat_models import init_chat_model

    options = provider_named(to.provider).client_options(to)
    given = {name: value for name, value in options.items() if value is not None}
    try:
        # Streamed chunks would "repair" a truncated tool call into a valid one.
        model = init_chat_model(to.model, model_provider=to.provider, disable_streaming=True, **given)
        return cast(BaseChatModel, model)
    except Exception as error:  # Each package raises its own kinds, and LangChain names a missing one.
        reason = excerpt(one_line(redact(explain(error))), 600)
    raise InputError(f"{to.provider}:{to.model} cannot be used. {reason}")


def _forget_shared_http_clients() -> None:
    for module, cache in _SHARED_HTTP_CLIENTS.items():
        if module in sys.modules:
            getattr(sys.modules[module], cache).cache_clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_shared_http_clients)


@dataclass
class History:
    """What this process knows of one client, beyond a single call."""

    process: int = field(default_factory=os.getpid)
    timeout: float = math.inf
    served: Served | None = None
    """Set for a model on a local server, unless an app built the client."""
    refusals: set[Refusal] = field(default_factory=set)
    """The parts of a request that its server has refused so far."""
    held_up: set[int] = field(default_factory=set)
    """The threads whose request has met a rate limit, and is not through yet."""
    left_behind: dict[str, Future[AIMessage]] = field(default_factory=dict)
    """The requests that were under way when a run was stopped, by their prompt's digest."""


# By id, since a model cannot be hashed.
_histories: dict[int, History] = {}


def history_of(model: BaseChatModel) -> History:
    new = History()
    history = _histories.setdefault(id(model), new)
    if history is new:
        weakref.finalize(model, _histories.pop, id(model))
    if history.process != os.getpid() and provider_of(model) is not OTHER:
        raise VideoLoopError(
            f"This {model_name(model)} client was used before the process forked, so it could get another "
            "process's replies. Create the model in each worker, or name it with Settings(model=...)."
        )
    return history
