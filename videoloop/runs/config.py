"""What belongs to a graph's owner, and so can never come from its callers' input or context."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from langchain_core.language_models import BaseChatModel

from videoloop.errors import InputError
from videoloop.events import Listener, Working
from videoloop.media.download.fetch import download, is_url, public_url
from videoloop.models.factory import name_models, servers_for
from videoloop.models.providers import GEMINI, OPENAI, checked_url
from videoloop.runs.store import Home, Run
from videoloop.settings import LOCAL, Settings
from videoloop.usage import Spend
from videoloop.utils.text import well_formed

PathLike = str | os.PathLike[str]

SERVED_PROVIDERS = frozenset({GEMINI, OPENAI, LOCAL})


@dataclass(frozen=True)
class Host:
    home: Home
    model: BaseChatModel | None = None
    memory_model: BaseChatModel | None = None
    base_url: str | None = None
    folders: Sequence[Path] | None = None
    """Where callers' files may be. None allows any."""
    allow_unsandboxed: bool = False
    allow_urls: bool = False
    providers: frozenset[str] | None = None
    """Whose models callers may name. None allows any."""
    settings: Settings = field(default_factory=Settings)
    """Defaults for a new run."""
    run: Run | None = None
    """Set by `ask` and `resume`, which open the run and hold its lock themselves."""
    listen: Listener = lambda event: None
    before_request: Callable[[bool], None] = lambda has_paid: None
    """May wait, to keep a batch under its rate limit. It is told whether the node has paid for a call yet."""
    after_call: Callable[[Spend], None] = lambda spend: None
    raise_if_stopped: Callable[[], None] = lambda: None
    """Ends a wait for a busy provider when the run's batch has been stopped."""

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
    ) -> "Host":
        """Arguments first, then the environment."""
        if isinstance(model, str) or isinstance(memory_model, str):
            raise InputError(
                "model= takes a LangChain chat model. Give a model's name as Settings(model=...)."
            )
        if isinstance(folders, str | os.PathLike):
            raise InputError("folders= takes a list of folders.")
        if folders is None and (listed := os.environ.get("VIDEOLOOP_FOLDERS")):
            folders = [folder for folder in listed.split(os.pathsep) if folder]
        return cls(
            home=Home.at(home),
            model=model,
            memory_model=memory_model,
            base_url=checked_url(base_url) if base_url else None,
            folders=None if folders is None else [Path(folder).expanduser().resolve() for folder in folders],
            allow_unsandboxed=allow_unsandboxed or os.environ.get("VIDEOLOOP_ALLOW_UNSANDBOXED") == "1",
            allow_urls=allow_urls or os.environ.get("VIDEOLOOP_ALLOW_URLS") == "1",
        )

    @property
    def own_models(self) -> list[str]:
        return [name for name in ("model", "memory_model") if getattr(self, name) is not None]

    def serving(self, settings: Settings, providers: Sequence[str] | None) -> "Host":
        """For a graph, whose callers may be strangers."""
        if isinstance(providers, str):
            raise InputError("providers= takes a list of providers' names.")
        if providers is None and (listed := os.environ.get("VIDEOLOOP_PROVIDERS")):
            providers = listed.replace(",", " ").split()
        allowed = SERVED_PROVIDERS if providers is None else frozenset(providers)
        ambiguous = len(allowed - {LOCAL}) > 1 and not allowed <= SERVED_PROVIDERS
        if self.base_url and ambiguous and not settings.providers:
            raise InputError(
                "base_url= would be sent the key of whichever provider a caller names. "
                "Allow only one provider, or name that server's model in settings=."
            )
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
        meant = servers_for(own, self.base_url).keys()
        if meant and servers_for(named, self.base_url).keys() - meant:
            raise InputError(f"This server's base URL is for {min(meant)} models only.")

    def permitted(self, given: PathLike) -> Path:
        """Links are followed before the check, which comes before anything reveals whether a file exists."""
        if is_url(os.fspath(given)):
            raise InputError(f"{public_url(os.fspath(given))} is a URL, and this must be a file.")
        path = Path(os.path.expanduser(given)).absolute()  # noqa: PTH111  (Path's version raises on ~name)
        if "\0" in str(path) or well_formed(str(path)) != str(path):
            raise InputError(f"The path {well_formed(str(path))!r} is not valid UTF-8 text. Rename the file.")
        real = Path(os.path.realpath(path))
        if self.folders is not None and not any(real.is_relative_to(folder) for folder in self.folders):
            raise InputError(f"{given} is outside the folders that this server may read.")
        return path

    def video_file(self, given: PathLike, language: str | None) -> Path:
        """A permitted path, or the download of a URL."""
        if not is_url(url := os.fspath(given)):
            return self.permitted(given)
        if not self.allow_urls:
            raise InputError(
                "This server does not fetch URLs. "
                "Its owner can allow them with allow_urls=True or VIDEOLOOP_ALLOW_URLS=1."
            )
        return download(url, self.home.cache, language=language, progress=self.progress)

    def permitted_run(self, run_id: str) -> Run:
        """A run that is out of bounds is refused like one that does not exist."""
        run = self.home.run(run_id)
        if self.folders is None:
            return run
        try:
            record = run.record()
            if not (record.url and self.allow_urls):
                self.permitted(record.video)
        except InputError:
            raise InputError(
                f"There is no run {run_id!r} in the folders that this server may read."
            ) from None
        return run

    def progress(self, activity: str, fraction: float) -> None:
        self.listen(Working(activity, fraction))
