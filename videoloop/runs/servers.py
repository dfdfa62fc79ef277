"""The models and servers that a run may call. Strangers can name them, and a server is sent the key."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from videoloop.errors import InputError
from videoloop.models.factory import choose_models, model_from_environment, name_models, servers_for
from videoloop.models.providers import GEMINI, OPENAI, Servers, model_name, provider_named
from videoloop.runs.library import Library
from videoloop.runs.store import Run
from videoloop.settings import LOCAL, Settings
from videoloop.utils.files import write_atomically

SEAL = "servers.seal"
SERVED_PROVIDERS = frozenset({GEMINI, OPENAI, LOCAL})
_WHOSE_SERVER = (
    "base_url= would be sent the key of whichever provider a caller names. "
    "Allow only one provider, or name that server's model in settings=."
)
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def serving(library: Library, providers: Sequence[str] | None) -> Library:
    """For a graph, whose callers may be strangers."""
    if isinstance(providers, str):
        raise InputError("providers= takes a list of providers' names.")
    if providers is None and (listed := os.environ.get("VIDEOLOOP_PROVIDERS")):
        providers = listed.replace(",", " ").split()
    settings = library.settings
    if not settings.model and (default := model_from_environment()):
        settings = settings.overridden_by(Settings(model=default))
    allowed = SERVED_PROVIDERS if providers is None else frozenset(providers)
    ambiguous = len(allowed - {LOCAL}) > 1 and not allowed <= SERVED_PROVIDERS
    if library.base_url and ambiguous and not settings.providers:
        raise InputError(_WHOSE_SERVER)
    return replace(library, settings=settings, providers=allowed)


def permit_models(library: Library, settings: Settings) -> None:
    """Comes before a client is built, which may download weights or use this machine's logins."""
    if library.providers is None:
        return
    named, own = name_models(settings, library.model, library.memory_model), library.settings
    for spec in named.models - own.models:
        if (provider := spec.partition(":")[0]) not in library.providers:
            raise InputError(
                f"This server does not offer {provider} models. "
                "Its owner can allow them with providers= or VIDEOLOOP_PROVIDERS."
            )
    meant, called = servers_for(own, library.base_url).keys(), servers_for(named, library.base_url).keys()
    if meant and called - meant:
        raise InputError(f"This server's base URL is for {min(meant)} models only.")
    has_choice = not meant and len(library.providers - {LOCAL}) > 1
    if has_choice and any(provider_named(name).key() for name in called):
        raise InputError(_WHOSE_SERVER)


def chosen_models(library: Library, settings: Settings, run: Run | None = None) -> tuple[Settings, Servers]:
    """Settings that name the models for good, and their servers. Those of `run` stay as they are."""
    own = library.model, library.memory_model
    known: Servers = {}
    if run:
        known = named_servers(run, run.record().servers, name_models(settings, *own), library.base_url)
    return choose_models(settings, *own, library.base_url, known)


def main_model(library: Library, settings: Settings) -> str:
    """The name of the one that will answer."""
    return model_name(library.model) if library.model else str(name_models(settings, None, None).model)


def seal_servers(run: Run, servers: Servers) -> None:
    """Records that the user has named these for this run."""
    if servers:
        write_atomically(run.path / SEAL, _seal(run, servers))


def named_servers(run: Run, stored: Servers, settings: Settings, base_url: str | None) -> Servers:
    """The `stored` servers, with `base_url` in the place of one. Refuses any that this user has not named."""
    given = servers_for(settings, base_url)
    if (run.path / SEAL).is_file() and (run.path / SEAL).read_bytes() == _seal(run, stored):
        return stored | given
    in_use = {name: stored[name] for name in settings.providers - given.keys() if name in stored}
    for name, url in in_use.items():
        provider = provider_named(name)
        is_harmless = urlsplit(url).hostname in _THIS_MACHINE and not provider.key()
        if url != provider.base_url() and not is_harmless:
            raise InputError(
                f"Run {run.id} would send your {name} key and the video's content to {url}, which was not "
                "named for it here. If you trust that server, give it as --base-url. Or name another."
            )
    return in_use | given


def _seal(run: Run, servers: Servers) -> bytes:
    """A folder keeps its inode number when it is renamed. A copy gets one that its sender cannot know."""
    sealed = repr((run.path.stat().st_ino, sorted(servers.items())))
    return hashlib.sha256(sealed.encode()).hexdigest().encode()
