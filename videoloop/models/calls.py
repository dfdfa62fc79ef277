"""One model call as a person would read it, for runs that keep their prompts."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel


class ShownImage(BaseModel):
    image: str
    """Its path in the run folder. The embedded model knows only a hash of its content."""

    def __str__(self) -> str:
        return f"[image {self.image}]"


class ShownFootage(BaseModel):
    footage: str
    """A clip's path in the run folder, or the path of the file that was uploaded."""
    start: float
    end: float
    fps: float | None

    def __str__(self) -> str:
        return f"[footage {self.footage}]"


class ModelCall(BaseModel):
    model: str
    system: str = ""
    prompt: list[str | ShownImage | ShownFootage]
    tools: list[dict[str, Any]] = []
    reply: str = ""
    tool_calls: list[dict[str, Any]] = []
    error: str | None = None


Keep = Callable[[ModelCall], None]
