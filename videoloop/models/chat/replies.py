"""From a prompt to a usable reply, asking again a bounded number of times."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from langchain_core.messages import AIMessage
from pydantic import BaseModel, ValidationError

from videoloop.errors import VideoLoopError, explain
from videoloop.models.chat.client import Blocked, ChatClient, Prompt
from videoloop.models.chat.tool_schemas import tool_schema
from videoloop.models.providers import model_name
from videoloop.utils.text import excerpt, well_formed

# Far deeper than any tool's schema, and far short of what would exhaust the stack.
MAX_NESTING = 20
ASKS = 4
_TRUNCATED = {"length", "max_tokens", "model_context_window_exceeded"}
_BROKEN_OFF = {"error", "incomplete"}
_FILTERED = {
    "content_filter",
    "refusal",
    "safety",
    "image_safety",
    "prohibited_content",
    "blocklist",
    "spii",
    "recitation",
}

Call = TypeVar("Call", bound=BaseModel)
Usable = TypeVar("Usable")


class NoUsableReply(VideoLoopError):
    pass


class _Unusable(Exception):
    pass


def ask_for_text(client: ChatClient, prompt: Prompt) -> str:
    def text_of(reply: AIMessage) -> str:
        if not (text := well_formed(str(reply.text)).strip()):
            raise _Unusable("it was empty")
        return text

    return _ask(client, prompt, text_of, "Reply in text.")


def ask_for_call(client: ChatClient, prompt: Prompt, tools: Mapping[str, type[Call]]) -> Call:
    return ask_for_calls(client, prompt, tools)[0]


def ask_for_calls(client: ChatClient, prompt: Prompt, tools: Mapping[str, type[Call]]) -> list[Call]:
    """One, unless the prompt `takes_several`."""
    asks = itertools.count(1)

    def calls_of(reply: AIMessage) -> list[Call]:
        # A model that insists on several calls gets its first carried out in the end.
        calls = reply.tool_calls[: 1 if next(asks) == ASKS else None]
        if reply.invalid_tool_calls:
            raise _Unusable("its arguments were not valid JSON")
        if not calls or (len(calls) > 1 and not prompt.takes_several):
            raise _Unusable(f"it held {len(calls) or 'no'} tool calls")
        return [_validated(call["name"], call["args"], tools) for call in calls]

    schemas = prompt.tools or [tool_schema(name, arguments) for name, arguments in tools.items()]
    wanted = f"Make {'a' if prompt.takes_several else 'exactly one'} tool call: {' or '.join(tools)}."
    return _ask(client, replace(prompt, tools=schemas), calls_of, wanted)


def _validated(name: str, arguments: dict[str, Any], tools: Mapping[str, type[Call]]) -> Call:
    if name not in tools:
        raise _Unusable(f"{excerpt(name, 50)!r} is not on offer")
    try:
        # Twice, because validation unpacks lists that were sent as JSON strings.
        unpacked = tools[name].model_validate(_cleaned(arguments))
        return tools[name].model_validate(_cleaned(unpacked.model_dump(exclude_unset=True, warnings=False)))
    except ValidationError as error:
        raise _Unusable(f"{name} had bad arguments ({explain(error)})") from None
    except (RecursionError, ValueError):
        raise _Unusable(f"{name} had arguments nested too deeply") from None


def _cleaned(arguments: dict[str, Any]) -> dict[str, Any]:
    level: list[Any] = [arguments]
    for _ in range(MAX_NESTING):
        containers = [value.values() if isinstance(value, dict) else value for value in level]
        level = [item for items in containers for item in items if isinstance(item, dict | list)]
    if level:
        raise RecursionError
    return well_formed(arguments)


def _ask(client: ChatClient, prompt: Prompt, read: Callable[[AIMessage], Usable], wanted: str) -> Usable:
    name, asked = model_name(client.model), prompt
    for _ in range(ASKS):
        reply = client.send(asked)
        endings = _endings(reply)
        if filtered := endings & _FILTERED:
            raise Blocked(f"{name} failed: its content filter blocked the request ({min(filtered)}).")
        try:
            # Checked first, because a call that was cut off can still parse.
            if endings & _TRUNCATED:
                raise _Unusable("it was cut off at the length limit, so be briefer")
            if endings & _BROKEN_OFF:
                raise _Unusable("the provider broke it off")
            return read(reply)
        except _Unusable as unusable:
            problem = str(unusable)
        asked = replace(
            prompt, parts=[*prompt.parts, f"Your last reply could not be used: {problem}. {wanted}"]
        )
    raise NoUsableReply(
        f"{name} gave no usable reply in {ASKS} attempts. The last one failed because {problem}."
    )


def _endings(reply: AIMessage) -> set[str]:
    """Why the reply ended, in LangChain's word and in the provider's. Not every client gives both."""
    metadata = reply.response_metadata
    if reply.additional_kwargs.get("refusal") or (metadata.get("prompt_feedback") or {}).get("block_reason"):
        return {"refusal"}
    names = ("normalized_finish_reason", "finish_reason", "stop_reason", "done_reason")
    return {str(metadata.get(name)).lower() for name in names}
