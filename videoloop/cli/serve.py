"""The commands that serve a library: to a browser, and to MCP clients."""

import importlib.util
import threading
import webbrowser
from typing import Any

import click

from videoloop.cli import flags
from videoloop.cli.failures import print_json
from videoloop.errors import InputError


@click.command()
@click.argument("folders", metavar="[FOLDER]...", nargs=-1)
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="Default: 8642, or any if in use.")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@click.option(
    "--max-upload",
    type=click.FloatRange(0, 10**6, min_open=True),
    default=20,
    metavar="GB",
    help="The largest file that can be added. Default: 20.",
)
@flags.with_flags(flags.as_json, *flags.OWNER, *flags.SETTINGS, *flags.PAUSES, *flags.SETTINGS_OF_A_NEW_RUN)
def serve(
    folders: tuple[str, ...],
    port: int | None,
    no_browser: bool,
    max_upload: float,
    as_json: bool,
    base_url: str | None,
    allow_unsandboxed: bool,
    **given: Any,
) -> None:
    """Open a page to watch, search and ask about the videos in some folders.

    \b
    videoloop serve ~/Videos
    videoloop serve lectures/ --max-cost 0.50
    """
    if not all(map(importlib.util.find_spec, ("starlette", "uvicorn"))):
        raise InputError('The page needs the `web` extra. Run: pip install ".[web]"')
    from videoloop.web import server
    from videoloop.web.catalog import Catalog

    def announce(url: str) -> None:
        if as_json:
            print_json({"url": url})
        else:
            click.echo(url)
        click.echo("Open that address in a browser, and keep it to yourself. Ctrl-C stops.", err=True)
        if not no_browser:  # Some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    catalog = Catalog.configured(folders, flags.settings_from(given), base_url, allow_unsandboxed)
    server.serve(catalog, port, round(max_upload * 10**9), announce)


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
    from videoloop.integrations.mcp import Server
    from videoloop.integrations.service import Service, for_agents
    from videoloop.media.video.cache import in_use

    settings = flags.settings_from(given)
    service = Service(
        for_agents(folders, allow_urls, settings, base_url=base_url, allow_unsandboxed=allow_unsandboxed)
    )
    with in_use(service.library.home.cache, "mcp"):
        Server(service).run("stdio")
        service.finish()
