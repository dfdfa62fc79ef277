"""The callbacks through which whoever drives a run watches and paces it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from videoloop.events import Listener, Working
from videoloop.usage import Spend


@dataclass(frozen=True)
class Hooks:
    listen: Listener = lambda event: None
    before_request: Callable[[bool], None] = lambda has_paid: None
    """May wait, to keep a batch under its rate limit. It is told whether the node has paid for a call yet."""
    after_call: Callable[[Spend], None] = lambda spend: None
    raise_if_stopped: Callable[[], None] = lambda: None
    """Ends a wait for a busy provider when the run's batch has been stopped."""
    hints: Sequence[str] = ()
    """What a person told the folder's run that this run is part of."""

    def progress(self, activity: str, fraction: float) -> None:
        self.listen(Working(activity, fraction))
