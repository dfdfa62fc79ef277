"""A batch's rate limit, spending cap and stop signal. They live in its folder, so all machines share them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from videoloop.usage import Spend
from videoloop.utils.files import DamagedFile, read_file, write_atomically

LOCK_POLL_SECONDS = 0.005
LEDGER = "ledger.json"
INTERRUPTED = "Interrupted."
_ADVICE = "What was spent is counted again from the stored runs."


class _Account(BaseModel):
    dollars: float = 0
    next_request: float = 0
    """The first free moment for a request, in seconds since the epoch."""


@dataclass(frozen=True)
class Ledger:
    folder: Path
    requests_a_minute: float | None = None
    spending_cap: float | None = None

    def open(self, recount: Callable[[], float], warn: Callable[[str], None]) -> None:
        """Spending carries over from earlier batches in the folder. Their stop and their queue do not."""
        (self.folder / ".stop").unlink(missing_ok=True)
        try:
            self._read()
        except DamagedFile as damage:
            dollars = recount()
            warn(f"{damage} That comes to ${dollars:.2f}, without any run that was removed.")
            write_atomically(self.folder / LEDGER, _Account(dollars=dollars).model_dump_json())
        with self._account() as account:
            account.next_request = 0
        self._check_cap()

    def book_turn(self) -> float:
        if not self.requests_a_minute:
            return 0
        with self._account() as account:
            turn = max(time.time(), account.next_request)
            account.next_request = turn + 60 / self.requests_a_minute
        return turn

    def charge(self, call: Spend) -> None:
        if call.cost:
            with self._account() as account:
                account.dollars += call.cost
            self._check_cap()

    def stop(self, reason: str) -> None:
        if self.stopped() is None:
            write_atomically(self.folder / ".stop", reason)

    def stopped(self) -> str | None:
        """Why no more work should start."""
        with suppress(FileNotFoundError):
            return (self.folder / ".stop").read_text(encoding="utf-8")
        return None

    def is_capped(self) -> bool:
        return bool(self.spending_cap and self._read().dollars >= self.spending_cap)

    def _check_cap(self) -> None:
        if self.is_capped():
            self.stop(f"The spending cap of ${self.spending_cap:g} is reached, so raise --spending-cap.")

    @contextmanager
    def _account(self) -> Iterator[_Account]:
        with FileLock(self.folder / ".ledger.lock").acquire(poll_interval=LOCK_POLL_SECONDS):
            account = self._read()
            yield account
            write_atomically(self.folder / LEDGER, account.model_dump_json())

    def _read(self) -> _Account:
        path = self.folder / LEDGER
        return read_file(path, _Account.model_validate_json, _ADVICE) if path.exists() else _Account()
