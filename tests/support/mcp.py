"""The SDK's client, on the installed server or on one in this process."""

import asyncio
import os

from mcp import Client, StdioServerParameters

from support.chat_model import ScriptedModel
from support.process import BIN
from videoloop import Settings
from videoloop.integrations.library import Library
from videoloop.integrations.server import Server
from videoloop.integrations.service import Service


def installed(*arguments):
    command = str(BIN / "videoloop")
    return Client(
        StdioServerParameters(command=command, args=["mcp", *map(str, arguments)], env=dict(os.environ))
    )


def in_process(folder, script=None, allow_urls=False, settings=None):
    library = Library.configured([folder], allow_urls, model=script and ScriptedModel(script=script))
    return Client(Server(Service(library, settings or Settings())))


def call(client, tool, **arguments):
    async def once():
        async with client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(once())
