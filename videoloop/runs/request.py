"""A question about a video, checked before anything is spent on it."""

import json
import os
import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    field_validator,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from videoloop.errors import as_input_error
from videoloop.schema import Json, checked_schema
from videoloop.utils.text import LATEST_TIME, clock, from_clock, one_line, option_letter, well_formed

MAX_QUESTION_CHARACTERS = 50_000
MAX_IMAGES = 16

FileName = Annotated[
    str, BeforeValidator(lambda given: os.fspath(given) if isinstance(given, os.PathLike) else given)
]
Time = Annotated[float, Field(ge=0, le=LATEST_TIME)]


class Request(BaseModel):
    """A question about a video."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    video: FileName
    """Path of the video or audio file, or its URL where the server allows one."""
    question: str
    """What you want to know."""
    options: list[str] = []
    """Choices, for a multiple-choice question."""
    subtitles: FileName | None = None
    """Path of a subtitle file. Unset: a sidecar, an embedded track, or speech recognition."""
    images: list[FileName] = Field(default=[], max_length=MAX_IMAGES)
    """Paths of JPEG or PNG images that belong to the question."""
    follow: StrictBool | str = False
    """true, to start from the memory of this thread's last question; or the id of an earlier run."""
    start: Time | None = None
    """Where the range that the question is about starts, in seconds or as H:MM:SS."""
    end: Time | None = None
    """Where it ends."""
    output_schema: Json | None = None
    """A JSON Schema. The result's `output` is then the answer in that shape."""

    @classmethod
    def checked(cls, fields: Mapping[str, object]) -> Self:
        with as_input_error():
            return cls.model_validate(fields)

    @field_validator("options", "images", mode="before")
    @classmethod
    def _blank_is_empty(cls, given: Any) -> Any:
        return given or []

    @field_validator("follow", mode="before")
    @classmethod
    def _as_a_form_sends_it(cls, given: Any) -> Any:
        """A text box sends words."""
        if not isinstance(given, str | bool | None):
            raise ValueError("Give a run's id, such as result.run_id.")
        return {"true": True, "false": False}.get(str(given).strip().lower(), given or False)

    @field_validator("start", "end", mode="before")
    @classmethod
    def _as_seconds(cls, given: Any) -> Any:
        if not isinstance(given := from_clock(given), str):
            return given
        try:
            return float(given) if given.strip() else None
        except ValueError:
            raise ValueError(f"{given[:40]!r} is not a time. Give seconds, M:SS or H:MM:SS.") from None

    @field_validator("output_schema", mode="before")
    @classmethod
    def _as_data(cls, given: Any) -> Any:
        """A text box sends JSON as a string."""
        return json.loads(given.strip() or "null") if isinstance(given, str) else given

    @field_validator("output_schema")
    @classmethod
    def _usable(cls, schema: Json | None) -> Json | None:
        return None if schema is None else checked_schema(schema)

    @field_validator("options")
    @classmethod
    def _without_labels(cls, options: list[str]) -> list[str]:
        """`(A) Red` is pasted with its label. `A. Lincoln` may be a name, and `(a) then (b)` an order."""
        options = [one_line(option) for option in options]
        labelled = [
            re.fullmatch(rf"(?![A-Z]+\.)(?i:\(?{option_letter(index)}[.):]) (?!.*\b[A-Za-z]\))(.+)", option)
            for index, option in enumerate(options)
        ]
        return [match[1] for match in labelled if match] if all(labelled) else options

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.question = self.question.replace("\0", "")
        self.options = [option.replace("\0", "") for option in self.options]
        if not self.question.strip():
            raise ValueError("The question is empty.")
        if well_formed([self.question, *self.options]) != [self.question, *self.options]:
            raise ValueError("The question or an option is not valid UTF-8 text.")
        if self.end is not None and self.end <= (self.start or 0):
            raise ValueError(f"The range must end after it starts, at {clock(self.start or 0)}.")
        if not all(self.options):
            raise ValueError("An option is empty.")
        if len(self.question) + sum(map(len, self.options)) > MAX_QUESTION_CHARACTERS:
            raise ValueError(f"The question and its options are over {MAX_QUESTION_CHARACTERS:,} characters.")
        return self


class FolderRequest(Request):
    """A question about a folder of videos."""

    video: FileName
    """Path of the folder."""
    subtitles: SkipJsonSchema[FileName | None] = None


class ListRequest(Request):
    """A question about some videos, which is answered as one about a folder is."""

    video: FileName = ""
    paths: list[Annotated[FileName, Field(min_length=1)]]

    @field_validator("paths")
    @classmethod
    def _not_empty(cls, paths: list[str]) -> list[str]:
        if not paths:
            raise ValueError("The list of videos is empty.")
        return paths
