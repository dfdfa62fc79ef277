"""The base of each tool's arguments. A subclass is also the schema that a chat model is sent."""

from typing import Annotated, Any, ClassVar, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import from_json

from videoloop.memory.document import Meta
from videoloop.utils.text import LATEST_TIME, from_clock


def _bounded(time: float) -> float:
    """A model may mean "the end" by a huge number, so one is not refused."""
    return float(max(-LATEST_TIME, min(time, LATEST_TIME)))


# Questions give times as `7:13`, and models sometimes pass them on.
Seconds = Annotated[float, BeforeValidator(from_clock), AfterValidator(_bounded)]


class Arguments(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)
    may_be_blank: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """Some models fill every optional argument with a blank, or send a list as a JSON string."""
        if not isinstance(given, dict):
            return given
        lists = {name for name, field in cls.model_fields.items() if get_origin(field.annotation) is list}
        return {
            name: from_json(value) if name in lists and isinstance(value, str) else value
            for name, value in given.items()
            if value not in (None, "", []) or name in cls.may_be_blank
        }


class Action(Arguments):
    tool: ClassVar[str]
    """The name that a model calls it by."""

    thought: str = Field("", description="What you know and lack, and why this is next.")
    meta: SkipJsonSchema[Meta | None] = Field(None, exclude=True)

    def arguments(self) -> dict[str, Any]:
        return self.model_dump(exclude={"thought"}, exclude_defaults=True)
