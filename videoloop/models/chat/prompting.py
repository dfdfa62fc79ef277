"""The pieces that every role's prompt is made of."""

import functools
from collections.abc import Iterable
from typing import Any

import jinja2
from pydantic import BaseModel

from videoloop.models.roles import Image, Question, option_letter
from videoloop.text import one_line

Part = str | Image

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "prompts"), undefined=jinja2.StrictUndefined, trim_blocks=True
)


@functools.cache
def instructions(name: str, **values: object) -> str:
    """Only settings go into a template. Text from users, videos and models never does."""
    return _TEMPLATES.get_template(f"{name}.md").render(values)


def tagged(tag: str, text: str) -> list[Part]:
    """Text that cannot close its own tag, or nothing if it is empty."""
    return [f"<{tag}>\n{text.replace(f'</{tag}', f'< /{tag}')}\n</{tag}>"] if text else []


def labelled(images: Iterable[Image]) -> list[Part]:
    return [part for image in images for part in (f"{image.label}:", image)]


def question_text(question: Question) -> list[Part]:
    options = [f"{option_letter(index)}. {option}" for index, option in enumerate(question.options)]
    return tagged("question", "\n".join([question.text, *options]))


@functools.cache
def tool_schema(name: str, arguments: type[BaseModel]) -> dict[str, Any]:
    """A flat schema: Gemini loses unions and references, and titles and defaults only cost tokens."""
    schema = arguments.model_json_schema()
    parameters = _flatten(schema, schema.get("$defs", {}))
    description = one_line(parameters.pop("description"))
    if "thought" in parameters["properties"]:
        parameters["required"] = ["thought", *parameters.get("required", [])]
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    }


def _flatten(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if "anyOf" in schema:  # Always a type or null.
        schema = {**schema["anyOf"][0], **schema}
    flat: dict[str, Any] = {
        key: schema[key] for key in ("type", "description", "enum", "required") if key in schema
    }
    if "items" in schema:
        flat["items"] = _flatten(schema["items"], definitions)
    if "properties" in schema:
        flat["properties"] = {name: _flatten(one, definitions) for name, one in schema["properties"].items()}
    return flat
