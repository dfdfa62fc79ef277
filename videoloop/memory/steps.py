"""The window: the latest thought-action-observation triples."""

import json
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict

from videoloop.memory.tokens import count_tokens
from videoloop.text import excerpt

EXCERPT_CHARACTERS = 400


class Step(BaseModel):
    model_config = ConfigDict(frozen=True)

    number: int
    thought: str
    tool: str
    arguments: dict[str, Any]
    observation: str
    artifact: str
    """Where the whole observation is filed."""

    def render(self) -> str:
        return (
            f"### Step {self.number}\n"
            f"Thought: {self.thought}\n"
            f"Action: {self.tool} {json.dumps(self.arguments, ensure_ascii=False)}\n"
            f"Observation: {self.observation}"
        )

    def within(self, page_tokens: int) -> "Step":
        """Tools keep to about a page. A runaway reply, or a resume with a smaller context, can pass it."""
        if (
            page_tokens >= len(self.observation.encode())
            or (tokens := count_tokens(self.observation)) <= 1.5 * page_tokens
        ):
            return self
        start = excerpt(self.observation, len(self.observation) * page_tokens // tokens)
        pointer = f"[Cut to fit, so you have not seen the rest. The whole observation is in {self.artifact}.]"
        return self.model_copy(update={"observation": f"{start}\n{pointer}"})

    def shrunk(self) -> "Step":
        pointer = f"\n[Shortened. The whole observation is in {self.artifact}.]"
        observation = self.observation
        if len(observation) > EXCERPT_CHARACTERS + len(pointer):
            observation = excerpt(observation, EXCERPT_CHARACTERS) + pointer
        arguments = {
            name: excerpt(value, EXCERPT_CHARACTERS) if isinstance(value, str) else value
            for name, value in self.arguments.items()
        }
        thought = excerpt(self.thought, EXCERPT_CHARACTERS)
        return self.model_copy(
            update={"thought": thought, "arguments": arguments, "observation": observation}
        )


def fit_window(steps: Sequence[Step], max_tokens: int) -> list[Step]:
    """Shrink the oldest steps, then drop them, until the rest fit. The newest always stays whole."""
    window = list(steps)
    sizes = [count_tokens(step.render()) for step in window]
    for place in range(len(window) - 1):
        if sum(sizes) <= max_tokens:
            break
        window[place] = window[place].shrunk()
        sizes[place] = count_tokens(window[place].render())
    while sum(sizes[:-1]) > max_tokens:
        del window[0], sizes[0]
    return window
