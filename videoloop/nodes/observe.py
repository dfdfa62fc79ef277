"""observe: ask the policy for a thought and an action."""

from videoloop.events import Decided
from videoloop.media.frames.shots import shot_index
from videoloop.media.transcript import write_cues
from videoloop.memory.document import Memory
from videoloop.memory.eviction import evict
from videoloop.memory.filesystem import frame_time
from videoloop.models.actions import ACTIONS
from videoloop.models.roles import Image, PolicyInput
from videoloop.nodes.check_budget import shares_spent
from videoloop.nodes.context import NodeContext
from videoloop.sandbox import SandboxUnavailable
from videoloop.state import State
from videoloop.tools.transcribe import pinned_cues


def observe(state: State, context: NodeContext) -> State:
    action = context.roles.policy.decide(situation(state, context))
    context.host.listen(Decided(state["steps"] + 1, action.tool, action.thought))
    return {"action": {"tool": action.tool, "thought": action.thought, "arguments": action.arguments()}}


def situation(state: State, context: NodeContext) -> PolicyInput:
    """The question, memory and the window, and nothing older."""
    settings = context.settings
    memory = (
        evict(Memory(**state["memory"]), context.budget.memory_tokens) if settings.has_orchestrator else None
    )
    withheld = {"execute"} if isinstance(context.sandbox, SandboxUnavailable) else set()
    spent = shares_spent(context.tracker.usage, settings)
    return PolicyInput(
        question=context.question,
        duration=context.video.duration,
        has_picture=context.video.picture is not None,
        has_words=context.transcript is not None,
        memory=memory,
        frames=_keyframes(memory, context) if memory else [],
        window=context.window(),
        steps_taken=state["steps"],
        max_steps=max(settings.max_steps, state["steps"] + 1),
        tools=[tool for tool in ACTIONS if tool not in withheld],
        transcript=write_cues(pinned_cues(context.transcript, context.coverage, settings)),
        shots=lambda: shot_index(context.video),
        notice=" ".join(f"{share:.0%} of the {name} limit is spent." for name, share in spent.items()),
    )


def _keyframes(memory: Memory, context: NodeContext) -> list[Image]:
    return [context.image(path, f"Keyframe {path}", frame_time(path)) for path in memory.keyframes()]
