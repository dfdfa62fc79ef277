"""Says what a piece of work left out."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from videoloop.utils.text import well_formed

T = TypeVar("T")
MOST_NAMED = 5


class ListWithWarnings(list[T]):
    """A list whose `warnings` say what is missing from it."""

    def __init__(self, items: Iterable[T] = (), warnings: Iterable[str] = ()) -> None:
        super().__init__(items)
        self.warnings = well_formed(list(dict.fromkeys(warnings)))  # They quote the names of files.


def some_of(names: Sequence[str]) -> str:
    more = len(names) - MOST_NAMED
    return ", ".join(names) if more <= 1 else f"{', '.join(names[:MOST_NAMED])} and {more:,} more"


def by_warning(warned: Iterable[tuple[str, str]]) -> list[str]:
    """From pairs of a name and a warning, each warning once, after the names that it is about."""
    names: dict[str, list[str]] = {}
    for name, warning in dict.fromkeys(warned):
        names.setdefault(warning, []).append(name)
    return [f"{some_of(about)}: {warning}" for warning, about in names.items()]
