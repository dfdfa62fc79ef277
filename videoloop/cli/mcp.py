"""The command that serves VideoLoop to MCP clients."""

import importlib.util
from typing import Any

import click

from videoloop.cli import flags
from videoloop.errors import InputError


@click.command()
@click.option(
    "--folder", "folders", multiple=True, required=True, metavar="DIR", help="May be read. Repeat for more."
)
@click.option("--allow-urls", is_flag=True, help="Let clients fetch whatever this machine can reach.")
@flags.with_flags(*flags.OWNER, *flags.SETTINGS, *flags.SETTINGS_OF_A_NEW_RUN)
def mcp(
    folders: tuple[str, ...], allow_urls: bool, base_url: str | None, allow_unsandboxed: bool, **given: Any
) -> None:
    """Serve the videos in some folders to an MCP client, over stdio.

    \b
    videoloop mcp --folder ~/Videos --max-cost 0.50
    """
    if importlib.util.find_spec("mcp") is None:
        raise InputError('The server needs the MCP SDK. Run: pip install ".[mcp]"')
    from videoloop.integrations.server import Server
    from videoloop.integrations.service import Service, for_agents
    from videoloop.media.video.cache import in_use

    settings = flags.settings_from(given)
    service = Service(
        for_agents(folders, allow_urls, settings, base_url=base_url, allow_unsandboxed=allow_unsandboxed)
    )
    with in_use(service.library.home.cache, "mcp"):
        Server(service).run("stdio")
        service.finish()
