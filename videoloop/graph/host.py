"""What belongs to a graph's owner, and so can never come from its callers' input or context."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel

from videoloop.errors import InputError
from videoloop.events import Event
from videoloop.runs import Home, Run

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Host:
    home: Home
    model: BaseChatModel | None = None
    memory_model: BaseChatModel | None = None
    base_url: str | None = None
    folders: Sequence[Path] | None = None
    """Where callers' files may be. None allows any."""
    allow_unsandboxed: bool = False
    run: Run | None = None
    """Set by `ask` and `resume`, which open the run and hold its lock themselves."""
    listen: Callable[[Event], None] = lambda event: None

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
            base_url=_checked_url(base_url or os.environ.get("VIDEOLOOP_BASE_URL") or None),
            folders=None if folders is None else [Path(folder).expanduser().resolve() for folder in folders],
            allow_unsandboxed=allow_unsandboxed or os.environ.get("VIDEOLOOP_ALLOW_UNSANDBOXED") == "1",
        )

    def permitted(self, given: PathLike) -> Path:
        """Links are followed before the check, which comes before anything reveals whether a file exists."""
        path = Path(os.path.expanduser(given)).absolute()  # noqa: PTH111  (Path's version raises on ~name)
        if "\0" in str(path):
            raise InputError("A file name cannot hold a null character.")
        real = Path(os.path.realpath(path))
        if self.folders is not None and not any(real.is_relative_to(folder) for folder in self.folders):
            raise InputError(f"{given} is outside the folders that this server may read.")
        return path


def _checked_url(url: str | None) -> str | None:
    if url is None:
        return None
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise InputError("The base URL must start with http:// or https://, as in http://localhost:11434/v1.")
    if "@" in parts.netloc or parts.query:
        raise InputError("The base URL is stored with the run, so it cannot hold a password or a query.")
    return url
