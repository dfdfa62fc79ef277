"""A step's action and what it found, and the window of the latest steps."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from videoloop.media.cues import Cue
from videoloop.memory.budget import count_tokens, cut_to
from videoloop.memory.document import Meta
from videoloop.utils.text import Span, excerpt

EXCERPT_CHARACTERS = 400
# An hour of fast speech, timestamps not counted.
PAGE_CHARACTERS = 64_000
REMARK_CHARACTERS = 8000
BRIEFING = "briefing"
"""The tool of step 0, which no policy chose."""


class TranscriptPage(BaseModel):
    cues: list[Cue]
    next_start: float | None = None
    """Where the next page begins, if one follows."""
    next_skip: int = 0


class FrameNotes(BaseModel):
    """What an analyst passes to the other roles about each frame."""

    frames: list[Meta]


class SearchHit(BaseModel):
    start: float
    end: float
    time: float
    """The instant that matched best."""
    score: float
    source: Literal["picture", "speech", "text"]
    text: str
    query: str = ""
    """Which query found it, if there were several."""


class SearchResults(BaseModel):
    moments: list[SearchHit]
    """Best first, for each query in turn."""
    cues: list[Cue] = []
    """The lines of the speech that was found."""


class Occurrence(BaseModel):
    """Frames in a row that show what a scan looked for."""

    start: float
    end: float
    time: float
    """One of them, to stand for all."""
    before: float | None
    """The frame before, which does not show it. Like `after`, None if that frame was not scanned."""
    after: float | None
    note: str
    sure: bool
    """Whether the analyst was sure of any of the frames."""
    doubts: list[Span]


class ScanResults(BaseModel):
    every: float
    occurrences: list[Occurrence]
    unswept: list[Span]


ObservationData = TranscriptPage | FrameNotes | SearchResults | ScanResults
"""What a tool found. Models are shown text, and code reads this."""


class ToolCall(BaseModel):
    """An action as it is stored."""

    model_config = ConfigDict(frozen=True)

    thought: str
    tool: str
    arguments: dict[str, Any]
    meta: Meta | None = None


class Step(ToolCall):
    number: int
    observation: str
    artifact: str
    """Where the whole observation is filed."""

    def render(self) -> str:
        if self.tool == BRIEFING:
            return f"### Briefing\n{self.observation}"
        return (
            f"### Step {self.number}\n"
            f"Thought: {self.thought}\n"
            f"Action: {self.tool} {json.dumps(self.arguments, ensure_ascii=False)}\n"
            f"Observation: {self.observation}"
        )

    def within(self, page_tokens: int) -> "Step":
        """Tools keep to a page. A runaway reply, or a resume with a smaller context, can pass it."""
        observation = self.observation
        if cut_to(observation, page_tokens * 3 // 2, 2 * PAGE_CHARACTERS) != observation:
            pointer = (
                f"[Cut to fit, so you have not seen the rest. The whole observation is in {self.artifact}.]"
            )
            observation = f"{cut_to(observation, page_tokens, PAGE_CHARACTERS)}\n{pointer}"
        arguments = dict(self.arguments)
        for name, value in self.arguments.items():
            written = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            if (cut := cut_remark(written, page_tokens)) != written:
                arguments[name] = cut
        thought = cut_remark(self.thought, page_tokens)
        return self.model_copy(
            update={"thought": thought, "arguments": arguments, "observation": observation}
        )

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


def cut_remark(text: str, page_tokens: int) -> str:
    """What a later prompt can hold of the policy's own words: a thought, a question or a script."""
    return cut_to(text, page_tokens // 4, REMARK_CHARACTERS)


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
