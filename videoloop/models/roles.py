"""The three roles, and all that each is allowed to know.

A role keeps nothing between calls that changes its decisions, so any process can take over a run.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from videoloop.media.cues import Cue
from videoloop.media.frames.shots import ShotIndex
from videoloop.memory.document import Memory
from videoloop.memory.steps import Step
from videoloop.models.actions import Action
from videoloop.result import Exchange
from videoloop.settings import Detail

MAX_TELLING_FRAMES = 3


@dataclass(frozen=True)
class Image:
    jpeg: bytes
    path: str
    """Its place among the run's artifacts, which is also how an edit pins it."""
    label: str
    time: float | None = None


@dataclass(frozen=True)
class Question:
    text: str
    given_options: Sequence[str] = ()
    images: Sequence[Image] = ()
    earlier: Sequence[Exchange] = ()
    """The questions that this one follows, oldest first. Memory marks their entries (Q1), (Q2) and so on."""
    hints: Sequence[str] = ()
    """What the person who asked has said at pauses."""

    @property
    def options(self) -> Sequence[str]:
        """For a model, which is shown each after its letter."""
        return without_letters(self.given_options)


def option_letter(index: int) -> str:
    """A to Z, then AA, AB and so on."""
    rest, last = divmod(index, 26)
    return (option_letter(rest - 1) if rest else "") + chr(ord("A") + last)


def without_letters(options: Sequence[str]) -> Sequence[str]:
    """For showing options after their letters. `A. Red`, `B. Green` then read just as they were given."""
    bare = [option.removeprefix(f"{option_letter(index)}. ") for index, option in enumerate(options)]
    return options if any(map(str.__eq__, bare, options)) else bare


def lettered(choice: str | None, answer: str) -> str:
    """An answer after its letter, unless it begins with that already."""
    return f"{choice}. {answer.removeprefix(f'{choice}. ')}" if choice else answer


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
    """Memory's keyframes, or in native mode the uniform frames."""
    window: Sequence[Step]
    steps_taken: int
    max_steps: int
    tools: Sequence[str]
    """The actions on offer. Only `answer` when the answer is forced."""
    transcript: str = ""
    """In native mode, or when the settings pin it."""
    notice: str = ""
    """Why the answer is forced or was refused, or how much of a limit is spent."""
    shots: Callable[[], ShotIndex] | None = None
    """The video's shot index, in which the embedded policy finds a scene's repeats."""


@dataclass(frozen=True)
class AnalystInput:
    """What the analyst is asked."""

    question: str
    frames: Sequence[Image]
    speech: Sequence[Cue]
    detail: Detail
    question_images: Sequence[Image] = ()


@dataclass(frozen=True)
class Analysis:
    text: str
    telling: Sequence[Image] = ()
    """Up to MAX_TELLING_FRAMES of the look's frames, best first."""
    unseen: Sequence[Image] = ()
    """Frames that the provider refused to show to the model."""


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
    """The analyst's most telling frames."""
    manifest: str = ""
    matches: str = ""
    archive: Archive | None = None
    """None, like an empty manifest and matches, in no-filesystem mode."""
    rejected: Sequence[str] = ()
    """Set when the call is to repair these edits."""
    excess: str = ""
    """Set when the call is to compact memory: which cap is passed, and by how much."""


class Policy(Protocol):
    def decide(self, situation: PolicyInput) -> Action: ...


class Analyst(Protocol):
    def describe(self, look: AnalystInput) -> Analysis: ...


class Orchestrator(Protocol):
    def revise(self, revision: OrchestratorInput) -> Sequence[object]:
        """Edits, as `Edit` objects or as unchecked JSON."""
        ...


@dataclass(frozen=True)
class Roles:
    policy: Policy
    analyst: Analyst
    orchestrator: Orchestrator
