"""A run on a thread of its own, whose events are handed to whoever iterates."""

import contextvars
import queue
import sys
import threading
from collections.abc import AsyncGenerator, Callable, Generator

from langgraph.runtime import RunControl

from videoloop.events import Event, Listener
from videoloop.result import Result
from videoloop.utils.threads import cancellation, on_own_thread

Work = Callable[[Listener, RunControl], Result]


def streamed(job: Work) -> Generator[Event | Result, None, None]:
    relay = _Relay(job)
    try:
        while not isinstance(item := relay.take(), Result):
            yield item
    finally:
        relay.stop()
        relay.join()
    yield item


async def astreamed(job: Work) -> AsyncGenerator[Event | Result, None]:
    relay = _Relay(job)
    try:
        while not isinstance(item := await on_own_thread(relay.take), Result):
            yield item
    except GeneratorExit:  # A close waits for the current node, and a cancellation does not.
        relay.stop()
        await on_own_thread(relay.join)
        raise
    finally:
        relay.stop()
    yield item


class _Relay(RunControl):
    """No node starts until the reader wants more, so a stream that is left lying spends nothing."""

    def __init__(self, job: Work) -> None:
        super().__init__()
        self._items: queue.SimpleQueue[Event | Result | BaseException] = queue.SimpleQueue()
        self._turn = threading.Condition()
        self._unread = 0
        self._stopped = threading.Event()
        context = contextvars.copy_context()
        self._thread = threading.Thread(target=context.run, args=(self._work, job), daemon=True)

    @property
    def drain_requested(self) -> bool:
        """LangGraph asks between nodes, where waiting is not time worked."""
        with self._turn:
            self._turn.wait_for(lambda: self._stopped.is_set() or not self._unread)
        return super().drain_requested

    def take(self) -> Event | Result:
        """Asking for an item says that the one before has been dealt with."""
        with self._turn:
            if self._thread.ident is None:
                self._thread.start()
            else:
                self._unread -= 1
                self._turn.notify_all()
        if isinstance(item := self._items.get(), BaseException):
            raise item
        return item

    def stop(self) -> None:
        self.request_drain()
        with self._turn:
            self._stopped.set()
            self._turn.notify_all()

    def join(self) -> None:
        """At exit, a daemon thread never wakes."""
        if self._thread.is_alive() and not sys.is_finalizing():
            self._thread.join()

    def _work(self, job: Work) -> None:
        cancellation.set(self._stopped)
        try:
            self._items.put(job(self._tell, self))
        except BaseException as error:
            self._items.put(error)

    def _tell(self, event: Event) -> None:
        with self._turn:
            self._unread += 1
        self._items.put(event)
