"""The graph's state: `RunState` for nodes, and `State`, its plain JSON, for checkpoints.

It holds no image bytes and no keys. Only this module converts between the two.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Annotated, Any, get_origin

from langgraph.channels import EphemeralValue
from pydantic import BaseModel, GetPydanticSchema, TypeAdapter
from typing_extensions import TypedDict  # Before Python 3.12, Pydantic cannot describe the standard one.

from videoloop.memory.coverage import Coverage
from videoloop.memory.document import Memory
from videoloop.memory.filesystem import INPUTS
from videoloop.memory.manifest import Manifest
from videoloop.memory.steps import Step, ToolCall
from videoloop.outcome import Range, Receipt, StoredResult, Verdict
from videoloop.runs import migrate
from videoloop.runs.request import Request
from videoloop.settings import Settings
from videoloop.tools.base import Image, SentBack
from videoloop.usage import Usage
from videoloop.utils.text import well_formed

State = dict[str, Any]


def _described_as(model: Any) -> GetPydanticSchema:
    """State holds the plain JSON of a model, and the graph's schema describes that model."""
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(model))


class _Question(EphemeralValue[Any]):
    """The input is checkpointed before any node can clean it, and Postgres cannot store NUL."""

    def update(self, values: Sequence[Any]) -> bool:
        return super().update([text.replace("\0", "") if isinstance(text, str) else text for text in values])


def with_result(name: str, own: Mapping[str, Any]) -> Any:
    """A graph's schema, which has a channel for each field of a result besides its own."""
    described = {
        key: Annotated[Any, _described_as(one.annotation)] for key, one in StoredResult.model_fields.items()
    }
    return TypedDict(name, {**own, **described}, total=False)  # type: ignore[operator]


def channels(own: Iterable[str]) -> Any:
    """The schema of a graph that takes a `Request`, and whose state has these fields."""
    # Cleared once `prepare` has read them, so a thread's next question cannot inherit them.
    asked = dict.fromkeys(Request.model_fields, Annotated[Any, EphemeralValue])
    given = {**asked, "video": str, "question": Annotated[str, _Question]}
    return with_result("State", dict.fromkeys(own, Any) | given)


Output = with_result("Output", {})
# On a used thread, the last question's answer must not pass for this one's.
UNANSWERED: State = {
    name: [] if get_origin(one.annotation) is list else None if one.is_required() else one.default
    for name, one in StoredResult.model_fields.items()
}


class FrameRef(BaseModel):
    path: str
    label: str
    time: float | None

    @classmethod
    def of(cls, image: Image) -> "FrameRef":
        return cls(path=image.path, label=image.label, time=image.time)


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
    own_coverage: Coverage = field(default_factory=Coverage)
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

    sent_back: list[SentBack] = field(default_factory=list)
    sheets: list[FrameRef] = field(default_factory=list)
    """The briefing's, unless the provider would not show them."""

    action: ToolCall | None = None
    """From `observe` to `act`."""
    queued: list[ToolCall] = field(default_factory=list)
    """The further calls of the same reply, which are the next steps."""
    telling_frames: list[FrameRef] = field(default_factory=list)
    """From `act` to `orchestrate-memory`."""
    limit_reached: str | None = None
    """From `check-budget` to `finalize`."""

    verdict: Verdict | None = None
    """Its fields are stored side by side with the others, where callers read them."""
    status: str | None = None
    unread: list[Range] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    coverage: Receipt | None = None
    asked_range: Range | None = None
    files: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, stored: State) -> "RunState":
        stored = stored if stored.get("format") == migrate.FORMAT else migrate.video_state(stored)
        return _ADAPTER.validate_python(stored | {"verdict": stored if stored.get("status") else None})

    def dump(self, since: "RunState | None" = None, *, is_last: bool = False) -> State:
        """The fields that were replaced since an earlier state, or all of them."""
        if self.format < migrate.FORMAT:  # A checkpoint is never left half at one format.
            return replace(self, format=migrate.FORMAT).dump(is_last=is_last)
        changed = {
            name for name, value in vars(self).items() if not since or value is not getattr(since, name)
        }
        stored: State = _ADAPTER.dump_python(self, mode="json", include=changed - {"memory"})
        stored |= stored.pop("verdict", None) or {}
        if is_last and (result := self.result):
            stored |= result.model_dump(mode="json")
        stored = well_formed(stored if since else UNANSWERED | stored)
        # Each edit to memory is cleaned as it is applied.
        return stored | {"memory": self.memory.stored()} if "memory" in changed else stored

    def answered(self, verdict: Verdict) -> "RunState":
        return replace(self, status="answered", verdict=verdict)

    @property
    def all_coverage(self) -> Coverage:
        own, inherited = self.own_coverage, self.inherited_coverage
        return own if inherited == Coverage() else own | inherited

    @property
    def result(self) -> StoredResult | None:
        return StoredResult.model_validate(vars(self) | vars(self.verdict)) if self.verdict else None


_ADAPTER = TypeAdapter(RunState)
VideoChannels = channels(one.name for one in fields(RunState) if one.name != "verdict")


class StateConverter:
    """For one graph. Memory is most of the state, so JSON that it has just written is not read back."""

    def __init__(self) -> None:
        self._written: tuple[State, Memory] | None = None

    def load(self, stored: State) -> RunState:
        if (written := self._written) and stored.get("memory") is written[0]:
            return replace(RunState.load(stored | {"memory": {}}), memory=written[1])
        return RunState.load(stored)

    def dump(self, state: RunState, since: RunState | None, *, is_last: bool) -> State:
        stored = state.dump(since, is_last=is_last)
        if "memory" in stored:
            self._written = stored["memory"], state.memory
        return stored
