"""observe: ask the policy for a thought and an action, unless its last reply held more."""

from dataclasses import replace

from videoloop.events import Decided
from videoloop.media.transcript import write_cues
from videoloop.memory.coverage import Coverage
from videoloop.memory.document import Memory, evict
from videoloop.memory.filesystem import frame_time
from videoloop.memory.steps import ToolCall
from videoloop.models.roles import PolicyInput, Turn
from videoloop.nodes.check_budget import describe_spent
from videoloop.nodes.context import NodeContext
from videoloop.state import RunState
from videoloop.tools import TOOLS
from videoloop.tools.base import Image
from videoloop.tools.transcribe import pinned_cues, speakers_in


def observe(state: RunState, context: NodeContext) -> RunState:
    # The briefing can be read while the policy thinks, but does not count as seen or heard yet.
    if not state.steps and not (status := context.run.status()).artifacts:
        context.run.save(status.model_copy(update={"artifacts": state.artifacts}))
    if not (calls := state.queued):
        turn = context.roles.policy.turn(policy_input(state, context))
        calls = [
            ToolCall(thought=one.thought, tool=one.tool, arguments=one.arguments(), meta=one.meta)
            for one in turn.actions
        ]
        state = state if state.steps else _as_briefed(state, turn)
    context.control.listen(Decided(state.steps + 1, calls[0].tool, calls[0].thought))
    return replace(state, action=calls[0], queued=calls[1:])


def _as_briefed(state: RunState, first: Turn) -> RunState:
    """The briefing counts as seen and heard only as far as the provider showed it."""
    if not first.had_frames:
        state = replace(state, sheets=[], own_coverage=state.own_coverage.model_copy(update={"frames": []}))
    return state if first.had_words else replace(state, own_coverage=Coverage(), window=[])


def policy_input(state: RunState, context: NodeContext) -> PolicyInput:
    """The question, memory and the window, and nothing older."""
    settings = context.settings
    memory = evict(state.memory, context.budget.memory_tokens) if settings.mode_spec.has_memory else None
    tool_context = context.tool_context(state.steps + 1)
    pinned = pinned_cues(context.transcript, context.coverage, settings)
    tools = [tool for tool in TOOLS if tool.is_offered(tool_context)]
    keyframes = _keyframes(memory, context) if memory else []
    return PolicyInput(
        question=context.question,
        duration=context.video.duration,
        has_picture=context.video.picture is not None,
        has_words=context.transcript is not None,
        has_speakers=bool(speakers_in(tool_context)),
        memory=memory,
        frames=keyframes if state.steps else [*keyframes, *context.images(state.sheets)],
        window=context.window(),
        steps_taken=state.steps,
        max_steps=max(settings.max_steps, state.steps + 1),
        tools=tools,
        withheld={tool.name: tool.withheld(tool_context) for tool in tools},
        transcript=write_cues(pinned),
        cues=pinned,
        data_of=context.data_of,
        notice=" ".join(describe_spent(context.tracker.usage, settings)),
    )


def _keyframes(memory: Memory, context: NodeContext) -> list[Image]:
    return [context.image(path, f"Keyframe {path}", frame_time(path)) for path in memory.keyframes()]
