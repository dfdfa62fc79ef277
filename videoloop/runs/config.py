"""What belongs to a graph's owner, and so can never come from its callers' input or context."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from langchain_core.language_models import BaseChatModel
from pydantic import BaseModel

from videoloop.errors import InputError
from videoloop.models.factory import model_from_environment, name_models, servers_for
from videoloop.models.providers import GEMINI, OPENAI, checked_url, model_name, provider_named
from videoloop.runs.access import FileAccess, PathLike
from videoloop.runs.store import Home
from videoloop.settings import LOCAL, Settings

SERVED_PROVIDERS = frozenset({GEMINI, OPENAI, LOCAL})
_WHOSE_SERVER = (
    "base_url= would be sent the key of whichever provider a caller names. "
    "Allow only one provider, or name that server's model in settings=."
)


@dataclass(frozen=True)
class AppConfig:
    home: Home
    model: BaseChatModel | None = None
    memory_model: BaseChatModel | None = None
    base_url: str | None = None
    access: FileAccess = field(default_factory=FileAccess)
    allow_unsandboxed: bool = False
    providers: frozenset[str] | None = None
    """Whose models callers may name. None allows any."""
    settings: Settings = field(default_factory=Settings)
    """Defaults for a new run."""
    output_class: type[BaseModel] | None = None
    """The class that the question's schema came from."""
    subtitles_as_given: bool = False
    """A benchmark's official subtitles are not completed from the speech."""

    @classmethod
    def configured(
        cls,
        *,
        home: PathLike | None = None,
        model: BaseChatModel | None = None,
        memory_model: BaseChatModel | None = None,
        base_url: str | None = None,
        folders: Sequence[PathLike] | None = None,
        allow_unsandboxed: bool = False,
        allow_urls: bool = False,
    ) -> "AppConfig":
        """Arguments first, then the environment."""
        if isinstance(model, str) or isinstance(memory_model, str):
            raise InputError(
                "model= takes a LangChain chat model. Give a model's name as Settings(model=...)."
            )
        return cls(
            home=Home.at(home),
            model=model,
            memory_model=memory_model,
            base_url=checked_url(base_url) if base_url else None,
            access=FileAccess.configured(folders, allow_urls),
            allow_unsandboxed=allow_unsandboxed or os.environ.get("VIDEOLOOP_ALLOW_UNSANDBOXED") == "1",
        )

    @property
    def own_models(self) -> list[str]:
        return [name for name in ("model", "memory_model") if getattr(self, name) is not None]

    def main_model(self, settings: Settings) -> str:
        return model_name(self.model) if self.model else str(settings.model)

    def serving(self, settings: Settings, providers: Sequence[str] | None) -> "AppConfig":
        """For a graph, whose callers may be strangers."""
        if isinstance(providers, str):
            raise InputError("providers= takes a list of providers' names.")
        if providers is None and (listed := os.environ.get("VIDEOLOOP_PROVIDERS")):
            providers = listed.replace(",", " ").split()
        if not settings.model and (default := model_from_environment()):
            settings = settings.overridden_by(Settings(model=default))
        allowed = SERVED_PROVIDERS if providers is None else frozenset(providers)
        ambiguous = len(allowed - {LOCAL}) > 1 and not allowed <= SERVED_PROVIDERS
        if self.base_url and ambiguous and not settings.providers:
            raise InputError(_WHOSE_SERVER)
        return replace(self, settings=settings, providers=allowed)

    def permit_models(self, settings: Settings) -> None:
        """Comes before a client is built, which may download weights or use this machine's logins."""
        if self.providers is None:
            return
        named, own = name_models(settings, self.model, self.memory_model), self.settings
        for spec in {named.model, named.memory_model} - {own.model, own.memory_model}:
            if spec and (provider := spec.partition(":")[0]) not in self.providers:
                raise InputError(
                    f"This server does not offer {provider} models. "
                    "Its owner can allow them with providers= or VIDEOLOOP_PROVIDERS."
                )
        meant, called = servers_for(own, self.base_url).keys(), servers_for(named, self.base_url).keys()
        if meant and called - meant:
            raise InputError(f"This server's base URL is for {min(meant)} models only.")
        has_choice = not meant and len(self.providers - {LOCAL}) > 1
        if has_choice and any(provider_named(name).key() for name in called):
            raise InputError(_WHOSE_SERVER)
