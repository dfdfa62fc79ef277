"""One budget for a folder's own steps and all its investigations."""

import math
from collections.abc import Sequence

from videoloop.models.folder import Investigation, videos_affordable
from videoloop.nodes.check_budget import first_limit_reached
from videoloop.nodes.folder.state import FolderState
from videoloop.settings import Settings
from videoloop.usage import Usage

MOST_AT_ONCE = 12
_LEAST = 1e-6


def limit_reached(state: FolderState) -> str | None:
    """Only the step limit can keep the first video closed, just as a video's run always takes one step."""
    return first_limit_reached(state.steps, state.usage if state.ended else Usage(), state.settings)


def videos_at_once(state: FolderState) -> int:
    """Every run takes a step and answers, however small its share. So only as many start as can be paid for.

    Under a limit on tokens or cost, the first goes alone, to show what one takes.
    """
    settings, most = state.settings, min(MOST_AT_ONCE, _parts(state))
    done = [one.usage for one in state.ended if one.result]
    limits = [
        (settings.max_tokens, state.usage.tokens, sum(usage.tokens for usage in done)),
        (settings.max_cost, state.usage.cost or 0, sum(usage.cost or 0 for usage in done)),
    ]
    affordable = [(limit - spent) * len(done) / max(taken, _LEAST) for limit, spent, taken in limits if limit]
    return max(1, int(min([most, *affordable])))


def share_of_limits(state: FolderState, running: Sequence[Investigation]) -> Settings:
    """For each that is running: an equal part of what is left. What they save passes on to the next."""
    settings, total, parts = state.settings, state.usage, _parts(state)
    own = [one.usage for one in state.waiting]

    def part(limit: float | None, spent: float, among: int = parts) -> float | None:
        return limit and max((limit - spent) / among, _LEAST)

    tokens = part(settings.max_tokens, total.tokens - sum(usage.tokens for usage in own))
    seconds_before = total.seconds - max(one.usage.seconds for one in running)
    limits = {
        "max_steps": max(1, _steps_left(state) // parts),
        "max_tokens": tokens and max(1, int(tokens)),
        "max_cost": part(settings.max_cost, (total.cost or 0) - sum(usage.cost or 0 for usage in own)),
        "max_seconds": part(settings.max_seconds, seconds_before, math.ceil(parts / len(running))),
        "index_wait": settings.index_wait / len(state.investigations),
        "agentic_video": False,  # A folder's answer can cite only what is known to have been seen.
        "pause_before_answer": False,  # A person approves the folder's answer, and not its parts.
    }
    return Settings.model_validate(settings.model_dump() | limits)


def _steps_left(state: FolderState) -> int:
    return state.settings.max_steps - state.steps + sum(one.steps for one in state.waiting)


def _parts(state: FolderState) -> int:
    return min(len(state.waiting), videos_affordable(_steps_left(state)))
