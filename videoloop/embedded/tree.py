"""Prompts to score, merged where they begin alike, so that what they share is read once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_ROOT = -1


class Probe(NamedTuple):
    """The model is asked `prompt` and has begun with `opening`. How likely is `reply` to follow?"""

    prompt: str
    reply: str
    opening: str = ""


class TokenTree:
    def __init__(self) -> None:
        self.tokens: list[int] = []
        self._nodes: dict[tuple[int, int], int] = {}

    def add(self, sequence: Sequence[int]) -> list[int]:
        """The node of each token."""
        path = [_ROOT]
        for token in sequence:
            if (path[-1], token) not in self._nodes:
                self._nodes[path[-1], token] = len(self.tokens)
                self.tokens.append(token)
            path.append(self._nodes[path[-1], token])
        return path[1:]

    def ancestry(self) -> NDArray[np.bool_]:
        """Row i marks node i and all that comes before it in its own sequence."""
        marks = np.eye(len(self.tokens), dtype=np.bool_)
        for (parent, _), node in self._nodes.items():
            if parent != _ROOT:
                marks[node] |= marks[parent]
        return marks
