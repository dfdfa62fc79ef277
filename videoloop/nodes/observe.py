"""observe: ask the policy for a thought and an action."""

from videoloop.events import Decided
from videoloop.media.frames.shots import shot_index
from videoloop.media.transcript import write_cues
from videoloop.memory.document import Memory
from videoloop.memory.eviction import evict
from videoloop.memory.filesystem import frame_time
from videoloop.models.actions import ACTIONS
from videoloop.models.roles import Image, Situation
from videoloop.nodes.check_budget import shares_spent
from videoloop.nodes.context import Session
from videoloop.sandbox import SandboxUnavailable
from videoloop.state import State
from videoloop.tools.transcribe import pinned_cues


def observe(state: State, session: Session) -> State:
    action = session.roles.policy.decide(situation(state, session))
    session.host.listen(Decided(state["steps"] + 1, action.tool, action.thought))
    return {"action": {"tool": action.tool, "thought": action.thought, "arguments": action.arguments()}}


def situation(state: State, session: Session) -> Situation:
    """The question, memory and the window, and nothing older."""
    settings = session.settings
    memory = (
        evict(Memory(**state["memory"]), session.sizes.memory_tokens) if settings.has_orchestrator else None
    )
    withheld = {"execute"} if isinstance(session.sandbox, SandboxUnavailable) else set()
    spent = shares_spent(session.tally.usage, settings)
    return Situation(
        question=session.question,
        duration=session.video.duration,
        has_picture=session.video.picture is not None,
        has_words=session.transcript is not None,
        memory=memory,
        frames=_keyframes(memory, session) if memory else [],
        window=session.window(),
        steps_taken=state["steps"],
        max_steps=max(settings.max_steps, state["steps"] + 1),
        tools=[tool for tool in ACTIONS if tool not in withheld],
        transcript=write_cues(pinned_cues(session.transcript, session.coverage, settings)),
        shots=lambda: shot_index(session.video),
        notice=" ".join(f"{share:.0%} of the {name} limit is spent." for name, share in spent.items()),
    )


def _keyframes(memory: Memory, session: Session) -> list[Image]:
    return [session.image(path, f"Keyframe {path}", frame_time(path)) for path in memory.keyframes()]
