"""The graph's state. Every value is plain JSON: no image bytes, no keys, no custom types."""

from collections.abc import Sequence
from typing import Annotated, Any

from langgraph.channels import EphemeralValue
from pydantic import GetPydanticSchema
from typing_extensions import TypedDict  # Before Python 3.12, Pydantic cannot describe the standard one.

from videoloop.result import Evidence, Range
from videoloop.usage import Usage

Json = dict[str, Any]


def _described_as(model: Any) -> GetPydanticSchema:
    """State holds the plain JSON of a model, and the graph's schema describes that model."""
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(model))


class _Question(EphemeralValue[Any]):
    """The input is checkpointed before any node can clean it, and Postgres cannot store NUL."""

    def update(self, values: Sequence[Any]) -> bool:
        return super().update([text.replace("\0", "") if isinstance(text, str) else text for text in values])


class Output(TypedDict, total=False):
    """The fields of `videoloop.Result`."""

    run_id: str
    status: str | None
    answer: str | None
    choice: str | None
    evidence: Annotated[list[Json], _described_as(list[Evidence])]
    steps: int
    usage: Annotated[Json, _described_as(Usage)]
    run_dir: str
    unread: Annotated[list[Json], _described_as(list[Range])]
    warnings: list[str]


class State(Output, total=False):
    video: str
    # Cleared once `prepare` has read them, so a thread's next question cannot inherit them.
    question: Annotated[str, _Question]
    options: Annotated[list[str], EphemeralValue]
    subtitles: Annotated[str | None, EphemeralValue]
    images: Annotated[list[str], EphemeralValue]
    follow: Annotated[bool | str, EphemeralValue]

    asked: str
    """The question, for whoever reads the state."""
    settings: Json
    memory: Json
    """Tier 1: `Memory`."""
    manifest: Json
    """Tier 2: `Manifest`."""
    artifacts: list[str]
    """Tier 3: the folders of the run's filesystem that this checkpoint knows."""
    window: list[Json]
    """The latest `Step`s."""
    coverage: Json
    """What this run's own steps have seen and heard."""
    tools_used: dict[str, int]
    workspace: str | None
    """The artifact that lists the workspace's files."""

    # A checkpoint in format 1 may lack these three.
    inherited_coverage: Json
    """What the questions that this one follows saw and heard."""
    hints: list[str]
    refused_code: list[str]
    """A digest of each script that a person refused."""

    action: Json | None
    """From `observe` to `act`."""
    telling_frames: list[Json]
    """From `act` to `orchestrate-memory`."""
    limit_reached: str | None
    """From `check-budget` to `finalize`."""
