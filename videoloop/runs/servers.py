"""The servers that a stored run may call. A run can come from anyone, and its server is sent the key."""

import hashlib
from urllib.parse import urlsplit

from videoloop.errors import InputError
from videoloop.models.factory import servers_for
from videoloop.models.providers import Servers, provider_named
from videoloop.runs.store import Run
from videoloop.settings import Settings
from videoloop.utils.files import write_atomically

SEAL = "servers.seal"
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def seal_servers(run: Run, servers: Servers) -> None:
    """Records that the user has named these for this run."""
    if servers:
        write_atomically(run.path / SEAL, _seal(run, servers))


def named_servers(run: Run, settings: Settings, base_url: str | None) -> Servers:
    """The run's servers, with `base_url` in the place of one. Refuses any that this user has not named."""
    stored, given = run.record().servers, servers_for(settings, base_url)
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
    return (
        hashlib.sha256(repr((run.path.stat().st_ino, sorted(servers.items()))).encode()).hexdigest().encode()
    )
