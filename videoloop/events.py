"""What a run tells whoever is watching it."""

from dataclasses import dataclass

from videoloop.usage import Usage


@dataclass(frozen=True)
class Started:
    run_id: str
    model: str
    base_url: str | None
    steps_taken: int


@dataclass(frozen=True)
class Decided:
    step: int
    tool: str
    thought: str


@dataclass(frozen=True)
class Working:
    activity: str
    fraction: float


@dataclass(frozen=True)
class StepFinished:
    step: int
    summary: str
    memory_tokens: int
    usage: Usage


@dataclass(frozen=True)
class Notice:
    text: str


Event = Started | Decided | Working | StepFinished | Notice
