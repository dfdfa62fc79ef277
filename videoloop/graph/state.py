"""The graph's state. Every value is plain JSON: no image bytes, no keys, no custom types."""

from typing import Annotated, Any, TypedDict

from langgraph.channels import EphemeralValue

Json = dict[str, Any]


class Output(TypedDict, total=False):
    """The fields of `videoloop.Result`."""

    run_id: str
    status: str | None
    answer: str | None
    choice: str | None
    evidence: list[Json]
    steps: int
    usage: Json
    run_dir: str
    unread: list[Json]
    warnings: list[str]


class State(Output, total=False):
    video: str
    # Cleared once `prepare` has read them, so a thread's next question cannot inherit them.
    question: Annotated[str, EphemeralValue]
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
