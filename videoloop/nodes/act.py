"""act: run the chosen tool, once a person has approved if the settings say so, and file its result."""

from collections import Counter
from dataclasses import replace

from videoloop.memory.filesystem import Folder
from videoloop.memory.manifest import Record
from videoloop.memory.steps import ToolCall
from videoloop.models.factory import tools_for
from videoloop.nodes.approval import Refused, await_approval
from videoloop.nodes.context import NodeContext
from videoloop.state import FrameRef, RunState
from videoloop.tools.base import Observation, ToolContext, ToolError
from videoloop.utils.text import excerpt, one_line


def act(state: RunState, context: NodeContext) -> RunState:
    call, number = state.action, state.steps + 1
    assert call is not None
    tool_context = context.tool_context(number)
    try:
        observation = _run_tool(call, tool_context, state, context)
    except Refused as refusal:
        observation, state = refusal.observation(), refusal.remembered(state)
    except ToolError as reason:
        observation = failed(call, reason)

    state = filed(state, context, tool_context.folder, call, observation)
    state = replace(
        state,
        steps=number,
        action=None,
        tools_used=dict(Counter(state.tools_used) + Counter([call.tool])),
        telling_frames=list(map(FrameRef.of, observation.telling)),
    )
    if observation.sent_back:
        return replace(state, sent_back=[*state.sent_back, observation.sent_back])
    return state.answered(observation.verdict) if observation.verdict else state


def filed(
    state: RunState, context: NodeContext, folder: Folder, call: ToolCall, observation: Observation
) -> RunState:
    """Puts a step in the filesystem, the manifest and the window."""
    for warning in (warnings := [one for one in observation.warnings if one not in state.warnings]):
        context.notify(warning)
    step = context.file_step(folder, call, observation)
    record = Record(
        step=step.number,
        tool=call.tool,
        summary=observation.summary,
        artifact=step.artifact,
        times=observation.times,
    )
    return replace(
        state,
        artifacts=[*state.artifacts, folder.name],
        manifest=state.manifest.with_record(record),
        window=context.window(step),
        own_coverage=state.own_coverage | observation.coverage,
        workspace=observation.workspace or state.workspace,
        warnings=[*state.warnings, *warnings] if warnings else state.warnings,
    )


def failed(call: ToolCall, reason: ToolError) -> Observation:
    return Observation(str(reason), f"{call.tool} failed: {excerpt(one_line(str(reason)), 150)}")


def _run_tool(
    call: ToolCall, tool_context: ToolContext, state: RunState, context: NodeContext
) -> Observation:
    tool = tools_for(context.settings)[call.tool]
    action = tool.schema(thought=call.thought, meta=call.meta, **call.arguments)
    if not tool.is_offered(tool_context):  # The run has moved, or its settings have changed.
        raise ToolError(f"{tool.name} cannot be run on this machine.")
    if tool.approval:
        await_approval(tool.approval, action, tool_context, state, context)
    return tool.run(action, tool_context)
