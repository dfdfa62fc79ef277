"""An app's own LangChain chat model, played by a script."""

import base64
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from support.script import Sent


class ScriptedModel(BaseChatModel):
    script: Any

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, *, tool_choice=None, **options):
        return self.bind(tools=tools)

    def _generate(self, messages, stop=None, run_manager=None, tools=(), **options):
        system, user = messages
        offered = {tool["function"]["name"]: tool["function"] for tool in tools}
        reply = self.script(Sent(system.content, openai_parts(user.content), offered))
        calls = [{"name": name, "args": arguments, "id": None} for name, arguments in reply.calls]
        usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
        message = AIMessage(reply.text, tool_calls=calls, usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=message)])


def openai_parts(content):
    return [
        block["text"] if "text" in block else base64.b64decode(block["image_url"]["url"].partition(",")[2])
        for block in content
    ]
