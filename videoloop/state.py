"""The graph's state: `RunState` for nodes, and `State`, its plain JSON, for checkpoints.

It holds no image bytes and no keys. Only this module converts between the two.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from langgraph.channels import EphemeralValue
from pydantic import BaseModel, GetPydanticSchema, TypeAdapter
from typing_extensions import TypedDict  # Before Python 3.12, Pydantic cannot describe the standard one.

from videoloop.memory.coverage import Coverage
from videoloop.memory.document import Memory
from videoloop.memory.filesystem import INPUTS
from videoloop.memory.manifest import Manifest
from videoloop.memory.steps import Step, ToolCall
from videoloop.result import Evidence, Range, Result, VideoOutcome
from videoloop.runs import migrate
from videoloop.settings import Settings
from videoloop.tools.base import Verdict
from videoloop.usage import Usage
from videoloop.utils.text import well_formed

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
    found: bool
    leads: Annotated[list[Json], _described_as(list[Evidence])]
    output: Any
    videos: Annotated[list[Json], _described_as(list[VideoOutcome])]


class State(Output, total=False):
    video: str
    # Cleared once `prepare` has read them, so a thread's next question cannot inherit them.
    question: Annotated[str, _Question]
    options: Annotated[list[str], EphemeralValue]
    subtitles: Annotated[str | None, EphemeralValue]
    images: Annotated[list[str], EphemeralValue]
    follow: Annotated[bool | str, EphemeralValue]
    start: Annotated[float | None, EphemeralValue]
    end: Annotated[float | None, EphemeralValue]
    output_schema: Annotated[Json | None, EphemeralValue]

    format: int
    asked: str
    settings: Json
    memory: Json
    manifest: Json
    artifacts: list[str]
    window: list[Json]
    coverage: Json
    tools_used: dict[str, int]
    workspace: str | None
    inherited_coverage: Json
    hints: list[str]
    hint_texts: list[str]
    refused_code: list[str]
    action: Json | None
    telling_frames: list[Json]
    limit_reached: str | None


# Callers read these from streamed updates, so they are there even when their values have not changed.
_WITH_THE_ANSWER = {"status", "answer", "choice", "evidence", "found", "leads", "output"}
_AT_THE_END = {"run_id", "run_dir", "unread", "usage", "found", "output", "evidence", "leads", "videos"}


class FrameRef(BaseModel):
    path: str
    label: str
    time: float | None


@dataclass(frozen=True)
class RunState:
    """A node returns a copy with its changes, made by `dataclasses.replace`."""

    run_id: str
    run_dir: str
    video: str
    settings: Settings
    format: int = migrate.FORMAT
    """That of the checkpoint that it was loaded from."""
    asked: str = ""
    """The question, for whoever reads the state."""

    memory: Memory = field(default_factory=Memory)
    """Tier 1: working memory."""
    manifest: Manifest = field(default_factory=Manifest)
    """Tier 2: a record of each action."""
    artifacts: list[str] = field(default_factory=lambda: [INPUTS])
    """Tier 3: the folders of the run's filesystem that this checkpoint knows."""
    window: list[Step] = field(default_factory=list)
    """The latest steps."""
    steps: int = 0
    usage: Usage = field(default_factory=Usage)
    coverage: Coverage = field(default_factory=Coverage)
    """What this run's own steps have seen and heard."""
    inherited_coverage: Coverage = field(default_factory=Coverage)
    """What the questions that this one follows saw and heard."""
    tools_used: dict[str, int] = field(default_factory=dict)
    workspace: str | None = None
    """The artifact that lists the workspace's files."""
    hints: list[str] = field(default_factory=list)
    """As a model is shown them."""
    hint_texts: list[str] = field(default_factory=list)
    """As they were typed."""
    refused_code: list[str] = field(default_factory=list)
    """A digest of each script that a person refused."""

    action: ToolCall | None = None
    """From `observe` to `act`."""
    telling_frames: list[FrameRef] = field(default_factory=list)
    """From `act` to `orchestrate-memory`."""
    limit_reached: str | None = None
    """From `check-budget` to `finalize`."""

    status: str | None = None
    answer: str | None = None
    choice: str | None = None
    found: bool = True
    output: Any = None
    evidence: list[Evidence] = field(default_factory=list)
    leads: list[Evidence] = field(default_factory=list)
    unread: list[Range] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    videos: list[VideoOutcome] = field(default_factory=list)
    """Only a folder's run has any."""

    @classmethod
    def load(cls, stored: State) -> "RunState":
        return _ADAPTER.validate_python(stored if "format" in stored else migrate.video_state(stored))

    def dump(self, since: "RunState | None" = None, *, is_last: bool = False) -> State:
        """The fields that were replaced since an earlier state, or all of them."""
        if self.format < migrate.FORMAT:  # A checkpoint is never left half at one format.
            return replace(self, format=migrate.FORMAT).dump()
        changed = {
            name for name, value in vars(self).items() if not since or value is not getattr(since, name)
        }
        if "status" in changed:
            changed |= _WITH_THE_ANSWER
        if is_last:
            changed |= _AT_THE_END
        stored: State = well_formed(_ADAPTER.dump_python(self, mode="json", include=changed - {"memory"}))
        # Each edit to memory is cleaned as it is applied.
        return stored | State(memory=self.memory.stored()) if "memory" in changed else stored

    def answered(self, verdict: Verdict, status: str = "answered") -> "RunState":
        return replace(self, status=status, **vars(verdict))

    @property
    def all_coverage(self) -> Coverage:
        return (
            self.coverage
            if self.inherited_coverage == Coverage()
            else self.coverage | self.inherited_coverage
        )

    @property
    def result(self) -> Result | None:
        return Result.model_validate(self, from_attributes=True) if self.status else None


_ADAPTER = TypeAdapter(RunState)


class StateConverter:
    """For one graph. Memory is most of the state, so JSON that it has just written is not read back."""

    def __init__(self) -> None:
        self._written: tuple[Json, Memory] | None = None

    def load(self, stored: State) -> RunState:
        if (written := self._written) and stored.get("memory") is written[0]:
            return replace(RunState.load(stored | State(memory={})), memory=written[1])
        return RunState.load(stored)

    def dump(self, state: RunState, since: RunState | None, *, is_last: bool) -> State:
        stored = state.dump(since, is_last=is_last)
        if "memory" in stored:
            self._written = stored["memory"], state.memory
        return stored
