"""The orchestrator: a few rounds of search and reading, then one list of edits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field, SkipValidation, field_validator
from pydantic_core import from_json

from videoloop.memory.bookkeeping import NAMES
from videoloop.memory.budget import UNLIMITED, ContextBudget
from videoloop.memory.document import MAX_KEYFRAMES
from videoloop.memory.edits import Edit
from videoloop.memory.steps import cut_remark
from videoloop.models.chat.client import Blocked, ChatClient, ImagesRefused, Prompt
from videoloop.models.chat.prompting import Part, instructions, question_text, question_traits, tagged
from videoloop.models.chat.replies import NoUsableReply, ask_for_call
from videoloop.models.roles import OrchestratorInput
from videoloop.settings import Settings
from videoloop.tools.base import Image
from videoloop.utils.text import excerpt

LOOKUP_ROUNDS = 3
LOOKUP_CHARACTERS = 400
UNEDITED_CHARACTERS = 1500
# Room for the next steps' findings, so that compaction is not needed again at once.
COMPACT_TO = 0.75
_BRIEFED = (
    "The investigator began from the briefing, and will not see its sheets again. Outline the video from it, "
    "and keep what bears on the question. A sheet's frames are small and sparse, and cannot be pinned."
)


class EditMemory(BaseModel):
    """Apply all of this step's edits."""

    # Each is checked when it is applied, so that one bad edit does not cost the others.
    edits: list[SkipValidation[Edit]]

    @field_validator("edits", mode="before")
    @classmethod
    def _unquoted(cls, edits: Any) -> Any:
        """Some models send a nested list as a JSON string."""
        return from_json(edits) if isinstance(edits, str) else edits


class SearchArtifacts(BaseModel):
    """Search everything observed so far, by keywords."""

    query: str


class ReadArtifact(BaseModel):
    """Read a page of a text artifact."""

    path: str
    offset: int = Field(0, ge=0, description="In characters.")


OrchestratorCall = EditMemory | SearchArtifacts | ReadArtifact
EDIT: dict[str, type[OrchestratorCall]] = {"edit_memory": EditMemory}
LOOK_UP: dict[str, type[OrchestratorCall]] = {
    "search_artifacts": SearchArtifacts,
    "read_artifact": ReadArtifact,
}


@dataclass(frozen=True)
class ChatOrchestrator:
    client: ChatClient
    settings: Settings

    def revise(self, given: OrchestratorInput) -> Sequence[object]:
        """If the model will not edit, the observation's start is kept, so that it outlasts the window."""
        room = 0 if self.client.is_blind else ContextBudget.of(self.settings).other_images
        frames = given.frames[:room]
        for shown in (frames, []) if frames else ([],):
            try:
                return self._converse(given, shown)
            except (Blocked, ImagesRefused, NoUsableReply) as reason:
                problem = reason
            if isinstance(problem, NoUsableReply):
                break
        self.client.control.notify(f"Memory was not edited at step {given.step.number}. {problem}")
        # In memory, blocked text would block every later call.
        if given.rejected or given.excess or isinstance(problem, Blocked):
            return []
        text = f"Unedited observation: {excerpt(given.step.observation, UNEDITED_CHARACTERS)}"
        return [Edit(op="APPEND", section="evidence", text=text)]

    def _converse(self, given: OrchestratorInput, frames: Sequence[Image]) -> Sequence[object]:
        archive = given.archive
        system = instructions(
            "orchestrator",
            window=self.settings.window,
            keyframes=MAX_KEYFRAMES,
            rounds=LOOKUP_ROUNDS,
            has_speakers=any(entry.id == NAMES for entry in given.memory.metadata),
            has_archive=archive is not None,
            **question_traits(given.question),
        )
        # A small context has room for one page of retrieved text, so a lookup replaces the one before.
        page_tokens = ContextBudget.of(self.settings).page_tokens
        keeps_all = page_tokens == UNLIMITED
        retrieved = tagged("on_file", given.matches)
        detail = self.settings.detail or ("high" if given.briefing else "low")
        repeated = len(question_text(given.question))
        for rounds_left in range(LOOKUP_ROUNDS, -1, -1):
            tools = EDIT | LOOK_UP if archive and rounds_left else EDIT
            parts = [*_parts(given, frames), *retrieved, *_task(given, page_tokens)]
            prompt = Prompt(system, parts, detail, repeated=repeated)
            call = ask_for_call(self.client, prompt, tools)
            if isinstance(call, EditMemory):
                break
            assert archive is not None
            found = (
                archive.search(call.query)
                if isinstance(call, SearchArtifacts)
                else archive.read(call.path, call.offset)
            )
            lookup = tagged("your_lookup", f"{excerpt(call.model_dump_json(), LOOKUP_CHARACTERS)}\n{found}")
            retrieved = [*retrieved, *lookup] if keeps_all else lookup
        assert isinstance(call, EditMemory)
        return call.edits


def _parts(given: OrchestratorInput, frames: Sequence[Image]) -> list[Part]:
    step = given.step
    return [
        *question_text(given.question),
        *tagged("manifest", given.manifest),
        *tagged("memory", given.memory.render()),
        *tagged("briefing", given.briefing.observation if given.briefing else ""),
        *tagged("newest_step", step.render()),
        *(part for frame in frames for part in (f"Frame {frame.path} ({frame.label}):", frame)),
    ]


def _task(given: OrchestratorInput, page_tokens: int) -> list[Part]:
    if given.rejected:
        return [
            *tagged("rejected_edits", cut_remark("\n".join(given.rejected), page_tokens)),
            "Your other edits are in the memory above. Send corrected versions of the rejected ones only.",
        ]
    if given.excess:
        target = f"{int(given.max_tokens * COMPACT_TO):,} tokens and {MAX_KEYFRAMES} keyframes"
        return [
            f"Your edits are in the memory above, which now holds {given.excess}. "
            f"Compact it to at most {target}: merge, shorten, delete or unpin what matters least. "
            "Otherwise the oldest entries will be evicted."
        ]
    size = f"{given.memory.tokens():,} of {given.max_tokens:,} tokens"
    return [
        f"Update the memory for step {given.step.number}. It holds {size}.",
        *[_BRIEFED] * bool(given.briefing),
    ]
