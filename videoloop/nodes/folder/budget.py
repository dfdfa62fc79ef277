"""One budget for a folder's own steps and all its investigations."""

from videoloop.models.folder import videos_affordable
from videoloop.nodes.check_budget import first_limit_reached
from videoloop.nodes.folder.state import FolderState
from videoloop.settings import Settings
from videoloop.usage import Usage

_LEAST = 1e-6


def limit_reached(state: FolderState) -> str | None:
    """Only the step limit can keep the first video closed, just as a video's run always takes one step."""
    return first_limit_reached(state.steps, state.usage if state.ended else Usage(), state.settings)


def share_of_limits(state: FolderState) -> Settings:
    """For the current investigation: an equal part of what the others have left. What it saves passes on."""
    settings, (current, *queued) = state.settings, state.waiting
    total, own = state.usage, current.usage
    steps = settings.max_steps - state.steps + current.steps
    parts = min(1 + len(queued), videos_affordable(steps))

    def part(limit: float | None, spent: float) -> float | None:
        return limit and max((limit - spent) / parts, _LEAST)

    tokens = part(settings.max_tokens, total.tokens - own.tokens)
    limits = {
        "max_steps": max(1, steps // parts),
        "max_tokens": tokens and max(1, int(tokens)),
        "max_cost": part(settings.max_cost, (total.cost or 0) - (own.cost or 0)),
        "max_seconds": part(settings.max_seconds, total.seconds - own.seconds),
        "index_wait": settings.index_wait / len(state.investigations),
        "pause_before_answer": False,  # A person approves the folder's answer, and not its parts.
    }
    return Settings.model_validate(settings.model_dump() | limits)
