"""Waiting for a provider: a long silence is reported, and a stop ends the wait.

The clients cannot be interrupted, so each request runs on a thread of its own, which a stop leaves behind.
"""

import logging
import time
from collections.abc import Callable, Collection, Iterator
from concurrent import futures
from dataclasses import dataclass, field
from typing import Any, TypeVar

from videoloop.control import POLL_SECONDS, Control
from videoloop.utils.threads import in_background

REPORT_SECONDS = 30

T = TypeVar("T")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Waiter:
    control: Control = field(default_factory=Control)
    """It is asked throughout a wait, since Ctrl-C reaches only the main thread."""

    def sleep(self, seconds: float) -> None:
        while seconds > 0:
            self.control.check()
            time.sleep(min(seconds, POLL_SECONDS))
            seconds -= POLL_SECONDS

    def result(self, awaited: str, request: Callable[[], T]) -> T:
        outcome = in_background(request)
        for _ in self.ticks(awaited, [outcome]):
            pass
        return outcome.result()

    def ticks(self, awaited: str, requests: Collection[futures.Future[Any]]) -> Iterator[float]:
        """Yields the seconds waited so far, until one of the requests has ended."""
        started, reports = time.monotonic(), 0
        while not futures.wait(requests, POLL_SECONDS, futures.FIRST_COMPLETED).done:
            self.control.during_request()
            if (waited := time.monotonic() - started) >= (reports + 1) * REPORT_SECONDS:
                reports = int(waited / REPORT_SECONDS)
                log.info(report := f"Waited {reports * REPORT_SECONDS:g} s so far for {awaited}.")
                self.control.notify(report)
            yield waited
