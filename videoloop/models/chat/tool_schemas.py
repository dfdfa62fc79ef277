"""Tools as schemas that models keep to: flat ones for a provider, and one for a local server's reply."""

import contextlib
import functools
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.messages.tool import tool_call
from pydantic import BaseModel

from videoloop.schema import Json, OutputSchema
from videoloop.utils.text import one_line

MAX_DEPTH = 8
MAX_PARTS = 300
_SCALARS = ("string", "number", "integer", "boolean")


class _NoOutline(Exception):
    pass


@functools.cache
def tool_schema(
    name: str, arguments: type[BaseModel], withheld: frozenset[str] = frozenset(), description: str = ""
) -> Json:
    """A flat schema: Gemini loses unions and references, and titles and defaults only cost tokens."""
    schema = arguments.model_json_schema()
    parameters = _flatten(schema, schema.get("$defs", {}))
    docstring = one_line(parameters.pop("description"))
    parameters["properties"] = {
        key: one for key, one in parameters["properties"].items() if key not in withheld
    }
    if "thought" in parameters["properties"]:
        parameters["required"] = ["thought", *parameters.get("required", [])]
    return function_tool(name, description or docstring, parameters)


def function_tool(name: str, description: str, parameters: Json) -> Json:
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


def _flatten(schema: Json, definitions: Json) -> Json:
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if "anyOf" in schema:  # Always a type or null.
        schema = {**schema["anyOf"][0], **schema}
    flat: Json = {key: schema[key] for key in ("type", "description", "enum", "required") if key in schema}
    if "items" in schema:
        flat["items"] = _flatten(schema["items"], definitions)
    if "properties" in schema:
        flat["properties"] = {name: _flatten(one, definitions) for name, one in schema["properties"].items()}
    return flat


def with_output(tool: Json, schema: OutputSchema) -> Json:
    """The caller's schema as the tool's `output` argument.

    Gemini's client garbles unions, tuples, free keys and recursion, and its models keep to what it sends. So
    the argument has the schema's outline where that survives, and is otherwise a string of JSON. Either way
    the prompt holds the whole schema.
    """
    described = "Required unless found is false. The answer, in the shape of <output_schema>"
    try:
        argument = _outline(schema.json, schema.json, iter(range(MAX_PARTS))) | {
            "description": f"{described}."
        }
    except _NoOutline:
        argument = {"type": "string", "description": f"{described}, as a string of JSON."}
    function, parameters = tool["function"], tool["function"]["parameters"]
    parameters = parameters | {"properties": parameters["properties"] | {"output": argument}}
    return tool | {"function": function | {"parameters": parameters}}


def _outline(part: Any, root: Json, parts: Iterator[int], depth: int = 0) -> Json:
    part = _resolved(part, root)
    if depth > MAX_DEPTH or next(parts, None) is None or part.keys() & {"anyOf", "oneOf", "allOf", "$ref"}:
        raise _NoOutline
    outline, values = {"type": part.get("type")}, part.get("enum", [])
    if values and all(isinstance(value, str) and value for value in values):
        return {"type": "string", "enum": values}
    if outline["type"] in _SCALARS:
        return outline
    if outline["type"] == "array" and "prefixItems" not in part:
        return outline | {"items": _outline(part.get("items"), root, parts, depth + 1)}
    required, known = part.get("required", []), part.get("properties", {})
    free_keys = part.get("additionalProperties") or "patternProperties" in part or set(required) - set(known)
    if outline["type"] != "object" or not known or free_keys:
        raise _NoOutline
    # The client loses null too. So such a property is optional here, and is null when it is left out.
    nullable = {name: _without_null(_resolved(given, root)) for name, given in known.items()}
    properties, required = {}, [name for name in required if not nullable[name]]
    for name, given in known.items():
        inner = _outline(nullable[name] or given, root, parts, depth + 1)
        # Gemini's client takes any property without a default for required.
        properties[name] = inner if name in required else inner | {"default": None}
    return outline | {"properties": properties, "required": required}


def _resolved(part: Any, root: Json) -> Json:
    if isinstance(part, dict) and isinstance(reference := part.get("$ref"), str):
        holder, _, name = reference.removeprefix("#/").partition("/")
        part = root.get(holder, {}).get(name) if holder in ("$defs", "definitions") else None
    if not isinstance(part, dict):
        raise _NoOutline
    return part


def _without_null(part: Json) -> Json | None:
    """The other half of "this, or null", however that is written."""
    kinds = part.get("type")
    either = [part | {"type": kind} for kind in kinds] if isinstance(kinds, list) else part.get("anyOf", [])
    others: list[Json] = [one for one in either if isinstance(one, dict) and one.get("type") != "null"]
    return others[0] if len(either) == 2 and len(others) == 1 else None


def reply_schema(tools: Sequence[Json]) -> Json:
    """A tool call as one JSON object, which a local server holds to this token by token."""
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
    """For the instructions, since the model is never shown the `reply_schema`."""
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
