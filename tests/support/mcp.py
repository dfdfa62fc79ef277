"""The SDK's client, on the installed server or on one in this process."""

import asyncio
import os

from mcp import Client, StdioServerParameters

from support.chat_model import ScriptedModel
from support.process import BIN
from videoloop.integrations.mcp import Server
from videoloop.integrations.service import Service, for_agents


def installed(*arguments):
    command = str(BIN / "videoloop")
    return Client(
        StdioServerParameters(command=command, args=["mcp", *map(str, arguments)], env=dict(os.environ))
    )


def in_process(folder, script=None, allow_urls=False, settings=None, **options):
    model = script and ScriptedModel(script=script)
    library = for_agents([folder], allow_urls, settings, model=model, **options)
    return Client(Server(Service(library)))


def call(client, tool, **arguments):
    async def once():
        async with client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(once())
