"""How slow work tells its caller how far it is."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Takes what is being done and the fraction that is finished."""


def silent(activity: str, fraction: float) -> None:
    """For callers that show no progress."""
