"""check-budget: end the loop at the step, token, cost or time limit."""

from dataclasses import replace

from videoloop.events import StepFinished
from videoloop.nodes.context import NodeContext, shares_spent
from videoloop.settings import Settings
from videoloop.state import RunState
from videoloop.usage import Usage


def check_budget(state: RunState, context: NodeContext) -> RunState:
    status = context.status()
    context.run.save(status)
    summary = state.manifest.records[-1].summary
    context.control.listen(StepFinished(status.steps, summary, state.memory.tokens(), status.usage))

    return replace(state, limit_reached=first_limit_reached(status.steps, status.usage, context.settings))


def first_limit_reached(steps: int, usage: Usage, settings: Settings) -> str | None:
    shares = {"step": steps / settings.max_steps, **shares_spent(usage, settings)}
    return next((f"The {name} limit is reached." for name, share in shares.items() if share >= 1), None)


def describe_spent(usage: Usage, settings: Settings) -> list[str]:
    return [
        f"{share:.0%} of the {name} limit is spent." for name, share in shares_spent(usage, settings).items()
    ]
