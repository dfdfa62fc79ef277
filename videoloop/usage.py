"""Calls, tokens, seconds and dollars, by role."""

import functools
from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel, ConfigDict

Role = Literal["policy", "analyst", "orchestrator", "checker"]


class Spend(BaseModel):
    """What some model calls took."""

    model_config = ConfigDict(frozen=True)

    calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    """The part of the input that the provider served from its cache."""
    output_tokens: int = 0
    reasoning_tokens: int = 0
    """The part of the output spent on thinking."""
    images: int = 0
    seconds: float = 0
    cost: float | None = 0
    """US dollars. None when a model's price is not known."""
    estimated: bool = False
    """Whether some tokens were counted here, because the server reported none."""

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            reasoning_tokens=self.reasoning_tokens + other.reasoning_tokens,
            images=self.images + other.images,
            seconds=round(self.seconds + other.seconds, 3),
            cost=None if self.cost is None or other.cost is None else round(self.cost + other.cost, 8),
            estimated=self.estimated or other.estimated,
        )


Meter = Callable[[Role, Spend], None]
"""Told of every model call as soon as it returns."""


class Usage(Spend):
    """A run's totals. Its `seconds` are all the time worked, tools included and interruptions not."""

    roles: dict[Role, Spend] = {}

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def with_call(self, role: Role, call: Spend) -> "Usage":
        roles = {**self.roles, role: self.roles.get(role, Spend()) + call}
        total = functools.reduce(Spend.__add__, roles.values())
        return Usage(**total.model_dump(exclude={"seconds"}), seconds=self.seconds, roles=roles)

    def at(self, seconds: float) -> "Usage":
        return self.model_copy(update={"seconds": round(seconds, 3)})
