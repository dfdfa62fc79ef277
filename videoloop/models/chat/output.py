"""The caller's schema as the `output` argument of a tool.

Gemini's client garbles unions, tuples, free keys and recursion, and its models keep to what it sends. So
the argument has the schema's outline where that survives, and is otherwise a string of JSON. Either way
the prompt holds the whole schema.
"""

from collections.abc import Iterator
from typing import Any

from videoloop.schema import Json, OutputSchema

MAX_DEPTH = 8
MAX_PARTS = 300
_SCALARS = ("string", "number", "integer", "boolean")


class _NoOutline(Exception):
    pass


def with_output(tool: Json, schema: OutputSchema) -> Json:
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
