"""What a run tells whoever is watching it. More kinds and fields may be added.

`kind` tells events apart once a server has turned them into JSON. A folder's videos are investigated side by
side, so their events are mixed, and `video` says whose each is. It is None for a run's own.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import TypeAdapter

from videoloop.usage import Usage

__all__ = [
    "Decided",
    "Event",
    "Listener",
    "Notice",
    "Opened",
    "Scanned",
    "Started",
    "StepFinished",
    "Working",
]

_adapter: Callable[[type], TypeAdapter[Any]] = functools.cache(TypeAdapter)


class _Dumpable:
    """These two work as on a `Result`, and take the same keywords."""

    __slots__ = ()

    def model_dump(self, **options: Any) -> dict[str, Any]:
        return dict(_adapter(type(self)).dump_python(self, **options))

    def model_dump_json(self, **options: Any) -> str:
        return _adapter(type(self)).dump_json(self, **options).decode()


@dataclass(frozen=True, slots=True)
class Started(_Dumpable):
    """The run exists, and can be resumed from here on."""

    run_id: str
    model: str
    base_url: str | None
    steps_taken: int
    kind: Literal["started"] = field(default="started", init=False, repr=False)


@dataclass(frozen=True, slots=True)
class Opened(_Dumpable):
    """A folder's run turns to one of its videos. `run_id` is that video's own run."""

    video: str
    run_id: str
    kind: Literal["opened"] = field(default="opened", init=False, repr=False)


@dataclass(frozen=True, slots=True)
class Decided(_Dumpable):
    """The policy has chosen a step's action."""

    step: int
    tool: str
    thought: str
    video: str | None = None
    kind: Literal["decided"] = field(default="decided", init=False, repr=False)


@dataclass(frozen=True, slots=True)
class Working(_Dumpable):
    """Progress through slow work, such as recognising speech."""

    activity: str
    fraction: float
    video: str | None = None
    kind: Literal["working"] = field(default="working", init=False, repr=False)


@dataclass(frozen=True, slots=True)
class Scanned(_Dumpable):
    """A scan has swept from `start` to `end`, and found `hits` there. Its parts finish in any order."""

    start: float
    end: float
    hits: list[tuple[float, float]]
    video: str | None = None
    kind: Literal["scanned"] = field(default="scanned", init=False, repr=False)


@dataclass(frozen=True, slots=True)
class StepFinished(_Dumpable):
    """The tool has run and memory is rewritten. `usage` is the run's so far."""

    step: int
    summary: str
    memory_tokens: int
    usage: Usage
    video: str | None = None
    kind: Literal["step_finished"] = field(default="step_finished", init=False, repr=False)


@dataclass(frozen=True, slots=True)
class Notice(_Dumpable):
    """Something went less well than it might, and the run goes on."""

    text: str
    video: str | None = None
    kind: Literal["notice"] = field(default="notice", init=False, repr=False)


Event = Started | Opened | Decided | Working | Scanned | StepFinished | Notice
Listener = Callable[[Event], None]


def unheard(event: Event) -> None:
    """The listener of a caller that gave none."""
