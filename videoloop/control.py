"""How slow work is watched, paced and stopped. Whoever starts the work makes a `Control` and passes it down.

A stop is a request. The work ends at its next check, by raising `Stopped`, and can be resumed.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Protocol

from videoloop.events import Listener, Notice, Working, unheard
from videoloop.usage import Spend

POLL_SECONDS = 0.25


class Stopped(Exception):
    """Not a `VideoLoopError`, which would be stored as a run's failure, or as one video's."""


class Batch(Protocol):
    """What the runs of an evaluation share: a stop, a rate limit and a spending cap."""

    def stopped(self) -> str | None: ...

    def is_capped(self) -> bool: ...

    def book_turn(self) -> float:
        """When the next request may go, in seconds since the epoch."""
        ...

    def charge(self, call: Spend) -> None: ...


@dataclass(eq=False)
class Control:
    listen: Listener = unheard
    """It may be called on any thread."""
    batch: Batch | None = None
    hold: Callable[[], object] = lambda: None
    """Called before each node, where a wait is not time worked."""
    stopped_outside: Callable[[], object] = lambda: False
    whole: "Control | None" = None
    """That of the work which this is a part of."""
    _has_paid: bool = field(default=False, init=False)
    _deadline: float = field(default=math.inf, init=False)

    def part(self, listen: Listener, stopped_outside: Callable[[], object] = lambda: False) -> "Control":
        """For a node, or for one video of a folder. It stops when this does, and can also stop alone."""
        return replace(self, listen=listen, stopped_outside=stopped_outside, whole=self)

    def stop(self, grace: float = 0) -> None:
        """From any thread. Indexing, transcribing and downloading may go on for `grace` seconds more."""
        self._deadline = min(self._deadline, time.monotonic() + grace)

    @property
    def is_stopped(self) -> bool:
        return self._ends_at() < math.inf

    def check(self) -> None:
        if self.is_stopped:
            raise Stopped

    def notify(self, text: str) -> None:
        self.listen(Notice(text))

    def progress(self, activity: str, fraction: float) -> None:
        """Work that reports progress keeps its results as it goes, so it can be stopped in the middle."""
        if self._ends_at() <= time.monotonic():
            raise Stopped
        self.listen(Working(activity, fraction))

    def before_node(self) -> None:
        self.hold()
        self.check()

    def before_request(self) -> None:
        """Waits for the batch's turn. A stopped node goes on only to keep what it has paid for."""
        turn = self.batch.book_turn() if self.batch else 0
        while self._has_paid or not self.is_stopped:
            if (left := turn - time.time()) <= 0:
                return
            time.sleep(min(left, POLL_SECONDS))
        raise Stopped

    def during_request(self) -> None:
        """A stop ends the wait. At a spending cap the reply is awaited, so that its cost is counted."""
        if self.is_stopped and not (self.batch and self.batch.is_capped()):
            raise Stopped

    def after_request(self, call: Spend) -> None:
        self._has_paid = True
        if self.batch:
            self.batch.charge(call)

    def _ends_at(self) -> float:
        if self.stopped_outside() or (self.batch and not self.whole and self.batch.stopped()):
            return -math.inf
        return min(self._deadline, self.whole._ends_at()) if self.whole else self._deadline
