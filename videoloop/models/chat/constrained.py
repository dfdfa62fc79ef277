"""A tool call as one JSON object, which a local server holds to a schema token by token.

The model is never shown that schema, so its instructions describe the tools.
"""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence

from langchain_core.messages import AIMessage
from langchain_core.messages.tool import tool_call

from videoloop.schema import Json


def reply_schema(tools: Sequence[Json]) -> Json:
    forms = [form for tool in tools for form in _forms(tool["function"])]
    return forms[0] if len(forms) == 1 else {"anyOf": forms}


def _forms(function: Json) -> Iterator[Json]:
    """The thought comes before the tool, so that it can lead to the choice."""
    arguments, required = function["parameters"]["properties"], function["parameters"].get("required", [])
    thought = {name: one for name, one in arguments.items() if name == "thought"}
    properties = thought | {"tool": {"enum": [function["name"]]}} | arguments
    if "output" not in arguments:
        yield _closed({"type": "object", "properties": properties, "required": ["tool", *required]})
        return
    # `output` is required exactly when the answer is found.
    for found in (True, False):
        kept = {name: one for name, one in properties.items() if found or name != "output"}
        needed = {"tool", "found", "output", *required}
        yield _closed(
            {"type": "object", "properties": kept | {"found": {"enum": [found]}}, "required": needed}
        )


def _closed(schema: Json) -> Json:
    closed = {key: value for key, value in schema.items() if key not in ("description", "default")}
    if "items" in schema:
        closed["items"] = _closed(schema["items"])
    if properties := schema.get("properties"):
        closed["properties"] = {name: _closed(one) for name, one in properties.items()}
        closed["required"] = [name for name in properties if name in schema.get("required", [])]
        closed["additionalProperties"] = False
    return closed


def describe_tools(tools: Sequence[Json]) -> str:
    lines = [
        "A tool call is one JSON object, with the tool's name as `tool`. Reply with that alone. The tools:"
    ]
    for function in (tool["function"] for tool in tools):
        lines += ["", f"{function['name']}: {function['description']}", *_fields(function["parameters"], "")]
    return "\n".join(lines)


def _fields(schema: Json, indent: str) -> Iterator[str]:
    for name, field in schema.get("properties", {}).items():
        kind = " or ".join(map(str, field.get("enum", []))) or field.get("type")
        optional = "" if name in schema.get("required", []) else ", optional"
        yield f"{indent}- {name} ({kind}{optional}) {field.get('description', '')}".rstrip()
        yield from _fields(field.get("items", field), f"{indent}  ")


def as_tool_call(reply: AIMessage) -> AIMessage:
    """A server that ignores the schema may put the object in a code block, or after the model's thinking."""
    text = re.sub(r"^\s*(<think>.*?</think>)?\s*(```(json)?)?|```\s*$", "", str(reply.text), flags=re.DOTALL)
    with contextlib.suppress(ValueError, RecursionError):
        arguments = json.loads(text, strict=False)
        if isinstance(arguments, dict) and isinstance(name := arguments.pop("tool", None), str):
            calls = [tool_call(name=name, args=arguments, id=None)]
            return reply.model_copy(update={"content": "", "tool_calls": calls})
    return reply
