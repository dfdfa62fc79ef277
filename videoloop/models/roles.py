"""The three roles, and all that each is allowed to know.

A role keeps nothing between calls that changes its decisions, so any process can take over a run.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from videoloop.media.cues import Cue
from videoloop.memory.document import Memory
from videoloop.memory.steps import ObservationData, Step
from videoloop.tools.answer import ANSWER
from videoloop.tools.base import Action, Analyst, Footage, Image, Question, Tool
from videoloop.utils.text import Span

DataOf = Callable[[Step], ObservationData | None]
"""Loads a step's observation as data."""


@dataclass(frozen=True)
class PolicyInput:
    """What the policy decides from."""

    question: Question
    duration: float
    has_picture: bool
    has_words: bool
    """Whether there are subtitles or an audio track."""
    memory: Memory | None
    """None in the modes that have no orchestrator."""
    frames: Sequence[Image]
    """Memory's keyframes and, at step 1, the briefing's sheets. In native mode, the uniform frames."""
    window: Sequence[Step]
    steps_taken: int
    max_steps: int
    tools: Sequence[Tool[Any]]
    """Those on offer."""
    withheld: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By tool, the arguments that are not."""
    has_speakers: bool = False
    footage: Footage | None = None
    """In native mode, the video itself in place of frames."""
    transcript: str = ""
    """In native mode, or when the settings pin it."""
    cues: Sequence[Cue] = ()
    """The same words, as data."""
    data_of: DataOf = lambda step: None
    notice: str = ""
    """Why the answer is forced or was refused, or how much of a limit is spent."""

    @property
    def bounds(self) -> Span:
        return self.question.bounds or (0.0, self.duration)

    @property
    def must_answer(self) -> bool:
        return list(self.tools) == [ANSWER]


class Archive(Protocol):
    """The run's filesystem, as far as the current checkpoint knows it."""

    def search(self, query: str) -> str: ...

    def read(self, path: str, offset: int) -> str: ...


@dataclass(frozen=True)
class OrchestratorInput:
    """What the orchestrator edits memory from."""

    question: Question
    memory: Memory
    max_tokens: int
    step: Step
    frames: Sequence[Image]
    """The analyst's most telling frames, and then the briefing's sheets."""
    briefing: Step | None = None
    """It comes with step 1, so that it outlasts the window."""
    data_of: DataOf = lambda step: None
    manifest: str = ""
    matches: str = ""
    archive: Archive | None = None
    """None, like an empty manifest and matches, in no-filesystem mode."""
    rejected: Sequence[str] = ()
    """Set when the call is to repair these edits."""
    excess: str = ""
    """Set when the call is to compact memory: which cap is passed, and by how much."""


@dataclass(frozen=True)
class Turn:
    """One reply of the policy."""

    actions: Sequence[Action]
    """They run as successive steps."""
    had_frames: bool = True
    had_words: bool = True
    """False if the provider would not show them."""


class Policy(Protocol):
    def decide(self, given: PolicyInput, /) -> Action: ...

    def turn(self, given: PolicyInput, /) -> Turn: ...


class Orchestrator(Protocol):
    def revise(self, given: OrchestratorInput, /) -> Sequence[object]:
        """Edits, as `Edit` objects or as unchecked JSON."""
        ...


@dataclass(frozen=True)
class Roles:
    policy: Policy
    analyst: Analyst
    orchestrator: Orchestrator
