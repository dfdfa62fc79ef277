"""A tool for another agent, defined once. `mcp.py` offers it over MCP, and `langchain.py` to LangChain."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, Field, model_validator

from videoloop.control import Control
from videoloop.errors import as_input_error
from videoloop.integrations.frames import ShownFrame, within_one_reply
from videoloop.integrations.service import Service
from videoloop.runs.servers import main_model
from videoloop.settings import LOCAL
from videoloop.tools.base import Arguments, Seconds, with_notes
from videoloop.utils.text import excerpt, one_line, well_formed

# Under 10,000 tokens in any script. Claude Code warns at that size, and drops a reply at 25,000.
PAGE_BYTES = 20_000
MAX_OFFSET = 10**6
MAX_NOTES = 5
EMBEDDED_MODEL = (
    "A small embedded model will answer: it finds what is plainly said or written, and otherwise gives "
    "moments to check. If you have tools that search, read and show frames, you will do better with those. "
)

VideoArgument = Annotated[
    str, Field(description="The video or audio file: its path, or its name in an allowed folder.")
]
SpeakerArgument = Annotated[str | None, Field(description="Only what this speaker says, by name or label.")]
StartArgument = Annotated[Seconds | None, Field(description="Leave out what comes before this second.")]
EndArgument = Annotated[Seconds | None, Field(description="Leave out what comes after this second.")]
OffsetArgument = Annotated[int, Field(ge=0, le=MAX_OFFSET, description="How many to skip, for a later page.")]
NextOffset = Annotated[int | None, Field(description="If there is more, repeat the call with this offset.")]
Notes = Annotated[list[str], Field(description="What was left out or could not be read, and why.")]


class ToolArguments(Arguments):
    @model_validator(mode="before")
    @classmethod
    def _only_known(cls, given: Any) -> Any:
        """With extra="forbid", Gemini's client would log a warning about the schema at every call."""
        known = cls.model_fields
        if isinstance(given, dict) and (unknown := given.keys() - known.keys()):
            names = excerpt(", ".join(sorted(map(repr, unknown))), 200)
            raise ValueError(f"There is no argument {names}. This tool takes {', '.join(known) or 'none'}.")
        return given


Given = TypeVar("Given", bound=ToolArguments)
Item = TypeVar("Item", bound=BaseModel)


@dataclass(frozen=True)
class ToolReply:
    text: str
    """What the calling model reads."""
    data: BaseModel | None = None
    """The same for a program: MCP's structured content, and LangChain's artifact."""
    frames: Sequence[ShownFrame] = ()

    @property
    def plain_data(self) -> dict[str, Any] | None:
        """An app's checkpointer may refuse types that it does not know."""
        return self.data.model_dump(mode="json") if self.data else None


@dataclass(frozen=True)
class AgentTool(Generic[Given]):
    name: str
    description: str
    """`{scope}` stands for what the owner lets callers read, and `{model}` for a word on what answers."""
    arguments: type[Given]
    run: Callable[[Given, Service, Control], ToolReply]
    """It blocks."""
    output: type[BaseModel] | None = None
    """The type of its replies' `data`."""
    read_only: bool = True

    def describe(self, service: Service) -> str:
        is_embedded = main_model(service.library, service.library.settings) == LOCAL
        return self.description.format(scope=service.finder.scope, model=EMBEDDED_MODEL * is_embedded)

    def job(self, arguments: dict[str, Any], service: Service) -> Callable[[Control], ToolReply]:
        with as_input_error():
            given = self.arguments.model_validate(arguments)

        def call(control: Control) -> ToolReply:
            reply = self.run(given, service, control)
            return replace(reply, frames=within_one_reply(reply.frames))

        return call


def page_of(items: Iterable[Item], offset: int, limit: int = MAX_OFFSET) -> tuple[list[Item], int | None]:
    """As many as fit one reply, and the offset of the next. No item after that one is asked for."""
    page: list[Item] = []
    room = PAGE_BYTES
    for item in islice(items, offset, None):
        room -= len(item.model_dump_json().encode())
        if page and (room < 0 or len(page) == limit):
            return page, offset + len(page)
        page.append(item)
    return page, None


def few_notes(notes: Iterable[str]) -> list[str]:
    distinct = [excerpt(one_line(well_formed(note)), 400) for note in dict.fromkeys(notes)]
    more = len(distinct) - MAX_NOTES
    return distinct if more <= 1 else [*distinct[:MAX_NOTES], f"There are {more} more such notes."]


def page_text(lines: Sequence[str], notes: Sequence[str], next_offset: int | None) -> str:
    more = [f"More follows. Repeat the call with offset={next_offset}."] if next_offset else []
    return with_notes(lines, [*notes, *more])
