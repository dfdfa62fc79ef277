"""Failures whose message is written for the user."""

from collections.abc import Iterator
from contextlib import contextmanager


class VideoLoopError(Exception):
    """A failure that one plain sentence explains."""


class InputError(VideoLoopError, ValueError):
    """Something the caller gave cannot be used."""


class RunStopped(VideoLoopError):
    """A failure or a pause. They are siblings, so that code which retries the one skips the other."""

    def __init__(self, message: str, run_id: str) -> None:
        super().__init__(message, run_id)
        self.run_id = run_id

    def __str__(self) -> str:
        return str(self.args[0])


class RunFailed(RunStopped):
    """A run stopped without an answer. `resume(error.run_id)` continues it."""


@contextmanager
def as_input_error() -> Iterator[None]:
    """Around Pydantic's check of something that a caller gave."""
    from pydantic import ValidationError

    try:
        yield
    except ValidationError as error:
        raise InputError(explain(error)) from None


def explain(error: BaseException) -> str:
    """One line about an error. Pydantic's own text repeats the input and links to its manual."""
    from pydantic import ValidationError

    if not isinstance(error, ValidationError):
        return str(error) or type(error).__name__
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, item["loc"])), item["msg"].removeprefix("Value error, ")]))
        for item in error.errors()[:5]
    )
