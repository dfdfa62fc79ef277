"""One model call as a person would read it, for runs that keep their prompts."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel


class ShownImage(BaseModel):
    image: str
    """Its path in the run folder. The embedded model knows only a hash of its content."""


class ModelCall(BaseModel):
    model: str
    system: str = ""
    prompt: list[str | ShownImage]
    tools: list[dict[str, Any]] = []
    reply: str = ""
    tool_calls: list[dict[str, Any]] = []
    error: str | None = None


Keep = Callable[[ModelCall], None]
