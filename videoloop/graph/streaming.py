"""A run on a thread of its own, whose events are handed to whoever iterates."""

import contextvars
import queue
import sys
import threading
from collections.abc import AsyncGenerator, Callable, Generator

from videoloop.control import Control
from videoloop.events import Event, Listener
from videoloop.result import Result
from videoloop.utils.threads import on_own_thread

Work = Callable[[Control], Result]


def streamed(job: Work, listen: Listener) -> Generator[Event | Result, None, None]:
    relay = _Relay(job, listen)
    try:
        while not isinstance(item := relay.take(), Result):
            yield item
    finally:
        relay.stop()
        relay.join()
    yield item


async def astreamed(job: Work, listen: Listener) -> AsyncGenerator[Event | Result, None]:
    relay = _Relay(job, listen)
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


class _Relay:
    """No node starts until the reader wants more, so a stream that is left lying spends nothing."""

    def __init__(self, job: Work, listen: Listener) -> None:
        self._listen = listen
        self._control = Control(self._tell, hold=self._wait_for_reader)
        self._items: queue.SimpleQueue[Event | Result | BaseException] = queue.SimpleQueue()
        self._turn = threading.Condition()
        self._unread = 0
        context = contextvars.copy_context()
        self._thread = threading.Thread(target=context.run, args=(self._work, job), daemon=True)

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
        self._control.stop()
        with self._turn:
            self._turn.notify_all()

    def join(self) -> None:
        """At exit, a daemon thread never wakes."""
        if self._thread.is_alive() and not sys.is_finalizing():
            self._thread.join()

    def _work(self, job: Work) -> None:
        try:
            self._items.put(job(self._control))
        except BaseException as error:
            self._items.put(error)

    def _wait_for_reader(self) -> None:
        with self._turn:
            self._turn.wait_for(lambda: self._control.is_stopped or not self._unread)

    def _tell(self, event: Event) -> None:
        self._listen(event)
        with self._turn:
            self._unread += 1
        self._items.put(event)
